// Everything that the kernels read and write. Each kernel takes one Arguments.
//
// An atom has three numbers. Its *atom* number is its position in the input. A search sorts the atoms in space and
// gives each a *place*; eight consecutive places are a *group*, which the pair kernel treats together. Its *slot* is
// where its position, velocity and force are stored: the order of the places, except that within each chunk of up to
// 256 the atoms with Lennard-Jones come first. Nothing is copied between orders from one search to the next.
#pragma once

#include <cstdint>

#include "kernels/physics/bonded.h"
#include "kernels/physics/influence.h"
#include "kernels/physics/integrate.h"
#include "kernels/physics/pair.h"

namespace tallymd::gpu {

constexpr int kGroup = 8, kChunk = 256;

// A vector and one more number, moved in one 16-byte access.
template <class Extra>
struct alignas(16) VectorAnd {
    Float3 xyz;
    Extra w;
};
using Position = VectorAnd<float>;  // w: the charge, times the square root of the Coulomb constant
using Velocity = VectorAnd<float>;  // w: 1 / mass, or 0

constexpr float kFarAway = 1e4f;  // nm: where unused slots lie, and how far an unused list entry is shifted

// A list entry is slot << kShiftBits | shift; shift 9 (i + 1) + 3 (j + 1) + (k + 1) adds i a + j b + k c to the atom.
constexpr int kShiftBits = 5, kShiftMask = 31, kShifts = 27;
constexpr uint32_t kUnusedEntry = kShiftMask;

// The box, in the forms that the kernels want.
struct Geometry {
    VectorAnd<float> shifts[kShiftMask + 1];
    Lattice<float> lattice;
    Box box;

    TALLY_INLINE void set(const Box& to) {
        const Lattice<float> single(to);
        box = to, lattice = single;
        for (int s = 0; s <= kShiftMask; s++) {
            const Vector3<int> cells{s / 9 - 1, s / 3 % 3 - 1, s % 3 - 1};
            shifts[s].xyz = s < kShifts ? single.cartesian(cells.as<float>()) : Float3{kFarAway, kFarAway, kFarAway};
        }
    }
};

// The first thing that went wrong. From then on the snapshot, the box and the records stay as they are, so the host
// can look at leisure.
struct Fault {
    enum Cause : uint32_t {
        kNone,
        kBinFull,  // the host answers these three by making room and going on from the snapshot
        kRowFull,
        kMasksFull,
        kNotFinite,
        kOverflow,
        kTooFast,
        kConstraint,
        kBoxTooSmall,
        kLongExclusion,
    };
    uint32_t cause;
    int32_t atoms[2];  // -1 where unknown
    int64_t step;
    Box box;
};

enum ForceKernel { kNonbondedKernel, kBondedKernel, kSpreadKernel, kGatherKernel, kForceKernels };

// Energies, the virial and the like are each summed in many stripes, which spreads the contention and keeps float
// sums short. The coupling kernel adds the stripes in double precision.
constexpr int kStripes = 128;
enum Total {
    kVirial = kTerms,
    kKineticBefore = kVirial + 3,
    kKineticAfter = kVirial + 6,
    kMomentum = kVirial + 9,
    kTotals = kVirial + 12,
};

// The scalar state, and what the host reads back after a batch of steps.
struct Control {
    Geometry geometry;
    double couplingWork;
    int64_t searchStep;  // with the next two, completes the snapshot
    Box searchBox;
    double searchWork;
    Scaling scaling;
    StepSums sums;
    Fault fault;
    int32_t totalTooLarge, records;
};

struct Thermodynamics {
    Baths baths;
    Schedule schedule;
    VolumeTerms volumeTerms;
    double leastWidth;
};

struct AtomicCounts {
    int adds, retries;
};

// How a slot's atom is moved: by its own thread, along with its partners, if `shape` is not negative.
struct alignas(16) Link {
    int32_t shape;
    int32_t partners[3];  // -1 where unused
};

// By atom number.
struct Atoms {
    int count;
    int32_t* slot;
    Position* position;  // this and `velocity` are the snapshot: the state as the last search found it
    Velocity* velocity;
    const int32_t* type;
    const Link* link;
    const int32_t *exclusionStart, *exclusions;
    Float3* transfer;  // twice `count`: what passes to and from the host
};

// By slot. Unused slots have no charge, the type without Lennard-Jones, and atom -1.
struct Slots {
    int count;
    Position* position;
    Velocity* velocity;
    int32_t *type, *atom;
    Link* link;
};

// One strategy's cells: the x, y and z forces by slot, then the totals by stripe.
struct Accumulator {
    void* cells;
    int strategy;
};

struct Accumulators {
    Accumulator of[kForceKernels];  // for spread, the cells are the charge grid
    int distinctCount;              // kernels that have the same strategy share cells
    Accumulator distinct[kForceKernels - 1];
};

struct Bounds {
    VectorAnd<float> low, high;
};

// The search divides the box into columns along c, and each column into layers.
struct Columns {
    static constexpr int kCounterSpacing = 32;  // a cache line each
    int alongA, alongB, layers;                 // layers < kChunk
    int blocksEach;                             // of the kernels that take a chunk a block
    int binCapacity;
    int32_t* start;              // a column's first place; one more element ends the last
    int32_t *size, *binSize;     // zeros between searches
    uint64_t* binKeys;           // height << 32 | atom
    int32_t* layerStart;         // layers + 1 to a column: how many of its atoms lie below
    VectorAnd<int32_t>* placed;  // by place: the position, and slot << 1 | has Lennard-Jones (-1 if unused)
    Bounds* bounds;              // by group

