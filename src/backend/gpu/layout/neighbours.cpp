// The atoms, their Lennard-Jones table, the spatial sort and the neighbour list.
#include <algorithm>
#include <bit>
#include <iterator>
#include <map>
#include <numeric>

#include "src/backend/gpu/layout/layout.h"
#include "src/model/errors.h"

namespace tallymd::gpu {

namespace {

// The system's types, with those merged that have the same Lennard-Jones with every other. The first set is for the
// types that have none, and may be empty. The rest come in the order of how many atoms they have.
std::vector<std::vector<int>> distinctTypes(const System& system, const SwitchFit* fit) {
    std::map<std::vector<double>, std::vector<int>> byRow;
    std::vector<std::vector<int>> sets(1);
    for (int type = 0; type < system.types; type++) {
        std::vector<double> row;
        for (int other = 0; other < system.types; other++)
            row.insert(row.end(), {system.pair(type, other).c6, system.pair(type, other).c12});
        if (fit) std::copy_n(&fit->farBoost[size_t(type) * system.types], system.types, std::back_inserter(row));
        (system.hasLennardJones(type) ? byRow[row] : sets[kNoLj]).push_back(type);
    }
    for (const auto& [row, types] : byRow) sets.push_back(types);

    std::vector<int> atomsOfType(system.types);
    for (const Atom& atom : system.atoms) atomsOfType[atom.type]++;
    const auto atomsOf = [&](const std::vector<int>& types) {
        return std::accumulate(types.begin(), types.end(), 0,
                               [&](int sum, int type) { return sum + atomsOfType[type]; });
    };
    std::ranges::stable_sort(sets.begin() + 1, sets.end(), std::greater(), atomsOf);
    return sets;
}

}  // namespace

void Layout::allocateAtoms(Device& device, const System& system, const Plan& plan) {
    const SwitchFit* const fit =
        plan.switchFit && shape.pairVariant == PairVariant::kFittedSwitch ? &*plan.switchFit : nullptr;
    const std::vector<std::vector<int>> sets = distinctTypes(system, fit);
    const size_t types = sets.size();
    std::vector<int> renumbered(system.types, kNoLj);
    std::vector<LjCoefficients> table(types * types);
    std::vector<FittedCoefficients> fitted(fit ? types * types : 0);
    const std::vector<FittedCoefficients> unmerged = fit ? fit->table(system, plan.splitting.radius) : fitted;
    for (size_t i = 1; i < types; i++) {
        for (const int type : sets[i]) renumbered[type] = int(i);
        for (size_t j = 1; j < types; j++) {
            const LennardJones& pair = system.pair(sets[i][0], sets[j][0]);
            table[i * types + j] = {float(6 * pair.c6), float(12 * pair.c12)};
            if (fit) fitted[i * types + j] = unmerged[sets[i][0] * system.types + sets[j][0]];
        }
    }
    NeighbourList& list = arguments.list;
    list.ljRich = shape.ljRich;
    list.types = int(types);
    list.commonTypes = shape.ljRich ? std::min(list.types, kMaxCommonTypes) : list.types;
    list.lennardJones = device.upload(table);
    list.fitted = device.upload(fitted);
    list.mergedType = fit && fit->mergedType >= 0 ? renumbered[fit->mergedType] : kNoLj;

    std::vector<int32_t> typeOfAtom;
    typeOfAtom.reserve(system.size());
    for (const Atom& atom : system.atoms) {
        const bool dummy = atom.charge == 0 && renumbered[atom.type] == kNoLj;  // it may lie on another atom
        typeOfAtom.push_back(dummy ? kUnlisted : renumbered[atom.type]);
    }
    for (const PerturbedAtom& atom : system.perturbation.atoms) typeOfAtom[atom.atoms[0]] = kUnlisted;
    const size_t count = system.size();
    arguments.atoms = {.count = system.size(),
                       .slot = device.allocateArray<int32_t>(count),
                       .position = device.allocateArray<Position>(count),
                       .velocity = device.allocateArray<Velocity>(count),
                       .type = device.upload(typeOfAtom),
                       .exclusionStart = device.upload(system.exclusions.start),
                       .exclusions = device.upload(system.exclusions.partners),
                       .transfer = device.allocateArray<Float3>(2 * count)};
    std::vector<Float3> frozen;
    for (const Vec3& x : system.frozenPositions) frozen.push_back(x.as<float>());
    if (!frozen.empty()) arguments.atoms.frozenPosition = device.upload(frozen);
}

// All of this follows from the plan and never from the current box, so a resumed run divides the box as before.
void Layout::allocateSearch(Device& device, const Plan& plan) {
    const Box& box = plan.box;
    const int atoms = arguments.atoms.count;
    const int clusterSize = shape.clusterSize;
    // A column is as wide as a cube of 48 atoms, or 64 if nearly all have Lennard-Jones, so a run of 32 is a slab that
    // halves twice into near cubes. For clusters of 16 it halves once, and the cube has 28. A system that is mostly
    // empty gets the columns of a thin liquid, but never more columns than atoms.
    const double cube = std::cbrt((clusterSize == 16 ? 28 : shape.ljRich ? 64 : 48) * box.volume() / atoms);
    const double side = std::max(std::min(1.5, cube), std::sqrt(box.width(0) * box.width(1) / atoms));
    const double tilt = std::cbrt(box.volume() / (box.width(0) * box.width(1) * box.width(2)));
    auto divisions = [&](double length, int max) { return std::clamp(int(std::lround(length / side)), 1, max); };
    Columns& columns = arguments.columns;
    columns.alongA = divisions(tilt * box.width(0), kChunk);
    columns.alongB = divisions(tilt * box.width(1), kChunk);
    columns.layers = divisions(4 * box.width(2), kChunk - 1);
    columns.blocksEach = int(1.05 * atoms / columns.count() + 16) / kChunk + 1;

    const int slots = roundUp(atoms + (clusterSize - 1) * columns.count(), kChunk);
    if (slots >= 1 << (32 - kShiftBits - 1)) throw InputError("the GPU back end takes at most 60 million atoms");
    arguments.slots = {.count = slots,
                       .position = device.allocateArray<Position>(slots),
                       .velocity = device.allocateArray<Velocity>(slots),
                       .type = device.allocateArray<int32_t>(slots),
                       .atom = device.allocateArray<int32_t>(slots),
                       .link = device.allocateArray<Link>(slots)};
    const size_t count = columns.count();
    columns.start = device.allocateArray<int32_t>(count + 1);
    columns.size = device.allocateArray<int32_t>(count * Columns::kCounterSpacing);
    columns.bins = device.allocateArray<Bin>(count * columns.layers);
    columns.binItems = device.allocateArray<BinItem>(atoms);
    columns.layerStart = device.allocateArray<int32_t>(count * (columns.layers + 1));
    columns.sorted = device.allocateArray<SortedAtom>(slots);
    columns.slots = device.allocateArray<int32_t>(slots);
    columns.bounds = device.allocateArray<Bounds>(slots / clusterSize);

    NeighbourList& list = arguments.list;
    list.headers = device.allocateArray<ListHeader>(slots / clusterSize);
    list.sortedSlots = device.allocateArray<int32_t>(slots);
    list.coulombRadius = float(plan.list.coulomb);
    list.ljRadius = float(plan.list.lennardJones);
    list.longestExclusion = float(plan.longestExclusion);
    list.skipsExcluded = plan.listsExclusions;
    const double reach = std::max(plan.list.coulomb, plan.list.lennardJones) + std::min(1.5, cube) * clusterSize / 32;
    // A list that overflows is doubled, but that costs some hundred steps.
    const double withinReach = 4 * kPi / 3 * reach * reach * reach * atoms / box.volume();
    list.capacity = int(std::bit_ceil(64 + unsigned((shape.ljRich ? 1.1 : 0.7) * withinReach)));
    list.maskCapacity = 40 * clusterSize;
    list.clusterSize = clusterSize;
    list.partsLog2 = shape.partsLog2;
    allocateLists(device);
}

void Layout::allocateLists(Device& device) {
    NeighbourList& list = arguments.list;
    device.release(list.entries);
    device.release(list.masks);
    const size_t clusters = arguments.slots.count / list.clusterSize;
    if (clusters * std::max(list.capacity, list.maskCapacity) > size_t(1) << 32)
        throw ResourceError("the neighbour list would pass its limit of 2^32 entries");
    list.entries = device.allocateArray<uint32_t>(clusters * list.capacity);
    list.masks = device.allocateArray<uint32_t>(clusters * list.maskCapacity);
}

void Layout::makeRoom(Device& device, FaultCause cause) {
    int& capacity = cause == FaultCause::kListFull ? arguments.list.capacity : arguments.list.maskCapacity;
    if (capacity >= 1 << 19)
        throw ResourceError("the neighbour list cannot hold an atom with half a million neighbours");
    capacity *= 2;
    version++;
    allocateLists(device);
}

}  // namespace tallymd::gpu
