#include "src/formats/gromacs/tpr_interactions.h"

#include <algorithm>
#include <cmath>

namespace tallymd::input {

std::vector<Interaction> interactionsOf(const TprFile& file) {
    const bool bStates = file.since(kTprMartiniBStates);
    const Interaction energy;
    const Interaction born{kImplicitSolvent, 0, 2, file.since(kTprNoImplicitSolvent) ? "" : "rrrrr"};
    std::vector<Interaction> all{
        {"bonds", 1, 2, "rrrr"},
        {"bonds", 2, 2, "rrrr"},
        {"bonds", 3, 2, "rrrrrr"},
        {"bonds", 4, 2, "rrr"},
        {"bonds", 5, 2, ""},
        {"bonds", 6, 2, "rrrr"},
        {"bonds", 7, 2, "rr"},
        {"bonds", 8, 2, "rir"},
        {"bonds", 9, 2, "rir"},
        {"bonds", 10, 2, "rrrrrrrr"},
        {"angles", 1, 3, "rrrr"},
        {"angles", 2, 3, "rrrr"},
        {"angles", 10, 3, bStates ? "rrrr" : "rr"},
        {"linear angle", 0, 3, "rrrr"},
        {"angles", 3, 3, "rrr"},
        {"angles", 4, 3, "rrrr"},
        {"angles", 5, 3, "rrrrrrrr"},
        {"angles", 6, 3, "rrrrrr"},
        {"angles", 8, 3, "rir"},
        {"dihedrals", 1, 4, "rrrri"},
        {"dihedrals", 3, 4, "rrrrrrrrrrrr"},
        {"dihedrals", 10, 4, bStates ? "rrrr" : "rr"},
        {"dihedrals", 11, 4, bStates ? "rrrrrrrrrrrr" : "rrrrrr"},
        {"dihedrals", 3, 4, "rrrrrrrrrrrr"},  // Fourier, which grompp has converted
        {"dihedrals", 2, 4, "rrrr"},
        {"dihedrals", 4, 4, "rrrri"},
        {"dihedrals", 8, 4, "rir"},
        {"cmap", 1, 5, "ii"},
        born,
        born,
        born,
        energy,
        energy,
        {"pairs", 1, 2, "rrrr"},
        energy,
        {"pairs", 2, 2, "rrrrr"},
        {"pairsnb", 1, 2, "rrrr"},
        {kLennardJones, 0, 2, "rr"},
        {"Buckingham potential", 0, 2, "rrr"},
    };
    all.insert(all.end(), 9, energy);
    all.insert(all.end(), {
                              {"polarisation", 0, 2, "r"},
                              {"water polarisation", 0, 5, "rrrrrr"},
                              {"Thole polarisation", 0, 4, file.since(kTprShortThole) ? "rrr" : "rrrr"},
                              {"anharmonic polarisation", 0, 2, "rrr"},
                              {"positionrestraints", 1, 1, "rrrrrrrrrrrr"},
                              {"positionrestraints", 2, 1, "irrrrr"},
                              {"distance restraint", 0, 2, "iirrrr"},
                              energy,
                              {"orientation restraint", 0, 2, "iiirrr"},
                              energy,
                              {"angle restraint", 0, 4, "rrrri"},
                              {"angle restraint", 0, 2, "rrrri"},
                              {"dihedralrestraints", 1, 4, "rrrrrr"},
                              energy,
                              {"constraints", 1, 2, "rr"},
                              {"constraints", 2, 2, "rr"},
                              {"settles", 1, 3, "rr"},
                              {"virtualsites1", 1, 2, "", kTprSite1},
                              {"virtualsites2", 1, 3, "r"},
                              {"virtualsites2", 2, 3, "r", kTprSite2fd},
                              {"virtualsites3", 1, 4, "rr"},
                              {"virtualsites3", 2, 4, "rr"},
                              {"virtualsites3", 3, 4, "rr"},
                              {"virtualsites3", 4, 4, "rrr"},
                              {"virtual site 4fd", 0, 5, "rrr"},
                              {"virtual site 4fdn", 0, 5, "rrr"},
                              {kCentreSite, 0, 2, "ir"},
                              energy,
                              {.since = kTprDensityFitting},
                              energy,
                              {.since = kTprNeuralPotential},
                          });
    all.insert(all.end(), 16, energy);
    std::erase_if(all, [&](const Interaction& interaction) { return !file.since(interaction.since); });
    return all;
}

Parameters asInTopology(const Function& function, Stored p) {
    const auto is = [&](std::string_view directive, int number) {
        return function.directive == directive && function.number == number;
    };
    if (is("bonds", 2)) p[0] = std::sqrt(std::abs(p[0]));
    if (is("angles", 2)) p[0] = std::acos(std::clamp(p[0], -1.0, 1.0)) / kDegree;
    if (is("dihedrals", 1) || is("dihedrals", 4)) p[2] = p[4];
    if (is("positionrestraints", 1)) p = {p[3], p[4], p[5]};
    if (is("positionrestraints", 2)) p = {p[0], p[4], p[5]};
    if (is("virtualsites3", 3)) p = {std::atan2(p[1], p[0]) / kDegree, std::hypot(p[0], p[1])};
    Parameters parameters{};
    std::copy_n(p.begin(), function.parameters, parameters.begin());
    return parameters;
}

}  // namespace tallymd::input
