// What this program was built from, and what it runs on.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "src/backend/backend.h"

namespace tallymd {

// Under their JSON keys: version, host_compiler, flags, device_compiler, device_flags, gpu_targets, runtime, driver and
// mpi.
std::vector<std::pair<std::string, std::string>> buildFacts();

// The GPU's model or, for every other kind of back end, the processor's.
std::string deviceName(BackendKind kind, int device);

}  // namespace tallymd
