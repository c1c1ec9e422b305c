// The forces of a batch of bonded terms (equations: kernels/physics/bonded/).
//
// Reads:  the batch, and its atoms' slots and positions.
// Writes: each of those slots with its force, and on a measured step the task's energies and virial.
// Lanes:  a term each.
// Sums:   an atom's force adds up over the batch's terms in a fixed order, and then goes to the strategy. Energies and
//         the virial add up over the lanes, and then in double precision.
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
    Quad* const values = forces.values.data();
    const Quad* const positions = values + forces.count;
    for (int first = 0; first < batch.count; first += kLanes) {
        const uint16_t* const offsets = batch.offsets.data() + first;
        const auto offset = [offsets](int i, int lane) { return offsets[i * BondedBatch::kSize + lane]; };
        Vector3<Pack> x[kAtoms];
        TALLY_UNROLL
        for (int i = 0; i < kAtoms; i++)
            x[i] = loadQuads([&](int lane) { return quadAt(positions, offset(i, lane)); }).xyz();
        const Interaction<kAtoms, Pack> result = evaluateTerm(loadTerms<Kind>(batch, first), x, box, {});
        const Pack counted = firstLanes(batch.count - first);
        TALLY_UNROLL
        for (int i = 0; i < kAtoms; i++) {
            const Vector3<Pack> f = counted * result.force[i];
            storeQuads<Store::kAdd>({f.x, f.y, f.z, Pack()}, [&](int lane) { return quadAt(values, offset(i, lane)); });
        }
        if (sums == nullptr) continue;
        sums->energy.term[result.term] += (counted * result.energy).sum();
        sums->energy.term[kCoulomb14] += (counted * result.coulomb14).sum();
        sums->virial += sum(counted * result.virial).template as<double>();
    }
}

inline void bondedForces(const BondedArguments& arguments, const BondedBatch& batch, Terms& forces, StepSums* sums) {
    // The atoms' positions are kept behind their forces.
    const int count = forces.count = int(batch.atoms.size());
    forces.makeRoom(2 * batch.atoms.size());
    for (int n = 0; n < count; n++) {
        const int slot = forces.indices[n] = arguments.slotOf[batch.atoms[n]];
        forces.values[n] = {};
        forces.values[count + n] = arguments.atoms[slot];
    }
    withType(ComputedKinds{}, batch.kind, [&]<class Kind>(Kind) {
        if constexpr (!kIsCmap<Kind>) runBatch<WithReal<Kind, Pack>>(arguments, batch, forces, sums);
    });
}

}  // namespace tallymd::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
