#include "src/simulation/build_info.h"

#include <fstream>

#include "built.h"
#include "src/backend/gpu/build_info.h"
#include "src/ensemble/mpi.h"

namespace tallymd {

std::vector<std::pair<std::string, std::string>> buildFacts() {
    const GpuBuildInfo gpu = gpuBuildInfo();
    const auto orNone = [](const std::string& text) { return text.empty() ? "none" : text; };
    return {{"version", built::kVersion},
            {"host_compiler", built::kCompiler},
            {"flags", built::kFlags},
            {"device_compiler", orNone(gpu.compiler)},
            {"device_flags", orNone(gpu.flags)},
            {"gpu_targets", orNone(gpu.targets)},
            {"runtime", orNone(gpu.runtime)},
            {"driver", orNone(gpu.driver)},
            {"mpi", mpiLibrary()}};
}

std::string deviceName(BackendKind kind, int device) {
    if (kind == BackendKind::kGpu) return gpuName(device);
    std::ifstream processors("/proc/cpuinfo");
    for (std::string line; std::getline(processors, line);)
        if (const size_t colon = line.find(": "); line.starts_with("model name") && colon != std::string::npos)
            return line.substr(colon + 2);
    return "CPU";
}

}  // namespace tallymd
