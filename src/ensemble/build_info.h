// What this program was built from.
#pragma once

#include <string>
#include <utility>
#include <vector>

namespace tallymd {

// Under their JSON keys: version, host_compiler, flags, device_compiler, device_flags, gpu_targets, runtime, driver and
// mpi.
std::vector<std::pair<std::string, std::string>> buildFacts();

}  // namespace tallymd
