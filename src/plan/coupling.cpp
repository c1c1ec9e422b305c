// The thermostat's and the barostat's parameters, and how often each acts.
#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "src/model/parameters.h"
#include "src/plan/steps.h"

namespace tallymd {
namespace {

// How often a thermostat or barostat should act within its time constant. Stochastic rescaling is exact over any
// interval, but must keep up with the heat that arrives. The barostat takes Euler steps, each of which heats the system
// a little.
constexpr double kThermostatCouplings = 5, kBarostatCouplings = 25;
// An interval that is this many times as long gets a warning. The relaxation then no longer follows the time constant.
constexpr double kTooLong = 5;

// A divisor of 100, as the search period and the usual output intervals are, so that few steps need sums.
int64_t intervalWithin(double steps) {
    auto interval = int64_t(std::clamp(steps + 1e-6, 1.0, 100.0));
    while (100 % interval != 0) interval--;
    return interval;
}

void checkInterval(const char* section, int64_t interval, double tau, double couplings, Plan& plan) {
    const double timestep = plan.coupling.timestep, suitable = tau / (couplings * timestep);
    if (interval <= 1 || double(interval) <= kTooLong * suitable * (1 + 1e-6)) return;
    plan.warnings.push_back(
        fmt::format("{0}.interval is {1} steps ({2:g} ps), which is too long for {0}.tau = {3:g} ps and can give a "
                    "wrong temperature or wrong fluctuations; {4} suits it",
                    section, interval, double(interval) * timestep, tau, intervalWithin(suitable)));
}

double tauOf(const Settings::CoupledGroup& own, const Settings& settings) {
    return own.coupled ? own.tau.value_or(settings.thermostat.tau) : INFINITY;
}

double shortestTau(const Settings& settings) {
    double tau = settings.thermostat.groups.empty() ? settings.thermostat.tau : INFINITY;
    for (const auto& own : settings.thermostat.groups) tau = std::min(tau, tauOf(own, settings));
    return tau;
}

// By atom. A constraint takes half a degree of freedom from each of its atoms, or a whole one if the other is frozen.
std::vector<double> freedomOfAtoms(const System& system) {
    std::vector<double> freedom(system.size());
    for (int i = 0; i < system.size(); i++) freedom[i] = system.atoms[i].isMobile() ? 3 : 0;
    for (const RigidWater& water : system.waters)
        for (const int atom : water.atoms) freedom[atom] -= 1;
    for (const auto& [atoms, length] : system.constraints)
        for (const int end : {0, 1})
            if (system.atoms[atoms[end]].isMobile())
                freedom[atoms[end]] -= system.atoms[atoms[1 - end]].isFrozen() ? 1 : 0.5;
    return freedom;
}

// Each centre of mass that is held loses `heldAxes` degrees of freedom, which its subgroups give up in proportion to
// their own.
void planSubgroups(const System& system, const Settings& settings, double heldAxes, Plan& plan) {
    CouplingParameters& coupling = plan.coupling;
    const std::vector<double> freedom = freedomOfAtoms(system);
    const int comGroups = heldAxes > 0 ? int(settings.dynamics.comGroups.size()) : 0;
    std::vector<Subgroup> subgroups;
    std::vector<double> ofSubgroup(kMaxGroups), ofCom(comGroups + 1), massOfCom(comGroups + 1);
    plan.subgroupOf.assign(system.size(), 0);
    for (int i = 0; i < system.size(); i++) {
        if (!system.atoms[i].isMobile()) continue;
        const Subgroup own{.group = settings.thermostat.groups.empty() ? 0 : system.thermostatGroups.groupOf[i],
                           .comGroup = comGroups == 0 ? 0 : system.comGroups.groupOf[i]};
        size_t s = 0;
        while (s < subgroups.size() && (subgroups[s].group != own.group || subgroups[s].comGroup != own.comGroup)) s++;
        if (s == kMaxGroups)
            refuse(settings, fmt::format("thermostat.groups and dynamics.com_groups together divide the atoms into "
                                         "more parts than the limit of {}",
                                         kMaxGroups));
        if (s == subgroups.size()) subgroups.push_back(own);
        plan.subgroupOf[i] = uint8_t(s);
        subgroups[s].mass += system.atoms[i].mass;
        massOfCom[own.comGroup] += system.atoms[i].mass;
        ofSubgroup[s] += freedom[i];
        ofCom[own.comGroup] += freedom[i];
    }
    coupling.subgroupCount = std::max(int(subgroups.size()), 1);
    double total = 0;
    for (size_t s = 0; s < subgroups.size(); s++) {
        Subgroup& own = coupling.subgroups[s] = subgroups[s];
        if (comGroups == 0 || own.comGroup < comGroups) {
            own.inverseComMass = 1 / massOfCom[own.comGroup];
            ofSubgroup[s] -= heldAxes * (ofSubgroup[s] / std::max(ofCom[own.comGroup], std::max(heldAxes, 1.0)));
        }
        coupling.groups[own.group].degreesOfFreedom += ofSubgroup[s];
        total += ofSubgroup[s];
    }
    coupling.degreesOfFreedom = std::max<int64_t>(0, std::llround(total));
}

void planThermostat(const Settings& settings, Plan& plan) {
    CouplingParameters& coupling = plan.coupling;
    const auto& thermostat = settings.thermostat;
    coupling.correctsKinetic = thermostat.type == Thermostat::kVRescale && !thermostat.halfStep;
    coupling.groupCount = std::max(int(thermostat.groups.size()), 1);
    coupling.groups[0].tau = thermostat.tau;
    for (size_t g = 0; g < thermostat.groups.size(); g++) {
        coupling.groups[g].tau = tauOf(thermostat.groups[g], settings);
        plan.groupNames.push_back(thermostat.groups[g].group);
    }
    if (thermostat.type == Thermostat::kVRescale && coupling.degreesOfFreedom > 0)
        plan.schedule.thermostat = thermostatInterval(settings);
    checkInterval("thermostat", plan.schedule.thermostat, shortestTau(settings), kThermostatCouplings, plan);
}

// If the stated compressibility is far above the true one, each scaling overshoots by more than the one before. That
// happens to metals, oxides and diamond under water's value. All of those are dense, so a dense system is taken to be
// as hard as any. Returns a modulus in bar, or 0 for a light system.
double hardestModulus(const System& system, const Box& box) {
    constexpr double kSolidDensity = 1000, kDiamond = 5e6;  // amu / nm^3, and bar
    double mass = 0;
    for (const Atom& atom : system.atoms) mass += atom.mass;
    return mass < kSolidDensity * box.volume() ? 0 : kDiamond;
}

// A scaling stretches the constraints. The next step draws them back, and the one after it stops that motion, so the
// pressure of both steps responds as if the system had this modulus, in bar.
double constraintModulus(const System& system, const Box& box, double timestep) {
    double inertia = 0;
    const auto add = [&](const Constraint& c) {
        const double inverseMass = system.atoms[c.atoms[0]].inverseMass() + system.atoms[c.atoms[1]].inverseMass();
        if (inverseMass > 0) inertia += c.length * c.length / inverseMass;
    };
    std::ranges::for_each(system.constraints, add);
    for (const RigidWater& water : system.waters) std::ranges::for_each(water.constraints(), add);
    return kBarPerEnergyDensity * inertia / (9 * box.volume() * timestep * timestep);
}

// Changes an interval under which the box would be too hot or would oscillate. `given` says that the user chose it.
void adjustBarostatInterval(const System& system, bool given, Plan& plan) {
    constexpr double kLargestFeedback = 0.05;  // the share of one scaling that the constraints may bring into the next
    constexpr int64_t kAfterConstraints = 4;   // the shortest divisor of 100 that is beyond their two steps
    const CouplingParameters& coupling = plan.coupling;
    const double compressibility =
        std::max({coupling.compressibility.x, coupling.compressibility.y, coupling.compressibility.z});
    const double mobility = compressibility * coupling.timestep / coupling.barostatTime;  // for an interval of 1
    int64_t& interval = plan.schedule.barostat;
    if (double(interval) * plan.conditions.pressureNoise > kPressureShare)
        interval = intervalWithin(kPressureShare / plan.conditions.pressureNoise);

    const int64_t before = interval;
    const double overshoot = mobility * hardestModulus(system, plan.box);
    if (double(interval) * overshoot > 1) interval = intervalWithin(1 / overshoot);
    const double feedback = mobility * constraintModulus(system, plan.box, coupling.timestep);
    if (interval <= 2 && double(interval) * feedback > kLargestFeedback) interval = kAfterConstraints;
    if (interval == before || (interval > before && !given)) return;
    plan.warnings.push_back(
        fmt::format("the barostat acts every {} steps instead of every {}, because {}", interval, before,
                    interval < before ? "the system is dense enough to be a hard solid, whose box would oscillate"
                                      : "the constraints distort the pressure for two steps after each scaling"));
}

void planBarostat(const System& system, const Settings& settings, Plan& plan) {
    CouplingParameters& coupling = plan.coupling;
    const auto& barostat = settings.barostat;
    coupling.barostatTime = barostat.tau;
    for (size_t d = 0; d < 3; d++)
        coupling.compressibility[int(d)] = barostat.compressibility[d % barostat.compressibility.size()];
    coupling.jointAxes = barostat.coupling == BoxScaling::kIsotropic       ? 3
                         : barostat.coupling == BoxScaling::kSemiIsotropic ? 2
                                                                           : 1;
    coupling.correctsNoise = !barostat.fullNoise;
    plan.schedule.barostat = barostatInterval(settings);
    checkInterval("barostat", plan.schedule.barostat, barostat.tau, kBarostatCouplings, plan);
    if (coupling.correctsNoise) adjustBarostatInterval(system, barostat.interval.has_value(), plan);
    if (std::ranges::any_of(system.atoms, &Atom::isFrozen))
        plan.warnings.emplace_back(
            "frozen atoms do not scale with the box, while the forces between them count in the pressure, as in "
            "GROMACS. The barostat may therefore reach a wrong density. Restraints in place of dynamics.frozen avoid "
            "that");
}

}  // namespace

int64_t degreesOfFreedom(const System& system) {
    const std::vector<double> freedom = freedomOfAtoms(system);
    return std::llround(std::accumulate(freedom.begin(), freedom.end(), 0.0));
}

int64_t thermostatInterval(const Settings& settings) {
    return settings.thermostat.interval.value_or(
        intervalWithin(shortestTau(settings) / (kThermostatCouplings * settings.dynamics.timestep)));
}

int64_t barostatInterval(const Settings& settings) {
    return settings.barostat.interval.value_or(
        intervalWithin(settings.barostat.tau / (kBarostatCouplings * settings.dynamics.timestep)));
}

void planCoupling(const System& system, const Settings& settings, Plan& plan) {
    Schedule& schedule = plan.schedule;
    CouplingParameters& coupling = plan.coupling;
    coupling.langevin = settings.thermostat.type == Thermostat::kLangevin;
    // The samples are due by the files' count of steps, so the recorded steps must include those.
    const int64_t sampled = settings.output.sampleInterval();
    schedule.record = sampled > 0 ? std::gcd(sampled, settings.output.stepOffset) : 0;
    if (schedule.record != sampled)
        plan.warnings.push_back(fmt::format(
            "output.step_offset (init-step) is no multiple of the {} steps between samples, so the energies are "
            "computed every {} steps, which is slower",
            sampled, schedule.record));
    // Friction and position restraints act on the centre of mass, so its motion along their axes is a real degree of
    // freedom.
    coupling.momentumAxes = Vec3{1, 1, 1} - system.restrainedAxes();
    if (coupling.langevin || (settings.system.inputVersion == 1 && system.hasPositionRestraints()))
        coupling.momentumAxes = {};
    const double freeAxes = trace(coupling.momentumAxes);
    schedule.momentum = freeAxes > 0 ? settings.dynamics.comInterval : 0;

    coupling.key.seed = settings.dynamics.seed;
    coupling.timestep = settings.dynamics.timestep;
    planSubgroups(system, settings, schedule.momentum > 0 ? freeAxes : 0, plan);
    planThermostat(settings, plan);
    if (settings.barostat.type != Barostat::kNone) planBarostat(system, settings, plan);
    targetsOf(settings).applyTo(coupling);
}

}  // namespace tallymd
