#include "src/simulation/pull_references.h"

#include <fmt/format.h>

#include "src/text/text.h"

namespace tallymd {

void addPullReferences(const Parameters& parameters, const Settings& settings, double time, Notes& notes) {
    for (size_t k = 0; k < settings.pull.size(); k++)
        if (settings.pull[k].type == PullType::kUmbrella)
            notes[fmt::format("reference.pull.{}", k)] =
                fmt::format("{}", parameters.pull[k].reference(time) - settings.pull[k].offset);
}

std::map<std::string, double> keptPullStarts(const Checkpoint& checkpoint, const Settings& settings) {
    const double time = double(checkpoint.state.step) * settings.dynamics.timestep;
    std::map<std::string, double> starts;
    for (size_t k = 0; k < settings.pull.size(); k++) {
        const Settings::PullSettings& pull = settings.pull[k];
        const std::string key = fmt::format("pull.{}", k);
        const auto stored = [&](const std::string& note) { return input::toReal(checkpoint.note(note)); };
        const auto reference = stored("reference." + key);
        if (!reference || pull.type != PullType::kUmbrella || pull.start != stored("identity." + key + ".start"))
            continue;
        if (!pull.start || pull.rate != stored("identity." + key + ".rate"))
            starts[key + ".start"] = *reference - pull.rate * time;
    }
    return starts;
}

}  // namespace tallymd
