#include "src/ensemble/report.h"

#include <array>
#include <nlohmann/json.hpp>

#include "src/simulation/build_info.h"

namespace tallymd {

std::string jsonText(const Json& json) { return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n'; }

Json buildJson(const std::map<std::string, std::string>& choices) {
    Json json;
    for (const auto& [key, value] : buildFacts()) json[key] = value;
    json["device"] = choices.contains("device") ? choices.at("device") : deviceName(BackendKind::kCpu, 0);
    return json;
}

Json choicesJson(int atoms, const std::map<std::string, std::string>& choices) {
    constexpr std::string_view kByKernel = "accumulation.";
    Json json{{"atoms", atoms}};
    for (const char* key : {"backend", "accumulation"})
        if (choices.contains(key)) json[key] = choices.at(key);
    for (const auto& [key, value] : choices)
        if (key.starts_with(kByKernel)) json["accumulation_by_kernel"][key.substr(kByKernel.size())] = value;
    if (choices.contains("gpu.cluster_size")) json["cluster_size"] = std::stoi(choices.at("gpu.cluster_size"));
    return json;
}

Json outcomeJson(int atoms, const Outcome& outcome) {
    Json json = choicesJson(atoms, outcome.choices);
    json["replica"] = outcome.replica;
    json["directory"] = outcome.folder.string();
    json["status"] = std::array{"running", "finished", "stopped", "failed"}[int(outcome.status)];
    json["first_step"] = outcome.firstStep;
    json["step"] = outcome.step;
    json["ns_per_day"] = outcome.nsPerDay;
    json["state_hash"] = outcome.stateHash.empty() ? Json() : Json(outcome.stateHash);
    if (const auto& minimisation = outcome.minimisation)
        json["minimization"] = {{"converged", minimisation->outcome == Minimisation::Outcome::kConverged},
                                {"steps", minimisation->steps},
                                {"potential", minimisation->potential},
                                {"max_force", minimisation->maxForce}};
    for (const Average& average : outcome.averages)
        json["averages"][average.name] = {{"mean", average.mean},
                                          {"error", average.error ? Json(*average.error) : Json()}};
    if (outcome.error) {
        json["error"] = outcome.error->what();
        json["exit_status"] = int(outcome.error->kind());
    }
    return json;
}

Json exchangeJson(const ExchangeSummary& summary) {
    Json json{{"attempts", summary.attempts}, {"accepted", summary.accepted}};
    for (size_t k = 0; k < summary.attempts.size(); k++)
        json["acceptance"].push_back(
            summary.attempts[k] > 0 ? Json(double(summary.accepted[k]) / double(summary.attempts[k])) : Json());
    json["round_trips"] = summary.roundTrips;
    return json;
}

std::string runReport(const Engine& engine, const Outcome& outcome) {
    Json json = outcomeJson(engine.job().system().size(), outcome);
    json["settings"] = Json::parse(settingsAsJson(engine.settings(), &engine.job().input));
    json["settings"]["accumulation"] = json["accumulation_by_kernel"];
    json["files"] = outcome.files;
    json["plan"] = engine.description();
    json["build"] = buildJson(outcome.choices);
    return jsonText(json);
}

}  // namespace tallymd
