// Cuts the lists into tasks. Correction maps go one at a time, and all other bonded terms through the vector kernel.
#include "src/backend/cpu/listed.h"

#include <algorithm>
#include <atomic>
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
                      .offsets = std::vector<uint16_t>(kAtomsOf<Kind> * kSize),
                      .parameters = std::vector<float>(Kind{}.parameters().size() * kSize)};
    for (const Kind* const term : terms) batch.atoms.insert(batch.atoms.end(), term->atoms, std::end(term->atoms));
    std::ranges::sort(batch.atoms);
    batch.atoms = std::vector(batch.atoms.begin(), std::unique(batch.atoms.begin(), batch.atoms.end()));
    // Consecutive terms share atoms, and adding to one force twice in a row is slow. So a vector takes distant terms.
    constexpr size_t kStride = 16;
    std::vector<const Kind*> order;
    for (size_t first = 0; first < kStride; first++) {
        for (size_t n = first; n < terms.size(); n += kStride) order.push_back(terms[n]);
    }
    for (size_t n = 0; n < kSize; n++) {
        auto term = inSingle(*order[std::min(n, order.size() - 1)]);
        const auto parameters = term.parameters();
        for (int k = 0; k < kAtomsOf<Kind>; k++) {
            const auto index = std::ranges::lower_bound(batch.atoms, term.atoms[k]) - batch.atoms.begin();
            batch.offsets[k * kSize + n] = uint16_t(index * sizeof(Quad));
        }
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

// Calls work(task, arguments, sites) for each task's share of the sites.
template <class Work>
void shareOut(ThreadPool& pool, std::span<const VirtualSiteOf<float>> sites, Atoms& atoms, const Work& work) {
    const SiteArguments arguments{
        .atoms = atoms.x.data(), .forces = atoms.force.data(), .slotOf = atoms.slotOf.data(), .box = atoms.lattice};
    pool.forEach(int(sites.size() + kPerTask - 1) / kPerTask, [&](int task, int) {
        const size_t first = size_t(task) * kPerTask;
        work(task, arguments, sites.subspan(first, std::min<size_t>(kPerTask, sites.size() - first)));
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
                             [](const BondedBatch& batch) { return std::pair(batch.offsets.size(), batch.kind); });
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

Sites::Sites(const System& system, const Kernels& kernels) : kernels_(kernels) {
    std::vector<size_t> firstFree(system.sites.empty() ? 0 : system.size());
    for (const VirtualSite& site : system.sites) {
        size_t colour = 0;
        for (const int atom : site.atoms) colour = std::max(colour, firstFree[atom]);
        for (const int atom : site.atoms) firstFree[atom] = colour + 1;
        growTo(colours_, colour + 1);
        colours_[colour].push_back(inSingle(site));
    }
}

bool Sites::construct(ThreadPool& pool, Atoms& atoms) const {
    std::atomic<bool> sane = true;
    for (const auto& sites : colours_) {
        shareOut(pool, sites, atoms, [&](int, const SiteArguments& arguments, auto share) {
            if (!kernels_.constructSites(arguments, share)) sane = false;
        });
    }
    return sane;
}

Vec3 Sites::passForces(ThreadPool& pool, Atoms& atoms) const {
    Vec3 virial;
    for (size_t colour = colours_.size(); colour-- > 0;) {
        const auto& sites = colours_[colour];
        std::vector<Padded<Vec3>> parts(sites.size() / kPerTask + 1);
        shareOut(pool, sites, atoms, [&](int task, const SiteArguments& arguments, auto share) {
            parts[task] += kernels_.passSiteForces(arguments, share);
        });
        for (const Vec3& part : parts) virial += part;
    }
    return virial;
}

}  // namespace tallymd::cpu
