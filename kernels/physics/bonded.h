// The list of the kinds of bonded term. Storage, replication, the resume fingerprint, the CPU's batches and the GPU's
// all follow from it. Lengths are in nm and angles in radians.
//
// A kind is a header in bonded/, with a struct in any precision T and a formula.
//
//   kName          is unique among the kinds.
//   atoms          holds the numbers of up to five atoms.
//   form           is optional: an enum that chooses among formulas with the same parameters.
//   parameters()   points to every member of type T.
//   interact()     takes the atoms as a chain of links, link[k] = x[k + 1] - x[k], so that no formula meets a large
//                  coordinate or the periodic boundary. T is float or, on a CPU, a vector that holds several terms of
//                  one form. Degenerate geometry (collinear or coincident atoms) gives no force.
#pragma once

#include <algorithm>
#include <iterator>
#include <type_traits>

#include "kernels/device/type_list.h"
#include "kernels/physics/bonded/angle.h"
#include "kernels/physics/bonded/bond.h"
#include "kernels/physics/bonded/cmap.h"
#include "kernels/physics/bonded/dihedral.h"
#include "kernels/physics/bonded/excluded_pair.h"
#include "kernels/physics/bonded/flat_bottomed.h"
#include "kernels/physics/bonded/morse.h"
#include "kernels/physics/bonded/one_four.h"
#include "kernels/physics/bonded/position_restraint.h"

namespace tallymd {

// A new kind goes at the end, because the fingerprints in checkpoints depend on this order.
using BondedKinds = TypeList<Bond, Angle, Dihedral, OneFour, Cmap, PositionRestraint, MorseBond, FlatBottomedRestraint>;
// The kinds that hold a molecule together, and that a constraint may replace. Each has a `length`.
using ChemicalBondKinds = TypeList<Bond, MorseBond>;
// The kinds that hold one atom near a target. Each has a `reference` and an `offset`.
using PositionRestraintKinds = TypeList<PositionRestraint, FlatBottomedRestraint>;

// The kinds that the kernels compute: those of a System, and last the one that a plan may add.
template <class... Kinds>
TypeList<Kinds..., ExcludedPair> withExcludedPair(TypeList<Kinds...>);
using ComputedKinds = decltype(withExcludedPair(BondedKinds{}));

template <class Kind>
constexpr int kAtomsOf = std::extent_v<decltype(Kind::atoms)>;
template <class Kind>
constexpr bool kHasForm = requires(Kind term) {
    term.form;
};
template <class Kind>
constexpr bool kIsCmap = requires(Kind term) {
    term.map;
};

// WithReal<Bond, float> is BondOf<float>.
template <class Kind, class T>
struct Rebind;
template <template <class> class KindOf, class From, class T>
struct Rebind<KindOf<From>, T> {
    using Type = KindOf<T>;
};
template <class Kind, class T>
using WithReal = typename Rebind<Kind, T>::Type;

template <template <class> class KindOf>
KindOf<float> inSingle(KindOf<double> term) {
    using Kind = KindOf<float>;
    Kind single{};
    std::copy(std::begin(term.atoms), std::end(term.atoms), single.atoms);
    if constexpr (kHasForm<Kind>) single.form = term.form;
    if constexpr (kIsCmap<Kind>) single.map = term.map;
    const auto from = term.parameters();
    const auto to = single.parameters();
    for (size_t k = 0; k < to.size(); k++) *to[k] = float(*from[k]);
    constexpr size_t kWords = kAtomsOf<Kind> + kHasForm<Kind> + kIsCmap<Kind> + std::tuple_size_v<decltype(to)>;
    static_assert(sizeof(Kind) == 4 * kWords, "parameters() leaves out a member");
    return single;
}

// A term whose atoms are at x, with its virial.
template <class Kind, class T, int Atoms>
TALLY_INLINE Interaction<Atoms, T> evaluateTerm(const Kind& term, const Vector3<T> (&x)[Atoms], const Lattice<T>& box,
                                                [[maybe_unused]] const CmapTables& tables) {
    if constexpr (Atoms == 1) {
        return interact(term, x[0], box);
    } else {
        Vector3<T> link[Atoms - 1], offset;
        TALLY_UNROLL
        for (int k = 0; k < Atoms - 1; k++) link[k] = box.nearest(x[k + 1] - x[k]);
        Interaction<Atoms, T> result;
        if constexpr (kIsCmap<Kind>) {
            result = interact(term, link, tables);
        } else {
            result = interact(term, link);
        }
        TALLY_UNROLL
        for (int k = 1; k < Atoms; k++) {
            offset += link[k - 1];
            result.virial += times(offset, result.force[k]);
        }
        return result;
    }
}

}  // namespace tallymd
