#include "src/ensemble/build_info.h"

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

}  // namespace tallymd
