#include "src/backend/gpu/layout/bonded_sets.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <utility>

namespace tallymd::gpu {
namespace {

using Series = std::array<double, DihedralSet::kPowers>;

// A dihedral's energy in powers of cos phi, if it is such a polynomial.
std::optional<Series> seriesOf(const Dihedral& dihedral) {
    const auto& p = dihedral.p;
    Series series{};
    if (dihedral.form == DihedralForm::kRyckaertBellemans) {
        for (int n = 0; n < 6; n++) series[n] = n % 2 == 0 ? p[n] : -p[n];
        return series;
    }
    // Amber's files give a phase of 180 degrees as 3.141594.
    constexpr double kPhaseError = 2e-6;
    const double order = std::abs(p[2]);
    if (dihedral.form != DihedralForm::kPeriodic || order != std::floor(order) || order >= DihedralSet::kPowers ||
        std::abs(std::sin(p[0])) > kPhaseError)
        return {};
    // Chebyshev's recurrence gives cos(n phi).
    Series before{0, 1};
    series[0] = 1;
    for (int n = 0; n < int(order); n++) {
        for (int k = 0; k < DihedralSet::kPowers; k++) before[k] = (k > 0 ? 2 * series[k - 1] : 0) - before[k];
        std::swap(before, series);
    }
    for (double& coefficient : series) coefficient *= p[1] * std::cos(p[0]);
    series[0] += p[1];
    return series;
}

// The place of `atom` among a set's arms, which grow up to `room`; or -1.
int armOf(std::vector<int32_t>& arms, int32_t atom, size_t room) {
    const size_t place = std::ranges::find(arms, atom) - arms.begin();
    if (place == arms.size() && place < room) arms.push_back(atom);
    return place < room ? int(place) : -1;
}

class SetGatherer {
public:
    explicit SetGatherer(const System& system) : system_(system) {
        forEachType(BondedKinds{},
                    [&]<class Kind>(int kind, Kind) { result.inSet[kind].resize(system.terms<Kind>().size()); });
    }

    void gatherDihedrals() {
        const Index<OneFour> pairs = indexBy<OneFour>(0, 1);
        forEachRun(indexBy<Dihedral>(1, 2), [&](Key axis, std::span<const Entry<Dihedral>> run) {
            constexpr int kArms = DihedralSet::kArms;
            std::vector<int32_t> arms[2];
            Series sums[kArms][kArms] = {};
            for (const auto& [key, dihedral] : run) {
                const std::optional<Series> series = seriesOf(*dihedral);
                if (!series) continue;
                const bool forward = dihedral->atoms[1] == axis.first;
                const int i = armOf(arms[0], dihedral->atoms[forward ? 0 : 3], kArms);
                const int l = armOf(arms[1], dihedral->atoms[forward ? 3 : 0], kArms);
                if (i < 0 || l < 0) continue;
                for (int n = 0; n < DihedralSet::kPowers; n++) sums[i][l][n] += (*series)[n];
                take(*dihedral);
            }
            DihedralSet set{};
            for (size_t i = 0; i < arms[0].size(); i++)
                for (size_t l = 0; l < arms[1].size(); l++) {
                    DihedralSet::Chain& chain = set.chains[i][l];
                    if (const OneFour* pair = takeBetween(pairs, arms[0][i], arms[1][l], [](auto&) { return true; }))
                        chain = {.noPair = 0, .qq = float(pair->qq), .c6 = float(pair->c6), .c12 = float(pair->c12)};
                    std::ranges::copy(sums[i][l], chain.series);
                }
            if (!keepTaken()) return;
            AnyTerm& term = add(Listed::kDihedralSets, DihedralSet::kAtoms, axis.first);
            term.parameters = result.dihedrals.indexOf(set);
            term.atoms[1] = axis.second;
            std::ranges::copy(arms[0], &term.atoms[2]);
            std::ranges::copy(arms[1], &term.atoms[2 + kArms]);
        });
    }

