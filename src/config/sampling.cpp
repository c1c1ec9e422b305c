// The keys `vary` and `exchange`, and the rules between them.
#include <algorithm>

#include "src/config/members.h"
#include "src/config/yaml.h"
#include "src/input/input.h"
#include "src/text/limits.h"

namespace tallymd::input {
namespace {

constexpr size_t kMaxReplicas = 1024;

void checkVary(Config& config, Settings& settings) {
    if (!settings.vary.empty() && !config.find("replicas"))
        settings.replicas = int(std::clamp<size_t>(settings.vary.begin()->second.size(), 1, kMaxReplicas));
    Settings trial = settings;
    for (const auto& [key, values] : settings.vary) {
        const Location location = config.locate("vary." + key);
        if (std::ssize(values) != settings.replicas)
            location.fail("vary gives {} values of {}, but needs one for each of the {} replicas", values.size(), key,
                          settings.replicas);
        try {
            for (const double value : values) setParameter(trial, key, value);
        } catch (const InputError& error) {
            location.fail("vary: {}", error.what());
        }
    }
}

void checkReplicaCoordinates(Config& config, Settings& settings) {
    const std::vector<Path>& paths = settings.system.replicaCoordinates;
    std::error_code error;
    if (paths.empty() || (paths.size() == 1 && is_directory(paths[0], error))) return;
    const Location location = config.locate("system.replica_coordinates");
    if (paths.size() == 1 && !exists(paths[0], error))
        location.fail("there is no file or folder {}", paths[0].string());
    if (settings.vary.empty() && !config.find("replicas"))
        settings.replicas = int(std::min(paths.size(), kMaxReplicas));
    if (std::ssize(paths) != settings.replicas)
        location.fail("system.replica_coordinates needs a file for each of the {} replicas, but has {}",
                      settings.replicas, paths.size());
}

void checkExchange(Config& config, const Settings& settings) {
    if (!config.find("exchange")) return;
    const Location location = config.locate("exchange");
    if (!settings.exchangeInterval) location.fail("exchange needs an interval, as in `exchange: {{interval: 500}}`");
    if (settings.replicas < 2 || settings.vary.empty())
        location.fail("exchange needs at least two replicas, and `vary` to say how they differ");
    if (settings.thermostat.type == Thermostat::kNone || !settings.thermostat.schedule.empty())
        location.fail("exchange needs a thermostat with a constant temperature");
    const auto ladder = settings.vary.find("thermostat.temperature");
    const double coldest =
        ladder == settings.vary.end() ? settings.thermostat.temperature : std::ranges::min(ladder->second);
    if (coldest == 0) location.fail("exchange needs temperatures above 0 K");
}

}  // namespace

Keys samplingKeys(Settings& settings) {
    Keys keys;
    keys.push_back({.name = "vary",
                    .type = {Type::kSeries},
                    .member = member(settings.vary),
                    .help = "A value for each replica, by key. The keys are those that may change during a run.",
                    .absent = "none",
                    .example = "{thermostat.temperature: [300, 308, 316]}"});
    keys.push_back({.name = "exchange.interval",
                    .type = integer(1),
                    .member = member(settings.exchangeInterval),
                    .affects = kPhysics,
                    .unit = "steps",
                    .help = "Between attempts to swap neighbouring replicas.",
                    .absent = "no exchange",
                    .example = "500"});
    return keys;
}

void checkSampling(Config& config, Settings& settings) {
    checkProviderKeys(
        settings, [&](const std::string& key, const std::string& why) { config.locate(key).fail("{} {}", key, why); });
    checkVary(config, settings);
    checkReplicaCoordinates(config, settings);
    checkExchange(config, settings);
}

}  // namespace tallymd::input
