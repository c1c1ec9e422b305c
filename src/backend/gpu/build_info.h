// What GPU support this build has. Strings are empty where there is nothing to say.
#pragma once

#include <string>

namespace tallymd {

struct GpuBuildInfo {
    std::string compiler, targets, flags;
    std::string runtime;  // as "CUDA 13.0"
    std::string driver;
};

GpuBuildInfo gpuBuildInfo();
// As "NVIDIA H100 80GB HBM3 (sm_90)".
std::string gpuName(int device);

}  // namespace tallymd
