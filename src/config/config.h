// A config as one JSON tree, with the source of each key. YAML, overrides and other programs' files all become one.
// A scalar may be a string whatever its key's type, and YAML's always are.
#pragma once

#include <nlohmann/json.hpp>

#include "src/model/sources.h"
#include "src/text/text.h"

namespace tallymd::input {

using Json = nlohmann::ordered_json;
using Words = std::vector<std::string>;

struct Config {
    Json root = Json::object();
    Sources sources;
    Path folder;     // where the paths of the config's own text start
    Words warnings;  // about physics that a translation replaced by something close
    Words notes;     // about options that it left out, and that change no physics

    // Each of these replaces the key and all below it. Keys are dotted, as in `restraints.0.group`.
    void set(const std::string& key, Json value, std::string location = "");
    void setYaml(const std::string& key, const std::string& yaml, const Source& source);
    void erase(const std::string& key);

    // Null if the key is absent or `null`. A key with nothing after it is an empty section.
    const Json* find(const std::string& key) const;
    bool has(const std::string& key) const { return find(key) != nullptr; }
    // Whether the key has a value, or it or a section above it is written as `null`.
    bool settles(const std::string& key) const;
    Location locate(const std::string& key) const { return {sourceOf(sources, key).location}; }
};

Config readConfig(const Path& file);
Config parseConfig(const std::string& yaml, const std::string& name);

// A section that is also given as one word, as in `thermostat: langevin`, keeps that word under this name.
constexpr const char* kWord = "";
// The key's node, which is made if need be.
Json& nodeOf(Json& root, const std::string& key);

// The value on one line, as it would be typed.
std::string yamlOf(const Json& value);

// A message for each value that is wrong whatever the other keys hold, by its location.
std::map<std::string, std::string> faultsOf(const Config& config);

}  // namespace tallymd::input
