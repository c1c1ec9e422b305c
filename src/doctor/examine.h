// All that `tallymd doctor` finds out about a machine, as the JSON that docs/doctor.md describes.
#pragma once

#include "include/tallymd/tallymd.h"
#include "src/doctor/diagnosis.h"
#include "src/ensemble/report.h"

namespace tallymd {

// Reads the options' back end, strategy, threads, device, log and overrides; with `gpu.graphs=false` among those, no
// graph is made. A GPU that fails is a finding, but one that is asked for and absent is a ResourceError.
Json examine(const Options& options);

}  // namespace tallymd
