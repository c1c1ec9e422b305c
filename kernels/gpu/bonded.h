// The forces of all bonded terms and position restraints (physics/bonded/ has their equations).
//
// Reads:  a batch (data/bonded.h), its terms' parameters, and its atoms' slots and positions.
// Writes: forces, and on a measured step the energies and the virial.
// Lanes:  a block takes a batch. First a thread fetches an atom into shared memory; then it takes one term at a time,
//         and the terms' order gives most warps a single kind; last it takes one component of one atom's force.
// Sums:   an atom's partial forces are added in the batch's order and go to the strategy as one, which takes about a
//         tenth of the atomics that adding each would. A term's energy goes straight to the strategy, and a fixed tree
//         sums each warp's virial.
#pragma once

#include "kernels/gpu/sums.h"

namespace tallymd::gpu {

static_assert(BondedBatch::kThreads == kAtomThreads);

// Shared memory allows no constructors, so this holds plain words.
struct BatchScratch {
    Words<4> position[BondedBatch::kAtoms];  // the fourth word is the slot
    BondedBatch::Atom atom[BondedBatch::kAtoms];
    float partial[BondedBatch::kPartialForces][3];
};

// Leaves the term's partial forces in the scratch, and returns its virial.
template <class Kind, class S>
TALLY_DEVICE Float3 computeTerm(const Arguments& a, const BondedBatch::Term& term, const void* parameters,
                                BatchScratch& scratch, Adder<S>& adder) {
    constexpr int kAtoms = kAtomsOf<Kind>;
    const Kind own = static_cast<const Kind*>(parameters)[term.parameters];
    Float3 x[kAtoms];
    TALLY_UNROLL
    for (int k = 0; k < kAtoms; k++) x[k] = bitsAs<Position>(scratch.position[term.atoms[k] % BondedBatch::kAtoms]).xyz;
    const Interaction<kAtoms> result = evaluateTerm(own, x, a.box(), a.listed.cmapTables);
    TALLY_UNROLL
    for (int k = 0; k < kAtoms; k++) {
        float* const partial = scratch.partial[term.atoms[k] >> BondedBatch::kAtomBits];
        partial[0] = result.force[k].x;
        partial[1] = result.force[k].y;
        partial[2] = result.force[k].z;
    }
    if (!a.measuresPotential) return {};
    adder.total(result.term, result.energy);
    adder.total(kCoulomb14, result.coulomb14);
    return result.virial;
}

// The pair kernel just ahead writes nothing that this one reads, and both only add to the forces, so the two may run
// side by side. The update that wrote the positions and cleared the forces has an ordinary edge to this kernel. One
// block waits for the pairs at the end, so that whatever waits for this kernel has waited for both.
template <class S>
TALLY_KERNEL(kAtomThreads, 8)
void bondedForces(TALLY_ARGUMENTS(Arguments) a) {
    TALLY_SHARED BatchScratch scratch;
    const int t = int(threadIdx.x);
    const int termCount = a.listed.termsPerBatch;
    const BondedBatch::Term* const terms = a.listed.terms + size_t(blockIdx.x) * termCount;

    startNextKernels();
    BondedBatch::Term next = load(terms[t]);  // each term is fetched while the thread has other work
    if (t < BondedBatch::kAtoms) {
        const BondedBatch::Atom atom = load(a.listed.atoms[size_t(blockIdx.x) * BondedBatch::kAtoms + t]);
        const int slot = atom.atom >= 0 ? load(a.atoms.slot[atom.atom]) : 0;
        scratch.position[t] = bitsAs<Words<4>>(VectorAnd<int32_t>{loadFresh(a.slots.position[slot]).xyz, slot});
        scratch.atom[t] = atom;
    }
    syncBlock();

    Adder<S> adder(a, kBondedKernel);
    Float3 virial;
    TALLY_NO_UNROLL
    for (int n = t + kAtomThreads; next.kind >= 0; n += kAtomThreads) {
        const BondedBatch::Term term = next;
        next = n < termCount ? load(terms[n]) : BondedBatch::Term{.kind = -1};
        const void* const parameters = a.listed.parameters[term.kind];
        withType(ComputedKinds{}, term.kind, [&]<class Kind>(const Kind&) {
            virial += computeTerm<WithReal<Kind, float>>(a, term, parameters, scratch, adder);
        });
    }
    syncBlock();

    for (int n = t; n < 3 * BondedBatch::kAtoms; n += kAtomThreads) {
        const BondedBatch::Atom atom = scratch.atom[n / 3];
        float sum = 0;
        for (int k = atom.firstPartial; k < atom.endPartial; k++) sum += scratch.partial[k][n % 3];
        if (sum != 0) adder.force(scratch.position[n / 3].word[3], n % 3, sum);
    }
    if (a.measuresPotential) adder.warpTotal(kVirial, virial);
    if (blockIdx.x == gridDim.x - 1) awaitEarlierKernels();
}

}  // namespace tallymd::gpu
