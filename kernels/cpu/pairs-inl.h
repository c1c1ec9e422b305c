// The short-range forces of one block (equations: kernels/physics/pair.h).
//
// Lanes: each holds one individually chosen j-atom, against the kGroup i-atoms of the row, two at a time.
// Sums: a j-atom's force adds up over the i-atoms and then over the rows, an i-atom's over the row and then over the
// lanes, all in the block's own array. The order depends on the list alone. That array is not periodic, so the virial
// is the plain sum of x F over it.
#if defined(TALLYMD_CPU_PAIRS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TALLYMD_CPU_PAIRS_INL_H
#undef TALLYMD_CPU_PAIRS_INL_H
#else
#define TALLYMD_CPU_PAIRS_INL_H
#endif

#include "kernels/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tallymd::cpu::HWY_NAMESPACE {

// Two vectors in lockstep. One pair's chain of dependent operations is too long for the processor to overlap with
// the next by itself.
struct Twin {
    Pack a, b;

    Twin() : a(), b() {}
    Twin(const Pack& first, const Pack& second) : a(first), b(second) {}
    Twin(const Pack& both) : a(both), b(both) {}
    Twin(float both) : a(both), b(both) {}
};

inline Twin operator+(const Twin& p, const Twin& q) { return {p.a + q.a, p.b + q.b}; }
inline Twin operator-(const Twin& p, const Twin& q) { return {p.a - q.a, p.b - q.b}; }
inline Twin operator*(const Twin& p, const Twin& q) { return {p.a * q.a, p.b * q.b}; }
inline Twin operator-(const Twin& p) { return {-p.a, -p.b}; }
inline Twin madd(const Twin& p, const Twin& q, const Twin& r) { return {madd(p.a, q.a, r.a), madd(p.b, q.b, r.b)}; }
inline Twin fmax(const Twin& p, const Twin& q) { return {fmax(p.a, q.a), fmax(p.b, q.b)}; }
inline Twin unlessZero(const Twin& p, const Twin& q) { return {unlessZero(p.a, q.a), unlessZero(p.b, q.b)}; }
inline Twin ifBelow(const Twin& p, const Pack& limit, const Twin& q) {
    return {ifBelow(p.a, limit, q.a), ifBelow(p.b, limit, q.b)};
}

// Every variant gives the same forces, bit for bit: the longer polynomial only adds leading zeros.
template <int Terms, bool MaySwitch, bool Measure>
class RowKernel {
public:
    RowKernel(const PairArguments& arguments, const PairList& list, PairScratch& scratch)
        : p_(arguments.parameters),
          arguments_(arguments),
          atoms_(scratch.atoms.data()),
          forces_(scratch.forces.data()),
          table_(scratch.table.data()),
          types_(list.types.data()),
          entry_(list.entries.data()),
          masks_(list.masks.data()) {
        for (int32_t& type : tabulated_) type = -1;
    }

    HWY_INLINE void run(const PairRow& row, int first, Energies& energy) {
        ljAtoms_ = row.ljAtoms;
        tabulate(types_ + first);
        for (int i = 0; i < kGroup; i++) {
            const Quad& atom = atoms_[first + i];
            own_[i] = {atom.x, atom.y, atom.z, atom.w};
            ownForce_[i] = {};
        }
        coulomb_ = lj_ = 0;

        for (int k = 0; k < row.masked; k++) visit<true, true, true>();
        for (int k = 0; k < row.both; k++) visit<true, true, false>();
        for (int k = 0; k < row.coulomb; k++) visit<true, false, false>();
        for (int k = 0; k < row.lennardJones; k++) visit<false, true, false>();

        for (int i = 0; i < kGroup; i++) {
            const Vector3<Pack>& f = ownForce_[i];
            const PackedQuads rows = transposed({f.x, f.y, f.z, Pack()});
            float* const to = &forces_[first + i].x;
            storeBlocks<true>(
                Floats(), (-(rows.x + rows.y + rows.z + rows.w)).v, [to](int) { return to; }, 0);
        }
        if constexpr (Measure) {
            energy.term[kCoulombTerm] += coulomb_.sum();
            energy.term[kLj] += lj_.sum();
        }
    }

private:
    // For each two i-atoms, their coefficients against every type: one Quad, so that one load serves a lane.
    HWY_INLINE void tabulate(const int32_t* type) {
        const int types = arguments_.types;
        for (int i = 0; i < ljAtoms_; i += 2) {
            if (tabulated_[i] == type[i] && tabulated_[i + 1] == type[i + 1]) continue;
            tabulated_[i] = type[i];
            tabulated_[i + 1] = type[i + 1];
            const LjCoefficients *a = arguments_.lj + type[i] * types, *b = arguments_.lj + type[i + 1] * types;
            for (int t = 0; t < types; t++) {
                table_[i / 2 * types + t] = {a[t].c6x6, a[t].c12x12, b[t].c6x6, b[t].c12x12};
            }
        }
    }

    // The next vector of j-atoms.
    template <bool Coulomb, bool Lj, bool Masked>
    HWY_INLINE void visit() {
        const int32_t* const entry = entry_;
        const PackedQuads other = loadQuads([&](int lane) { return quadAt(atoms_, entry[lane]); });
        Vector3<Pack> force;
        int i = 0;
        if constexpr (Lj) {
            for (const Quad* table = table_; i < ljAtoms_; i += 2, table += arguments_.types) {
                const PackedQuads c =
                    loadQuads([&](int lane) { return &table[types_[uint32_t(entry[lane]) / sizeof(Quad)]].x; });
                interact<Coulomb, true, Masked>(i, other, {{c.x, c.z}, {c.y, c.w}}, force);
            }
        }
        if constexpr (Coulomb) {
            for (; i < kGroup; i += 2) interact<true, false, Masked>(i, other, {}, force);
        }
        storeQuads<true>({force.x, force.y, force.z, Pack()}, [&](int lane) { return quadAt(forces_, entry[lane]); });
        entry_ += kLanes;
        if constexpr (Masked) masks_ += kLanes;
    }

