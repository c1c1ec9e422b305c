// How many threads there are, and how they share out tasks.
#include "src/backend/cpu/team.h"

#include <omp.h>

#include <algorithm>
#include <cmath>
#include <fstream>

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

void Team::each(int tasks, const std::function<void(int, int)>& work) const {
    if (threads_ == 1 || tasks <= 1) {
        for (int task = 0; task < tasks; task++) work(task, 0);
        return;
    }
    std::exception_ptr failure;  // an exception may not leave a parallel region
#pragma omp parallel for schedule(monotonic : dynamic) num_threads(threads_)
    for (int task = 0; task < tasks; task++) {
        try {
            work(task, omp_get_thread_num());
        } catch (...) {
#pragma omp critical(tallymdFailure)
            failure = std::current_exception();
        }
    }
    if (failure) std::rethrow_exception(failure);
}

void Team::report(Instability::Cause cause, int atom, float severity) {
    const std::lock_guard lock(mutex_);
    faults_.push_back({cause, std::isnan(severity) ? -INFINITY : -severity, atom});
}

std::optional<Instability> Team::verdict(int64_t step) const {
    constexpr size_t kMostNamed = 6;
    if (faults_.empty()) return std::nullopt;
    std::vector<Fault> faults = faults_;
    std::sort(faults.begin(), faults.end());
    std::vector<int> atoms;
    for (const Fault& fault : faults) {
        if (fault.cause != faults[0].cause || atoms.size() == kMostNamed) break;
        if (fault.atom >= 0 && std::count(atoms.begin(), atoms.end(), fault.atom) == 0) atoms.push_back(fault.atom);
    }
    return Instability(faults[0].cause, step, atoms);
}

}  // namespace cpu
}  // namespace tallymd
