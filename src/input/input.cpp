// Joins a topology and its coordinates into a System and its first State.
#include "src/input/input.h"

#include <algorithm>
#include <set>

#include "src/forces/forces.h"
#include "src/formats/coordinates.h"
#include "src/formats/gromacs/index.h"
#include "src/formats/gromacs/tpr.h"
#include "src/formats/openmm/openmm.h"
#include "src/text/limits.h"
#include "src/topology/names.h"
#include "src/topology/restraints.h"
#include "src/topology/selection.h"
#include "src/topology/water.h"

namespace tallymd {
namespace {

using namespace input;

// Amber's topologies are also saved as .top, so the first line decides.
bool isPrmtop(const Path& path) {
    const std::string extension = extensionOf(path);
    LineReader reader(path);
    const bool flagged = reader.next() && (reader.line().starts_with("%VERSION") || reader.line().starts_with("%FLAG"));
    return flagged || extension == ".prmtop" || extension == ".parm7";
}

// A .tpr also fills `own` with its coordinates, and an OpenMM System takes its names from there.
Topology readTopology(const Settings& settings, Coordinates& own) {
    const Settings::SystemFiles& files = settings.system;
    const Location location{files.topology.native()};
    Topology topology;
    if (isTpr(files.topology)) {
        RunInput run = readTpr(files.topology);
        if (!run.settings.refusals.empty()) throw InputError(join(run.settings.refusals, "\n       "));
        if (!run.altered.empty() && files.inputVersion > 1) throw InputError(run.altered.back());
        if (files.inputVersion > 1) requireStatedForces(run.settings, settings);
        own = std::move(run.coordinates);
        topology = std::move(run.topology);
        if (settings.water) applyWaterModel(topology, *settings.water);
    } else if (isOpenmm(files.topology)) {
        topology = readOpenmmSystem(settings, own);
        if (settings.water) applyWaterModel(topology, *settings.water);
    } else if (isPrmtop(files.topology)) {
        topology = readPrmtop(settings);
    } else {
        const std::string extension = extensionOf(files.topology);
        refuseForeignFormat(files.topology);
        if (std::ranges::count(split(".gro .pdb .inpcrd .rst7 .ncrst .ckpt"), extension) > 0)
            location.fail("the topology must be a GROMACS .top or .tpr, an Amber .prmtop or an OpenMM .xml file");
        return readGromacsTopology(settings);
    }
    if (!files.defines.empty())
        topology.warnings.add(location,
                              "system.defines has no effect on this kind of topology; to restrain atoms, use "
                              "restraints: [{{group: heavy, force_constant: 1000}}]");
    return topology;
}

// One copy of the system, and its groups.
Input inputOf(Topology topology, const Settings& settings) {
    Input input{.warnings = topology.warnings.lines(), .files = topology.files};
    input.warnings.insert(input.warnings.begin(), settings.warnings.begin(), settings.warnings.end());
    const std::vector<bool> hydrogen = hydrogensOf(topology);
    NamedGroups own = std::move(topology.groups);
    input.system = assemble(std::move(topology), settings);
    defineGroups(input, hydrogen, std::move(own), settings);
    return input;
}

// A uniform medium divides every Coulomb energy by its permittivity.
void screenCharges(System& system, double permittivity) {
    for (Atom& atom : system.atoms) atom.charge /= std::sqrt(permittivity);
    for (OneFour& pair : system.terms<OneFour>()) pair.qq /= permittivity;
}

bool isRectangular(const Box& box) { return box.b.x == 0 && box.c.x == 0 && box.c.y == 0; }

// The coordinates' box beats the config's, and that the topology's, which supplies what the coordinates lack.
Box chooseBox(const Coordinates& coordinates, const Topology& topology, const Settings::SystemFiles& files,
              std::vector<std::string>& warnings) {
    const Location location{files.coordinates.native()};
    const std::string& other = files.topology.native();
    if (files.box && !coordinates.box && !coordinates.boxLengths) {
        const auto [x, y, z] = *files.box;
        return {{x, 0, 0}, {0, y, 0}, {0, 0, z}};
    }
    if (files.box) warnings.push_back(location.say("has a box of its own, so system.box is not used"));
    if (coordinates.box) {
        if (topology.box && isRectangular(*topology.box) != isRectangular(*coordinates.box))
            warnings.push_back(location.say("its box, which is used, has another shape than the one in {}", other));
        return *coordinates.box;
    }
    if (coordinates.boxLengths) {
        if (!topology.boxAngles)
            location.fail(
                "gives the box's lengths but not its angles, and {} does not settle them; add them to the last line",
                other);
        if (topology.boxAngles->x != 90)
            warnings.push_back(
                location.say("gives no box angles, so those of the truncated octahedron in {} are used", other));
        return boxFromCell(*coordinates.boxLengths, *topology.boxAngles, location);
    }
    if (!topology.box)
        location.fail(
            "has no periodic box, and the engine needs one; give its edges as system.box, or to init as --box");
    warnings.push_back(location.say("has no box, so the one in {} is used", other));
    return *topology.box;
}

std::vector<int32_t> trajectoryAtomsOf(const Input& input, const Settings& settings) {
    if (!settings.output.trajectoryGroup) return {};
    std::string name = *settings.output.trajectoryGroup;
    // Release 1.1 took only the first of a .tpr's compressed-x-grps if another option named it too.
    if (settings.system.inputVersion == 1 && isTpr(settings.file) && name.ends_with(kAndOthers))
        name.resize(name.size() - kAndOthers.size());
    std::vector<int32_t> atoms =
        input.groups.atoms(name, Location{settings.file.native()}.say("output.trajectory_group"));
    if (std::ssize(atoms) == input.system.size()) atoms.clear();
    return atoms;
}

void noteGroups(Input& input, const Settings& settings) {
    for (size_t i = 0; i < settings.restraints.size(); i++) {
        const Settings::Restraint& restraint = settings.restraints[i];
        noteGroup(input, restraint.group,
                  fmt::format("restraints.{}, with {:g} kJ/mol/nm^2, holds", i, restraint.forceConstant));
    }
    if (input.system.hasPositionRestraints())
        for (const std::string& name : settings.system.restraintComGroups)
            noteGroup(input, name, "the restraints' targets have a centre for");
    if (!input.trajectoryAtoms.empty()) noteGroup(input, *settings.output.trajectoryGroup, "the trajectory holds");
}

}  // namespace

Input readInput(const Settings& settings) {
    const Settings::SystemFiles& files = settings.system;
    Coordinates coordinates;
    const bool namedByCoordinates = isOpenmm(files.topology);
    if (namedByCoordinates) coordinates = readCoordinates(files.coordinates);
    Topology topology = readTopology(settings, coordinates);
    const bool hasOwn = isTpr(files.topology) && files.coordinates == files.topology;
    if (!namedByCoordinates && !hasOwn) coordinates = readCoordinates(files.coordinates);
    if (isTpr(files.coordinates) && !hasOwn && files.inputVersion > 1)
        refuseAbsentForces(readTpr(files.coordinates).settings);
    const Location location{files.coordinates.native()};
    // Before the molecules are laid out, so that a count in [ molecules ] never sizes anything by itself. The
    // coordinates may come from an earlier stage, and so be replicated already.
    const int64_t atoms = topology.atoms(),
                  copies = int64_t(files.replicate[0]) * files.replicate[1] * files.replicate[2];
    const auto given = int64_t(coordinates.positions.size());
    if (given != atoms && given != atoms * copies)
        location.fail("has {} atoms, but {} has {}", given, files.topology.native(), atoms);

    std::vector<std::string> warnings;
    const Box box = chooseBox(coordinates, topology, files, warnings);
    if (coordinates.velocitiesDropped)
        warnings.push_back(location.say("only some atoms have velocities, so none is used"));
    const TopologyRestraints restraints = restraintsOf(topology);
    Input input = inputOf(std::move(topology), settings);
    input.warnings.insert(input.warnings.end(), warnings.begin(), warnings.end());
    input.files.push_back(files.coordinates);
    if (files.restraintReference) input.files.push_back(*files.restraintReference);
    screenCharges(input.system, settings.nonbonded.epsilonR);

    if (given != atoms) repeat(input.system, copies, location);
    input.groups.copies = int32_t(given / atoms);
    input.state.box = box;
    input.state.positions = std::move(coordinates.positions);
    input.state.velocities = std::move(coordinates.velocities);
    if (namedByCoordinates)
        input.names = encodeNames(coordinates);
    else
        compareNames(input.system, coordinates, files.coordinates, settings, input.warnings);
    restrain(input, settings, restraints);
    if (given == atoms) replicate(input.system, input.state, files.replicate, Location{settings.file.native()});
    input.groups.copies = int32_t(copies);
    addForces(input, settings);
    input.trajectoryAtoms = trajectoryAtomsOf(input, settings);
    noteGroups(input, settings);
    return input;
}

Box checkedBox(const Box& box, const std::string& where) {
    const Location location{where};
    if (!(norm(box.a) <= kMaxLength && norm(box.b) <= kMaxLength && norm(box.c) <= kMaxLength))
        location.fail("its vectors must be finite, and at most {} nm long", kMaxLength);
    if (box.a.y != 0 || box.a.z != 0 || box.b.z != 0)
        location.fail("the first box vector must lie along x, and the second in the xy plane");
    return reduced(box, location);
}

Input readTopologyAlone(const Settings& settings) {
    Coordinates unused;
    Input input = inputOf(readTopology(settings, unused), settings);
    screenCharges(input.system, settings.nonbonded.epsilonR);
    addForces(input, settings);
    return input;
}

System readMoleculeKinds(Settings settings) {
    settings.constrainedBonds = ConstrainedBonds::kNone;
    Coordinates unused;
    Topology topology = readTopology(settings, unused);
    std::set<int32_t> kinds;
    for (const Topology::Block& block : topology.blocks)
        if (block.count > 0) kinds.insert(block.molecule);
    topology.blocks.clear();
    for (const int32_t kind : kinds) topology.blocks.push_back({.molecule = kind, .count = 1});
    topology.intermolecular = {};
    return assemble(std::move(topology), settings);
}

}  // namespace tallymd
