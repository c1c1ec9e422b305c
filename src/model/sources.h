// Where each key of a config was set.
#pragma once

#include <map>
#include <string>

namespace tallymd {

struct Source {
    static constexpr int kTranslated = -1, kFile = 0;

    std::string location;     // for messages, such as md.yaml:12
    int order = kTranslated;  // for an override, its number from 1
};

// By dotted key. The empty key stands for the config as a whole.
using Sources = std::map<std::string, Source>;

// The key's own source, or else that of the nearest section above it, of a key below it, or of the config.
inline const Source& sourceOf(const Sources& sources, const std::string& key) {
    static const Source kUnknown;
    for (size_t end = key.size(); end != key.npos && end > 0; end = key.rfind('.', end - 1))
        if (const auto found = sources.find(key.substr(0, end)); found != sources.end()) return found->second;
    const auto below = sources.lower_bound(key + ".");
    if (below != sources.end() && below->first.starts_with(key + ".")) return below->second;
    return sources.contains("") ? sources.at("") : kUnknown;
}

}  // namespace tallymd
