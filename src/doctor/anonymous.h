// Makes a report fit to publish.
#pragma once

#include <string>
#include <vector>

namespace tallymd {

// This user's login name, and this machine's name with and without its domain.
std::vector<std::string> privateNames();

// Replaces absolute paths, anything of the form user@host, and those names where they stand as whole words.
std::string anonymous(std::string text, const std::vector<std::string>& names = privateNames());

}  // namespace tallymd
