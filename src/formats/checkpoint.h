// The checkpoint file. docs/running.md gives its layout, which later releases must go on reading.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "src/model/errors.h"

namespace tallymd {

// Text about the run, by key: "identity.*" is what must not change, "choice.*" is what it ran on, and "file.*" is how
// far each output had got. Readers ignore keys that they do not know.
using Notes = std::map<std::string, std::string>;

// The atoms' names and residues, for a topology that has none of its own (src/topology/names.h).
constexpr const char* kNamesNote = "names";

struct Checkpoint {
    State state;
    Notes notes;

    // Empty if there is none.
    std::string note(const std::string& key) const { return notes.contains(key) ? notes.at(key) : ""; }
    // The notes whose keys start with the prefix, without it.
    Notes notesUnder(std::string_view prefix) const;
};

// Undamaged, but written by a later release.
struct NewerCheckpoint : InputError {
    using InputError::InputError;
};

// Throws Instability if the state is not sound.
std::string encodeCheckpoint(const State& state, const Notes& notes);
// Both throw InputError for anything but a whole, undamaged checkpoint. `name` is for the message.
Checkpoint decodeCheckpoint(std::string_view bytes, const std::string& name);
Checkpoint readCheckpoint(const std::filesystem::path& path);
// Nothing if the file is damaged. It still throws NewerCheckpoint.
std::optional<Checkpoint> readCheckpointIfSound(const std::filesystem::path& path);

uint32_t checksum(std::string_view bytes);
// Throws Instability unless every number is finite and the box has a volume.
void requireSound(const State& state);

}  // namespace tallymd
