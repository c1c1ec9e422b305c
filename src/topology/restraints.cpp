#include "src/topology/restraints.h"

#include <algorithm>

#include "src/formats/coordinates.h"
#include "src/model/molecules.h"
#include "src/text/limits.h"
#include "src/topology/names.h"
#include "src/topology/residues.h"
#include "src/topology/selection.h"

namespace tallymd::input {
namespace {

// A target is a point that scales with the box, plus an offset that does not.
struct Reference {
    std::vector<Vec3> positions;  // of every atom
    Box box;                      // the one that the positions are relative to
    Box writtenIn;                // the one whose boundaries may split their molecules
    bool wrapped = false;         // the file is a checkpoint, which does not keep a molecule's periodic image
    std::vector<Vec3> scaled;     // for each atom, the point that scales
};

bool differ(const Box& a, const Box& b) {
    constexpr double kRounding = 1e-3;  // nm
    return norm(a.a - b.a) + norm(a.b - b.b) + norm(a.c - b.c) > kRounding;
}

// A reference file may stop after the last restrained atom, as one without the solvent does.
Reference readReference(Input& input, const Settings& settings) {
    const Settings::SystemFiles& files = settings.system;
    Reference reference{.positions = input.state.positions,
                        .box = input.state.box,
                        .writtenIn = input.state.box,
                        .wrapped = extensionOf(files.restraintReference.value_or(files.coordinates)) == ".ckpt"};
    if (!files.restraintReference) return reference;
    const System& system = input.system;
    const Location location{files.restraintReference->native()};
    const Coordinates file = readCoordinates(*files.restraintReference);
    const size_t atoms = file.positions.size();
    bool covered = atoms <= input.state.positions.size();
    forEachPositionRestraint(system, [&](const auto& restraint) { covered &= size_t(restraint.atoms[0]) < atoms; });
    if (!covered) location.fail("has {} atoms, but {} has {}", atoms, files.topology.native(), system.size());
    std::ranges::copy(file.positions, reference.positions.begin());
    reference.writtenIn = file.box.value_or(input.state.box);

    const auto warn = [&](const char* format, const auto&... arguments) {
        input.warnings.push_back(location.say(format, arguments...));
    };
    if (!system.hasPositionRestraints()) {
        warn("is not used: there are no position restraints (is a define such as POSRES missing?)");
        return reference;
    }
    // The names of an OpenMM System may be mere elements.
    if (!input.names) compareNames(system, file, *files.restraintReference, settings, input.warnings);
    if (atoms < input.state.positions.size())
        warn("has {} atoms, which are taken to be the first of the {} in {}", atoms, system.size(),
             files.topology.native());
    if (files.restraintScaling == RestraintScaling::kNone) return reference;
    const bool stated = files.restraintBox && files.inputVersion > 1;
    if (stated ? files.restraintBox == RestraintBox::kReference : files.restraintScaling.has_value()) {
        if (!file.box) warn("has no complete box, so its positions are taken to lie in that of the coordinates");
        reference.box = reference.writtenIn;
    } else if (differ(reference.writtenIn, input.state.box)) {
        warn(
            "has another box than the coordinates, and its positions are used as written; "
            "system.restraint_box: reference would scale them");
    }
    return reference;
}

std::vector<int32_t> restrainedAtoms(const System& system) {
    std::vector<int32_t> atoms;
    forEachPositionRestraint(system, [&](const auto& restraint) { atoms.push_back(restraint.atoms[0]); });
    std::ranges::sort(atoms);
    atoms.erase(std::unique(atoms.begin(), atoms.end()), atoms.end());
    return atoms;
}

void addGroupRestraints(Input& input, const Settings& settings) {
    const Location config{settings.file.native()};
    const auto atomsOf = [&](size_t i) {
        return input.groups.atoms(settings.restraints[i].group, config.say("restraints.{}.group", i));
    };
    int64_t count = restraintCount(input.system);
    for (size_t i = 0; i < settings.restraints.size(); i++) {
        count += std::ssize(atomsOf(i));
        if (count > kMaxAtoms) config.fail("there are more position restraints than the limit of {}", kMaxAtoms);
    }
    for (size_t i = 0; i < settings.restraints.size(); i++) {
        const double k = settings.restraints[i].forceConstant;
        for (const int32_t atom : atomsOf(i)) {
            const bool skipped = settings.system.inputVersion == 1 && input.system.atoms[atom].mass == 0;
            if (k > 0 && !skipped) input.system.terms<PositionRestraint>().push_back({.atoms = {atom}, .k = {k, k, k}});
        }
    }
}

// Joins the molecules that the boundary splits, which a change of the box would otherwise tear apart. Returns a number
// for each atom's molecule. A molecule that is bonded to its own periodic image stretches with the box, so each of its
// atoms counts as a molecule.
std::vector<int32_t> joinMolecules(const System& system, Reference& reference) {
    const Molecules molecules(system);
    std::vector<Vec3> whole = reference.positions;
    molecules.makeWhole(reference.writtenIn, whole);
    std::vector<int32_t> first = molecules.firstAtoms();
    const double near = reference.writtenIn.minWidth() / 2;
    const Lattice<double> lattice(reference.writtenIn);
    std::vector<bool> periodic(system.size()), split(system.size());
    const auto findPeriodic = [&](const auto& bonds) {
        for (const auto& bond : bonds) {
            const Vec3 d = whole[bond.atoms[1]] - whole[bond.atoms[0]];
            if (norm(lattice.nearest(d) - d) > near) periodic[first[bond.atoms[0]]] = true;
        }
    };
    forEachType(BondedKinds{}, [&]<class Kind>(int, Kind) {
        if constexpr (kIsBond<Kind>) findPeriodic(system.terms<Kind>());
    });
    findPeriodic(system.constraints);
    const auto shiftOf = [&](int32_t atom) { return whole[atom] - reference.positions[atom]; };
    for (int32_t atom = 0; atom < system.size(); atom++)
        if (norm(shiftOf(atom) - shiftOf(first[atom])) > near) split[first[atom]] = true;
    for (int32_t atom = 0; atom < system.size(); atom++) {
        if (periodic[first[atom]])
            first[atom] = atom;
        else if (split[first[atom]] || reference.wrapped)
            reference.positions[atom] = whole[atom];
    }
    return first;
}

// For each atom a number for its group in system.restraint_com_groups, or for the rest, within its copy of the system.
std::vector<int32_t> centreGroups(const Input& input, const Settings& settings) {
    const std::string where = Location{settings.file.native()}.say("system.restraint_com_groups");
    const std::vector<std::string>& names = settings.system.restraintComGroups;
    const auto rest = int32_t(names.size());
    std::vector<int32_t> groupOf(input.system.size(), rest);
    for (int32_t group = 0; group < rest; group++)
        for (const int32_t atom : input.groups.atoms(names[group], where)) {
            if (groupOf[atom] != rest)
                Location{where}.fail("{} is in both '{}' and '{}'", input.system.describe(atom), names[groupOf[atom]],
                                     names[group]);
            groupOf[atom] = group;
        }
    for (int32_t atom = 0; atom < input.system.size(); atom++)
        groupOf[atom] += atom / input.groups.atomsPerCopy * (rest + 1);
    return groupOf;
}

bool inAtomRanges(const std::vector<AtomRange>& ranges, int32_t atom) {
    const auto range = std::ranges::partition_point(ranges, [&](const AtomRange& other) { return other.end <= atom; });
    return range != ranges.end() && atom >= range->first;
}

// Every atom of each molecule that has a restraint, which is what GROMACS 2026 takes the centre of.
std::vector<int32_t> atomsOfRestrainedMolecules(const Input& input, const TopologyRestraints& own,
                                                const std::vector<int32_t>& molecules) {
    const auto isOwn = [&](int32_t atom) { return inAtomRanges(own.molecules, atom % input.groups.atomsPerCopy); };
    std::vector<bool> restrained(input.system.size());
    for (const int32_t atom : restrainedAtoms(input.system))
        if (!isOwn(atom)) restrained[molecules[atom]] = true;
    std::vector<int32_t> atoms;
    for (int32_t atom = 0; atom < input.system.size(); atom++)
        if (isOwn(atom) || restrained[molecules[atom]]) atoms.push_back(atom);
    return atoms;
}

// For each of `atoms`, the centre of mass of those in its part. A part that has only virtual sites takes their mean.
std::vector<Vec3> centresOfParts(const System& system, const std::vector<Vec3>& positions,
                                 const std::vector<int32_t>& atoms, const std::vector<int32_t>& partOf) {
    struct Sums {
        Vec3 weighted, plain;
        double mass = 0, count = 0;
    };
    std::vector<Sums> parts(std::ranges::max(partOf) + 1);
    for (const int32_t atom : atoms) {
        Sums& part = parts[partOf[atom]];
        part.weighted += system.atoms[atom].mass * positions[atom];
        part.mass += system.atoms[atom].mass;
        part.plain += positions[atom];
        part.count++;
    }
    std::vector<Vec3> centres(system.size());
    for (const int32_t atom : atoms) {
        const Sums& part = parts[partOf[atom]];
        centres[atom] = part.mass > 0 ? (1 / part.mass) * part.weighted : (1 / part.count) * part.plain;
    }
    return centres;
}

// Finds the points that scale. With no scaling given, they are the centres of the molecules.
void findScaledPoints(const Input& input, const Settings& settings, const TopologyRestraints& own,
                      std::optional<RestraintScaling> scaling, Reference& reference) {
    if (scaling == RestraintScaling::kAll) {
        reference.scaled = reference.positions;
        return;
    }
    const std::vector<int32_t> molecules = joinMolecules(input.system, reference);
    if (!scaling)
        reference.scaled = centresOfParts(input.system, reference.positions, restrainedAtoms(input.system), molecules);
    else if (scaling == RestraintScaling::kCentreOfMass)
        reference.scaled =
            centresOfParts(input.system, reference.positions, atomsOfRestrainedMolecules(input, own, molecules),
                           centreGroups(input, settings));
    else
        reference.scaled.assign(input.system.size(), {});
}

// The one centre of input version 1. The first `own` harmonic restraints and all flat-bottomed ones are the
// topology's, and count only within the ranges.
Vec3 centreOfVersion1(const System& system, const std::vector<Vec3>& positions, size_t own,
                      const std::vector<AtomRange>& ranges) {
    Vec3 sum{};
    double mass = 0;
    const auto add = [&](int atom) {
        sum += system.atoms[atom].mass * positions[atom];
        mass += system.atoms[atom].mass;
    };
    std::vector<bool> harmonic(system.size());
    for (size_t i = 0; i < system.terms<PositionRestraint>().size(); i++) {
        const int atom = system.terms<PositionRestraint>()[i].atoms[0];
        harmonic[atom] = true;
        if (i >= own || inAtomRanges(ranges, atom)) add(atom);
    }
    for (const FlatBottomedRestraint& restraint : system.terms<FlatBottomedRestraint>())
        if (!harmonic[restraint.atoms[0]] && inAtomRanges(ranges, restraint.atoms[0])) add(restraint.atoms[0]);
    return mass > 0 ? (1 / mass) * sum : sum;
}

const char* describeScaling(std::optional<RestraintScaling> scaling, const Settings& settings) {
    if (!scaling) return "the centre of each molecule's targets scales with the box";
    if (scaling == RestraintScaling::kAll) return "each target scales with the box";
    if (scaling == RestraintScaling::kNone) return "they do not follow the box";
    return settings.system.restraintComGroups.empty()
               ? "the restrained molecules' centre of mass scales with the box"
               : "the centre of each group's restrained molecules scales with the box";
}

}  // namespace

TopologyRestraints restraintsOf(Topology& topology) {
    TopologyRestraints own{.targets = std::move(topology.targets)};
    int64_t first = 0;
    int32_t previous = -1;
    for (const Topology::Block& block : topology.blocks) {
        const Molecule& molecule = topology.molecules[block.molecule];
        const int64_t size = molecule.parts.size();
        if (molecule.restrained) own.molecules.push_back({.first = first, .end = first + block.count * size});
        if (block.molecule != previous) own.firstMolecules.push_back({.first = first, .end = first + size});
        previous = block.molecule;
        first += block.count * size;
    }
    return own;
}

void restrain(Input& input, const Settings& settings, const TopologyRestraints& own) {
    const Settings::SystemFiles& files = settings.system;
    const Location config{settings.file.native()};
    const RestraintTargets* stored = own.targets && !files.restraintReference ? &*own.targets : nullptr;
    const std::vector<int32_t> ownAtoms = restrainedAtoms(input.system);
    if (stored && !std::ranges::all_of(ownAtoms, [&](int32_t atom) { return stored->byAtom.contains(atom); }))
        config.fail("the restraints of {} have targets for one copy only; give system.restraint_reference",
                    files.topology.native());
    const size_t ownCount = input.system.terms<PositionRestraint>().size();
    addGroupRestraints(input, settings);
    if (!input.system.hasPositionRestraints() && !files.restraintReference) return;
    Reference file = readReference(input, settings);
    if (!input.system.hasPositionRestraints()) return;

    const bool version1 = files.inputVersion == 1;
    std::optional<RestraintScaling> scaling = files.restraintScaling;
    if (!scaling && stored) scaling = stored->scaling;
    if (!scaling && version1) scaling = RestraintScaling::kAll;
    if (scaling == RestraintScaling::kNone && settings.barostat.type != Barostat::kNone)
        input.warnings.push_back(
            config.say("the position restraints do not follow the box, which distorts the pressure under a barostat; "
                       "system.restraint_scaling: com avoids that"));
    const auto scale = [&](Reference& reference) {
        if (!version1 || scaling == RestraintScaling::kAll)
            return findScaledPoints(input, settings, own, scaling, reference);
        const Vec3 centre = centreOfVersion1(input.system, file.positions, ownCount, own.firstMolecules);
        reference.scaled.assign(input.system.size(), scaling == RestraintScaling::kNone ? Vec3{} : centre);
    };

    // A .tpr holds the targets of its own restraints. Its centres stand, unless it took them over split molecules.
    Reference tpr;
    if (stored) {
        tpr = {.positions = file.positions, .box = stored->box, .writtenIn = stored->box};
        for (const auto& [atom, target] : stored->byAtom) tpr.positions[atom] = target.position;
        scale(tpr);
        const auto unmoved = [&](const auto& entry) { return tpr.positions[entry.first] == entry.second.position; };
        if (scaling == RestraintScaling::kCentreOfMass && std::ranges::all_of(stored->byAtom, unmoved))
            for (const auto& [atom, target] : stored->byAtom)
                tpr.scaled[atom] = target.centre.value_or(tpr.scaled[atom]);
    }
    scale(file);
    forEachPositionRestraint(input.system, [&](auto& restraint) {
        const int32_t atom = restraint.atoms[0];
        const Reference& reference = stored && std::ranges::binary_search(ownAtoms, atom) ? tpr : file;
        restraint.reference = Lattice<double>(reference.box).fractional(reference.scaled[atom]);
        restraint.offset = reference.positions[atom] - reference.scaled[atom];
    });

    if (!ownAtoms.empty())
        input.notes.push_back(
            fmt::format("{} restrains {}{}", files.topology.native(), describeAtoms(input.system, ownAtoms),
                        input.groups.copies == 1 && files.replicate != std::array{1, 1, 1} ? " in each copy" : ""));
    const Path& source = stored ? files.topology : files.restraintReference.value_or(files.coordinates);
    input.notes.push_back(fmt::format("the restraints' targets are from {}, and {}", source.native(),
                                      describeScaling(scaling, settings)));
}

}  // namespace tallymd::input