    void gatherAngles() {
        const Index<Bond> bonds = indexBy<Bond>(0, 1);
        const auto spring = [&](BondForm form, int32_t i, int32_t j) {
            const Bond* bond = takeBetween(bonds, i, j, [&](const Bond& candidate) { return candidate.form == form; });
            return bond ? AngleSet::Spring{.rest = float(bond->length), .k = float(bond->k)} : AngleSet::Spring{};
        };
        forEachRun(indexBy<Angle>(1, 1), [&](Key centre, std::span<const Entry<Angle>> run) {
            std::vector<int32_t> arms;
            AngleSet set{};
            for (const auto& [key, angle] : run) {
                if (angle->form != AngleForm::kHarmonic || angle->k == 0) continue;
                const int i = armOf(arms, angle->atoms[0], AngleSet::kArms);
                const int j = armOf(arms, angle->atoms[2], AngleSet::kArms);
                if (i < 0 || j < 0 || i == j) continue;
                AngleSet::Corner& corner = set.corners[AngleSet::index(std::min(i, j), std::max(i, j))];
                if (corner.angle.k != 0) continue;
                corner = {.angle = {.rest = float(angle->angle), .k = float(angle->k)},
                          .ureyBradley = spring(BondForm::kUreyBradley, arms[i], arms[j])};
                take(*angle);
            }
            for (size_t k = 0; k < arms.size(); k++) set.bonds[k] = spring(BondForm::kHarmonic, centre.first, arms[k]);
            if (!keepTaken()) return;
            AnyTerm& term = add(Listed::kAngleSets, AngleSet::kAtoms, centre.first);
            term.parameters = result.angles.indexOf(set);
            std::ranges::copy(arms, &term.atoms[1]);
        });
    }

    BondedSets result;

private:
    using Key = std::pair<int32_t, int32_t>;  // two atoms, the lower first
    template <class Kind>
    using Entry = std::pair<Key, const Kind*>;
    template <class Kind>
    using Index = std::vector<Entry<Kind>>;

    // The terms of a kind, in the order of the atoms at these two places in them.
    template <class Kind>
    Index<Kind> indexBy(int first, int second) const {
        Index<Kind> index;
        for (const Kind& term : system_.terms<Kind>())
            index.emplace_back(std::minmax(term.atoms[first], term.atoms[second]), &term);
        std::ranges::sort(index);
        return index;
    }

    template <class Kind, class Visit>
    static void forEachRun(const Index<Kind>& index, const Visit& visit) {
        for (auto first = index.begin(), end = first; first != index.end(); first = end) {
            while (end != index.end() && end->first == first->first) ++end;
            visit(first->first, {first, end});
        }
    }

    template <class Kind>
    std::vector<bool>::reference inSet(const Kind& term) {
        return result.inSet[indexOfType<Kind>(BondedKinds{})][&term - system_.terms<Kind>().data()];
    }

    template <class Kind>
    void take(const Kind& term) {
        inSet(term) = true;
        taken_.push_back(inSet(term));
    }

    // Takes a wanted term between two atoms, if there is one that no set has yet.
    template <class Kind, class Wanted>
    const Kind* takeBetween(const Index<Kind>& index, int32_t i, int32_t j, const Wanted& wanted) {
        const Key key = std::minmax(i, j);
        auto entry = std::lower_bound(index.begin(), index.end(), Entry<Kind>{key, nullptr});
        for (; entry != index.end() && entry->first == key; ++entry)
            if (!inSet(*entry->second) && wanted(*entry->second)) {
                take(*entry->second);
                return entry->second;
            }
        return nullptr;
    }

    // A set costs about as much as three single terms. Fewer than that are given back.
    bool keepTaken() {
        const bool keep = taken_.size() >= 3;
        for (std::vector<bool>::reference flag : taken_) flag = keep;
        taken_.clear();
        return keep;
    }

    AnyTerm& add(int kind, int count, int32_t firstAtom) {
        result.sets.push_back({.count = count, .kind = kind});
        result.sets.back().atoms.fill(firstAtom);
        return result.sets.back();
    }

    const System& system_;
    std::vector<std::vector<bool>::reference> taken_;  // by the set in hand
};

}  // namespace

BondedSets gatherIntoSets(const System& system) {
    SetGatherer gatherer(system);
    gatherer.gatherDihedrals();
    gatherer.gatherAngles();
    return std::move(gatherer.result);
}

}  // namespace tallymd::gpu
