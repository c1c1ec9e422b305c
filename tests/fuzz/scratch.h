// The readers take paths, so the fuzz targets hand them their input as files in a folder of their own.
#pragma once

#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <fstream>

#include "src/topology/topology.h"

namespace tallymd::fuzz {

inline input::Path save(const char* name, std::string_view bytes) {
    static const struct Folder {
        input::Path path = std::filesystem::temp_directory_path() / ("tallymd-fuzz-" + std::to_string(getpid()));
        Folder() { create_directory(path); }
        ~Folder() {
            std::error_code ignored;
            remove_all(path, ignored);
        }
    } folder;
    std::ofstream(folder.path / name, std::ios::binary) << bytes;
    return folder.path / name;
}

// A refusal is the right answer to most inputs; any other exception is a finding.
template <class Read>
void tolerateRefusal(Read read) {
    try {
        read();
    } catch (const InputError&) {
        return;
    }
}

inline void require(bool condition) {
    if (!condition) std::abort();
}

inline std::optional<WaterModel> waterModel(size_t variant) {
    return variant % 5 < 2 ? std::optional(WaterModel(variant % 5)) : std::nullopt;
}

// What the back ends rely on.
inline void check(const System& system, const State& state) {
    require(state.positions.size() == system.atoms.size() && system.exclusions.start.size() == system.atoms.size() + 1);
    for (const Atom& atom : system.atoms)
        require(atom.type < system.types && atom.mass >= 0 && std::isfinite(atom.mass));
    for (const Cmap& cmap : system.terms<Cmap>()) require(size_t(cmap.map) < system.maps.size());
    for (const int atom : system.exclusions.partners) require(atom >= 0 && atom < system.size());
    input::forEachTermList([&](auto list) {
        for (const auto& term : list(system))
            for (const int atom : term.atoms) require(atom >= 0 && atom < system.size());
    });
}

// Takes a topology through the rest of reading.
inline void assembleAndCheck(input::Topology topology, size_t variant) {
    if (topology.atoms() > 2000) return;
    Settings settings;
    settings.constrainedBonds = ConstrainedBonds(variant % 3);
    if (variant % 2 == 0) settings.system.hydrogenMass = 3.024;
    System system = assemble(topology, settings);
    State state{.box = {{3, 0, 0}, {1, 3, 0}, {-1, 1, 3}}};
    for (int atom = 0; atom < system.size(); atom++) state.positions.push_back({0.1 * atom, 0, 0});
    input::replicate(system, state, {1, 2, 1}, {"replicate"});
    check(system, state);
}

}  // namespace tallymd::fuzz
