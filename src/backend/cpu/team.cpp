// How many threads there are, and how they share out tasks.
//
// An OpenMP barrier waits for every thread, also for one that has lost its core to another program, and a step would
// have six of them. So one parallel region spans many steps, and within it the leader waits only for tasks under way.
#include "src/backend/cpu/team.h"

#include <hwy/cache_control.h>
#include <omp.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <fstream>
#include <tuple>
#include <utility>

#include "src/backend/cpu/cpu.h"

namespace tallymd {

int availableThreads() {
    const int allowed = std::min(omp_get_num_procs(), omp_get_max_threads());
    return std::clamp(cpu::processorQuota("/").value_or(allowed), 1, allowed);
}

namespace cpu {

std::optional<int> processorQuota(const std::filesystem::path& root) {
    std::optional<int> least;
    const auto readLimit = [&](const std::filesystem::path& folder) {
        double quota = 0, period = 0;  // no limit is "max" in version 2 and -1 in version 1
        if (!(std::ifstream(folder / "cpu.max") >> quota >> period)) {
            std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
            std::ifstream(folder / "cpu.cfs_period_us") >> period;
        }
        if (quota <= 0 || period <= 0) return;
        const int processors = int(std::ceil(std::min(quota / period, 1e6)));
        least = std::min(processors, least.value_or(processors));
    };
    // Each line is ID:CONTROLLERS:PATH. A limit on any group along the path applies.
    std::ifstream groups(root / "proc/self/cgroup");
    for (std::string id, controllers, path;
         getline(groups, id, ':') && getline(groups, controllers, ':') && getline(groups, path);) {
        if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos) continue;
        std::filesystem::path folder = root / "sys/fs/cgroup" / controllers;
        readLimit(folder);
        for (const auto& part : std::filesystem::path(path).relative_path()) readLimit(folder /= part);
    }
    return least;
}

// Spins for about as long as one task takes, and then gives up the core.
template <class Condition>
void Team::waitUntil(std::condition_variable& signal, const Condition& condition) {
    const auto end = std::chrono::steady_clock::now() + std::chrono::microseconds(300);
    for (int spins = 1; !condition(); spins++) {
        hwy::Pause();
        if (spins % 64 != 0 || std::chrono::steady_clock::now() < end) continue;
        std::unique_lock lock(mutex_);
        return signal.wait(lock, condition);
    }
}

void Team::wake(std::condition_variable& signal) {
    const std::lock_guard lock(mutex_);
    signal.notify_all();
}

void Team::standBy(const std::function<void()>& lead) {
    if (threads_ == 1 || standingBy_) return lead();
    std::exception_ptr failure;  // an exception may not leave a parallel region
    standingBy_ = true;
#pragma omp parallel num_threads(threads_)
    if (const int thread = omp_get_thread_num(); thread == 0) {
        try {
            lead();
        } catch (...) {
            failure = std::current_exception();
        }
        standingBy_ = false;
        wake(published_);
    } else {
        while (standingBy_) {
            takeTasks(thread);
            waitUntil(published_, [&] { return unclaimed_ > 0 || !standingBy_; });
        }
    }
    if (failure) std::rethrow_exception(failure);
}

// Work cannot be replaced while one of its tasks is claimed, so a thread reads it only after claiming.
void Team::takeTasks(int thread) {
    int done = 0;
    for (int left = unclaimed_.fetch_sub(1); left > 0; left = unclaimed_.fetch_sub(1), done++) {
        try {
            (*work_)(tasks_ - left, thread);
        } catch (...) {
            const std::lock_guard lock(mutex_);
            failure_ = std::current_exception();
        }
    }
    if (done > 0 && (unfinished_ -= done) == 0 && thread != 0) wake(finished_);
}

void Team::each(int tasks, const std::function<void(int, int)>& work) {
    if (threads_ == 1 || tasks <= 1) {
        for (int task = 0; task < tasks; task++) work(task, 0);
        return;
    }
    standBy([&] {
        work_ = &work;
        unfinished_ = tasks_ = tasks;
        unclaimed_ = tasks;
        wake(published_);
        takeTasks(0);
        waitUntil(finished_, [&] { return unfinished_ == 0; });
    });
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void Team::report(Instability::Cause cause, int atom, float severity) {
    const std::lock_guard lock(mutex_);
    faults_.push_back({cause, std::isnan(severity) ? -INFINITY : -severity, atom});
}

std::optional<Instability> Team::verdict(int64_t step) const {
    constexpr size_t kMostNamed = 6;
    if (faults_.empty()) return std::nullopt;
    std::vector<Fault> faults = faults_;
    std::sort(faults.begin(), faults.end(), [](const Fault& a, const Fault& b) {
        return std::tie(a.cause, a.mildness, a.atom) < std::tie(b.cause, b.mildness, b.atom);
    });
    std::vector<int> atoms;
    for (const Fault& fault : faults) {
        if (fault.cause != faults[0].cause || atoms.size() == kMostNamed) break;
        if (fault.atom >= 0 && std::count(atoms.begin(), atoms.end(), fault.atom) == 0) atoms.push_back(fault.atom);
    }
    return Instability(faults[0].cause, step, atoms);
}

}  // namespace cpu
}  // namespace tallymd
