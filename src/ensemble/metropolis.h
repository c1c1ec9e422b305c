// Which neighbouring replicas swap their configurations (Sugita and Okamoto 1999).
//
// In replica i a configuration x has the reduced potential
//
//   u_i(x) = (U_i(x) + P_i V(x)) / k T_i,
//
// where U_i is the potential under that replica's parameters, and P V counts only under a barostat. Replicas i and j
// swap with the probability min(1, exp(u_i(x_i) + u_j(x_j) - u_i(x_j) - u_j(x_i))). The velocities are scaled to the
// new temperature, so the kinetic energy drops out.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "kernels/physics/random.h"
#include "src/ensemble/exchange_log.h"
#include "src/model/parameters.h"
#include "src/simulation/job.h"

namespace tallymd {

// All that the rule asks about a configuration.
struct Configuration {
    double potential = 0, kinetic = 0, volume = 0;
    std::array<double, 3> differences{};  // U_i less `potential`, in the replica before its own, its own and the next
};

class Metropolis {
public:
    explicit Metropolis(const Job& job);

    // Of the state that this replica's back end holds, which is also given. Throws Instability.
    Configuration configurationOf(int replica, Backend& backend, const State& state) const;
    // From each replica's configuration. The even and the odd pairs take turns.
    std::vector<Swap> decide(std::span<const Configuration> configurations, int64_t step, uint64_t seed) const;
    // The factor on the velocities of a configuration that moves.
    double velocityFactor(int from, int to) const;
    // The total energy of replica `from`'s configuration, once it is in replica `to`.
    double energyAfterMove(const Configuration& configuration, int from, int to) const;

private:
    double reducedPotential(const Configuration& configuration, int owner, int replica) const;

    const Job& job_;
    std::vector<Parameters> parameters_;  // by replica
};

}  // namespace tallymd
