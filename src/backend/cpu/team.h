// The threads of one back end, and what they have found wrong.
#pragma once

#include <atomic>
#include <condition_variable>
#include <filesystem>
#include <functional>
#include <mutex>
#include <optional>
#include <vector>

#include "kernels/physics/coupling.h"
#include "src/model/errors.h"

namespace tallymd::cpu {

// The processors' worth of time that the control groups of this process allow, rounded up, if they set a limit.
// `root` is where /proc and /sys are.
std::optional<int> processorQuota(const std::filesystem::path& root);

class Team {
public:
    explicit Team(int threads) : threads_(threads) {}

    int size() const { return threads_; }
    // Calls `lead` with the other threads standing by. It is optional, and makes each `each` within it cheaper.
    void standBy(const std::function<void()>& lead);
    // Calls work(task, thread) for each task, handing them out in order to whichever thread is free.
    void each(int tasks, const std::function<void(int task, int thread)>& work);

    // A task cannot stop the others, so it reports, and `verdict` is asked afterwards. `atom` is -1 if unknown.
    void report(Instability::Cause cause, int atom = -1, float severity = 0);
    // The most basic cause reported, with the atoms that it hit hardest.
    std::optional<Instability> verdict(int64_t step) const;
    void forget() { faults_.clear(); }

private:
    struct Fault {
        Instability::Cause cause;
        float mildness;
        int atom;
    };

    void takeTasks(int thread);
    template <class Condition>
    void waitUntil(std::condition_variable& signal, const Condition& condition);
    void wake(std::condition_variable& signal);

    int threads_;
    const std::function<void(int, int)>* work_ = nullptr;
    int tasks_ = 0;
    alignas(128) std::atomic<int> unclaimed_ = 0;
    std::atomic<bool> standingBy_ = false;
    alignas(128) std::atomic<int> unfinished_ = 0;
    std::condition_variable published_, finished_;

    std::mutex mutex_;            // for those two signals and for what follows
    std::exception_ptr failure_;  // of a task
    std::vector<Fault> faults_;
};

// Keeps what one thread or task writes off the cache lines of the others.
template <class T>
struct alignas(128) Padded : T {};

// Each task keeps its own sums, and they are added in the tasks' order.
inline void operator+=(StepSums& total, const StepSums& part) {
    for (int term = 0; term < kTerms; term++) total.energy.term[term] += part.energy.term[term];
    total.virial += part.virial;
    total.kineticBefore += part.kineticBefore;
    total.kineticAfter += part.kineticAfter;
    total.momentum += part.momentum;
}

}  // namespace tallymd::cpu
