#include <fmt/format.h>
#include <fmt/ranges.h>

#include "kernels/reduce/names.h"
#include "src/backend/backend.h"
#include "src/config/settings_io.h"

#include "src/cli/commands.h"

namespace tallymd {
namespace {

// Bash splits --flag=value into three words.
constexpr const char* kScript = R"(_tallymd() {{
    local word=${{COMP_WORDS[COMP_CWORD]}} before=${{COMP_WORDS[COMP_CWORD - 1]}} words=
    if [[ $word == "=" ]]; then
        word=
    elif [[ $before == "=" ]]; then
        before=${{COMP_WORDS[COMP_CWORD - 2]}}
    fi
    if ((COMP_CWORD == 1)); then
        words='{commands}--help --version'
    elif [[ $word == -* ]]; then
        case ${{COMP_WORDS[1]}} in
{flags}        esac
    else
        case $before in
{values}        esac
    fi
    [[ $before != --set ]] || compopt -o nospace 2>/dev/null
    COMPREPLY=($(compgen -W "$words" -- "$word"))
}}
if [[ -n ${{ZSH_VERSION-}} ]]; then
    type compdef >/dev/null || {{ autoload -U compinit && compinit; }}
    autoload -U bashcompinit && bashcompinit
fi
complete -o default -F _tallymd tallymd
)";

std::string casesOf(const WordLists& lists) {
    std::string cases;
    for (const auto& [name, words] : lists)
        cases += fmt::format("        {}) words='{}' ;;\n", name, fmt::join(words, " "));
    return cases;
}

}  // namespace

WordLists flagChoices() {
    WordLists choices{{"--backend", {kBackendNames.begin(), kBackendNames.end()}}, {"--accumulation", strategyNames()}};
    for (auto& [flag, names] : choices) names.insert(names.begin(), "auto");
    return choices;
}

std::string completionScript(const WordLists& flagsByCommand) {
    WordLists values = flagChoices();
    values["--set"] = configKeys();
    std::string commands;
    for (const auto& [command, flags] : flagsByCommand) commands += command + ' ';
    return fmt::format(kScript, fmt::arg("commands", commands), fmt::arg("flags", casesOf(flagsByCommand)),
                       fmt::arg("values", casesOf(values)));
}

}  // namespace tallymd
