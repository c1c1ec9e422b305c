// The steps of makePlan, each in a file of its own. Each reads what the earlier ones have put in the plan.
#pragma once

#include "src/plan/plan.h"

namespace tallymd {

// The plan holds until a width of the box has shrunk to this share.
constexpr double kRoomToShrink = 0.95;
// Atoms / nm^3, as in water at 60% of its usual density. Molecules in anything thinner are taken to turn freely.
constexpr double kLiquidDensity = 60;
// How far, in nm, an excluded pair may stretch between two searches.
constexpr double kExclusionStretch = 0.05;

// Throws InputError, blaming the config file.
[[noreturn]] void refuse(const Settings& settings, const std::string& reason);

struct PmeMethod {
    Splitting splitting;
    GridSize grid;
    Window window;
};

// mesh_choice.cpp: the cheapest method that is as accurate as the stated one, which may be that one.
PmeMethod choosePme(const System& system, const Conditions& conditions, const PmeMethod& stated,
                    const Preferences& preferences, const std::optional<SwitchFit>& fit);
// electrostatics.cpp: the splitting and the mesh.
void planElectrostatics(const System& system, const Settings& settings, const Preferences& preferences, Plan& plan);

// potentials.cpp: the pair parameters and the volume terms.
void planPotentials(const System& system, const Settings& settings, Plan& plan);
// r^-power after the Lennard-Jones modifier, inside the cut-off.
double modifiedPower(const Settings::Nonbonded& nonbonded, int power, double r);
std::vector<double> cmapCoefficients(const CorrectionMap& map);

// switch_fit.cpp: a fit of the force switch, if there is one whose error is small beside the stated splitting's.
std::optional<SwitchFit> fitSwitch(const System& system, const Settings::Nonbonded& nonbonded, const Splitting& stated);

// constraints.cpp: the stars and the coupled constraints.
void planConstraints(const System& system, Plan& plan);

// coupling.cpp: the coupling parameters, and the schedule but for the search.
void planCoupling(const System& system, const Settings& settings, Plan& plan);
// With those of the centre of mass.
int64_t degreesOfFreedom(const System& system);

// timestep.cpp: a warning if the time step is too long for the fastest bond.
void checkTimestep(const System& system, const Settings& settings, Plan& plan);

// list_buffer.cpp: the list radii and the search period.
void planSearch(const System& system, const Settings& settings, const Preferences& preferences, Plan& plan);

}  // namespace tallymd
