// Names the back ends and builds the one that is asked for.
#include <fftw3.h>

#include <mutex>

#include "src/backend/backend.h"
#include "src/backend/cpu/cpu.h"
#include "src/backend/gpu/gpu.h"
#include "src/backend/reference/reference.h"

namespace tallymd {

const char* backendName(BackendKind kind) { return kBackendNames.at(size_t(kind)); }

std::optional<BackendKind> backendNamed(const std::string& name) {
    for (size_t kind = 0; kind < kBackendNames.size(); kind++)
        if (name == kBackendNames[kind]) return BackendKind(kind);
    return std::nullopt;
}

std::optional<std::string> whyUnavailable(BackendKind kind, int device) {
    return kind == BackendKind::kGpu ? whyNoGpu(device) : std::nullopt;
}

int visibleGpus() {
    int count = 0;
    while (!whyNoGpu(count)) count++;
    return count;
}

Preferences preferencesOf(BackendKind kind) {
    if (kind == BackendKind::kReference) return {};
    return kind == BackendKind::kCpu ? cpuPreferences() : gpuPreferences();
}

std::unique_ptr<Backend> makeBackend(const System& system, const Plan& plan, const BackendOptions& options) {
    if (const auto reason = whyUnavailable(options.kind, options.device)) throw ResourceError(*reason);
    static std::once_flag plannersLocked;  // replicas build their back ends in threads
    std::call_once(plannersLocked, [] {
        fftw_make_planner_thread_safe();
        fftwf_make_planner_thread_safe();
    });
    if (options.kind == BackendKind::kReference) return makeReferenceBackend(system, plan);
    if (options.kind == BackendKind::kCpu) return makeCpuBackend(system, plan, options);
    return makeGpuBackend(system, plan, options);
}

}  // namespace tallymd
