// The atom names of a coordinate file: holding them against a topology's, and keeping them in a checkpoint.
#pragma once

#include <string>
#include <vector>

#include "src/formats/coordinates.h"
#include "src/model/settings.h"
#include "src/model/system.h"

namespace tallymd::input {

// Names that differ give a warning, and those that show the atoms of `file` to be in another order are an error.
void compareNames(const System& system, const Coordinates& coordinates, const Path& file, const Settings& settings,
                  std::vector<std::string>& warnings);

// An OpenMM System takes its names from its coordinates, so a checkpoint keeps them for the next stage. A residue is a
// line of fields between tabs: its insertion code, chain and mark of a new chain, its number, its name and its atoms'.
std::string encodeNames(const Coordinates& coordinates);
void decodeNames(std::string_view text, const Location& location, Coordinates& coordinates);

}  // namespace tallymd::input
