// What the rest of the program asks of the config's keys. Every fault is an InputError.
#pragma once

#include <string>
#include <vector>

#include "src/model/settings.h"

namespace tallymd {

// Changes one of the keys that may change during a run. A value that would have no effect is a fault too.
void setParameter(Settings& settings, const std::string& key, double value);

// A JSON Schema of the config, for editors.
std::string configSchema();
// The dotted names of the keys, without those inside lists.
std::vector<std::string> configKeys();

// KEY=VALUE, for an override that sets the key to exactly this text.
std::string overrideOf(const std::string& key, const std::string& text);
// The path with a leading `~` replaced by the home folder.
std::string expandHome(const std::string& path);

}  // namespace tallymd
