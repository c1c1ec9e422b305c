// The bonded terms and virtual sites on the device.
#pragma once

#include "kernels/physics/bonded.h"
#include "kernels/physics/bonded/sets.h"
#include "kernels/physics/sites.h"

namespace tallymd::gpu {

// A block of the bonded kernel takes one batch: terms that lie close together, and the few atoms that they touch. Each
// atom of each term has a *partial force* in shared memory, and those of one atom are consecutive.
struct BondedBatch {
    static constexpr int kTerms = 128, kAtoms = 256;
    static constexpr int kAtomsEach = DihedralSet::kAtoms;  // the most in a term

    struct alignas(8) Atom {
        int32_t atom;
        uint16_t firstPartial, endPartial;  // equal where the place is unused
    };
    struct alignas(16) Term {
        uint16_t partials[kAtomsEach];
        uint8_t atoms[kAtomsEach];  // their places in the batch
        int32_t kind;               // -1 where unused
        int32_t parameters;         // an index in that kind's parameters
    };
};

struct Listed {
    // A kind is an index in ComputedKinds, or one of these.
    static constexpr int kDihedralSets = ComputedKinds::kSize, kAngleSets = kDihedralSets + 1;

    const BondedBatch::Atom* atoms;  // kAtoms for each batch
    const BondedBatch::Term* terms;  // kTerms for each, sorted by kind
    const DihedralSet* dihedralSets;
    const AngleSet* angleSets;
    // By kind: each distinct set of parameters once, as a term in single precision whose `atoms` mean nothing.
    const void* parameters[ComputedKinds::kSize];
    CmapTables cmapTables;
};

// Sites that are built on one another form a *family*, and most families are one site. Those that the update moves with
// their water come last, so a launch leaves them out by lowering the count.
struct Sites {
    struct Entry {
        VirtualSiteOf<float> site;
        int32_t parentEntry[3];  // the entry that last constructed each parent, or -1 for an atom with mass
    };
    const Entry* entries;        // family by family, in the order of construction
    const int32_t* familyStart;  // by family, and one more
    Float3* received;            // by entry: the force passed to it so far; zero between steps
    int count;                   // of families
};

}  // namespace tallymd::gpu
