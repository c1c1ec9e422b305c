#include "src/backend/cpu/pull.h"

#include <algorithm>

#include "kernels/reduce/names.h"

namespace tallymd::cpu {

using Cause = Instability::Cause;

PullForces::PullForces(const Plan& plan, const std::string& strategy, ThreadPool& pool, FaultLog& faults,
                       const Atoms& atoms)
    : biases(atoms.system.pull.biases),
      plan_(plan),
      pull_(atoms.system.pull),
      pool_(pool),
      faults_(faults),
      atoms_(atoms),
      groupSums_(makeSums(wideStrategy(strategy), wholePages(int(pull_.groups.size())), pool.size())) {
    for (int group = 0; group < std::ssize(pull_.groups); group++) {
        const int size = int(pull_.groups[group].atoms.size());
        for (int begin = 0; begin < size; begin += kTaskSize)
            tasks_.push_back({.group = group, .begin = begin, .end = std::min(size, begin + kTaskSize)});
    }
}

void PullForces::sumGroups() {
    pool_.forEach(int(tasks_.size()), [&](int number, int thread) {
        const Task& task = tasks_[number];
        const AtomGroup& group = pull_.groups[task.group];
        const Float3 anchor = atoms_.position(group.anchor());
        Float3 sum;
        for (int k = task.begin; k < task.end; k++) {
            const int atom = group.atoms[k];
            const Image<float> image = nearestImage(atoms_.lattice, atoms_.position(atom) - anchor, offsets[task.group],
                                                    group.axes.as<float>());
            if (image.ambiguous)
                for (const int named : {group.anchor(), atom}) faults_.report(Cause::kGroupTooWide, named);
            sum += float(group.weights[k]) * image.vector;
        }
        const Quad value{sum.x, sum.y, sum.z, 0};
        Tally uncounted;
        if (!groupSums_->add(thread, &task.group, &value, 1, uncounted)) faults_.report(Cause::kNotFinite);
    });
    std::vector<Quad> sums(wholePages(int(pull_.groups.size())));
    groupSums_->collect(0, int(sums.size()), sums.data());
    for (size_t group = 0; group < offsets.size(); group++) offsets[group] = sums[group].xyz();
}

void PullForces::compute(int64_t step, const AddForces& add, StepSums* sums) {
    sumGroups();
    std::vector<Float3> groupForces(pull_.groups.size());
    samples.clear();
    for (size_t k = 0; k < pull_.coordinates.size(); k++) {
        const auto [first, second] = pull_.coordinates[k].groups;
        const int from = pull_.groups[first].anchor();
        const int to = pull_.groups[second].anchor();
        const Float3 separation = (atoms_.position(to) - atoms_.position(from)) + (offsets[second] - offsets[first]);
        const PullResult result =
            evaluatePull(pull_.coordinates[k], biases[k], separation, atoms_.lattice, step, plan_.coupling.timestep);
        if (result.ambiguous)
            for (const int named : {from, to}) faults_.report(Cause::kPullTooFar, named);
        if (result.negativeReference) faults_.report(Cause::kPullNegative);
        groupForces[first] -= result.force;
        groupForces[second] += result.force;
        samples.push_back(result.sample);
        if (sums == nullptr) continue;
        sums->energy.term[kPull] += result.energy;
        sums->virial += result.virial.as<double>();
    }
    pool_.forEach(int(tasks_.size()), [&](int number, int thread) {
        const Task& task = tasks_[number];
        const AtomGroup& group = pull_.groups[task.group];
        int32_t slots[kTaskSize];
        Quad forces[kTaskSize];
        for (int k = task.begin; k < task.end; k++) {
            const Float3 force = float(group.weights[k]) * groupForces[task.group];
            slots[k - task.begin] = atoms_.slotOf[group.atoms[k]];
            forces[k - task.begin] = {force.x, force.y, force.z, 0};
        }
        add(thread, slots, forces, task.end - task.begin);
    });
}

}  // namespace tallymd::cpu
