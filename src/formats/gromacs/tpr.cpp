// The order of a .tpr's parts: header, box, topology, positions, velocities, settings.
#include <algorithm>

#include "src/formats/gromacs/tpr_file.h"
#include "src/text/limits.h"

namespace tallymd::input {
namespace {

std::vector<Vec3> readVectors(TprFile& file, int32_t count) {
    file.requireRoom(count, 12, "the number of atoms");
    std::vector<Vec3> vectors(count);
    for (Vec3& vector : vectors) {
        vector = file.vector();
        if (norm(vector) > kMaxLength) file.location().fail("a value is beyond the limit of {} nm", kMaxLength);
    }
    return vectors;
}

// The file holds a reference as it is, in fractions of the box, or relative to a centre that is in fractions.
RestraintTargets targetsOf(const TprRestraints& restraints, const Box& box) {
    RestraintTargets targets{.scaling = restraints.scaling};
    const Lattice<double> lattice(box);
    for (const auto& [atom, stored, group] : restraints.references) {
        const size_t centre = restraints.centres.size() > 1 ? group : 0;
        RestraintTargets::Target& target = targets.byAtom[atom];
        if (restraints.scaling == RestraintScaling::kCentreOfMass)
            target.centre = centre < restraints.centres.size() ? lattice.cartesian(restraints.centres[centre]) : Vec3{};
        target.position = restraints.scaling == RestraintScaling::kAll ? lattice.cartesian(stored)
                                                                       : target.centre.value_or(Vec3{}) + stored;
    }
    return targets;
}

}  // namespace

RunInput readTpr(const Path& path) {
    TprFile file(path);
    const Location location = file.location();
    const int32_t atoms = file.count(12, "the number of atoms");
    if (atoms == 0 || atoms > kMaxAtoms) location.fail("has {} atoms, and the limit is {}", atoms, kMaxAtoms);
    const int32_t temperatureGroups = file.integer();
    file.skip("ir");  // the lambda state, and lambda
    const bool hasSettings = file.flag(), hasTopology = file.flag(), hasPositions = file.flag();
    const bool hasVelocities = file.flag(), hasForces = file.flag(), hasBox = file.flag();
    if (!hasSettings || !hasTopology || !hasPositions || !hasBox)
        location.fail("lacks settings, topology, positions or box; write it with gmx grompp");
    file.startBody();

    const Box box{file.vector(), file.vector(), file.vector()};
    if (box.a.y != 0 || box.a.z != 0 || box.b.z != 0) file.damaged("the box");
    file.skip("vvvvvv");                // the relative box, and the box's velocity under Parrinello-Rahman
    file.skip("r", temperatureGroups);  // no longer used

    RunInput run{.settings = {.file = path.string(), .fromTpr = true}};
    TprRestraints restraints;
    readTprTopology(file, atoms, run, restraints);
    run.topology.files = {path};
    run.settings.blockers = run.unsupported;

    Coordinates& coordinates = run.coordinates;
    if (box.volume() != 0) coordinates.box = reduced(box, location);
    coordinates.positions = readVectors(file, atoms);
    if (hasVelocities) coordinates.velocities = readVectors(file, atoms);
    // grompp writes zeros where its input had none.
    if (std::ranges::all_of(coordinates.velocities, [](Vec3 v) { return v == Vec3{}; })) coordinates.velocities.clear();
    if (hasForces) file.skip("v", atoms);  // forces

    readTprSettings(file, run, restraints);
    if (!restraints.references.empty() && coordinates.box) {
        run.topology.targets = targetsOf(restraints, box);
        run.topology.targets->box = *coordinates.box;
    }
    return run;
}

void refuseAbsentForces(Mdp settings) {
    for (const char* replaced : {"integrator", "mts", "comm-mode", "tcoupl", "pcoupl"})
        settings.options.erase(folded(replaced));
    translate(settings, false);
}

}  // namespace tallymd::input
