// The atoms of dynamics.frozen, thermostat.groups and dynamics.com_groups.
#include <algorithm>
#include <iterator>

#include "kernels/physics/observables.h"
#include "src/model/molecules.h"
#include "src/topology/input.h"

namespace tallymd::input {
namespace {

// The start of a message about a key.
std::string placeOf(const Settings& settings, const std::string& key) {
    return Location{sourceOf(settings.sources, key).location}.say("{}", key);
}

// A molecule that is bonded to its own periodic image cannot be made whole, and stays as it is given.
std::vector<Vec3> wholePositions(const System& system, const State& state) {
    if (state.positions.empty()) return {};
    const Molecules molecules(system);
    std::vector<Vec3> whole = state.positions;
    molecules.makeWhole(state.box, whole, Molecules::Image::kOfFirstAtom);
    const std::set<int32_t> periodic = molecules.periodic(state.box, whole);
    for (int atom = 0; atom < system.size(); atom++)
        if (periodic.contains(molecules.firstAtomOf(atom))) whole[atom] = state.positions[atom];
    return whole;
}

void freeze(Input& input, const Settings& settings) {
    System& system = input.system;
    if (settings.dynamics.frozen.empty()) return;
    const std::string place = placeOf(settings, "dynamics.frozen");
    std::vector<bool> named(system.size());
    for (const std::string& name : settings.dynamics.frozen) {
        for (const int32_t atom : input.groups.atoms(name, place)) {
            named[atom] = true;
            if (system.atoms[atom].isMobile()) system.atoms[atom].kind = ParticleKind::kFrozen;
        }
        noteGroup(input, name, "dynamics.frozen holds");
    }
    if (std::ranges::none_of(system.atoms, &Atom::isFrozen))
        Location{place}.fail("has only virtual sites, which follow the atoms that they are built from; freeze those");
    const auto isMobile = [&](int32_t atom) { return system.atoms[atom].isMobile(); };
    const auto moving = std::ranges::find_if(system.sites, [&](const VirtualSite& site) {
        return named[site.atoms[0]] && std::ranges::any_of(site.atoms, isMobile);
    });
    if (moving != system.sites.end())
        input.warnings.push_back(
            Location{place}.say("virtual sites such as {} still move, with the free atoms that they are built from",
                                system.describe(moving->atoms[0])));
    const auto isFrozen = [&](int32_t atom) { return system.atoms[atom].isFrozen(); };
    for (size_t i = 0; i < settings.restraints.size(); i++)
        if (std::ranges::all_of(input.groups.atoms(settings.restraints[i].group, place), isFrozen))
            input.warnings.push_back(
                Location{place}.say("it holds every atom of restraints.{}, which therefore moves nothing", i));
    for (size_t i = 0; i < input.state.velocities.size(); i++)
        if (system.atoms[i].isFrozen()) input.state.velocities[i] = {};
    system.frozenPositions = wholePositions(system, input.state);
    // SETTLE moves all three atoms, so a water with a frozen atom gets ordinary constraints.
    std::erase_if(system.waters, [&](const RigidWater& water) {
        if (std::ranges::none_of(water.atoms, isFrozen)) return false;
        for (const Constraint& constraint : water.constraints()) system.constraints.push_back(constraint);
        return true;
    });
}

Partition partitionOf(Input& input, const Settings& settings, const std::string& key, std::vector<std::string> names) {
    if (names.empty()) return {};
    const std::string place = placeOf(settings, key);
    if (names.size() > kMaxGroups)
        Location{place}.fail("names {} groups, and the limit is {}", names.size(), kMaxGroups);
    const std::vector<int32_t> groupOf = groupOfEachAtom(input, names, place);
    for (const std::string& name : names)
        if (!input.groups.find(name, place).atoms.empty()) noteGroup(input, name, key + " has");
    return {.names = std::move(names), .groupOf = {groupOf.begin(), groupOf.end()}};
}

// In a translation whose groups all have one target, no doubt is left about the temperature of the other atoms.
void placeUngroupedAtoms(Input& input, const Settings& settings) {
    const auto& groups = settings.thermostat.groups;
    const bool shared = settings.system.groupNames == GroupNames::kGromacs &&
                        std::ranges::none_of(groups, &Settings::CoupledGroup::hasOwnTarget);
    const std::string key = placeOf(settings, "thermostat.groups");
    const Location place{key};
    std::vector<uint8_t>& groupOf = input.system.thermostatGroups.groupOf;
    int count = 0;
    for (int atom = 0; atom < input.system.size(); atom++) {
        if (!input.system.atoms[atom].isMobile() || groupOf[atom] < groups.size()) continue;
        if (!shared)
            place.fail(
                "{} is in none of the groups; add a group for it, with `coupled: false` if it is to have no "
                "thermostat",
                input.system.describe(atom));
        groupOf[atom] = uint8_t(groups.size() - 1);
        count++;
    }
    if (count > 0)
        input.warnings.push_back(
            place.say("{} atoms are in none of the groups, so they share the thermostat and the "
                      "column of {}; check that the index file is of this system",
                      count, groups.back().group));
}

// Each group gives up half of such a constraint's degree of freedom, which is right only for equal masses.
void warnOfCutConstraints(Input& input, const Settings& settings) {
    const System& system = input.system;
    std::vector<Constraint> all = system.constraints;
    for (const RigidWater& water : system.waters) std::ranges::copy(water.constraints(), std::back_inserter(all));
    const auto cut = std::ranges::find_if(all, [&](const Constraint& constraint) {
        const auto [i, j] = constraint.atoms;
        return system.thermostatGroups.groupOf[i] != system.thermostatGroups.groupOf[j] && system.atoms[i].isMobile() &&
               system.atoms[j].isMobile();
    });
    if (cut == all.end()) return;
    input.warnings.push_back(Location{placeOf(settings, "thermostat.groups")}.say(
        "constraints join atoms of different groups, such as {} and {}. Many of those falsify the groups' "
        "temperatures, so keep constrained atoms in one group",
        system.describe(cut->atoms[0]), system.describe(cut->atoms[1])));
}

}  // namespace

std::vector<int32_t> groupOfEachAtom(const Input& input, const std::vector<std::string>& names,
                                     const std::string& where) {
    std::vector<int32_t> groupOf(input.system.size(), int32_t(names.size()));
    for (int32_t g = 0; g < std::ssize(names); g++) {
        // A .tpr keeps a group of comm-grps whose atoms are all frozen, but empty.
        const NamedGroup& group = input.groups.find(names[g], where);
        if (group.source == NamedGroup::Source::kTopology && group.atoms.empty()) continue;
        for (const int32_t atom : input.groups.atoms(names[g], where)) {
            if (groupOf[atom] < g)
                Location{where}.fail("{} is in both {} and {}; the groups must not overlap",
                                     input.system.describe(atom), names[groupOf[atom]], names[g]);
            groupOf[atom] = g;
        }
    }
    return groupOf;
}

void addCouplingGroups(Input& input, const Settings& settings) {
    System& system = input.system;
    freeze(input, settings);
    system.comGroups = partitionOf(input, settings, "dynamics.com_groups", settings.dynamics.comGroups);
    std::vector<std::string> names;
    for (const auto& own : settings.thermostat.groups) names.push_back(own.group);
    system.thermostatGroups = partitionOf(input, settings, "thermostat.groups", names);
    if (names.empty()) return;
    placeUngroupedAtoms(input, settings);
    warnOfCutConstraints(input, settings);
    // The names become those of columns, in a file that quotes nothing.
    for (std::string& name : system.thermostatGroups.names)
        std::ranges::replace_if(
            name, [](unsigned char c) { return c <= ' ' || c == ',' || c == '"'; }, '_');
}

}  // namespace tallymd::input
