#include "src/simulation/checkpoint_metadata.h"

#include <fmt/format.h>

#include <array>
#include <bit>
#include <locale>
#include <sstream>
#include <string>

#include "kernels/physics/random.h"
#include "src/input/fingerprint.h"

namespace tallymd {

namespace {

constexpr const char *kStart = "random.start", *kConditions = "plan.conditions", *kPlannedAt = "plan.step";

constexpr std::string_view kParameter = "parameter.";

// In the order of the note.
std::array<double*, 10> numbersOf(Conditions& c) {
    return {&c.box.a.x, &c.box.b.x,     &c.box.b.y, &c.box.c.x,     &c.box.c.y,
            &c.box.c.z, &c.temperature, &c.density, &c.chargeOrder, &c.exclusionReach};
}

[[noreturn]] void refuseNote(const Checkpoint& checkpoint, const std::string& key) {
    throw InputError(fmt::format("the checkpoint's note {} has an impossible value: {}", key, checkpoint.note(key)));
}

std::istringstream textOf(const Checkpoint& checkpoint, const std::string& key) {
    std::istringstream text(checkpoint.note(key));
    text.imbue(std::locale::classic());
    return text;
}

}  // namespace

uint64_t Origin::key(uint64_t seed) const { return start ? deriveSeed(seed, *start) : seed; }

void Origin::addTo(Notes& notes) const {
    if (start) notes[kStart] = fmt::format("{:016x}", *start);
    Conditions copy = conditions;
    std::string text;
    for (const double* number : numbersOf(copy)) text += fmt::format("{}{}", text.empty() ? "" : " ", *number);
    notes[kConditions] = text;
    notes[kPlannedAt] = std::to_string(plannedAt);
}

uint64_t hashOfStart(const State& state, const Settings& settings) {
    const double drawnAt = settings.dynamics.initialTemperature.value_or(settings.thermostat.temperature);
    uint64_t hash = deriveSeed(std::stoull(stateHash(state), nullptr, 16), std::bit_cast<uint64_t>(drawnAt));
    if (const auto& goal = settings.minimize)
        hash = deriveSeed(hash, std::bit_cast<uint64_t>(goal->maxForce) + uint64_t(goal->maxSteps));
    return hash;
}

std::optional<uint64_t> savedStart(const Checkpoint& checkpoint) {
    if (!checkpoint.notes.contains(kStart)) return std::nullopt;
    uint64_t start = 0;
    if (!(textOf(checkpoint, kStart) >> std::hex >> start)) refuseNote(checkpoint, kStart);
    return start;
}

std::optional<int64_t> savedInteger(const Checkpoint& checkpoint, const std::string& key, int64_t min) {
    if (!checkpoint.notes.contains(key)) return std::nullopt;
    int64_t value = 0;
    if (!(textOf(checkpoint, key) >> value) || value < min) refuseNote(checkpoint, key);
    return value;
}

void addParameters(const std::map<std::string, double>& parameters, Notes& notes) {
    for (const auto& [key, value] : parameters) notes[std::string(kParameter) + key] = fmt::format("{}", value);
}

std::map<std::string, double> savedParameters(const Checkpoint& checkpoint) {
    std::map<std::string, double> parameters;
    for (const auto& [key, text] : checkpoint.notes)
        if (key.starts_with(kParameter) && !(textOf(checkpoint, key) >> parameters[key.substr(kParameter.size())]))
            refuseNote(checkpoint, key);
    return parameters;
}

std::optional<Origin> savedOrigin(const Checkpoint& checkpoint) {
    const std::optional<int64_t> plannedAt = savedInteger(checkpoint, kPlannedAt, 0);
    if (!plannedAt) return std::nullopt;
    Origin origin{.start = savedStart(checkpoint), .plannedAt = *plannedAt};
    Conditions& c = origin.conditions;
    std::istringstream text = textOf(checkpoint, kConditions);
    for (double* number : numbersOf(c)) text >> *number;
    const bool possible = c.box.a.x > 0 && c.box.b.y > 0 && c.box.c.z > 0 && c.temperature >= 0 && c.density > 0;
    if (!text || !possible) refuseNote(checkpoint, kConditions);
    return origin;
}

}  // namespace tallymd