    HWY_INLINE hn::Mask<Floats> hasBit(int bit) const {
        return hn::RebindMask(Floats(), hn::TestBit(hn::LoadU(Ints(), masks_), hn::Set(Ints(), 1 << bit)));
    }

    template <bool Coulomb, bool Lj, bool Masked>
    HWY_INLINE void interact(int i, const PackedQuads& other, const LjCoefficientsOf<Twin>& c, Vector3<Pack>& force) {
        const Vector3<Pack> da = own_[i].xyz() - other.xyz(), db = own_[i + 1].xyz() - other.xyz();
        Twin r2{norm2(da), norm2(db)};
        Twin inverse{inverseSqrt(r2.a), inverseSqrt(r2.b)};
        if constexpr (Masked) {
            inverse = {hn::IfThenZeroElse(hasBit(i), inverse.a.v), hn::IfThenZeroElse(hasBit(i + 1), inverse.b.v)};
            const Pack outside = p_.cutoff2;
            r2 = {hn::IfThenElse(hasBit(kGroup + i), outside.v, r2.a.v),
                  hn::IfThenElse(hasBit(kGroup + i + 1), outside.v, r2.b.v)};
        }

        Twin scale;
        if constexpr (Coulomb) {
            const Twin qq{own_[i].w * other.w, own_[i + 1].w * other.w};
            scale = ifBelow(r2, p_.coulombRadius2, qq * coulombScale<Terms>(p_, r2, inverse));
            if constexpr (Measure) {
                const Twin energy = ifBelow(r2, p_.coulombRadius2, qq * coulombEnergy(p_, r2, inverse));
                coulomb_ += energy.a + energy.b;
            }
        }
        if constexpr (Lj) {
            const PairTermOf<Twin> term = lennardJones<MaySwitch>(p_, c, r2, inverse);
            const Twin within = ifBelow(r2, p_.cutoff2, term.scale);
            scale = Coulomb ? scale + within : within;
            if constexpr (Measure) {
                const Twin energy = ifBelow(r2, p_.cutoff2, unlessZero(inverse, term.energy));
                lj_ += energy.a + energy.b;
            }
        }
        ownForce_[i] = madd(scale.a, da, ownForce_[i]);
        ownForce_[i + 1] = madd(scale.b, db, ownForce_[i + 1]);
        force = madd(scale.b, db, madd(scale.a, da, force));
    }

    PackedQuads own_[kGroup];
    Vector3<Pack> ownForce_[kGroup];
    Pack coulomb_, lj_;
    const PairParameters p_;
    const PairArguments& arguments_;
    const Quad* const atoms_;
    Quad *const forces_, *const table_;
    const int32_t *const types_, *entry_, *masks_;
    int32_t tabulated_[kGroup];
    int ljAtoms_ = 0;
};

template <int Terms, bool MaySwitch, bool Measure>
HWY_NOINLINE HWY_FLATTEN void runRows(const PairArguments& arguments, const PairList& list, PairScratch& scratch,
                                      Energies& energy) {
    RowKernel<Terms, MaySwitch, Measure> kernel(arguments, list, scratch);
    for (size_t row = 0; row < list.rows.size(); row++) kernel.run(list.rows[row], int(row) * kGroup, energy);
}

// Copies the block's atoms and their neighbours, each at its image, to coordinates about the block's centre.
inline void fetchAtoms(const PairArguments& arguments, const PairList& list, PairScratch& scratch) {
    const Four d;
    Quad *const atoms = scratch.atoms.data(), *const forces = scratch.forces.data();
    int local = 0;
    for (const PairList::Image& image : list.images) {
        const Float3 by = (arguments.box.cartesian(image.cell.as<double>()) - list.centre.as<double>()).as<float>();
        const Quad offset{by.x, by.y, by.z, 0};
        for (const auto shift = hn::Load(d, &offset.x); local < image.end; local++) {
            hn::Store(hn::Add(hn::Load(d, &arguments.atoms[list.slots[local]].x), shift), d, &atoms[local].x);
            hn::Store(hn::Zero(d), d, &forces[local].x);
        }
    }
    // What pads a group and what pads a row are uncharged, and out of reach of all else.
    for (int k = list.ownAtoms; k % kGroup != 0; k++) atoms[k] = {-list.outOfReach, 0, 0, 0};
    atoms[local] = {list.outOfReach, 0, 0, 0};
    forces[local] = {};
}

inline void pairForces(const PairArguments& arguments, const PairList& list, PairScratch& scratch, StepSums* sums) {
    growTo(scratch.atoms, list.slots.size() + 1);
    growTo(scratch.forces, list.slots.size() + 1);
    growTo(scratch.table, size_t(arguments.types) * kGroup / 2);
    fetchAtoms(arguments, list, scratch);
    if (sums == nullptr) {
        const PairParameters& p = arguments.parameters;
        const auto run = p.forceTerms > kFewTerms ? runRows<kMostTerms, true, false>
                         : p.switched()           ? runRows<kFewTerms, true, false>
                                                  : runRows<kFewTerms, false, false>;
        Energies unused;
        return run(arguments, list, scratch, unused);
    }
    runRows<kMostTerms, true, true>(arguments, list, scratch, sums->energy);
    for (size_t k = 0; k < list.slots.size(); k++) {
        sums->virial += times(scratch.atoms[k].xyz().as<double>(), scratch.forces[k].xyz().as<double>());
    }
}

}  // namespace tallymd::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
