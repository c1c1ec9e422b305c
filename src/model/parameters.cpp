#include "src/model/parameters.h"

namespace tallymd {

Parameters parametersOf(const System& system, const Settings& settings) {
    Parameters parameters{.temperature = settings.thermostat.temperature,
                          .pressure = settings.barostat.pressure,
                          .pull = system.pull.biases};
    for (size_t k = 0; k < settings.pull.size(); k++) {
        const Settings::PullSettings& given = settings.pull[k];
        PullBias& bias = parameters.pull[k];
        if (const auto start = given.start ? given.start : given.defaultStart) bias.start = *start + given.offset;
        bias.rate = given.rate;
        bias.forceConstant = given.forceConstant;
    }
    return parameters;
}

std::map<std::string, double> changesFor(const std::string& key, double value, const Parameters& now,
                                         const Settings& settings, double time) {
    std::map<std::string, double> changes{{key, value}};
    for (size_t k = 0; k < now.pull.size(); k++) {
        const std::string prefix = "pull." + std::to_string(k);
        if (key == prefix + ".rate" && value * time != now.pull[k].rate * time)
            changes[prefix + ".start"] = now.pull[k].reference(time) - value * time - settings.pull[k].offset;
    }
    return changes;
}

}  // namespace tallymd
