// Cuts the lists into tasks. Correction maps and virtual sites go one at a time, and all else through the vector
// kernel.
#include "src/backend/cpu/listed.h"

#include <algorithm>
#include <functional>
#include <map>
#include <span>
#include <utility>

#include "kernels/physics/bonded.h"
#include "kernels/physics/sites.h"

namespace tallymd::cpu {
namespace {

constexpr int kPerTask = 256, kCmapsPerTask = 32;

template <class Kind>
BondedBatch makeBatch(int kind, int32_t form, std::span<const Kind* const> terms) {
    constexpr size_t kSize = BondedBatch::kSize;
    BondedBatch batch{.kind = kind,
                      .form = form,
                      .count = int(terms.size()),
                      .atoms = std::vector<int32_t>(kAtomsOf<Kind> * kSize),
                      .parameters = std::vector<float>(Kind{}.parameters().size() * kSize)};
    for (size_t n = 0; n < kSize; n++) {
        auto term = inSingle(*terms[std::min(n, terms.size() - 1)]);
        const auto parameters = term.parameters();
        for (int k = 0; k < kAtomsOf<Kind>; k++) batch.atoms[k * kSize + n] = term.atoms[k];
        for (size_t k = 0; k < parameters.size(); k++) batch.parameters[k * kSize + n] = *parameters[k];
    }
    return batch;
}

template <class Kind>
void addBatches(std::vector<BondedBatch>& batches, int kind, const std::vector<Kind>& list) {
    std::map<int32_t, std::vector<const Kind*>> byForm;
    for (const Kind& term : list) {
        int32_t form = 0;
        if constexpr (kHasForm<Kind>) form = int32_t(term.form);
        byForm[form].push_back(&term);
    }
    for (const auto& [form, terms] : byForm) {
        for (size_t first = 0; first < terms.size(); first += BondedBatch::kSize) {
            const size_t count = std::min<size_t>(BondedBatch::kSize, terms.size() - first);
            batches.push_back(makeBatch<Kind>(kind, form, std::span(terms).subspan(first, count)));
        }
    }
}

template <class Work>
void eachSite(ThreadPool& pool, const std::vector<VirtualSiteOf<float>>& sites, const Atoms& atoms, const Work& work) {
    pool.forEach(int(sites.size() + kPerTask - 1) / kPerTask, [&](int task, int) {
        for (int k = task * kPerTask; k < std::min(int(sites.size()), (task + 1) * kPerTask); k++) {
            Float3 x[4];
            for (int i = 0; i < 4; i++) x[i] = atoms.position(sites[k].atoms[i]);
            work(task, sites[k].atoms, SiteFrame(sites[k], x, atoms.lattice));
        }
    });
}

}  // namespace

BondedTerms::BondedTerms(const System& system, const Plan& plan, const Kernels& kernels)
    : kernels_(kernels),
      cmaps_(system.terms<Cmap>()),
      cmapTasks_(int(cmaps_.size() + kCmapsPerTask - 1) / kCmapsPerTask),
      maps_(system, plan) {
    forEachType(BondedKinds{}, [&]<class Kind>(int kind, Kind) {
        if constexpr (!kIsCmap<Kind>) addBatches(batches_, kind, system.terms<Kind>());
    });
    addBatches(batches_, indexOfType<ExcludedPair>(ComputedKinds{}), listedExclusions(system, plan));
    // The longest tasks come first, and they are those whose terms have the most atoms.
    std::ranges::stable_sort(batches_, std::greater(),
                             [](const BondedBatch& batch) { return std::pair(batch.atoms.size(), batch.kind); });
}

void BondedTerms::computeCmaps(int task, const Atoms& atoms, Terms& forces, StepSums* sums) const {
    constexpr int kAtoms = 5;
    const CmapTables tables{
        .coefficients = maps_.coefficients.data(), .start = maps_.start.data(), .size = maps_.size.data()};
    forces.makeRoom(kAtoms * kCmapsPerTask);
    forces.count = 0;
    for (int k = task * kCmapsPerTask; k < std::min(int(cmaps_.size()), (task + 1) * kCmapsPerTask); k++) {
        Float3 x[kAtoms];
        for (int i = 0; i < kAtoms; i++) x[i] = atoms.position(cmaps_[k].atoms[i]);
        const Interaction<kAtoms> result = evaluateTerm(inSingle(cmaps_[k]), x, atoms.lattice, tables);
        for (int i = 0; i < kAtoms; i++, forces.count++) {
            forces.indices[forces.count] = atoms.slotOf[cmaps_[k].atoms[i]];
            forces.values[forces.count] = {result.force[i].x, result.force[i].y, result.force[i].z, 0};
        }
        if (sums == nullptr) continue;
        sums->energy.term[result.term] += result.energy;
        sums->virial += result.virial.as<double>();
    }
}

void BondedTerms::compute(int task, const Atoms& atoms, Terms& forces, StepSums* sums) const {
    if (task < cmapTasks_) return computeCmaps(task, atoms, forces, sums);
    kernels_.bonded({.atoms = atoms.x.data(), .slotOf = atoms.slotOf.data(), .box = atoms.box},
                    batches_[task - cmapTasks_], forces, sums);
}

Sites::Sites(const System& system) {
    std::vector<size_t> firstFree(system.sites.empty() ? 0 : system.size());
    for (const VirtualSite& site : system.sites) {
        size_t colour = 0;
        for (const int atom : site.atoms) colour = std::max(colour, firstFree[atom]);
        for (const int atom : site.atoms) firstFree[atom] = colour + 1;
        growTo(colours_, colour + 1);
        colours_[colour].push_back(inSingle(site));
    }
}

void Sites::construct(ThreadPool& pool, Atoms& atoms) const {
    for (const auto& sites : colours_) {
        eachSite(pool, sites, atoms, [&](int, const int32_t* members, const SiteFrame& frame) {
            atoms.x[atoms.slotOf[members[0]]].set(frame.position());
        });
    }
}

Vec3 Sites::passForces(ThreadPool& pool, Atoms& atoms) const {
    Vec3 virial;
    for (size_t colour = colours_.size(); colour-- > 0;) {
        const auto& sites = colours_[colour];
        std::vector<Padded<Vec3>> parts(sites.size() / kPerTask + 1);
        eachSite(pool, sites, atoms, [&](int task, const int32_t* members, const SiteFrame& frame) {
            const auto forceOn = [&](int i) -> Quad& { return atoms.force[atoms.slotOf[members[i]]]; };
            Float3 shares[3];
            parts[task] += frame.pass(std::exchange(forceOn(0), {}).xyz(), shares).as<double>();
            for (int i = 1; i < 4; i++) forceOn(i).set(forceOn(i).xyz() + shares[i - 1]);
        });
        for (const Vec3& part : parts) virial += part;
    }
    return virial;
}

}  // namespace tallymd::cpu
