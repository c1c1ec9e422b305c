#include "src/run/build.h"

#include <fstream>

#include "built.h"
#include "src/run/ranks.h"

namespace tallymd {

std::vector<std::pair<std::string, std::string>> buildFacts() {
    return {{"version", built::kVersion}, {"host_compiler", built::kCompiler},
            {"flags", built::kFlags},     {"device_compiler", "none"},
            {"gpu_targets", "none"},      {"runtime", "none"},
            {"mpi", mpiLibrary()}};
}

std::string deviceName(BackendKind kind, int device) {
    if (kind == BackendKind::kGpu) return "GPU " + std::to_string(device);
    std::ifstream processors("/proc/cpuinfo");
    for (std::string line; std::getline(processors, line);)
        if (const size_t colon = line.find(": "); line.starts_with("model name") && colon != std::string::npos)
            return line.substr(colon + 2);
    return "CPU";
}

}  // namespace tallymd
