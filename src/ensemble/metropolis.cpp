#include "src/ensemble/metropolis.h"

#include <algorithm>
#include <cmath>

namespace tallymd {

Metropolis::Metropolis(const Job& job) : job_(job) {
    for (int replica = 0; replica < job.settings.replicas; replica++)
        parameters_.push_back(parametersOf(job.system(), job.settingsOf(replica)));
}

Configuration Metropolis::configurationOf(int replica, Backend& backend, const State& state) const {
    Configuration configuration{.potential = backend.evaluate().energy.potential(), .volume = state.box.volume()};
    configuration.kinetic = kineticEnergy(job_.system(), state.velocities);
    const Parameters neighbours[] = {parameters_[std::max(replica - 1, 0)], parameters_[replica],
                                     parameters_[std::min(replica + 1, job_.settings.replicas - 1)]};
    std::ranges::copy(backend.energyDifferences(neighbours), configuration.differences.begin());
    return configuration;
}

double Metropolis::reducedPotential(const Configuration& configuration, int owner, int replica) const {
    const Parameters& parameters = parameters_[replica];
    double energy = configuration.potential + configuration.differences[replica - owner + 1];
    if (job_.settings.barostat.type != Barostat::kNone)
        energy += parameters.pressure * configuration.volume / kBarPerEnergyDensity;
    return energy / (kBoltzmann * parameters.temperature);
}

std::vector<Swap> Metropolis::decide(std::span<const Configuration> configurations, int64_t step, uint64_t seed) const {
    const int replicas = int(configurations.size());
    const int64_t round = step / job_.settings.exchangeInterval.value_or(1);
    const Random random({.seed = seed}, Purpose::kExchange, step);
    const auto u = [&](int replica, int owner) { return reducedPotential(configurations[owner], owner, replica); };
    std::vector<Swap> swaps;
    for (int i = replicas > 2 && round % 2 == 0 ? 1 : 0; i + 1 < replicas; i += 2) {
        const int j = i + 1;
        double deviates[4];
        random.uniforms(i, deviates);
        const double exponent = (u(i, i) - u(i, j)) + (u(j, j) - u(j, i));
        swaps.push_back({.step = step, .first = i, .accepted = std::log(deviates[0]) <= exponent});
    }
    return swaps;
}

double Metropolis::velocityFactor(int from, int to) const {
    return std::sqrt(parameters_[to].temperature / parameters_[from].temperature);
}

double Metropolis::energyAfterMove(const Configuration& configuration, int from, int to) const {
    return configuration.potential + configuration.differences[to - from + 1] +
           std::pow(velocityFactor(from, to), 2) * configuration.kinetic;
}

}  // namespace tallymd
