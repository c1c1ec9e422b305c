// Names the back ends and builds the one that is asked for.
#include <array>

#include "src/backend/backend.h"
#ifdef TALLYMD_HAS_cpu
#include "src/backend/cpu/cpu.h"
#endif
#ifdef TALLYMD_HAS_gpu
#include "src/backend/gpu/gpu.h"
#endif
#ifdef TALLYMD_HAS_reference
#include "src/backend/reference/reference.h"
#endif

namespace tallymd {

namespace {
constexpr std::array kNames{"reference", "cpu", "gpu", "emulated32", "emulated64"};
}

const char* backendName(BackendKind kind) { return kNames.at(size_t(kind)); }

std::optional<BackendKind> backendNamed(const std::string& name) {
    for (size_t kind = 0; kind < kNames.size(); kind++)
        if (name == kNames[kind]) return BackendKind(kind);
    return std::nullopt;
}

std::optional<std::string> whyUnavailable(BackendKind kind, [[maybe_unused]] int device) {
#ifdef TALLYMD_HAS_reference
    if (kind == BackendKind::kReference) return std::nullopt;
#endif
#ifdef TALLYMD_HAS_cpu
    if (kind == BackendKind::kCpu) return std::nullopt;
#endif
#ifdef TALLYMD_HAS_gpu
    if (kind == BackendKind::kGpu) return whyNoGpu(device);
    if (kind > BackendKind::kGpu) return std::nullopt;
#endif
    return "not built";
}

int visibleGpus() {
    int count = 0;
    while (!whyUnavailable(BackendKind::kGpu, count)) count++;
    return count;
}

Preferences preferencesOf([[maybe_unused]] BackendKind kind) {
#ifdef TALLYMD_HAS_cpu
    if (kind == BackendKind::kCpu) return cpuPreferences();
#endif
#ifdef TALLYMD_HAS_gpu
    if (kind >= BackendKind::kGpu) return gpuPreferences();
#endif
    return {};
}

std::unique_ptr<Backend> makeBackend([[maybe_unused]] const System& system, [[maybe_unused]] const Plan& plan,
                                     const BackendOptions& options) {
    if (const auto reason = whyUnavailable(options.kind, options.device)) throw ResourceError(*reason);
#ifdef TALLYMD_HAS_reference
    if (options.kind == BackendKind::kReference) return makeReferenceBackend(system, plan);
#endif
#ifdef TALLYMD_HAS_cpu
    if (options.kind == BackendKind::kCpu) return makeCpuBackend(system, plan, options);
#endif
#ifdef TALLYMD_HAS_gpu
    return makeGpuBackend(system, plan, options);
#endif
    return nullptr;
}

}  // namespace tallymd
