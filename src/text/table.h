// Tables for people, made from the JSON that scripts get.
#pragma once

#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace tallymd {

using Json = nlohmann::ordered_json;

struct Column {
    std::string heading;
    std::function<std::string(const Json& row)> cell;
};

// The text under `key`, or with a `format` the number there, as a double. Null is a dash.
Column column(const std::string& heading, const std::string& key, const char* format = "{}");
Column percentColumn(const std::string& heading, const std::string& key);
// A number to at least three figures, without an exponent.
Column figureColumn(const std::string& heading, const std::string& key);
std::string figure(double value);

struct TextTable {
    std::string title;
    size_t names = 2;                            // this many columns hold names, and the rest figures
    std::vector<std::vector<std::string>> rows;  // the first is the heading
};

TextTable tableOf(std::string title, const Json& rows, const std::vector<Column>& columns, size_t names = 2);
// Empty without rows. A title comes after an empty line.
std::string asText(const TextTable& table);
// With '?' for each control character, other than those in `kept`.
std::string printable(std::string text, std::string_view kept = "");

}  // namespace tallymd
