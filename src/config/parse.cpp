// Reads each key of the schema from a config.
#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <random>
#include <set>
#include <utility>

#include "src/config/schema.h"
#include "src/config/settings_io.h"

namespace tallymd {
namespace input {
namespace {

size_t editDistance(std::string_view a, std::string_view b) {
    std::vector<size_t> row(b.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const char c : a) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= b.size(); j++)
            diagonal = std::exchange(row[j], std::min({row[j] + 1, row[j - 1] + 1, diagonal + (c != b[j - 1])}));
    }
    return row.back();
}

std::string nearestKey(const std::string& unknown, const std::set<std::string>& known) {
    const auto lastName = [](std::string_view key) { return key.substr(key.rfind('.') + 1); };
    // A right name in the wrong section is nearer than most misspellings.
    return std::ranges::min(known, {}, [&](const std::string& key) {
        const size_t whole = editDistance(unknown, key);
        return std::pair(std::min(whole, editDistance(lastName(unknown), lastName(key)) + 1), whole);
    });
}

std::string sectionOf(const Key& key) { return key.name.substr(0, key.name.rfind('.')); }

void refuseUnknownKeys(const Config& config, const Keys& keys) {
    std::set<std::string> known;
    for (const Key& key : keys) known.insert(key.name);
    for (const Key& key : keys) {
        const std::string name = sectionOf(key);
        const Json* section = config.find(name);
        if (known.insert(name).second && section && !section->empty() &&
            (!section->is_object() || section->contains(kWord)))
            config.locate(name).fail("{} must hold keys, not a plain value", name);
    }
    for (const auto& [key, source] : config.sources)
        if (!key.empty() && !known.contains(key) && !key.starts_with("vary."))
            config.locate(key).fail("unknown key '{}'; the nearest known key is '{}'", key,
                                    nearestKey(lower(key), known));
}

}  // namespace

std::string Field::text() const {
    if (json.is_object() && json.empty()) fail("has no value");
    if (json.is_structured()) fail("must be a single value");
    return json.is_string() ? json.get<std::string>() : yamlOf(json);
}

double Field::real() const {
    const double value = Location{config.locate(key).say("{}", key)}.real(text());
    if (value < domain.min || value > domain.max)
        fail(fmt::format("must be from {} to {}, not {}", domain.min, domain.max, text()));
    return value;
}

int64_t Field::integer() const {
    // A drawn value has at most fifteen digits, which every reader of JSON holds exactly, and is never the default.
    if (domain.word == "random" && (lower(text()) == "random" || text() == "-1")) {
        std::random_device entropy;
        return std::uniform_int_distribution<int64_t>(2, 999'999'999'999'999)(entropy);
    }
    if (text().ends_with(".000")) fail("must be a whole number without a thousands separator, not '" + text() + "'");
    const int64_t max = domain.max >= 0x1p63 ? INT64_MAX : int64_t(domain.max);
    return config.locate(key).integer(text(), int64_t(domain.min), max, key);
}

int Field::choice(const Words& names) const {
    const auto found = std::ranges::find(names, folded(text()), folded);
    if (found == names.end()) fail(fmt::format("must be one of {}; not '{}'", join(names, ", "), text()));
    return int(found - names.begin());
}

// A path in an override starts from the working folder.
Path Field::path() const {
    Path path = expandHome(text());
    Path besideConfig = config.folder / path;
    if (sourceOf(config.sources, key).order == Source::kFile) return besideConfig;
    if (std::error_code error; !exists(path, error) && exists(besideConfig, error))
        fail(fmt::format("starts from the working folder, which has no {}; did you mean {}?", text(),
                         besideConfig.string()));
    return path;
}

std::vector<Field> Field::items(size_t length) const {
    if (json.is_object() && !json.empty()) fail("must be a list");
    if (length > 0 && json.size() != length)
        fail(fmt::format("needs a list of {} numbers where it has {}", length, yamlOf(json)));
    std::vector<Field> fields;
    for (const Json& item : json) fields.push_back({.json = item, .key = key, .domain = domain, .config = config});
    return fields;
}

void readKey(const Config& config, const Key& key) {
    const Json* value = config.find(key.name);
    if (!value) return;
    const bool isSection = !key.implied.empty() && value->is_object();
    const Json json = isSection ? value->value(kWord, Json(key.implied)) : *value;
    key.member.set({.json = json, .key = key.name, .domain = key.member.domain, .config = config});
}

void readKeys(const Config& config, Settings& settings) {
    // The first pass makes the sections that the config holds, and so decides which keys the second pass has.
    for (int pass = 0; pass < 2; pass++)
        for (const Key& key : keysOf(settings)) readKey(config, key);
    const Keys keys = keysOf(settings);
    refuseUnknownKeys(config, keys);
    for (const Key& key : keys)
        if (key.absent == kRequired && !config.has(key.name))
            config.locate(sectionOf(key)).fail("{} is required", key.name);
}

Settings allSections() {
    Settings settings;
    for (const Key& key : keysOf(settings)) {
        Config one;
        if (!key.implied.empty()) one.set(key.name, Json::object());
        if (key.member.domain.collection)
            one.set(key.name + (key.member.get().is_array() ? ".0" : ".NAME"), Json::object());
        readKey(one, key);
    }
    return settings;
}

std::map<std::string, std::string> faultsOf(const Config& config) {
    std::map<std::string, std::string> faults;
    Settings scratch{.minimize = Settings::Minimize{}};
    for (const Key& key : keysOf(scratch)) {
        try {
            readKey(config, key);
        } catch (const InputError& error) {
            faults[config.locate(key.name).text()] = error.what();
        }
    }
    return faults;
}

}  // namespace input

std::string expandHome(const std::string& path) {
    if (path != "~" && !path.starts_with("~/")) return path;
    const char* home = std::getenv("HOME");
    if (!home) input::Location{path}.fail("HOME is not set, so there is no home folder");
    return home + path.substr(1);
}

}  // namespace tallymd
