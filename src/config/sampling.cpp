// The keys of pulling, `vary` and `exchange`, and the rules between them.
#include <algorithm>

#include "src/config/members.h"
#include "src/config/yaml.h"
#include "src/input/input.h"
#include "src/text/limits.h"

namespace tallymd::input {
namespace {

constexpr size_t kMaxReplicas = 1024;

Keys pullKeys(Settings::PullSettings& pull) {
    return {
        {.name = "groups",
         .type = {Type::kWords},
         .member = member(pull.groups),
         .affects = kSystem,
         .help = "Two groups. The coordinate runs from the first's centre of mass to the second's.",
         .absent = kRequired},
        {.name = "type",
         .type = choice({"umbrella", "constant-force"}),
         .member = member(pull.type),
         .affects = kPhysics,
         .help = "V = k (r - r0)^2 / 2, or V = k r."},
        {.name = "geometry",
         .type = choice({"distance", "direction"}),
         .member = member(pull.geometry),
         .affects = kPhysics,
         .help = "r is the length of the vector between the centres, or its part along `direction`."},
        {.name = "axes",
         .type = {.kind = Type::kName, .choices = {"xyz", "xy", "xz", "yz", "x", "y", "z"}},
         .member = member(pull.axes),
         .affects = kPhysics,
         .help = "The parts of that vector that count."},
        {.name = "direction",
         .type = vector(-1e12, 1e12),
         .member = member(pull.direction),
         .affects = kPhysics,
         .help = "A vector of any length.",
         .absent = "required with that geometry",
         .example = "[0, 0, 1]"},
        {.name = "periodic",
         .type = {Type::kFlag},
         .member = member(pull.periodic),
         .affects = kPhysics,
         .help = "Along a `direction`, takes the image that is nearest to r0, so r may exceed half the box.",
         .before = "false"},
        {.name = "first_pbc_atom",
         .type = integer(-1, kMaxAtoms),
         .member = member(pull.pbcAtoms[0]),
         .affects = kPhysics,
         .help = "An atom near the first group's centre at the start, counted from 1. It need not be in the group.",
         .absent = "the middle of the group's molecules",
         .example = "1207",
         .before = "unset"},
        {.name = "second_pbc_atom",
         .type = integer(-1, kMaxAtoms),
         .member = member(pull.pbcAtoms[1]),
         .affects = kPhysics,
         .help = "The same for the second group.",
         .absent = "the middle of the group's molecules",
         .example = "1207",
         .before = "unset"},
        {.name = "first_weights",
         .type = {.kind = Type::kReals, .min = -1e9, .max = 1e9},
         .member = member(pull.weights[0]),
         .affects = kPhysics,
         .help = "A factor on the mass of each atom of the first group, in the group's order.",
         .absent = "all 1",
         .example = "[1, 2, 1]"},
        {.name = "second_weights",
         .type = {.kind = Type::kReals, .min = -1e9, .max = 1e9},
         .member = member(pull.weights[1]),
         .affects = kPhysics,
         .help = "The same for the second group.",
         .absent = "all 1",
         .example = "[1, 2, 1]"},
        {.name = "force_constant",
         .type = real(-1e9, 1e9),
         .member = member(pull.forceConstant),
         .affects = kPhysics,
         .unit = "kJ/mol/nm^2, or kJ/mol/nm",
         .help = "k. A constant force pulls the groups apart if it is negative.",
         .absent = kRequired,
         .parameter = true},
        {.name = "start",
         .type = real(-kMaxLength, kMaxLength),
         .member = member(pull.start),
         .affects = kPhysics,
         .unit = "nm",
         .help = "r0 at time 0.",
         .absent = "r in the replica's coordinates",
         .example = "1.2",
         .parameter = true},
        {.name = "offset",
         .type = real(-kMaxLength, kMaxLength),
         .member = member(pull.offset),
         .affects = kPhysics,
         .unit = "nm",
         .help = "Is added to `start`, also to its default."},
        {.name = "rate",
         .type = real(-1e6, 1e6),
         .member = member(pull.rate),
         .affects = kPhysics,
         .unit = "nm/ps",
         .help = "How fast r0 moves.",
         .parameter = true},
    };
}

void checkPull(const Config& config, const Settings::PullSettings& pull, const std::string& name) {
    const auto refuse = [&](const char* key, std::string_view why) {
        config.locate(name + key).fail("{}{} {}", name, key, why);
    };
    if (pull.groups.size() != 2) refuse(".groups", "must name two groups");
    if (pull.geometry == PullGeometry::kDistance && pull.direction) refuse(".direction", "needs `geometry: direction`");
    if (pull.geometry == PullGeometry::kDirection && !pull.direction) refuse(".geometry", "needs a `direction`");
    if (pull.geometry == PullGeometry::kDistance && pull.periodic) refuse(".periodic", "needs `geometry: direction`");
    if (pull.direction) {
        if (*pull.direction == Vector{}) refuse(".direction", "has no length");
        for (int d = 0; d < 3; d++)
            if ((*pull.direction)[d] != 0 && pull.axes.find("xyz"[d]) == std::string::npos)
                refuse(".direction", fmt::format("has a part along {}, which `axes` leaves out", "xyz"[d]));
    }
    if (pull.type == PullType::kUmbrella) {
        if (pull.forceConstant < 0) refuse(".force_constant", "cannot be negative for an umbrella");
    } else if (pull.start || pull.offset != 0 || pull.rate != 0) {
        refuse(".type", "is a constant force, which has no `start`, `offset` or `rate`");
    }
}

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
    Keys keys{{.name = "pull",
               .type = {Type::kList},
               .member = length(settings.pull),
               .affects = kSystem,
               .help = "Forces between the centres of mass of groups.",
               .absent = "none",
               .example = "[{groups: [protein, ligand], force_constant: 1000}]"}};
    for (size_t i = 0; i < settings.pull.size(); i++)
        append(keys, fmt::format("pull.{}.", i), pullKeys(settings.pull[i]));
    keys.push_back({.name = "vary",
                    .type = {Type::kSeries},
                    .member = member(settings.vary),
                    .help = "A value for each replica, by key. These may be `thermostat.temperature`, "
                            "`barostat.pressure`, and a pull's `start`, `rate` and `force_constant`.",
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
    for (size_t i = 0; i < settings.pull.size(); i++) checkPull(config, settings.pull[i], fmt::format("pull.{}", i));
    checkVary(config, settings);
    checkReplicaCoordinates(config, settings);
    checkExchange(config, settings);
}

}  // namespace tallymd::input
