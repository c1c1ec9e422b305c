#include "src/ensemble/table.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <nlohmann/json.hpp>
#include <numeric>
#include <sstream>

#include "src/model/errors.h"

namespace tallymd {
namespace {

// All but the step and the time.
std::vector<std::string> cellsOf(const std::string& line) {
    std::vector<std::string> cells;
    std::istringstream text(line);
    int column = 0;
    for (std::string cell; std::getline(text, cell, ','); column++)
        if (column >= 2) cells.push_back(cell);
    return cells;
}

// The time that a row stands for, in half steps: from midway after the row before it to midway before the next. The
// interval may have changed on resuming.
std::vector<double> weightsOf(const std::vector<int64_t>& steps) {
    if (steps.size() == 1) return {1};
    const auto gapAfter = [&](size_t row) { return double(std::max<int64_t>(1, steps[row + 1] - steps[row])); };
    std::vector<double> weights(steps.size());
    for (size_t row = 0; row < steps.size(); row++)
        weights[row] = gapAfter(std::max<size_t>(row, 1) - 1) + gapAfter(std::min(row, steps.size() - 2));
    return weights;
}

}  // namespace

std::string headerOf(const Row& example) {
    std::string header = "step,time";
    for (const auto& [name, value] : example.values) header += ',' + name;
    return header + '\n';
}

Table::Table(File& file, int64_t keep, const Row& example, double timestep)
    : file_(file), header_(headerOf(example)), timestep_(timestep) {
    constexpr int64_t kMaxHeader = 1 << 16;
    const std::string start = keep > 0 ? file_.read(0, std::min(keep, kMaxHeader)) : header_;
    names_ = cellsOf(start.substr(0, start.find('\n')));
    for (const std::string& name : names_) {
        const auto found = std::ranges::find(example.values, name, &std::pair<std::string, double>::first);
        if (found == example.values.end())
            throw InputError(fmt::format("{}:1: this run has no column '{}'; move the file away to start a new one",
                                         file.path().string(), name.substr(0, 80)));
        columns_.push_back(found - example.values.begin());
    }
}

void Table::append(std::span<const Row> rows) {
    std::string text = file_.size() == 0 ? header_ : "";
    for (const Row& row : rows) {
        text += fmt::format("{},{:.14g}", row.step, double(row.step) * timestep_);
        for (const size_t column : columns_) {
            const double value = row.values[column].second;
            if (!std::isfinite(value)) throw Instability(Instability::Cause::kNotFinite, row.step, {});
            text += fmt::format(",{:.10g}", value);
        }
        text += '\n';
    }
    file_.append(text);
}

void Table::addAverages(nlohmann::ordered_json& result) const {
    constexpr int kBlocks = 5;
    std::vector<int64_t> steps;
    file_.forEachLine([&](const std::string& line) { steps.push_back(std::strtoll(line.c_str(), nullptr, 10)); });
    if (steps.size() < 2) return;
    steps.erase(steps.begin());  // the header
    const std::vector<double> weights = weightsOf(steps);
    const double total = std::accumulate(weights.begin(), weights.end(), 0.0);

    std::vector<std::array<double, kBlocks>> sums(names_.size());
    std::array<double, kBlocks> times{};
    double elapsed = 0;
    size_t lines = 0;
    file_.forEachLine([&](const std::string& line) {
        if (lines++ == 0) return;
        const double weight = weights[lines - 2];
        const int block = std::min(kBlocks - 1, int(kBlocks * elapsed / total));
        const std::vector<std::string> cells = cellsOf(line);
        for (size_t k = 0; k < std::min(cells.size(), sums.size()); k++) {
            double value = 0;
            std::from_chars(cells[k].data(), cells[k].data() + cells[k].size(), value);
            sums[k][block] += weight * value;
        }
        times[block] += weight;
        elapsed += weight;
    });

    for (size_t k = 0; k < names_.size(); k++) {
        const double mean = std::accumulate(sums[k].begin(), sums[k].end(), 0.0) / total;
        result["averages"][names_[k]] = {{"mean", mean}, {"error", nullptr}};
        if (std::ranges::count(times, 0.0) > 0) continue;
        double squares = 0;
        for (int block = 0; block < kBlocks; block++) squares += std::pow(sums[k][block] / times[block] - mean, 2);
        result["averages"][names_[k]]["error"] = std::sqrt(squares / (kBlocks * (kBlocks - 1)));
    }
}

}  // namespace tallymd
