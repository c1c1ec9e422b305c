// The water and the extra points of an Amber topology.
#pragma once

#include "src/formats/amber/prmtop_file.h"
#include "src/topology/topology.h"

namespace tallymd::input {

// Makes water rigid as the file and constraints.water say, and builds its extra points. Any others are refused.
void readAmberWaters(Prmtop& file, const Settings& settings, Topology& topology, Molecule& molecule);

}  // namespace tallymd::input
