#include "src/compare/saved.h"

#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "src/compare/published.h"
#include "src/ensemble/report.h"
#include "src/text/text.h"

namespace tallymd::compare {
namespace {

constexpr std::pair<const char*, double KernelCost::*> kKernelKeys[] = {{"kernel_us", &KernelCost::microseconds},
                                                                        {"kernel_atomics", &KernelCost::atomics},
                                                                        {"kernel_retries", &KernelCost::retries}};

// Each `fields` names a struct's JSON keys once, for the writer and the reader alike.
void fields(std::convertible_to<Result> auto& result, auto field) {
    field("system", result.system);
    field("atoms", result.atoms);
    field("backend", result.backend);
    field("accumulation_by_kernel", result.accumulation);
    field("ns_per_day", result.nsPerDay);
    field("us_per_step", result.microseconds);
    field("spread", result.spread);
    field("ns_per_day_repeats", result.repeats);
    field("steps", result.steps);
    field("cluster_size", result.clusterSize);
    field("other_cluster_size", result.otherClusterSize);
    field("other_ns_per_day", result.otherNsPerDay);
    field("force_error", result.forceError);
    field("accumulation_error", result.accumulationError);
    field("reproducible", result.repeat.identical);
    field("repeat_steps", result.repeat.steps);
    field("same_until_step", result.repeat.sameUntil);
    field("parted_at_step", result.repeat.partedAt);
    field("drift", result.drift.slope);
    field("drift_uncertainty", result.drift.uncertainty);
    field("drift_steps", result.drift.steps);
    field("plan", result.description);
    field("divergence_curve", result.repeat.distance);
    field("energy_curve", result.drift.energy);
}

void fields(std::convertible_to<Recommendation> auto& advice, auto field) {
    field("system", advice.system);
    field("accumulation_by_kernel", advice.accumulation);
    field("cluster_size", advice.clusterSize);
    field("best_mix", advice.bestMix);
    field("reason", advice.reason);
}

Json toJson(const auto& value) { return value; }
template <class T>
Json toJson(const std::optional<T>& value) {
    return value ? Json(*value) : Json();
}
Json toJson(const Accumulation& accumulation) {
    Json json;
    for (const auto& [name, kernel] : kSummingKernels) json[name] = accumulation.*kernel;
    return json;
}

Json objectOf(const auto& record) {
    Json json;
    fields(record, [&](const char* key, const auto& value) {
        if (key == std::string_view("accumulation_by_kernel")) json["accumulation"] = record.accumulation.name();
        json[key] = toJson(value);
    });
    return json;
}

Json comparisonJson(const Comparison& comparison, std::span<const Card> cards) {
    Json json;
    for (const Result& result : comparison.results) {
        Json row = objectOf(result);
        row["atomics_per_step"] = result.total(&KernelCost::atomics);
        row["retries_per_step"] = result.total(&KernelCost::retries);
        for (const auto& [key, what] : kKernelKeys)
            for (const KernelCost& cost : result.kernels) row[key][cost.name] = cost.*what;
        Json& bounds = row["estimated_atomics_bound_us"] = Json::object();
        for (const Card& card : cards)
            if (const auto bound = atomicsBound(result, card))
                for (size_t k = 0; k < bound->size(); k++) bounds[card.name][kSummingKernels[k].first] = (*bound)[k];
        json["results"].push_back(row);
    }
    for (const Recommendation& advice : comparison.recommendations) {
        json["recommendations"].push_back(objectOf(advice));
        json["recommendations"].back()["config"] = fmt::format("{}", fmt::join(configLines(advice), "\n"));
    }
    for (const auto& [key, value] : comparison.build) json["build"][key] = value;
    return json;
}

std::string plain(std::string text) {
    std::ranges::replace_if(
        text, [](unsigned char c) { return c < ' ' || c == 0x7f; }, '?');
    return text;
}

void fromJson(const Json& json, auto& value) { json.get_to(value); }
void fromJson(const Json& json, std::string& text) { text = plain(json.get<std::string>()); }
void fromJson(const Json& json, std::vector<std::string>& lines) {
    for (const Json& line : json) fromJson(line, lines.emplace_back());
}
template <class T>
void fromJson(const Json& json, std::optional<T>& value) {
    if (!json.is_null()) value = json.get<T>();
}
void fromJson(const Json& json, Accumulation& accumulation) {
    for (const auto& [name, kernel] : kSummingKernels) fromJson(json.at(name), accumulation.*kernel);
}

template <class Record>
Record recordOf(const Json& json) {
    Record record;
    fields(record, [&](const char* key, auto& value) {
        // What may be null may also be absent, as the keys that are newer than the file are.
        constexpr bool kOptional = requires { value.has_value(); };
        if (!kOptional || json.contains(key)) fromJson(json.at(key), value);
    });
    return record;
}

Comparison comparisonOf(const Json& json) {
    Comparison comparison;
    for (const Json& row : json.at("results")) {
        Result& result = comparison.results.emplace_back(recordOf<Result>(row));
        for (const auto& kernel : row.at(kKernelKeys[0].first).items()) {
            KernelCost& cost = result.kernels.emplace_back(KernelCost{plain(kernel.key())});
            for (const auto& [key, what] : kKernelKeys) row.at(key).at(kernel.key()).get_to(cost.*what);
        }
    }
    for (const Json& advice : json.at("recommendations"))
        comparison.recommendations.push_back(recordOf<Recommendation>(advice));
    for (const auto& fact : json.at("build").items())
        comparison.build.emplace_back(plain(fact.key()), plain(fact.value().get<std::string>()));
    return comparison;
}

// `doctor` names the built-in strategies by their instructions, and any other by its name.
void addRate(Card& card, const std::string& operation, double rate) {
    const std::map<std::string, std::string> strategies{
        {"f32 add", "native"}, {"f32 CAS", "cas"}, {"u32 add", "fixed32"}, {"u64 add", "fixed"}};
    double& peak = card.peakRates[strategies.contains(operation) ? strategies.at(operation) : operation];
    peak = std::max(peak, rate);
}

std::string readText(const std::filesystem::path& file) {
    std::string text;
    for (input::LineReader reader(file); reader.next();) text.append(reader.line()) += '\n';
    return text;
}

// Calls read(json), and blames the file for whatever is missing or of the wrong type.
auto parse(const std::string& text, const std::string& file, const char* command, auto read) {
    constexpr int kDeepest = 32;
    const auto fail = [&](const std::string& why) {
        return InputError(fmt::format("{}: this is not the output of `tallymd {} --json`: {}", file, command, why));
    };
    try {
        return read(Json::parse(text,
                                [&](int depth, Json::parse_event_t, const Json&) {
                                    return depth <= kDeepest ? true : throw fail("it is nested too deeply");
                                }),
                    fail);
    } catch (const Json::exception& error) {
        const std::string message = error.what();
        throw fail(message.substr(message.find("] ") + 2));
    }
}

}  // namespace

std::string comparisonsJson(std::span<const Comparison> comparisons, std::span<const Card> cards) {
    if (comparisons.size() == 1) return jsonText(comparisonJson(comparisons[0], cards));
    Json json;
    for (const Comparison& comparison : comparisons) json["comparisons"].push_back(comparisonJson(comparison, cards));
    return jsonText(json);
}

std::vector<Comparison> parseComparisons(const std::string& text, const std::string& file) {
    return parse(text, file, "compare", [](const Json& json, auto fail) {
        std::vector<Comparison> comparisons;
        for (const Json& one : json.contains("comparisons") ? json["comparisons"] : Json::array({json}))
            comparisons.push_back(comparisonOf(one));
        if (comparisons.empty() || std::ranges::any_of(comparisons, [](auto& one) { return one.results.empty(); }))
            throw fail("it holds no results");
        return comparisons;
    });
}

std::vector<Comparison> readComparisons(const std::filesystem::path& file) {
    return parseComparisons(readText(file), file.string());
}

Card readCard(const std::filesystem::path& file) {
    return parse(readText(file), file.string(), "doctor", [&](const Json& json, auto) {
        if (json.at("probes").is_null())
            throw InputError(file.string() + ": it has no probe table, because that `doctor` did not run on a GPU");
        Card card{plain(fmt::format("{} ({})", json.at("machine").value("device", "a GPU"), file.filename().string()))};
        for (const Json& rate : json["probes"].at("atomics"))
            if (rate.at("verified")) addRate(card, rate.at("operation"), rate.at("giga_ops_per_second"));
        return card;
    });
}

std::vector<Card> publishedCards() {
    Card card{"Radeon RX 9070 XT (published probe)"};
    for (const auto& row : kRx9070xtRates)
        for (size_t k = 0; k < row.size(); k++) addRate(card, kProbeOperations[k], row[k]);
    return {card};
}

}  // namespace tallymd::compare
