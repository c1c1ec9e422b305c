// The constraint groups that the update moves, and the virtual sites.
#include <algorithm>
#include <numeric>
#include <vector>

#include "src/backend/gpu/layout/layout.h"
#include "src/backend/gpu/layout/patches.h"
#include "src/plan/tables.h"

namespace tallymd::gpu {
namespace {

// For each of the system's sites, a number that those of one family share.
std::vector<int> familiesOf(const System& system) {
    std::vector<int> leader(system.size());
    std::iota(leader.begin(), leader.end(), 0);
    const auto root = [&](int atom) {
        while (leader[atom] != atom) atom = leader[atom] = leader[leader[atom]];
        return atom;
    };
    for (const VirtualSite& site : system.sites)
        for (const int atom : site.atoms)
            if (system.atoms[atom].isSite()) leader[root(atom)] = root(site.atoms[0]);
    std::vector<int> family;
    family.reserve(system.sites.size());
    for (const VirtualSite& site : system.sites) family.push_back(root(site.atoms[0]));
    return family;
}

}  // namespace

void Layout::allocateConstraintGroups(Device& device, const System& system, const Plan& plan) {
    const ConstraintGroups groups(system, plan, ConstraintGroups::WaterSites::kWithWater);
    std::vector<Link> links;
    links.reserve(groups.ledBy.size());
    for (const auto& [atoms, shape] : groups.ledBy)
        links.push_back({.shape = shape, .partners = {atoms[1], atoms[2], atoms[3]}});
    const PatchedConstraints patched = cutIntoPatches(system, plan);
    for (const Patches::Item& item : patched.items) links[item.atom].shape = Link::kInPatch;
    patches = int(patched.items.size() / Patches::kSize);
    arguments.patches = {.items = device.upload(patched.items),
                         .staged = device.allocateArray<Patches::Staged>(patches > 0 ? system.size() : 0)};
    allocateCoupled(device, patched.uncut);
    arguments.atoms.link = device.upload(links);
    arguments.shapes = device.upload(groups.shapes);
    allocateSites(device, system, groups.withWater);
}

void Layout::allocateSites(Device& device, const System& system, const std::vector<bool>& inWater) {
    const std::vector<int> family = familiesOf(system);
    std::vector<int> order(system.sites.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](int k) { return std::pair(inWater[k], family[k]); });

    std::vector<Sites::Entry> entries;
    std::vector<int32_t> familyStart, entryOf(system.size(), -1);
    for (int n = 0; n < int(order.size()); n++) {
        if (n == 0 || family[order[n]] != family[order[n - 1]]) {
            familyStart.push_back(n);
            if (!inWater[order[n]]) sitesOutsideWater++;
        }
        const VirtualSite& site = system.sites[order[n]];
        const auto [atom, i, j, k] = site.atoms;
        entries.push_back({.site = inSingle(site), .parentEntry = {entryOf[i], entryOf[j], entryOf[k]}});
        entryOf[atom] = n;
    }
    const int families = int(familyStart.size());
    familyStart.push_back(int32_t(entries.size()));
    arguments.sites = {.entries = device.upload(entries),
                       .familyStart = device.upload(familyStart),
                       .received = device.allocateArray<Float3>(entries.size()),
                       .count = families};
}

void Layout::allocateCoupled(Device& device, const std::vector<CoupledConstraints>& groups) {
    std::vector<int32_t> atomStart{0}, atoms, colourStart{0}, constraintStart{0};
    std::vector<Coupled::Ends> ends;
    std::vector<VectorAnd<float>> bonds;
    for (const CoupledConstraints& group : groups) {
        const auto indexOf = [&](int atom) {
            return int32_t(std::ranges::lower_bound(group.atoms, atom) - group.atoms.begin());
        };
        for (const std::vector<Constraint>& colour : group.colours) {
            for (const Constraint& c : colour) {
                ends.push_back({indexOf(c.atoms[0]), indexOf(c.atoms[1])});
                bonds.push_back({{}, float(c.length)});
            }
            constraintStart.push_back(int32_t(ends.size()));
        }
        atoms.insert(atoms.end(), group.atoms.begin(), group.atoms.end());
        const int inShared = std::min(int(group.atoms.size()), Coupled::kMaxInShared);
        coupledSharedBytes = std::max(coupledSharedBytes, inShared * int(sizeof(VectorAnd<float>)));
        atomStart.push_back(int32_t(atoms.size()));
        colourStart.push_back(int32_t(constraintStart.size()) - 1);
    }
    coupledPacks = int(atomStart.size()) - 1;
    arguments.coupled = {.atomStart = device.upload(atomStart),
                         .atoms = device.upload(atoms),
                         .colourStart = device.upload(colourStart),
                         .constraintStart = device.upload(constraintStart),
                         .ends = device.upload(ends),
                         .bond = device.upload(bonds),
                         .move = device.allocateArray<VectorAnd<float>>(atoms.size()),
                         .velocity = device.allocateArray<VectorAnd<float>>(atoms.size())};
}

}  // namespace tallymd::gpu
