// The constraints that one thread cannot solve alone.
#pragma once

#include "kernels/gpu/data/atoms.h"

namespace tallymd::gpu {

// Constraints that fit no star are cut into *patches*, of which a block solves one. A patch is some whole small
// molecules, or a piece of a large one. It moves only its own atoms, but it solves for a *halo* of their neighbours as
// well, so deep that whatever lies beyond it changes less than the tolerance.
struct Patches {
    static constexpr int kSize = 256;    // the most atoms, and the most constraints
    static constexpr int kMaxLinks = 8;  // the most constraints on one atom

    // An atom as the step found it. Its neighbours' patches read this while its own patch moves it.
    struct Staged {
        Position position;
        Velocity velocity;
        VectorAnd<float> force;
    };
    // One thread's atom and constraint. An unused atom is the patch's first again, and is not owned.
    struct alignas(16) Item {
        int32_t atom;
        uint8_t links[kMaxLinks];  // the threads that have the atom's constraints
        uint8_t linkCount;
        uint8_t isSecond;  // bit k: the atom is the second of link k's constraint
        bool ownsAtom, ownsConstraint;
        float length;           // 0 where unused
        uint8_t first, second;  // the threads that have the constraint's atoms
    };
    const Item* items;  // kSize for each patch
    Staged* staged;     // by atom
};

// The groups for which no halo is deep enough stay whole. Each is one *pack*, which a block relaxes.
struct Coupled {
    static constexpr int kMaxInShared = 3000;  // atoms of a pack; a larger one keeps its moves in global memory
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

}  // namespace tallymd::gpu
