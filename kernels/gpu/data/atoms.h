// The atoms on the device.
//
// An atom has three numbers. Its *atom* number is its position in the input. A neighbour search sorts the atoms in
// space and gives each a *sorted index*; 8 or 16 consecutive sorted indices form a *cluster*, which the pair kernel
// treats together. Its *slot* is where its position, velocity and force are stored: the sorted order, except that
// within each chunk of up to 256 the atoms with Lennard-Jones come first, unless the list is `ljRich`. Nothing is
// copied between orders from one search to the next.
#pragma once

#include <cstdint>

#include "kernels/physics/vector.h"

namespace tallymd::gpu {

constexpr int kChunk = 256;

// A vector and one more number, moved in one 16-byte access.
template <class Extra>
struct alignas(16) VectorAnd {
    Float3 xyz;
    Extra w;
};
using Position = VectorAnd<float>;  // w: the charge, times the square root of the Coulomb constant
using Velocity = VectorAnd<float>;  // w: 1 / mass, or 0

constexpr float kFarAway = 1e4f;  // nm: where unused slots lie, and how far an unused list entry is shifted

// How a slot's atom is moved: by its own thread, along with its partners, if `shape` is not negative.
struct alignas(16) Link {
    static constexpr int32_t kNone = -1, kInPatch = -2;  // shapes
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
    Float3* transfer;              // twice `count`: what passes to and from the host
    const Float3* frozenPosition;  // null unless some are frozen
};

constexpr int kNoLj = 0;  // the one type that stands for all those without Lennard-Jones
// In Atoms::type, a perturbed atom or a dummy. It is in no pair, but has a slot of type kNoLj and a charge on the mesh.
constexpr int kUnlisted = -1;

// By slot. Unused slots have no charge, type kNoLj and atom -1.
struct Slots {
    int count;
    Position* position;
    Velocity* velocity;
    int32_t *type, *atom;
    Link* link;
};

}  // namespace tallymd::gpu
