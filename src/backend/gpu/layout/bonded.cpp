// Divides the bonded terms into batches (kernels/gpu/data/bonded.h), and uploads them.
#include <algorithm>
#include <functional>
#include <map>
#include <span>
#include <vector>

#include "src/backend/gpu/layout/layout.h"
#include "src/plan/tables.h"

namespace tallymd::gpu {
namespace {

struct AnyTerm {
    std::span<const int32_t> atoms;
    int32_t lowestAtom;
    int32_t parameters;
    int16_t kind;
};

// Appends the terms of one kind to `all`, and returns each distinct set of their parameters once.
template <class Kind>
std::vector<WithReal<Kind, float>> collect(const std::vector<Kind>& terms, int kind, std::vector<AnyTerm>& all) {
    using Single = WithReal<Kind, float>;
    using Bits = std::array<int32_t, sizeof(Single) / sizeof(int32_t)>;
    static_assert(kAtomsOf<Kind> <= int(std::extent_v<decltype(BondedBatch::Term::atoms)>));
    std::vector<Single> distinct;
    std::map<Bits, int32_t> known;
    for (const Kind& term : terms) {
        Single parameters = inSingle(term);
        std::ranges::fill(parameters.atoms, 0);
        const auto [entry, isNew] = known.try_emplace(bitsAs<Bits>(parameters), int32_t(distinct.size()));
        if (isNew) distinct.push_back(parameters);
        all.push_back({.atoms = term.atoms,
                       .lowestAtom = std::ranges::min(term.atoms),
                       .parameters = entry->second,
                       .kind = int16_t(kind)});
    }
    return distinct;
}

// Few terms are done soonest one to a thread. Once they fill the device, larger batches share fewer atoms and so need
// fewer atomics. Beyond four terms a thread, a batch runs out of partial forces first.
int termsPerBatch(size_t terms, int multiprocessors) {
    constexpr size_t kBlocksToFill = 3;  // a multiprocessor, beside the other kernels of the step
    const size_t threads = kBlocksToFill * multiprocessors * BondedBatch::kThreads;
    return BondedBatch::kThreads * int(std::min<size_t>(1 + terms / threads, 4));
}

class Batches {
public:
    // The terms go in the order of their lowest atoms, in which a topology keeps neighbours together.
    Batches(std::vector<AnyTerm> all, int atomCount, int termsPerBatch) : indexOf_(atomCount, -1) {
        std::ranges::stable_sort(all, {}, &AnyTerm::lowestAtom);
        for (std::span rest(all); !rest.empty();) {
            const size_t count = admit(rest.first(std::min<size_t>(rest.size(), termsPerBatch)));
            append(rest.first(count), termsPerBatch);
            rest = rest.subspan(count);
        }
    }

    std::vector<BondedBatch::Atom> atoms;
    std::vector<BondedBatch::Term> terms;

private:
    // Notes the atoms of as many of the leading terms as fit in a batch, and returns how many do.
    size_t admit(std::span<const AnyTerm> candidates) {
        size_t count = 0, partials = 0;
        for (const AnyTerm& term : candidates) {
            const size_t newAtoms = std::ranges::count_if(term.atoms, [&](int32_t atom) { return indexOf_[atom] < 0; });
            partials += term.atoms.size();
            if (members_.size() + newAtoms > BondedBatch::kAtoms || partials > BondedBatch::kPartialForces) break;
            for (const int32_t atom : term.atoms) {
                if (indexOf_[atom] < 0) {
                    indexOf_[atom] = int(members_.size());
                    members_.push_back({.atom = atom});
                }
                members_[indexOf_[atom]].uses++;
            }
            count++;
        }
        return count;
    }

    void append(std::span<AnyTerm> admitted, int termsPerBatch) {
        const size_t firstAtom = atoms.size(), firstTerm = terms.size();
        uint16_t partial = 0;
        for (const auto& [atom, uses] : members_) {
            atoms.push_back({.atom = atom, .firstPartial = partial, .endPartial = partial});
            partial += uses;
        }
        // The costliest kinds, which have the most atoms, come first.
        std::ranges::stable_sort(admitted, std::greater(),
                                 [](const AnyTerm& term) { return std::pair(term.atoms.size(), term.kind); });
        for (const AnyTerm& term : admitted) {
            BondedBatch::Term stored{.kind = term.kind, .parameters = term.parameters};
            for (size_t k = 0; k < term.atoms.size(); k++) {
                const int index = indexOf_[term.atoms[k]];
                stored.atoms[k] = uint16_t(atoms[firstAtom + index].endPartial++ << BondedBatch::kAtomBits | index);
            }
            terms.push_back(stored);
        }
        atoms.resize(firstAtom + BondedBatch::kAtoms, {.atom = -1});
        terms.resize(firstTerm + termsPerBatch, {.kind = -1});
        for (const Member& member : members_) indexOf_[member.atom] = -1;
        members_.clear();
    }

    struct Member {
        int32_t atom;
        uint16_t uses = 0;
    };
    std::vector<Member> members_;  // the atoms of the batch in hand
    std::vector<int> indexOf_;     // by atom: its index among them, or -1
};

}  // namespace

void Layout::allocateListed(Device& device, const System& system, const Plan& plan) {
    Listed& listed = arguments.listed;
    std::vector<AnyTerm> terms;
    forEachType(BondedKinds{}, [&]<class Kind>(int kind, Kind) {
        listed.parameters[kind] = device.upload(collect(system.terms<Kind>(), kind, terms));
    });
    constexpr int kExcluded = indexOfType<ExcludedPair>(ComputedKinds{});
    const std::vector<ExcludedPair> excluded = listedExclusions(system, plan);
    listed.parameters[kExcluded] = device.upload(collect(excluded, kExcluded, terms));
    listed.termsPerBatch = termsPerBatch(terms.size(), device.capacity().multiprocessors);
    const Batches batches(std::move(terms), system.size(), listed.termsPerBatch);
    listed.atoms = device.upload(batches.atoms);
    listed.terms = device.upload(batches.terms);
    bondedBatches = int(batches.atoms.size() / BondedBatch::kAtoms);

    const CmapArrays maps(system, plan);
    listed.cmapTables = {.coefficients = device.upload(maps.coefficients),
                         .start = device.upload(maps.start),
                         .size = device.upload(maps.size)};
}

}  // namespace tallymd::gpu
