// A Device that runs the kernels' own source on the host, so that they can be tested and studied without a GPU.
#pragma once

#include "src/backend/gpu/device.h"

namespace tallymd::gpu {

// `seed` sets the order in which blocks run.
std::unique_ptr<Device> openEmulator(int waveWidth, uint32_t seed = 1);

}  // namespace tallymd::gpu