    TALLY_INLINE int count() const { return alongA * alongB; }
    // A column is cut into equal chunks of whole teams.
    static TALLY_INLINE int chunkLength(int places) {
        const int chunks = (places + kChunk - 1) / kChunk;
        return chunks == 0 ? kChunk : (places + 32 * chunks - 1) / (32 * chunks) * 32;
    }
};

// A group's neighbours, in batches of 32: those that need a mask, those with Lennard-Jones, then the rest.
struct alignas(16) Row {
    int32_t first;  // a row's storage is a ring
    int32_t maskedEnd, ljEnd;
    int16_t end, ljAtoms;  // ljAtoms: how many of the group's own atoms have Lennard-Jones
};

struct PairList {
    Row* rows;
    int32_t* groupSlots;  // by place
    uint32_t* entries;
    uint32_t* masks;  // bit i: skip the group's atom i; bit 8 + i: it is excluded
    int capacity;     // entries a row, a power of two
    int maskCapacity;
    int partsLog2;  // a row is shared among 2^partsLog2 teams
    int types;      // the last has no Lennard-Jones, and stands for every such type
    const LjCoefficients* lennardJones;
    float coulombRadius, ljRadius, longestExclusion;

    // Neither array has more than 2^32 elements.
    TALLY_INLINE uint32_t& entry(uint32_t group, uint32_t index) const {
        return entries[group * capacity | (index & (capacity - 1))];
    }
    TALLY_INLINE uint32_t& mask(uint32_t group, uint32_t index) const { return masks[group * maskCapacity + index]; }
};

template <class T>
struct List {
    const T* items;
    int count;
};

struct Listed {
    List<Cmap> cmaps;
    List<DihedralOf<float>> dihedrals;
    List<AngleOf<float>> angles;
    List<BondOf<float>> bonds;
    List<OneFourOf<float>> oneFours;
    List<PositionRestraintOf<float>> restraints;
    CmapTables cmapTables;
    List<VirtualSiteOf<float>> sites;
};

struct alignas(8) Complex {
    float re, im;
};

// The fused solve's coefficients for one pair of frequencies (fft.h).
struct alignas(16) Mix {
    float own, mirrorOwn, cross;
};

struct Grid {
    InfluenceTables tables;  // holds the grid's size too
    float tileScale;         // a power of two: one unit of charge in a spread tile
    int tileCapacity;
    int rowLength;  // of `potential`
    float* potential;
    Complex* spectrum;
    float* influence;           // for a library's transforms, by frequency
    Mix* mixes;                 // for the fused ones
    const int32_t* fftColumns;  // see fft_layout.h
};

TALLY_INLINE constexpr int gatherLanes(int order) { return order == 4 ? 4 : 8; }

// Constraints that fit no star, in packs that share no atom. A block relaxes one pack.
struct Coupled {
    static constexpr int kMostInShared = 3000;  // atoms of a pack; a larger one keeps its moves in global memory
    struct alignas(8) Ends {
        int32_t first, second;  // counted from the pack's first atom
    };
    const int32_t *atomStart, *atoms;  // by pack; in pack order
    const int32_t* colourStart;        // by pack
    const int32_t* constraintStart;    // by colour
    const Ends* ends;                  // by constraint
    VectorAnd<float>* bond;            // likewise; w is the length wanted, and xyz is scratch
    VectorAnd<float>*move, *velocity;  // scratch, like `atoms`; a move's w is 1 / mass
};

struct Arguments {
    Control* control;
    int stepsSinceSearch;  // for the search itself: since the previous one
    bool measuresPotential, measuresMotion;
    Slots slots;
    Accumulators sums;
    PairList list;
    PairParameters pair;
    Grid grid;
    Columns columns;
    const GroupShape* shapes;
    Integrator integrator;
    Atoms atoms;
    Listed listed;
    Coupled coupled;
    const Thermodynamics* thermodynamics;
    Record* records;
    AtomicCounts* counts;  // kStripes for each ForceKernel

    TALLY_INLINE int64_t step() const { return control->searchStep + stepsSinceSearch; }
    TALLY_INLINE const Lattice<float>& box() const { return control->geometry.lattice; }
};

}  // namespace tallymd::gpu
