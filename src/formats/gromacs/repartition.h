// grompp's rule for mass-repartition-factor.
#pragma once

#include "src/topology/topology.h"

namespace tallymd::input {

// Raises every mass to at least `factor` times the system's lightest, in water too. An atom takes what it gains from
// the one atom that it is bonded to.
void repartitionMasses(Topology& topology, double factor);

}  // namespace tallymd::input
