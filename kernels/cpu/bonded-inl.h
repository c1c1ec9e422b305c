// The forces of a batch of bonded terms (equations: kernels/physics/bonded/).
//
// Reads:  the batch, and its atoms' slots and positions.
// Writes: a list of slots and forces, and on a measured step the task's energies and virial.
// Lanes:  a term each.
// Sums:   each term's force on each of its atoms goes to the strategy by itself. Energies and the virial add up over
//         the lanes, and then in double precision.
#if defined(TALLYMD_CPU_BONDED_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TALLYMD_CPU_BONDED_INL_H
#undef TALLYMD_CPU_BONDED_INL_H
#else
#define TALLYMD_CPU_BONDED_INL_H
#endif

#include <algorithm>

#include "kernels/cpu/simd-inl.h"
#include "kernels/physics/bonded.h"

HWY_BEFORE_NAMESPACE();
namespace tallymd::cpu::HWY_NAMESPACE {

template <class Kind>
HWY_INLINE Kind loadTerms(const BondedBatch& batch, int first) {
    Kind terms{};
    if constexpr (kHasForm<Kind>) terms.form = decltype(terms.form)(batch.form);
    const float* values = batch.parameters.data() + first;
    for (Pack* const parameter : terms.parameters()) {
        *parameter = Pack::load(values);
        values += BondedBatch::kSize;
    }
    return terms;
}

template <class Kind>
HWY_NOINLINE HWY_FLATTEN void runBatch(const BondedArguments& arguments, const BondedBatch& batch, Terms& forces,
                                       StepSums* sums) {
    constexpr int kAtoms = kAtomsOf<Kind>;
    const Lattice<Pack> box(arguments.box);
    forces.count = batch.count * kAtoms;
    for (int first = 0; first < batch.count; first += kLanes) {
        int32_t* const slots = forces.indices.data() + first * kAtoms;
        Quad* const values = forces.values.data() + first * kAtoms;
        Vector3<Pack> x[kAtoms];
        for (int i = 0; i < kAtoms; i++) {
            for (int lane = 0; lane < kLanes; lane++) {
                slots[lane * kAtoms + i] = arguments.slotOf[batch.atoms[i * BondedBatch::kSize + first + lane]];
            }
            x[i] = loadQuads([&](int lane) { return &arguments.atoms[slots[lane * kAtoms + i]].x; }).xyz();
        }
        const Interaction<kAtoms, Pack> result = evaluateTerm(loadTerms<Kind>(batch, first), x, box, {});
        for (int i = 0; i < kAtoms; i++) {
            const Vector3<Pack>& f = result.force[i];
            storeQuads({f.x, f.y, f.z, Pack()}, [&](int lane) { return &values[lane * kAtoms + i].x; });
        }
        if (sums == nullptr) continue;
        const Pack counted = firstLanes(batch.count - first);
        sums->energy.term[result.term] += (counted * result.energy).sum();
        sums->energy.term[kCoulomb14] += (counted * result.coulomb14).sum();
        sums->virial += sum(counted * result.virial).template as<double>();
    }
}

inline void bondedForces(const BondedArguments& arguments, const BondedBatch& batch, Terms& forces, StepSums* sums) {
    forces.makeRoom(batch.atoms.size());
    withType(ComputedKinds{}, batch.kind, [&]<class Kind>(Kind) {
        if constexpr (!kIsCmap<Kind>) runBatch<WithReal<Kind, Pack>>(arguments, batch, forces, sums);
    });
}

}  // namespace tallymd::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
