#include "src/backend/gpu/layout.h"

#include <algorithm>
#include <bit>
#include <map>

#include "kernels/gpu/fft_layout.h"
#include "kernels/reduce/names.h"
#include "src/model/errors.h"

namespace tallymd::gpu {
namespace {

int roundUp(int value, int multiple) { return (value + multiple - 1) / multiple * multiple; }

// Gives each constraint group's first atom its shape and partners. Equal shapes are stored once.
std::vector<Link> linkAtoms(const System& system, const Plan& plan, std::vector<GroupShape>& shapes) {
    constexpr Link kMovedByAnother{-1, {-1, -1, -1}};
    std::vector<Link> links(system.size(), {0, {-1, -1, -1}});
    shapes = {{GroupShape::kLone}};
    std::map<std::array<double, 5>, int> known;
    auto add = [&](std::span<const int32_t> atoms, const std::array<double, 5>& key, auto makeShape) {
        const auto [place, isNew] = known.try_emplace(key, int(shapes.size()));
        if (isNew) shapes.push_back(makeShape());
        links[atoms[0]].shape = place->second;
        for (size_t k = 1; k < atoms.size() && atoms[k] >= 0; k++)
            links[atoms[0]].partners[k - 1] = atoms[k], links[atoms[k]] = kMovedByAnother;
    };
    for (const RigidWater& w : system.waters) {
        const double oxygen = system.atoms[w.atoms[0]].mass, hydrogen = system.atoms[w.atoms[1]].mass;
        add(w.atoms, {GroupShape::kWater, w.oh, w.hh, oxygen, hydrogen}, [&] {
            return GroupShape{GroupShape::kWater, waterShape(w.oh, w.hh, oxygen, hydrogen)};
        });
    }
    for (const Star& star : plan.stars) {
        auto length = [&](int k) { return star.atoms[k + 1] < 0 ? 0.0f : float(star.length[k]); };
        add(star.atoms, {GroupShape::kStar, length(0), length(1), length(2)}, [&] {
            return GroupShape{GroupShape::kStar, {}, {length(0), length(1), length(2)}};
        });
    }
    for (const CoupledCluster& cluster : plan.coupled)
        for (const int atom : cluster.atoms) links[atom] = kMovedByAnother;
    for (const VirtualSite& site : system.sites) links[site.atoms[0]] = kMovedByAnother;
    return links;
}

template <class Term>
auto uploadInSingle(Device& device, const std::vector<Term>& terms) {
    std::vector<decltype(inSingle(terms[0]))> converted;
    converted.reserve(terms.size());
    for (const Term& term : terms) converted.push_back(inSingle(term));
    return List<decltype(inSingle(terms[0]))>{device.upload(converted), int(terms.size())};
}

int fusedIndex(int size) {
    const auto* found = std::ranges::find(kFusedSizes, size);
    return found == kFusedSizes.end() ? -1 : int(found - kFusedSizes.begin());
}

}  // namespace

Layout::Layout(Device& device, const System& system, const Plan& plan, const Accumulation& accumulation, bool mayFuse) {
    Arguments& a = arguments;
    a.control = device.allocateArray<Control>(1);
    a.records = device.allocateArray<Record>(kRecords);
    a.counts = device.allocateArray<AtomicCounts>(kForceKernels * kStripes);
    a.thermodynamics =
        device.upload<Thermodynamics>({{plan.baths, plan.schedule, plan.volumeTerms, 2 * plan.nonbonded.cutoff}});
    a.pair = plan.pair;
    a.integrator = Integrator(plan.baths);
    placeAtoms(device, system, plan);
    placeSearch(device, plan);
    placeListed(device, system, plan);
    placeCoupled(device, plan);
    if (plan.mesh.used()) placeGrid(device, system, plan, mayFuse);
    placeSums(device, accumulation);
}

void Layout::placeAtoms(Device& device, const System& system, const Plan& plan) {
    // All types without Lennard-Jones become one, which comes last.
    std::vector<int> kept, renumbered(system.types, -1);
    for (int type = 0; type < system.types; type++)
        if (system.hasLennardJones(type)) renumbered[type] = int(kept.size()), kept.push_back(type);
    const size_t types = kept.size() + 1;
    std::vector<LjCoefficients> table(types * types);
    for (size_t i = 0; i < kept.size(); i++)
        for (size_t j = 0; j < kept.size(); j++) {
            const LennardJones& pair = system.pair(kept[i], kept[j]);
            table[i * types + j] = {float(6 * pair.c6), float(12 * pair.c12)};
        }
    arguments.list.types = int(types), arguments.list.lennardJones = device.upload(table);

    std::vector<int32_t> typeOfAtom;
    typeOfAtom.reserve(system.size());
    for (const Atom& atom : system.atoms)
        typeOfAtom.push_back(renumbered[atom.type] < 0 ? int(kept.size()) : renumbered[atom.type]);
    std::vector<GroupShape> shapes;
    const size_t count = system.size();
    arguments.atoms = {system.size(),
                       device.allocateArray<int32_t>(count),
                       device.allocateArray<Position>(count),
                       device.allocateArray<Velocity>(count),
                       device.upload(typeOfAtom),
                       device.upload(linkAtoms(system, plan, shapes)),
                       device.upload(system.exclusions.start),
                       device.upload(system.exclusions.partners),
                       device.allocateArray<Float3>(2 * count)};
    arguments.shapes = device.upload(shapes);
}

// All of this follows from the plan and never from the current box, so a resumed run divides the box as before.
void Layout::placeSearch(Device& device, const Plan& plan) {
    const Box& box = plan.box;
    const int atoms = arguments.atoms.count;
    // A column is as wide as a cube of 48 atoms, so a run of 32 is a slab that halves twice into near cubes (on an
    // H100, 64 and 80 make a step 1% slower). A system that is mostly empty gets the columns of a thin liquid.
    const double side = std::min(1.5, std::cbrt(48 * box.volume() / atoms));
    const double tilt = std::cbrt(box.volume() / (box.width(0) * box.width(1) * box.width(2)));
    auto divisions = [&](double length, int most) { return std::clamp(int(std::lround(length / side)), 1, most); };
    Columns& columns = arguments.columns;
    columns.alongA = divisions(tilt * box.width(0), kChunk), columns.alongB = divisions(tilt * box.width(1), kChunk);
    columns.layers = divisions(4 * box.width(2), kChunk - 1);
    columns.blocksEach = int(1.05 * atoms / columns.count() + 16) / kChunk + 1;
    columns.binCapacity = 48;

    const int slots = roundUp(atoms + (kGroup - 1) * columns.count(), kChunk);
    if (slots >= 1 << (32 - kShiftBits - 1)) throw InputError("the GPU back end takes at most 60 million atoms");
    arguments.slots = {slots,
                       device.allocateArray<Position>(slots),
                       device.allocateArray<Velocity>(slots),
                       device.allocateArray<int32_t>(slots),
                       device.allocateArray<int32_t>(slots),
                       device.allocateArray<Link>(slots)};
    const size_t count = columns.count();
    columns.start = device.allocateArray<int32_t>(count + 1);
    columns.size = device.allocateArray<int32_t>(count * Columns::kCounterSpacing);
    columns.binSize = device.allocateArray<int32_t>(count * columns.layers);
    columns.layerStart = device.allocateArray<int32_t>(count * (columns.layers + 1));
    columns.placed = device.allocateArray<VectorAnd<int32_t>>(slots);
    columns.bounds = device.allocateArray<Bounds>(slots / kGroup);

    PairList& list = arguments.list;
    list.rows = device.allocateArray<Row>(slots / kGroup);
    list.groupSlots = device.allocateArray<int32_t>(slots);
    list.coulombRadius = float(plan.list.coulomb), list.ljRadius = float(plan.list.lennardJones);
    list.longestExclusion = float(plan.splitting.radius - 0.05);  // it may yet stretch before the next search
    const double reach = std::max(plan.list.coulomb, plan.list.lennardJones) + side / 4;
    list.capacity = int(std::bit_ceil(64 + unsigned(0.7 * 4 * kPi / 3 * reach * reach * reach * atoms / box.volume())));
    list.maskCapacity = 160;
    // A small system has too few rows to fill a GPU, or to even out their lengths.
    pairsLonger = atoms > 100000;
    list.partsLog2 = pairsLonger ? 0 : atoms > 12000 ? 1 : 2;
    allocateLists(device);
}

void Layout::allocateLists(Device& device) {
    Columns& columns = arguments.columns;
    PairList& list = arguments.list;
    device.release(columns.binKeys), device.release(list.entries), device.release(list.masks);
    const size_t groups = arguments.slots.count / kGroup;
    if (groups * std::max(list.capacity, list.maskCapacity) > size_t(1) << 32)
        throw ResourceError("the pair list would pass its limit of 2^32 entries");
    columns.binKeys = device.allocateArray<uint64_t>(size_t(columns.count()) * columns.layers * columns.binCapacity);
    list.entries = device.allocateArray<uint32_t>(groups * list.capacity);
    list.masks = device.allocateArray<uint32_t>(groups * list.maskCapacity);
}

void Layout::makeRoom(Device& device, Fault::Cause cause) {
    int& capacity = cause == Fault::kBinFull   ? arguments.columns.binCapacity
                    : cause == Fault::kRowFull ? arguments.list.capacity
                                               : arguments.list.maskCapacity;
    if (capacity >= 1 << 19) throw ResourceError("the pair list cannot hold an atom with half a million neighbours");
    capacity *= 2;
    allocateLists(device);
}

void Layout::placeListed(Device& device, const System& system, const Plan& plan) {
    std::vector<float> coefficients;
    std::vector<int32_t> start, size;
    for (size_t map = 0; map < system.maps.size(); map++) {
        start.push_back(int32_t(coefficients.size())), size.push_back(system.maps[map].size);
        coefficients.insert(coefficients.end(), plan.cmapCoefficients[map].begin(), plan.cmapCoefficients[map].end());
    }
    arguments.listed = {{device.upload(system.cmaps), int(system.cmaps.size())},
                        uploadInSingle(device, system.dihedrals),
                        uploadInSingle(device, system.angles),
                        uploadInSingle(device, system.bonds),
                        uploadInSingle(device, system.oneFours),
                        uploadInSingle(device, system.positionRestraints),
                        {device.upload(coefficients), device.upload(start), device.upload(size)},
                        uploadInSingle(device, system.sites)};
    const Listed& l = arguments.listed;
    listedTerms =
        l.cmaps.count + l.dihedrals.count + l.angles.count + l.bonds.count + l.oneFours.count + l.restraints.count;
}

// Small clusters are packed together until they can keep a block busy.
void Layout::placeCoupled(Device& device, const Plan& plan) {
    constexpr size_t kPackAtoms = 1024;
    std::vector<int32_t> atomStart{0}, atoms, colourStart{0}, constraintStart{0};
    std::vector<Coupled::Ends> ends;
    std::vector<VectorAnd<float>> bonds;
    std::vector<std::vector<ConstraintOf<float>>> colours;
    for (const CoupledCluster& cluster : plan.coupled) {
        auto indexOf = [&](int atom) {
            return int32_t(atoms.size() - atomStart.back() +
                           (std::ranges::lower_bound(cluster.atoms, atom) - cluster.atoms.begin()));
        };
        colours.resize(std::max(colours.size(), cluster.colours.size()));
        for (size_t colour = 0; colour < cluster.colours.size(); colour++)
            for (const Constraint& c : cluster.colours[colour])
                colours[colour].push_back({{indexOf(c.atoms[0]), indexOf(c.atoms[1])}, float(c.length)});
        atoms.insert(atoms.end(), cluster.atoms.begin(), cluster.atoms.end());
        if (atoms.size() - atomStart.back() < kPackAtoms && &cluster != &plan.coupled.back()) continue;

        for (const auto& colour : colours) {
            for (const auto& c : colour) ends.push_back({c.atoms[0], c.atoms[1]}), bonds.push_back({{}, c.length});
            constraintStart.push_back(int32_t(ends.size()));
        }
        colours.clear();
        const int inShared = std::min(int(atoms.size()) - atomStart.back(), Coupled::kMostInShared);
        coupledSharedBytes = std::max(coupledSharedBytes, inShared * int(sizeof(VectorAnd<float>)));
        atomStart.push_back(int32_t(atoms.size())), colourStart.push_back(int32_t(constraintStart.size()) - 1);
    }
    coupledPacks = int(atomStart.size()) - 1;
    arguments.coupled = {device.upload(atomStart),
                         device.upload(atoms),
                         device.upload(colourStart),
                         device.upload(constraintStart),
                         device.upload(ends),
                         device.upload(bonds),
                         device.allocateArray<VectorAnd<float>>(atoms.size()),
                         device.allocateArray<VectorAnd<float>>(atoms.size())};
}

void Layout::placeGrid(Device& device, const System& system, const Plan& plan, bool mayFuse) {
    const Mesh& mesh = plan.mesh;
    const auto [na, nb, nc] = mesh.grid;
    Grid& grid = arguments.grid;
    grid.tables = {device.upload(mesh.screen), int(mesh.screen.size()), mesh.screenSpacing, {}, {na, nb, nc}};
    for (int d = 0; d < 3; d++) grid.tables.deconvolution[d] = device.upload(mesh.deconvolution[d]);

    // No product of three spline weights exceeds 0.3.
    double largest = 0.1;
    for (const Atom& atom : system.atoms) largest = std::max(largest, std::abs(atom.charge));
    grid.tileScale = std::exp2f(std::floor(float(std::log2(0x1p22 / (0.3 * largest * std::sqrt(kCoulomb))))));

    // A tile has room for a full chunk's share of a column, somewhat thinner than the mean, after some drift.
    constexpr double kDrift = 0.15;     // nm
    constexpr int kMostPoints = 12000;  // which leaves a block under 48 KB
    const Columns& columns = arguments.columns;
    const double ofColumn = std::min(1.0, 1.1 * kChunk * columns.count() / system.size());
    const double share[3] = {1.0 / columns.alongA, 1.0 / columns.alongB, ofColumn};
    double points = 1;
    for (int d = 0; d < 3; d++)
        points *= roundUp(int((share[d] + kDrift / plan.box.width(d)) * mesh.grid[d]) + mesh.order + 1, d == 0 ? 2 : 4);
    grid.tileCapacity = int(std::min<double>(points, kMostPoints));

    if (mayFuse && nb == nc && fusedIndex(na) >= 0 && fusedIndex(nb) >= 0) {
        fusedColumns = fusedIndex(na), fusedPlanes = fusedIndex(nb);
        const std::vector<int32_t> paired = pairedColumns(nb);
        columnBlocks = int(paired.size()) / (2 * kColumnPairs);
        grid.fftColumns = device.upload(paired);
        grid.mixes = device.allocateArray<Mix>(size_t(columnBlocks) * kColumnPairs * na);
        grid.rowLength = nc;
        grid.potential = device.allocateArray<float>(size_t(na) * nb * nc);
        grid.spectrum = device.allocateArray<Complex>(size_t(na) * nb * nc / 2);
    } else {
        const size_t frequencies = size_t(na) * nb * (nc / 2 + 1);
        grid.influence = device.allocateArray<float>(frequencies);
        grid.rowLength = 2 * (nc / 2 + 1);
        grid.spectrum = device.allocateArray<Complex>(frequencies);
        grid.potential = reinterpret_cast<float*>(grid.spectrum);
    }
}

void Layout::placeSums(Device& device, const Accumulation& accumulation) {
    auto allocate = [&](int strategy, size_t cells) {
        withStrategy(strategy, [&]<class S>(S) { cells *= sizeof(typename S::Cell); });
        sums_.emplace_back(device.allocate(cells), cells);
        return Accumulator{sums_.back().first, strategy};
    };
    Accumulators& sums = arguments.sums;
    const int* n = arguments.grid.tables.grid;
    sums.of[kSpreadKernel] = allocate(strategyNumber(accumulation.spread), size_t(n[0]) * n[1] * n[2]);
    for (const auto& [kernel, name] : {std::pair{kNonbondedKernel, accumulation.nonbonded},
                                       {kBondedKernel, accumulation.bonded},
                                       {kGatherKernel, accumulation.gather}}) {
        const int strategy = strategyNumber(name);
        int index = 0;
        while (index < sums.distinctCount && sums.distinct[index].strategy != strategy) index++;
        if (index == sums.distinctCount)
            sums.distinct[sums.distinctCount++] =
                allocate(strategy, size_t(3) * arguments.slots.count + kTotals * kStripes);
        sums.of[kernel] = sums.distinct[index];
    }
}

void Layout::clearSums(Device& device) const {
    for (const auto& [memory, bytes] : sums_) device.clear(memory, bytes);
}

}  // namespace tallymd::gpu
