// A config in the making: what `init` prints, and what a .tpr runs with.
#pragma once

#include <map>

#include "include/tallymd/tallymd.h"
#include "src/model/settings.h"
#include "src/text/text.h"

namespace tallymd::input {

struct Draft {
    struct Value {
        std::string yaml, source;  // source is what a message about the value should name
    };
    std::map<std::string, Value> values;  // by dotted key
    std::vector<Path> includePaths;       // apart, because how a path is written depends on where the config goes
    std::vector<std::string> warnings;    // physics that was replaced by something close
    std::vector<std::string> notes;       // options that were left out and change no physics
};

// The values that are out of range whatever the other keys hold: a message for each, by its source.
std::map<std::string, std::string> faultsOf(const Draft& draft);

// Each override is KEY.PATH=VALUE. Paths are relative to the working folder, and `file` is for messages.
Settings settingsOf(const Draft& draft, const Path& file, const std::vector<std::string>& overrides = {},
                    Substitutions substitutions = Substitutions::kWarn);

}  // namespace tallymd::input
