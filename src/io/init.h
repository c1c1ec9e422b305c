// A first config for a system, for `tallymd init`. Every fault is an InputError.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace tallymd {

struct InitResult {
    std::string config;              // commented YAML, with the paths as given
    std::vector<std::string> notes;  // warnings, and the options of the .mdp file that were not carried over
};

// The settings suit the system's force field, or are those of a GROMACS parameter file.
InitResult initialConfig(const std::filesystem::path& topology, const std::filesystem::path& coordinates,
                         const std::optional<std::filesystem::path>& mdp = {});

}  // namespace tallymd
