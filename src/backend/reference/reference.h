// The back end that the others are tested against: one thread, double precision, and formulas of its own.
#pragma once

#include "src/backend/backend.h"

namespace tallymd {

std::unique_ptr<Backend> makeReferenceBackend(const System& system, const Plan& plan);

}  // namespace tallymd
