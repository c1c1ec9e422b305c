// GROMACS's interaction types, as a .tpr numbers and stores them.
#pragma once

#include "src/formats/gromacs/terms.h"
#include "src/formats/gromacs/tpr_file.h"

namespace tallymd::input {

struct Interaction {
    std::string_view directive;  // with `number`, how a .top says it
    int number = 0;              // 0 if no line of a .top is read as it; `directive` is then a name for messages
    int atoms = 0;               // 0 if it is only a term of the energy file
    std::string_view layout;     // of its parameters
    TprVersion since = kTpr2018;
};

constexpr std::string_view kLennardJones = "Lennard-Jones", kImplicitSolvent = "implicit solvent";
constexpr std::string_view kCentreSite = "virtual site n";

// In the file's order.
std::vector<Interaction> interactionsOf(const TprFile& file);

using Stored = std::array<double, 6>;  // the first values of a parameter entry

// The parameters as a .top gives them.
Parameters asInTopology(const Function& function, Stored p);

}  // namespace tallymd::input
