// `tallymd bench`. With `replicas: N` it times N copies that step at once, and gives their total.
#include <fmt/format.h>

#include <deque>
#include <nlohmann/json.hpp>

#include "src/cli/commands.h"
#include "src/cli/console.h"
#include "src/ensemble/ensemble.h"
#include "src/ensemble/report.h"
#include "src/simulation/error_messages.h"
#include "src/simulation/timing.h"

namespace tallymd {

namespace {

// Adds the result to json["results"]. `start` is when the reading of the job began.
void measure(const Job& job, const std::string& name, const Arguments& arguments, double start, Json& json) {
    constexpr double kRepeatSeconds = 1.5;
    Scheduler scheduler(job, {});
    std::deque<Engine> replicas;
    std::vector<Engine*> engines;
    for (const int replica : scheduler.replicas())
        engines.push_back(&replicas.emplace_back(job, scheduler.choose(scheduler.request(replica)), replica));
    job.say(engines[0]->description());
    inParallel(engines.size(), [&](size_t k) { engines[k]->prepare(); });
    for (Engine* engine : engines) engine->tune();
    timeSteps(engines, 1);
    const double startUp = now() - start;

    const int64_t suggested = warmUp(engines, kRepeatSeconds), steps = arguments.steps.value_or(suggested);
    std::vector<double> seconds;
    for (int repeat = 0; repeat < arguments.repeats; repeat++) {
        showProgress(double(repeat) / arguments.repeats,
                     [&] { return fmt::format("{}: timing {} steps", name, steps); });
        seconds.push_back(timeSteps(engines, steps));
    }
    const Rate rate = rateOf(engines, steps, seconds);
    int64_t deviceBytes = 0;
    for (Engine* engine : engines) deviceBytes += engine->backend().deviceBytes();

    Json result{{"system", name}};
    result.update(choicesJson(job.system().size(), engines[0]->choices()));
    result.update(Json{{"replicas", engines.size()},
                       {"ns_per_day", rate.nsPerDay},
                       {"us_per_step", rate.microseconds},
                       {"spread", rate.spread},
                       {"ns_per_day_repeats", rate.repeats},
                       {"steps", steps},
                       {"startup_seconds", startUp},
                       {"device_bytes", deviceBytes}});
    json["results"].push_back(result);
    json["build"] = buildJson(engines[0]->choices());
}

std::string tableOf(const Json& results) {
    constexpr const char* kRow = "{:<{}} {:>9}  {:<10} {:<12} {:>9} {:>7} {:>10} {:>10} {:>9}\n";
    const auto label = [](const Json& result) {
        const int replicas = result["replicas"];
        return result["system"].get<std::string>() + (replicas > 1 ? fmt::format(" x {}", replicas) : "");
    };
    size_t width = 6;
    for (const Json& result : results) width = std::max(width, label(result).size());
    std::string table = fmt::format(kRow, "system", width, "atoms", "backend", "accumulation", "ns/day", "spread",
                                    "us/step", "start-up s", "device MB");
    for (const Json& result : results) {
        const auto number = [&](const char* key, int decimals, double scale = 1) {
            return fmt::format("{:.{}f}", scale * result[key].get<double>(), decimals);
        };
        table += fmt::format(kRow, label(result), width, number("atoms", 0), result["backend"].get<std::string>(),
                             result["accumulation"].get<std::string>(), rateText(result["ns_per_day"]),
                             number("spread", 1, 100) + '%', number("us_per_step", 1), number("startup_seconds", 2),
                             number("device_bytes", 0, 1e-6));
    }
    return table;
}

}  // namespace

int benchCommand(const Arguments& arguments) {
    const std::vector<std::string> names =
        arguments.configs.empty() ? std::vector<std::string>{"small"} : arguments.configs;
    // A misspelt name or key should not wait for the systems before it.
    for (const std::string& name : names) readSettings(findConfig(name), arguments.options.overrides);

    Json json;
    for (const std::string& name : names) {
        const double start = now();
        const Job job(findConfig(name), arguments.options);
        try {
            measure(job, name, arguments, start, json);
        } catch (...) {
            throw currentError(&job);
        }
    }
    print(arguments.json ? jsonText(json) : tableOf(json["results"]));
    return 0;
}

}  // namespace tallymd
