// Joins a topology and its coordinates into a System and its first State.
#include "src/io/input.h"

#include "src/io/input/coordinates.h"
#include "src/io/input/topology.h"

namespace tallymd {
namespace {

using namespace input;

// Amber's topologies are also saved as .top, so the first line decides.
Topology readTopology(const Settings::SystemFiles& files) {
    const std::string extension = extensionOf(files.topology);
    LineReader reader(files.topology);
    const bool flagged = reader.next() && (reader.line().starts_with("%VERSION") || reader.line().starts_with("%FLAG"));
    if (flagged || extension == ".prmtop" || extension == ".parm7") return readPrmtop(files.topology);
    if (extension == ".tpr" || extension == ".psf" || extension == ".gro" || extension == ".pdb")
        Place{files.topology.native()}.fail("the topology must be a GROMACS .top or an Amber .prmtop file");
    return readGromacsTopology(files);
}

void compareNames(const System& system, const Coordinates& coordinates, const Settings::SystemFiles& files,
                  std::vector<std::string>& warnings) {
    int differing = 0, first = 0;
    for (int atom = 0; atom < int(coordinates.names.size()); atom++) {
        const std::string_view given = coordinates.names[atom].data(), name = system.names[system.atoms[atom].name];
        // Some PDB writers move the last character of a four-letter name to the front.
        const bool rotated =
            given.size() == 4 && name.size() == 4 && given.substr(1) == name.substr(0, 3) && given[0] == name[3];
        if (!given.empty() && given != name.substr(0, coordinates.nameWidth) && !rotated && differing++ == 0)
            first = atom;
    }
    if (differing > 0)
        warnings.push_back(Place{files.coordinates.native()}.say(
            "{} atom name{} from those in {}, which are used; the first is '{}' for {}", differing,
            differing == 1 ? " differs" : "s differ", files.topology.native(), coordinates.names[first].data(),
            system.describe(first)));
}

// A reference may stop after the last restrained atom, as one without the solvent does.
void anchorRestraints(System& system, const State& state, const Settings::SystemFiles& files,
                      std::vector<std::string>& warnings) {
    std::vector<Vec3> fromFile;
    if (files.restraintReference) {
        const Place place{files.restraintReference->native()};
        fromFile = readCoordinates(*files.restraintReference).positions;
        bool covered = fromFile.size() <= state.positions.size();
        for (const PositionRestraint& restraint : system.positionRestraints)
            covered &= size_t(restraint.atoms[0]) < fromFile.size();
        if (!covered)
            place.fail("has {} atoms, but {} has {}", fromFile.size(), files.topology.native(), system.size());
        if (system.positionRestraints.empty())
            warnings.push_back(
                place.say("is not used: there are no position restraints (is a define such as POSRES missing?)"));
        else if (fromFile.size() < state.positions.size())
            warnings.push_back(place.say("has {} atoms, which are taken to be the first of the {} in {}",
                                         fromFile.size(), system.size(), files.topology.native()));
    }
    const Lattice<double> lattice(state.box);
    for (PositionRestraint& restraint : system.positionRestraints)
        restraint.reference = lattice.fractional((fromFile.empty() ? state.positions : fromFile)[restraint.atoms[0]]);
}

}  // namespace

Input readInput(const Settings& settings) {
    const Settings::SystemFiles& files = settings.system;
    Topology topology = readTopology(files);
    Coordinates coordinates = readCoordinates(files.coordinates);
    const Place place{files.coordinates.native()};
    // Before the molecules are laid out, so that a count in [ molecules ] never sizes anything by itself. The
    // coordinates may come from an earlier stage, and so be replicated already.
    const int64_t atoms = topology.atoms(),
                  copies = int64_t(files.replicate[0]) * files.replicate[1] * files.replicate[2];
    const auto given = int64_t(coordinates.positions.size());
    if (given != atoms && given != atoms * copies)
        place.fail("has {} atoms, but {} has {}", given, files.topology.native(), atoms);
    const std::optional<Box> box = coordinates.box ? coordinates.box : topology.box;
    if (!box) place.fail("has no periodic box, and the engine needs one");

    Input input;
    input.warnings = std::move(topology.warnings);
    if (constexpr size_t kMostWarnings = 20; input.warnings.size() > kMostWarnings) {
        const size_t more = input.warnings.size() - kMostWarnings;
        input.warnings.resize(kMostWarnings);
        input.warnings.push_back(Place{files.topology.native()}.say("{} more warnings are not shown", more));
    }
    if (!coordinates.box)
        input.warnings.push_back(place.say("has no box, so the one in {} is used", files.topology.native()));
    if (coordinates.velocitiesDropped)
        input.warnings.push_back(place.say("only some atoms have velocities, so none is used"));
    input.system = assemble(std::move(topology), settings);
    if (given != atoms) repeat(input.system, copies, place);
    input.state.box = *box;
    input.state.positions = std::move(coordinates.positions);
    input.state.velocities = std::move(coordinates.velocities);
    compareNames(input.system, coordinates, files, input.warnings);
    anchorRestraints(input.system, input.state, files, input.warnings);
    if (given == atoms) replicate(input.system, input.state, files.replicate, Place{settings.file.native()});
    return input;
}

}  // namespace tallymd
