// Which neighbouring replicas swap their configurations (Sugita and Okamoto 1999).
//
// In replica i a configuration x has the reduced potential
//
//   u_i(x) = (U(x) + bias_i(x) + P_i V(x)) / k T_i,
//
// where U is the potential without the pull, and P V counts only under a barostat. Replicas i and j swap with the
// probability min(1, exp(u_i(x_i) + u_j(x_j) - u_i(x_j) - u_j(x_i))). The velocities are scaled to the new temperature,
// so the kinetic energy drops out.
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
    double potential = 0, kinetic = 0, volume = 0;  // the potential is without the pull
    std::array<double, 3> biases{};  // the pull's energy in the replica before its own, in its own and in the next
};

class Metropolis {
public:
    explicit Metropolis(const Job& job);

    // Configuration::biases of a state that this replica holds. Throws Instability.
    std::array<double, 3> biasesOf(const State& state, int owner) const;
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
