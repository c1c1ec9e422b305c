// A YAML config as a flat list of dotted keys, each with where it was set.
#pragma once

#include <map>
#include <set>

#include "src/text/text.h"

namespace tallymd::input {

class Config {
public:
    struct Entry {
        enum Kind { kBlank, kScalar, kList, kSection } kind = kBlank;
        std::vector<std::string> items;  // one for a scalar
        Location location;
        bool overridden = false;
    };

    Config() = default;
    explicit Config(const Path& file);
    Config(const std::string& text, std::string name);
    Config(const Config&) = delete;

    // Replaces a key, and all below it, with a value in YAML syntax. Messages about it will name `source`.
    void set(const std::string& key, const std::string& yaml, const std::string& source);

    // Whether the key is written, be it as `null`, or a section above it is `null`.
    bool settles(const std::string& key) const;

    // Null if the key is absent or `null`. Asking for a key is what makes it a known one.
    const Entry* find(const std::string& key);
    // The names one level below a section. Those of a list's sections or lists are 0, 1 and so on.
    std::vector<std::string> namesBelow(const std::string& key) const;
    // The whole keys at any depth below it.
    std::vector<std::string> keysBelow(const std::string& key) const;
    Location locate(const std::string& key) const;
    void refuseUnknownKeys() const;

private:
    friend struct Flattener;

    std::string file_;
    std::set<std::string> sources_, known_;
    std::map<std::string, Entry> entries_;
    std::map<std::string, Location> written_;  // the `null` ones too
};

std::string yamlString(const std::string& text);
std::string yamlList(const std::vector<std::string>& items);

}  // namespace tallymd::input
