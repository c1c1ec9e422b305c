// Divides the bonded terms into batches (kernels/gpu/data/bonded.h), and uploads them.
#include <algorithm>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "src/backend/gpu/layout/bonded_sets.h"
#include "src/backend/gpu/layout/layout.h"
#include "src/plan/tables.h"

namespace tallymd::gpu {
namespace {

// Appends the terms of one kind that are in no set to `all`, and returns each distinct set of their parameters once.
template <class Kind>
std::vector<WithReal<Kind, float>> collect(const std::vector<Kind>& terms, int kind, const std::vector<bool>& inSet,
                                           std::vector<AnyTerm>& all) {
    static_assert(kAtomsOf<Kind> <= BondedBatch::kAtomsEach);
    Distinct<WithReal<Kind, float>> distinct;
    for (size_t n = 0; n < terms.size(); n++) {
        if (inSet[n]) continue;
        auto parameters = inSingle(terms[n]);
        std::ranges::fill(parameters.atoms, 0);
        all.push_back({.count = kAtomsOf<Kind>, .kind = kind, .parameters = distinct.indexOf(parameters)});
        std::ranges::copy(terms[n].atoms, all.back().atoms.begin());
    }
    return distinct.values();
}

struct Batches {
    std::vector<BondedBatch::Atom> atoms;
    std::vector<BondedBatch::Term> terms;

    // The terms go in the order of their first atoms, in which a topology keeps neighbours together.
    Batches(std::vector<AnyTerm> all, int atomCount) {
        std::ranges::stable_sort(all, {}, [](const AnyTerm& term) { return term.atoms[0]; });
        std::vector<int> placeOf(atomCount, -1);  // in the batch in hand
        for (auto first = all.begin(), end = first; first != all.end(); first = end) {
            std::vector<BondedBatch::Atom> members;
            for (; end != all.end() && end - first < BondedBatch::kTerms &&
                   members.size() + end->count <= BondedBatch::kAtoms;
                 ++end)
                for (const int32_t atom : std::span(end->atoms).first(end->count)) {
                    if (placeOf[atom] < 0) {
                        placeOf[atom] = int(members.size());
                        members.push_back({.atom = atom});
                    }
                    members[placeOf[atom]].endPartial++;  // for now it counts the atom's partial forces
                }
            uint16_t partials = 0;
            for (BondedBatch::Atom& member : members) {
                member.firstPartial = partials;
                partials += std::exchange(member.endPartial, partials);
            }

            // The costliest kinds, which have the most atoms, come first. Like parameters are read together.
            const auto key = [](const AnyTerm& term) { return std::array{term.count, term.kind, term.parameters}; };
            std::ranges::stable_sort(first, end, std::greater(), key);
            for (const AnyTerm& term : std::span(first, end)) {
                terms.push_back({.kind = term.kind, .parameters = term.parameters});
                for (int k = 0; k < term.count; k++) {
                    terms.back().atoms[k] = uint8_t(placeOf[term.atoms[k]]);
                    terms.back().partials[k] = members[placeOf[term.atoms[k]]].endPartial++;
                }
            }
            terms.resize(roundUp(int(terms.size()), BondedBatch::kTerms), {.kind = -1});
            for (const BondedBatch::Atom& member : members) placeOf[member.atom] = -1;
            members.resize(BondedBatch::kAtoms, {.atom = members[0].atom});
            atoms.insert(atoms.end(), members.begin(), members.end());
        }
    }
};

}  // namespace

void Layout::allocateListed(Device& device, const System& system, const Plan& plan) {
    Listed& listed = arguments.listed;
    BondedSets gathered = gatherIntoSets(system);
    listed.dihedralSets = device.upload(gathered.dihedrals.values());
    listed.angleSets = device.upload(gathered.angles.values());
    std::vector<AnyTerm> terms = std::move(gathered.sets);
    forEachType(BondedKinds{}, [&]<class Kind>(int kind, Kind) {
        listed.parameters[kind] = device.upload(collect(system.terms<Kind>(), kind, gathered.inSet[kind], terms));
    });
    constexpr int kExcluded = indexOfType<ExcludedPair>(ComputedKinds{});
    const std::vector<ExcludedPair> excluded = listedExclusions(system, plan);
    listed.parameters[kExcluded] =
        device.upload(collect(excluded, kExcluded, std::vector<bool>(excluded.size()), terms));
    const Batches batches(std::move(terms), system.size());
    listed.atoms = device.upload(batches.atoms);
    listed.terms = device.upload(batches.terms);
    bondedBatches = int(batches.atoms.size() / BondedBatch::kAtoms);

    const CmapArrays maps(system, plan);
    listed.cmapTables = {.coefficients = device.upload(maps.coefficients),
                         .start = device.upload(maps.start),
                         .size = device.upload(maps.size)};
}

}  // namespace tallymd::gpu
