// The charts of a list of comparisons, as SVG. They take their colours from kChartStyle, so one drawing suits light,
// dark and print.
#pragma once

#include "src/compare/comparison.h"

namespace tallymd::compare {

extern const char* const kChartStyle;

// Makes any text safe as the content or as an attribute of an element.
std::string escapeHtml(const std::string& text);

// A chart in a file of its own carries its style and a background.
enum class Output { kInPage, kFile };
enum class Scale { kLinear, kLogarithmic };

// Bars of ns/day. A result may have a `remark` to stand beside its bar.
std::string speedChart(const Json& comparisons, Output output = Output::kInPage);
std::string kernelChart(const Json& comparisons);
// A chart for each system and device, of each result's curve under `key`.
std::string curveCharts(const Json& comparisons, const char* key, const char* label, Scale scale);

}  // namespace tallymd::compare
