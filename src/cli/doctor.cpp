// `tallymd doctor`. The text is plain ASCII in fixed columns, so that it survives being pasted into a bug report.
#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <sstream>

#include "kernels/reduce/names.h"
#include "src/cli/commands.h"
#include "src/cli/console.h"
#include "src/cli/files.h"
#include "src/compare/present.h"
#include "src/doctor/anonymous.h"
#include "src/doctor/examine.h"
#include "src/ensemble/report.h"
#include "src/simulation/build_info.h"
#include "src/simulation/timing.h"

namespace tallymd {

namespace {

constexpr const char* kLevels[] = {"note", "fault", "failure"};

// The instruction that a probe comes to. A strategy that is not listed goes by its name.
std::string operationLabel(const std::string& operation) {
    static const std::map<std::string, std::string> labels{{Native::kName, "f32 add"},
                                                           {Cas::kName, "f32 CAS"},
                                                           {gpu::kIntegerProbe, "u32 add"},
                                                           {Fixed::kName, "u64 add"}};
    return labels.contains(operation) ? labels.at(operation) : operation;
}

// The first line starts with `lead`, and the others are indented as far.
std::string paragraph(const std::string& lead, const std::string& text) {
    constexpr size_t kWidth = 100;
    std::string lines, line = lead;
    std::istringstream words(text);
    for (std::string word; words >> word; line += ' ' + word)
        if (line.size() > lead.size() && line.size() + 1 + word.size() > kWidth)
            lines += std::exchange(line, std::string(lead.size(), ' ')) + '\n';
    return lines + line + '\n';
}

std::string atomicsText(const std::vector<gpu::AtomicRate>& rates) {
    std::string header = fmt::format("{:>11}", "addresses"), rows;
    int addresses = 0;
    for (const gpu::AtomicRate& rate : rates) {
        if (rate.addresses == rates[0].addresses) header += fmt::format("{:>10}", operationLabel(rate.operation));
        if (rate.addresses != addresses) rows += fmt::format("\n{:>11}", addresses = rate.addresses);
        const int decimals = rate.gigaOps < 1 ? 3 : rate.gigaOps < 10 ? 2 : rate.gigaOps < 100 ? 1 : 0;
        rows += rate.verified ? fmt::format("{:>10.{}f}", rate.gigaOps, decimals) : fmt::format("{:>10}", "WRONG");
    }
    return "\nAtomics, in billions a second (every sum is verified)\n" + header + rows + '\n';
}

std::string probesText(const gpu::Measurements& measured) {
    std::string text = atomicsText(measured.atomics);
    text += fmt::format("\nArithmetic: {:.0f} billion multiply-adds a second\n", measured.gigaMadds);
    std::string counts = "  other streams waiting", costs = fmt::format("{:<{}}", "  us a launch", counts.size());
    for (const auto& [waiting, cost] : measured.launchMicroseconds) {
        counts += fmt::format("{:>8}", waiting);
        costs += fmt::format("{:>8.2f}", cost);
    }
    text += fmt::format("\nLaunches\n{}\n{}\n", counts, costs);
    text += fmt::format("\nAn empty step of eight kernels, in us\n{:>9}{:>10}{:>10}\n", "streams", "plain", "graph");
    for (const int streams : {1, 2}) {
        text += fmt::format("{:>9}", streams);
        for (const bool graph : {false, true}) {
            const auto cost = measured.emptyStep(streams, graph);
            text += cost ? fmt::format("{:>10.1f}", *cost) : fmt::format("{:>10}", "-");
        }
        text += '\n';
    }
    return text;
}

std::string selfTestsText(const Examination& found) {
    constexpr const char* kRow = "  {:<18}{:<10}{:>9}{:>9}{:>11}  {:<11}{}\n";
    std::string text = fmt::format("\nSelf-test: errors of `{}` against `reference`\n", backendName(found.kind)) +
                       fmt::format(kRow, "system", "strategy", "forces", "energy", "positions", "same bits", "result");
    const auto brief = [](double error) { return fmt::format("{:.1e}", error); };
    for (const SelfTest& test : found.selfTests)
        text += fmt::format(kRow, test.system, test.strategy, brief(test.forceError), brief(test.energyError),
                            brief(test.positionError), test.reproducible ? "yes" : "no",
                            test.failure.empty() ? "passed" : "FAILED");
    return text;
}

std::string launchTestsText(const std::vector<LaunchTest>& tests) {
    constexpr const char* kRow = "  {:<32}{:>10}  {}\n";
    std::string text = fmt::format("\nLaunch modes: {} steps under `fixed`, twice each\n", tests[0].steps) +
                       fmt::format(kRow, "mode", "us a step", "result");
    for (const LaunchTest& test : tests)
        text += fmt::format(kRow, test.name(), test.microseconds > 0 ? fmt::format("{:.1f}", test.microseconds) : "-",
                            test.identical ? "same bits" : "FAILED");
    return text;
}

std::string textOf(const Examination& found) {
    std::string text = "tallymd doctor\n";
    for (const auto& facts : {found.machine, buildFacts()})
        for (const auto& [key, value] : facts) text += paragraph(fmt::format("  {:<16}", key), value);
    for (const auto& [name, value] : found.environment)
        text += fmt::format("  {:<16} {}={}\n", "environment", name, value);
    if (found.measured) text += probesText(*found.measured);
    if (!found.selfTests.empty()) text += selfTestsText(found);
    if (!found.launchTests.empty()) text += launchTestsText(found.launchTests);
    if (found.choice) {
        text += found.measured ? "\nWhat auto chooses for lysozyme\n" : "\nWhat auto chooses\n";
        for (const std::string& reason : found.choice->reasons) text += paragraph("  -", reason);
    }
    text += "\nFindings\n";
    bool sound = true;
    for (const Finding& finding : found.findings) {
        text += paragraph(fmt::format("  {:<8}", kLevels[int(finding.level)] + std::string(":")), finding.text) +
                paragraph("  advice: ", finding.advice);
        sound &= finding.level == Finding::Level::kNote;
    }
    return sound ? text + "  No fault was found, and nothing needs to be set.\n" : text;
}

Json probesJson(const gpu::Measurements& measured) {
    Json json{{"has_float_add", measured.hasFloatAdd}, {"giga_madds_per_second", measured.gigaMadds}};
    for (const gpu::AtomicRate& rate : measured.atomics)
        json["atomics"].push_back({{"operation", operationLabel(rate.operation)},
                                   {"addresses", rate.addresses},
                                   {"giga_ops_per_second", rate.gigaOps},
                                   {"verified", rate.verified}});
    for (const auto& [waiting, cost] : measured.launchMicroseconds)
        json["launches"].push_back({{"waiting_streams", waiting}, {"us", cost}});
    for (const gpu::StepCost& step : measured.emptySteps)
        json["empty_steps"].push_back({{"streams", step.streams}, {"graph", step.graph}, {"us", step.microseconds}});
    return json;
}

Json jsonOf(const Examination& found) {
    Json json{{"backend", backendName(found.kind)}, {"passed", !found.failed()}};
    for (const auto& [name, facts] :
         {std::pair{"machine", found.machine}, {"build", buildFacts()}, {"environment", found.environment}}) {
        json[name] = Json::object();
        for (const auto& [key, value] : facts) json[name][key] = value;
    }
    json["probes"] = found.measured ? probesJson(*found.measured) : Json();
    json["auto"] = nullptr;
    if (found.choice) {
        const BackendOptions& options = found.choice->options;
        json["auto"] = {{"accumulation", options.accumulation.name()}, {"reasons", found.choice->reasons}};
        if (found.measured)
            json["auto"].update(
                {{"streams", options.streams}, {"graphs", options.graphs}, {"seconds", found.autoSeconds}});
    }
    json["self_tests"] = json["launch_modes"] = json["findings"] = Json::array();
    for (const SelfTest& test : found.selfTests)
        json["self_tests"].push_back({{"system", test.system},
                                      {"accumulation", test.strategy},
                                      {"force_error", test.forceError},
                                      {"energy_error", test.energyError},
                                      {"position_error", test.positionError},
                                      {"reproducible", test.reproducible},
                                      {"passed", test.failure.empty()}});
    for (const LaunchTest& test : found.launchTests)
        json["launch_modes"].push_back({{"streams", test.streams},
                                        {"graphs", test.graphs},
                                        {"steps", test.steps},
                                        {"us_per_step", test.microseconds > 0 ? Json(test.microseconds) : Json()},
                                        {"identical", test.identical}});
    for (const Finding& finding : found.findings)
        json["findings"].push_back({{"level", kLevels[int(finding.level)]},
                                    {"id", finding.id},
                                    {"text", finding.text},
                                    {"advice", finding.advice}});
    return json;
}

// The three benchmarks under each strategy. A failure is a finding, so that the report is still written.
compare::Comparison benchmark(Options options, Examination& found) {
    constexpr double kSeconds = 20;  // as for `compare`, of which timing the speed alone takes under half
    compare::Comparison comparison;
    const auto log = std::exchange(options.log, {});
    try {
        for (const char* name : {"small", "medium", "large"}) {
            log(fmt::format("timing the {} benchmark", name));
            compare::measure(Job(findConfig(name), options), name, {.deadline = now() + kSeconds, .speedOnly = true},
                             comparison);
        }
    } catch (const ResourceError& error) {
        found.findings.push_back(deviceFailed(error.what()));
    } catch (const Instability& error) {
        found.findings.push_back(deviceFailed(error.what()));
    }
    return comparison;
}

}  // namespace

int doctorCommand(const Arguments& arguments) {
    const bool reports = !arguments.report.empty();
    const auto kind = backendNamed(arguments.options.backend);
    if (reports && kind && kind != BackendKind::kGpu && kind != BackendKind::kCpu)
        throw InputError("--report runs the benchmarks, so it needs the gpu or the cpu back end");
    if (reports) requireWritable(arguments.report);
    Examination found = examine(arguments.options);
    const compare::Comparison benchmarks = reports ? benchmark(arguments.options, found) : compare::Comparison();
    print(arguments.json ? jsonText(jsonOf(found)) : textOf(found));
    if (reports) writeText(arguments.report, compare::machineReport(anonymous(textOf(found)), benchmarks));
    return found.failed() ? int(Error::Kind::kResource) : 0;
}

}  // namespace tallymd
