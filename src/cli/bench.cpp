// `tallymd bench`. With `replicas: N` it times N copies that step at once, and gives their total.
#include <fmt/format.h>

#include <deque>
#include <nlohmann/json.hpp>

#include "src/cli/commands.h"
#include "src/cli/console.h"
#include "src/compare/comparison.h"
#include "src/ensemble/ensemble.h"
#include "src/ensemble/report.h"
#include "src/simulation/error_messages.h"
#include "src/simulation/timing.h"

namespace tallymd {

namespace {

// Adds the result to json["results"].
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
    const int repeats = arguments.repeats.value_or(3);
    for (int repeat = 0; repeat < repeats; repeat++) {
        showProgress(double(repeat) / repeats, [&] { return fmt::format("{}: timing {} steps", name, steps); });
        seconds.push_back(timeSteps(engines, steps));
    }
    int64_t deviceBytes = 0;
    for (Engine* engine : engines) deviceBytes += engine->backend().deviceBytes();

    Json result{{"system", name}};
    result.update(choicesJson(job.system().size(), engines[0]->choices()));
    result["replicas"] = engines.size();
    result.update(compare::rateJson(engines, steps, seconds));
    result.update({{"startup_seconds", startUp}, {"device_bytes", deviceBytes}});
    json["results"].push_back(result);
    json["build"] = buildJson(engines[0]->choices());
}

TextTable benchTable(const Json& results) {
    const auto system = [](const Json& result) {
        const int replicas = result.at("replicas");
        return std::string(result.at("system")) + (replicas > 1 ? fmt::format(" x {}", replicas) : "");
    };
    const auto rate = [](const Json& result) { return rateText(result.at("ns_per_day")); };
    const auto memory = [](const Json& result) {
        return fmt::format("{:.0f}", 1e-6 * double(result.at("device_bytes")));
    };
    return tableOf("", results,
                   {{"system", system},
                    column("atoms", "atoms", "{:.0f}"),
                    column("backend", "backend"),
                    column("accumulation", "accumulation"),
                    {"ns/day", rate},
                    percentColumn("spread", "spread"),
                    column("us/step", "us_per_step", "{:.1f}"),
                    column("start-up s", "startup_seconds", "{:.2f}"),
                    {"device MB", memory}},
                   1);
}

}  // namespace

void forEachJob(const Arguments& arguments, const JobWork& work) {
    const std::vector<std::string> names =
        arguments.configs.empty() ? std::vector<std::string>{"small"} : arguments.configs;
    // A misspelt name or key should not wait for the systems before it.
    for (const std::string& name : names) readSettings(findConfig(name), arguments.options.overrides);
    for (const std::string& name : names) {
        const double start = now();
        const Job job(findConfig(name), arguments.options);
        try {
            work(job, name, start);
        } catch (...) {
            throw currentError(&job);
        }
    }
}

int benchCommand(const Arguments& arguments) {
    Json json;
    forEachJob(arguments, [&](const Job& job, const std::string& name, double start) {
        measure(job, name, arguments, start, json);
    });
    print(arguments.json ? jsonText(json) : asText(benchTable(json["results"])));
    return 0;
}

}  // namespace tallymd
