// `tallymd compare`: measures the systems, adds any saved results, and shows them all.
#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "src/cli/commands.h"
#include "src/cli/console.h"
#include "src/compare/charts.h"
#include "src/compare/present.h"
#include "src/ensemble/report.h"
#include "src/formats/file.h"
#include "src/simulation/error_messages.h"
#include "src/simulation/timing.h"

namespace tallymd {

namespace fs = std::filesystem;

namespace {

void protect(std::span<const fs::path> inputs, const Arguments& arguments) {
    refuseToReplace(arguments.report, inputs, "--report");
    refuseToReplace(arguments.chart, inputs, "--chart");
}

Json measureAll(const std::vector<std::string>& names, const Arguments& arguments) {
    const double start = now(), end = start + arguments.seconds;
    // A misspelt name or key should not wait for the systems before it.
    for (const std::string& name : names) {
        readSettings(findConfig(name), arguments.options.overrides);
        if (std::ranges::count(names, name) > 1) throw InputError(name + " is named twice");
    }
    Json comparison;
    for (size_t k = 0; k < names.size(); k++) {
        const double begin = now(), deadline = begin + (end - begin) / double(names.size() - k);
        const auto progress = [&](const std::string& text) {
            const double part = std::min(1.0, (now() - begin) / std::max(deadline - begin, 1.0));
            showProgress((double(k) + part) / double(names.size()), [&] { return text; });
        };
        const Job job(findConfig(names[k]), arguments.options);
        protect(job.inputFiles(), arguments);
        try {
            compare::measure(
                job, names[k],
                {.deadline = deadline, .steps = arguments.steps, .repeats = arguments.repeats, .progress = progress},
                comparison);
        } catch (...) {
            throw currentError(&job);
        }
    }
    return comparison;
}

}  // namespace

int compareCommand(const Arguments& arguments) {
    std::vector<std::string> names = arguments.configs;
    std::vector<fs::path> inputs(names.begin(), names.end());
    if (names.empty() && arguments.saved.empty()) names = {"small"};
    Json comparisons = Json::array();
    for (const std::string& file : arguments.saved) {
        for (const Json& comparison : compare::readComparisons(file)) comparisons.push_back(comparison);
        inputs.emplace_back(file);
    }
    std::vector cards{compare::publishedCard()};
    for (const std::string& file : arguments.probes) {
        cards.push_back(compare::readCard(file));
        inputs.emplace_back(file);
    }
    protect(inputs, arguments);
    for (const std::string& path : {arguments.report, arguments.chart})
        if (!path.empty()) requireWritable(path);
    if (!arguments.report.empty() && !arguments.chart.empty() &&
        fs::weakly_canonical(fs::absolute(arguments.report)) == fs::weakly_canonical(fs::absolute(arguments.chart)))
        throw InputError("--report and --chart name the same file");

    if (!names.empty()) comparisons.push_back(measureAll(names, arguments));
    for (Json& comparison : comparisons)
        for (Json& result : comparison["results"])
            result["estimated_atomics_bound_us"] = compare::atomicsBounds(result, cards);
    // All that is shown has been through the text of the JSON, so a saved result redraws exactly.
    const std::string json = jsonText(comparisons.size() == 1 ? comparisons[0] : Json{{"comparisons", comparisons}});
    comparisons = compare::parseComparisons(json, "the measurements");
    print(arguments.json ? json : compare::textReport(comparisons));
    if (!arguments.report.empty()) writeText(arguments.report, compare::htmlReport(comparisons));
    if (!arguments.chart.empty()) writeText(arguments.chart, compare::speedChart(comparisons, compare::Output::kFile));
    return 0;
}

}  // namespace tallymd
