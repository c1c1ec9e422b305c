// The bonded terms and virtual sites on the device.
#pragma once

#include "kernels/physics/bonded.h"
#include "kernels/physics/sites.h"

namespace tallymd::gpu {

// A block of the bonded kernel takes one batch: terms that lie close together, and the few atoms that they touch. Each
// atom of each term has a *partial force* in shared memory, and those of one atom are consecutive.
struct BondedBatch {
    static constexpr int kThreads = 128;
    static constexpr int kAtomBits = 6, kAtoms = 1 << kAtomBits, kPartialForces = 1024;

    struct alignas(8) Atom {
        int32_t atom;  // -1 where unused
        uint16_t firstPartial, endPartial;
    };
    struct alignas(16) Term {
        uint16_t atoms[5];   // the index of its partial force << kAtomBits | the index of the atom in the batch
        int16_t kind;        // an index in ComputedKinds; -1 after a batch's last term
        int32_t parameters;  // an index in that kind's parameters
    };
};

struct Listed {
    const BondedBatch::Atom* atoms;  // kAtoms for each batch
    const BondedBatch::Term* terms;  // termsPerBatch for each, sorted by kind
    int termsPerBatch;               // a multiple of kThreads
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
