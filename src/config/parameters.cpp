// The config keys that may change during a run, and so may also differ between replicas.
#include <algorithm>

#include "src/config/schema.h"
#include "src/input/input.h"

namespace tallymd {

using namespace input;

void setParameter(Settings& settings, const std::string& name, double value) {
    std::vector<Key> keys = keysOf(settings);
    std::erase_if(keys, [](const Key& key) { return !key.parameter; });
    const auto key = std::ranges::find(keys, name, &Key::name);
    if (key == keys.end()) {
        Words names;
        for (const Key& other : keys) names.push_back(other.name);
        throw InputError(
            fmt::format("{} cannot change during a run or between replicas; these can: {}", name, join(names, ", ")));
    }
    if (!(value >= key->type.min && value <= key->type.max))
        throw InputError(fmt::format("{} must be from {} to {}, not {}", name, key->type.min, key->type.max, value));
    if (name.starts_with("thermostat.") && settings.thermostat.type == Thermostat::kNone)
        throw InputError(fmt::format("{} would have no effect, as there is no thermostat", name));
    if (name.starts_with("thermostat.") && !settings.thermostat.schedule.empty())
        throw InputError(fmt::format("{} would have no effect, as thermostat.schedule sets the temperature", name));
    if (name.starts_with("barostat.") && settings.barostat.type == Barostat::kNone)
        throw InputError(fmt::format("{} would have no effect, as there is no barostat", name));
    key->member.set(value);
    checkProviderKeys(settings,
                      [](const std::string& other, const std::string& why) { throw InputError(other + " " + why); });
}

}  // namespace tallymd
