// `tallymd completion`: a script for bash and zsh.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace tallymd {

using WordLists = std::map<std::string, std::vector<std::string>>;

// The words that --backend and --accumulation take.
WordLists flagChoices();
// The script also completes the keys of --set. Where it has no word to offer, the shell offers files.
std::string completionScript(const WordLists& flagsByCommand);

}  // namespace tallymd
