// The first half of a search: sort the atoms in space (data.h explains places, groups, chunks and slots).
//
//   binAtoms    copies the state into the snapshot, and drops each atom into a layer of a column
//   sortChunks  orders a column by height, and halves each run of 32 twice to make four compact groups
//   linkSlots   tells each constraint group's first atom where its partners now are
//
// Lanes: a thread an atom; in sortChunks a block takes one chunk of one column.
// Order: a counter decides where an atom waits in its bin, but its place comes from ranking (height, atom number).
//        The result depends on the positions alone, and so does the order of every float sum that follows it.
#pragma once

#include "kernels/gpu/sums.h"

namespace tallymd::gpu {

TALLY_DEVICE int clamped(int i, int low, int high) { return i < low ? low : i > high ? high : i; }
TALLY_DEVICE int floorOf(float x) { return int(std::floor(x)); }
TALLY_DEVICE Float3 least(Float3 p, Float3 q) {
    return {std::fmin(p.x, q.x), std::fmin(p.y, q.y), std::fmin(p.z, q.z)};
}
TALLY_DEVICE Float3 most(Float3 p, Float3 q) { return {std::fmax(p.x, q.x), std::fmax(p.y, q.y), std::fmax(p.z, q.z)}; }

// The bounds of the points that each run of `width` lanes holds.
TALLY_DEVICE Bounds boundsOf(Float3 x, bool used, int width) {
    const Float3 none{kFarAway, kFarAway, kFarAway};
    auto combine = [](Float3 p, Float3 q) { return least(p, q); };
    return {{teamReduce(select(used, x, none), width, combine)}, {-teamReduce(select(used, -x, none), width, combine)}};
}

TALLY_DEVICE Float3 intoCell(const Lattice<float>& box, Float3 x) {
    const Float3 s = box.fractional(x);
    return x - box.cartesian({std::floor(s.x), std::floor(s.y), std::floor(s.z)});
}

// The sum of `value` over the block's earlier threads. Every thread calls it; `total` gets the sum over all.
TALLY_DEVICE int sumBefore(int value, int& total) {
    TALLY_SHARED int ofTeam[kChunk / kTeam];
    int upTo = value;
    for (int back = 1; back < kTeam; back *= 2) {
        const int earlier = shuffle(upTo, (lane() - back) & (kTeam - 1));
        if (lane() >= back) upTo += earlier;
    }
    blockBarrier();
    if (lane() == kTeam - 1) ofTeam[threadIdx.x / kTeam] = upTo;
    blockBarrier();
    total = 0;
    for (int team = 0; team < kChunk / kTeam; team++) {
        if (team == int(threadIdx.x / kTeam)) upTo += total;
        total += ofTeam[team];
    }
    return upTo - value;
}

// FromSlots is false when the host has filled the snapshot.
template <bool FromSlots>
TALLY_KERNEL(kAtomThreads, 1)
void binAtoms(TALLY_ARGUMENTS(Arguments) a) {
    Control& control = *a.control;
    if (control.fault.cause != Fault::kNone) return;
    const int index = threadInGrid();
    if (index == 0) {
        control.searchStep += a.stepsSinceSearch;
        control.searchBox = control.geometry.box, control.searchWork = control.couplingWork;
    }
    if (index >= (FromSlots ? a.slots.count : a.atoms.count)) return;
    const int atom = FromSlots ? a.slots.atom[index] : index;
    if (atom < 0) return;
    const Position position = (FromSlots ? a.slots.position : a.atoms.position)[index];
    const Float3 s = most(a.box().fractional(intoCell(a.box(), position.xyz)), {});
    if (FromSlots) a.atoms.velocity[atom] = a.slots.velocity[index], a.atoms.position[atom] = position;

    const Columns& columns = a.columns;
    auto division = [](float share, int count) { return clamped(int(share * float(count)), 0, count - 1); };
    const int column = division(s.x, columns.alongA) * columns.alongB + division(s.y, columns.alongB);
    const int bin = column * columns.layers + division(s.z, columns.layers);
    increase(&columns.size[column * Columns::kCounterSpacing], 1);
    const int waiting = increase(&columns.binSize[bin], 1);
    const uint64_t height = bitsAs<uint32_t>(std::fabs(s.z));  // positive floats sort as their bits do
    if (waiting < columns.binCapacity)
        columns.binKeys[size_t(bin) * columns.binCapacity + waiting] = height << 32 | atom;
}

// The layer that holds the column's atom of this rank.
TALLY_DEVICE int layerHolding(int rank, const int* layerStart) {
    int layer = 0;
    for (int stride = kChunk / 2; stride > 0; stride /= 2)
        if (layerStart[layer + stride] <= rank) layer += stride;
    return layer;
}

// Fills `order` with the column's atoms of ranks [first, end), by ranking every atom of the layers that hold them.
TALLY_DEVICE void rankByHeight(const Arguments& a, int column, const int* layerStart, int first, int end, int* order) {
    const Columns& columns = a.columns;
    const int last = layerStart[layerHolding(end - 1, layerStart) + 1];
    for (int n = layerStart[layerHolding(first, layerStart)] + int(threadIdx.x); n < last; n += kChunk) {
        const int layer = layerHolding(n, layerStart), below = layerStart[layer], size = layerStart[layer + 1] - below;
        if (size > columns.binCapacity) continue;
        const uint64_t* keys = columns.binKeys + size_t(column * columns.layers + layer) * columns.binCapacity;
        const uint64_t key = keys[n - below];
        int rank = below;
        for (int other = 0; other < size; other++) rank += keys[other] < key;
        if (rank >= first && rank < end) order[rank - first] = int(uint32_t(key));
    }
}

// An atom on its way to a place.
struct Traveller {
    Float3 x;
    int atom, type;
};

// Sorts each run of `width` lanes by `key`, keeping the order of equals. Unused places go last.
TALLY_DEVICE Traveller sortedBy(float key, int width, Traveller mine) {
    TALLY_SHARED float keys[kChunk];
    TALLY_SHARED int source[kChunk];
    const int t = int(threadIdx.x), first = t / width * width;
    keys[t] = key = mine.atom < 0 ? kFarAway : key;
    teamBarrier();
    int rank = first;
    TALLY_UNROLL
    for (int k = 0; k < width; k++) rank += first + k < t ? keys[first + k] <= key : keys[first + k] < key;
    source[rank] = lane();
    teamBarrier();
    return shuffle(mine, source[t]);
}

// Sorts each run of `width` lanes along its longest side, which leaves two compact halves.
TALLY_DEVICE Traveller halved(int width, Traveller mine) {
    const Bounds bounds = boundsOf(mine.x, mine.atom >= 0, width);
    const Float3 side = bounds.high.xyz - bounds.low.xyz, x = mine.x;
    return sortedBy(side.x >= std::fmax(side.y, side.z) ? x.x : side.y >= side.z ? x.y : x.z, width, mine);
}

TALLY_DEVICE void fillSlot(const Arguments& a, int slot, const Traveller& t) {
    Position position{t.x, 0};
    Velocity velocity{};
    if (t.atom >= 0) {
        position.w = a.atoms.position[t.atom].w, velocity = a.atoms.velocity[t.atom];
        a.atoms.slot[t.atom] = slot;
    }
    a.slots.position[slot] = position, a.slots.velocity[slot] = velocity;
    a.slots.type[slot] = t.type, a.slots.atom[slot] = t.atom;
}

TALLY_KERNEL(kChunk, 4)
void sortChunks(TALLY_ARGUMENTS(Arguments) a) {
    TALLY_SHARED int layerStart[kChunk], order[kChunk];
    const Columns& columns = a.columns;
    const int t = int(threadIdx.x), column = int(blockIdx.x) / columns.blocksEach,
              part = int(blockIdx.x) % columns.blocksEach;
    const Traveller nobody{{-kFarAway, -kFarAway, -kFarAway}, -1, a.list.types - 1};

    // Each column is padded to whole groups, and starts where the earlier ones end.
    auto placesOf = [&](int c) { return (columns.size[c * Columns::kCounterSpacing] + kGroup - 1) / kGroup * kGroup; };
    const int places = placesOf(column),
              inLayer = t < columns.layers ? columns.binSize[column * columns.layers + t] : 0;
    int earlier = 0, start = 0, size = 0;
    for (int c = t; c < column; c += kChunk) earlier += placesOf(c);
    sumBefore(earlier, start);
    layerStart[t] = sumBefore(inLayer, size);
    if (inLayer > columns.binCapacity) raise(a, Fault::kBinFull);
    if (part == 0) {
        if (t <= columns.layers) columns.layerStart[column * (columns.layers + 1) + t] = layerStart[t];
        if (t == 0) columns.start[column + 1] = start + places;
        if (column == columns.count() - 1)
            for (int slot = start + places + t; slot < a.slots.count; slot += kChunk) fillSlot(a, slot, nobody);
    }

    const int length = Columns::chunkLength(places);
    for (int first = part * length; first < places; first += columns.blocksEach * length) {
        order[t] = -1;
        blockBarrier();
        rankByHeight(a, column, layerStart, first, clamped(first + length, 0, size), order);
        blockBarrier();
        Traveller mine = nobody;
        if (const int atom = order[t]; atom >= 0)
            mine = {intoCell(a.box(), load(a.atoms.position[atom]).xyz), atom, a.atoms.type[atom]};
        mine = halved(kTeam / 2, halved(kTeam, mine));
        mine = sortedBy(mine.type == nobody.type ? 1 : 0, kGroup, mine);

        const bool hasLj = mine.type != nobody.type;
        int withLj = 0;
        const int ljBefore = sumBefore(hasLj, withLj);
        const int place = start + first + t, slot = start + first + (hasLj ? ljBefore : withLj + t - ljBefore);
        const Bounds bounds = boundsOf(mine.x, mine.atom >= 0, kGroup);
        if (t >= length || first + t >= places) continue;
        fillSlot(a, slot, mine);
        a.list.groupSlots[place] = slot;
        columns.placed[place] = {mine.x, mine.atom < 0 ? -1 : slot << 1 | int(hasLj)};
        if (t % kGroup == 0) columns.bounds[place / kGroup] = bounds;
    }
}

// It also empties the bins for the next search.
TALLY_KERNEL(kAtomThreads, 1)
void linkSlots(TALLY_ARGUMENTS(Arguments) a) {
    const int slot = threadInGrid();
    for (int bin = slot; bin < a.columns.count() * a.columns.layers; bin += int(gridDim.x * blockDim.x)) {
        a.columns.binSize[bin] = 0;
        if (bin < a.columns.count()) a.columns.size[bin * Columns::kCounterSpacing] = 0;
    }
    if (slot >= a.slots.count) return;
    Link link{-1, {-1, -1, -1}};
    if (const int atom = a.slots.atom[slot]; atom >= 0) link = a.atoms.link[atom];
    TALLY_UNROLL
    for (int32_t& partner : link.partners)
        if (partner >= 0) partner = a.atoms.slot[partner];
    a.slots.link[slot] = link;
}

}  // namespace tallymd::gpu
