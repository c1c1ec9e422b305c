// The checks of the settings against the system: keys that have no effect, and a net charge under PME.
#include <algorithm>
#include <cmath>
#include <iterator>

#include "src/config/schema.h"
#include "src/formats/gromacs/tpr.h"
#include "src/formats/openmm/openmm.h"
#include "src/input/input.h"
#include "src/input/suggest.h"

namespace tallymd {
namespace {

using namespace input;

// A condition under which some keys have no effect.
struct IdleRule {
    enum Level {
        kError,
        kWarning,    // for keys that earlier releases wrote into configs and run.json whatever the other keys held
        kOutranked,  // another key takes precedence, so only an override that comes after that one is a mistake
    };
    bool holds;
    std::string keys;    // separated by blanks, as are the causes
    std::string causes;  // the keys that decide whether it holds
    std::string_view why;
    Level level = kError;
};

bool holdsDefault(const std::string& name, Settings settings) {
    const auto textIn = [&](Settings& in) {
        const std::vector<Key> keys = keysOf(in);
        const auto key = std::ranges::find(keys, name, &Key::name);
        return key == keys.end() ? "" : yamlOf(*key);
    };
    Settings defaults;
    return textIn(settings) == textIn(defaults);
}

std::vector<IdleRule> rulesOfKeys(const Settings& settings) {
    const Settings::Nonbonded& nonbonded = settings.nonbonded;
    const Settings::Output& output = settings.output;
    const Thermostat thermostat = settings.thermostat.type;
    const bool noThermostat = thermostat == Thermostat::kNone, noBarostat = settings.barostat.type == Barostat::kNone;
    const Path& topology = settings.system.topology;
    const bool preprocessed = !isTpr(topology) && !isOpenmm(topology) && extensionOf(topology) != ".prmtop" &&
                              extensionOf(topology) != ".parm7";
    std::vector<IdleRule> rules{
        {.holds = !preprocessed,
         .keys = "system.defines system.include_paths",
         .causes = "system.topology",
         .why = "only a GROMACS .top is preprocessed; `restraints` holds atoms in any topology"},
        {.holds = settings.system.restraintScaling != RestraintScaling::kCentreOfMass,
         .keys = "system.restraint_com_groups",
         .causes = "system.restraint_scaling",
         .why = "system.restraint_scaling is not com"},
        {.holds = settings.system.restraintScaling == RestraintScaling::kNone,
         .keys = "system.restraint_box",
         .causes = "system.restraint_scaling",
         .why = "system.restraint_scaling is none"},
        {.holds =
             nonbonded.ljModifier != LjModifier::kForceSwitch && nonbonded.ljModifier != LjModifier::kPotentialSwitch,
         .keys = "nonbonded.switch_distance",
         .causes = "nonbonded.lj_modifier",
         .why = "nonbonded.lj_modifier is neither force-switch nor potential-switch"},
        {.holds = nonbonded.electrostatics != Electrostatics::kReactionField,
         .keys = "nonbonded.epsilon_rf",
         .causes = "nonbonded.electrostatics",
         .why = "nonbonded.electrostatics is not reaction-field"},
        {.holds = nonbonded.electrostatics != Electrostatics::kPme,
         .keys = "pme.splitting pme.tolerance pme.grid pme.spacing pme.order",
         .causes = "nonbonded.electrostatics",
         .why = "nonbonded.electrostatics is not pme"},
        {.holds = noThermostat && !settings.dynamics.initialTemperature,
         .keys = "dynamics.seed",
         .causes = "thermostat.type dynamics.initial_temperature",
         .why = "nothing is random without a thermostat or dynamics.initial_temperature"},
        {.holds = thermostat == Thermostat::kLangevin && settings.dynamics.comInterval > 0,
         .keys = "dynamics.com_interval",
         .causes = "thermostat.type",
         .why = "Langevin dynamics keeps the motion of the centre of mass",
         .level = IdleRule::kWarning},
        {.holds = noThermostat,
         .keys = "thermostat.temperature thermostat.tau",
         .causes = "thermostat.type",
         .why = "thermostat.type is none"},
        {.holds = !settings.thermostat.schedule.empty(),
         .keys = "thermostat.temperature",
         .causes = "thermostat.schedule",
         .why = "thermostat.schedule sets the temperature"},
        {.holds = thermostat != Thermostat::kVRescale,
         .keys = "thermostat.interval",
         .causes = "thermostat.type",
         .why = "thermostat.type is not v-rescale",
         .level = IdleRule::kWarning},
        {.holds = noBarostat,
         .keys = "barostat.coupling barostat.pressure barostat.tau barostat.compressibility",
         .causes = "barostat.type",
         .why = "barostat.type is none"},
        {.holds = noBarostat,
         .keys = "barostat.interval",
         .causes = "barostat.type",
         .why = "barostat.type is none",
         .level = IdleRule::kWarning},
        {.holds = output.trajectory.empty(),
         .keys = "output.trajectory_interval output.trajectory_group",
         .causes = "output.trajectory",
         .why = "output.trajectory names no file"},
        {.holds = extensionOf(output.trajectory) != ".xtc",
         .keys = "output.xtc_precision",
         .causes = "output.trajectory",
         .why = "output.trajectory names no .xtc file"},
        {.holds = !output.writesTrr(),
         .keys = "output.trr",
         .causes = "output.trr_position_interval output.trr_velocity_interval output.trr_force_interval",
         .why = "no interval is set for its positions, velocities or forces"},
        {.holds = holdsDefault("pull", settings),
         .keys = "output.pull_interval",
         .causes = "pull",
         .why = "nothing is pulled"},
        {.holds = settings.stated.contains("output.directory"),
         .keys = "output.beside_config",
         .causes = "output.directory",
         .why = "output.directory or --output names the folder",
         .level = IdleRule::kOutranked},
    };
    for (const auto& entry : settings.vary)
        rules.push_back({.holds = true,
                         .keys = entry.first,
                         .causes = "vary." + entry.first,
                         .why = "`vary` gives each replica its value",
                         .level = IdleRule::kOutranked});
    return rules;
}

std::vector<IdleRule> rulesOfSystem(const Settings& settings, const Input& input) {
    const Settings::SystemFiles& files = settings.system;
    const bool restrained = input.system.hasPositionRestraints() || !settings.restraints.empty();
    const std::string restraints = "restraints system.defines system.topology";
    const auto hasNewMass = [&](const Atom& atom) { return atom.mass == files.hydrogenMass; };
    const bool hasOtherBox = files.box && !input.state.positions.empty() && files.replicaCoordinates.empty() &&
                             input.state.box != Box{{(*files.box)[0] * files.replicate[0], 0, 0},
                                                    {0, (*files.box)[1] * files.replicate[1], 0},
                                                    {0, 0, (*files.box)[2] * files.replicate[2]}};
    return {
        {.holds = hasOtherBox,
         .keys = "system.box",
         .causes = "system.coordinates",
         .why = "the coordinates have a box of their own"},
        {.holds = !restrained,
         .keys = "system.restraint_reference system.restraint_box system.restraint_com_groups",
         .causes = restraints,
         .why = "there are no position restraints (is a define such as POSRES missing?)"},
        {.holds = !restrained,
         .keys = "system.restraint_scaling",
         .causes = restraints,
         .why = "there are no position restraints",
         .level = IdleRule::kWarning},
        {.holds = files.hydrogenMass && std::ranges::none_of(input.system.atoms, hasNewMass),
         .keys = "system.hydrogen_mass",
         .causes = "system.topology constraints.water",
         .why = "the system has no bonded hydrogens outside rigid water"},
        {.holds = input.system.restrainedAxes() == Vec3{1, 1, 1} && settings.dynamics.comInterval > 0,
         .keys = "dynamics.com_interval",
         .causes = restraints,
         .why = "position restraints hold the centre of mass along every axis",
         .level = IdleRule::kWarning},
    };
}

// The first rule that holds, by key.
std::map<std::string, IdleRule> rulesThatHold(const Settings& settings, const Input* input) {
    std::vector<IdleRule> rules = rulesOfKeys(settings);
    if (input) std::ranges::copy(rulesOfSystem(settings, *input), std::back_inserter(rules));
    std::map<std::string, IdleRule> byKey;
    for (const IdleRule& rule : rules)
        if (rule.holds)
            for (const std::string_view key : split(rule.keys)) byKey.emplace(key, rule);
    return byKey;
}

// The number, from 1, of the last override that set one of the keys or a section above it; 0 if none did.
size_t lastOverrideOf(std::string_view keys, const Settings& settings) {
    size_t last = 0;
    for (size_t i = 0; i < settings.overridden.size(); i++)
        for (const std::string_view key : split(keys))
            if (key == settings.overridden[i] || key.starts_with(settings.overridden[i] + ".")) last = i + 1;
    return last;
}

// An override may switch a feature off and leave that feature's other keys behind, so those are no mistake.
Words checkIdleKeys(const Settings& settings, const Input& input) {
    Words errors, warnings;
    for (const auto& [key, rule] : rulesThatHold(settings, &input)) {
        const auto location = settings.locations.find(key);
        if (location == settings.locations.end()) continue;
        const size_t set = lastOverrideOf(key, settings), cause = lastOverrideOf(rule.causes, settings);
        if (cause > set) continue;
        if (rule.level == IdleRule::kOutranked && (set == 0 || settings.overridden[set - 1] != key)) continue;
        // A stored run must resume, and a key that only repeats its default misleads nobody about the value.
        const bool tolerated = rule.level == IdleRule::kWarning || settings.resumed ||
                               (rule.level == IdleRule::kError && holdsDefault(key, settings));
        Words& messages = tolerated ? warnings : errors;
        messages.push_back(Location{location->second}.say("{} has no effect, as {}", key, rule.why));
    }
    if (!errors.empty()) throw InputError(join(errors, "\n       "));
    return warnings;
}

}  // namespace

std::map<std::string, std::string> idleKeys(const Settings& settings, const Input* input) {
    std::map<std::string, std::string> reasons;
    for (const auto& [key, rule] : rulesThatHold(settings, input))
        if (rule.level != IdleRule::kOutranked) reasons[key] = rule.why;
    return reasons;
}

double netCharge(const System& system, const Settings& settings) {
    constexpr double kTolerance = 1e-4, kRounding = 1e-7;  // grompp's limit, and that of charges in single precision
    const double screening = std::sqrt(settings.nonbonded.epsilonR);
    double sum = 0, magnitudes = 0;
    for (const Atom& atom : system.atoms) {
        sum += atom.charge * screening;
        magnitudes += std::abs(atom.charge) * screening;
    }
    return std::abs(sum) > kTolerance + kRounding * magnitudes ? std::round(sum * 1e4) / 1e4 : 0;
}

std::vector<std::string> checkNetCharge(const System& system, const Settings& settings) {
    const double charge = netCharge(system, settings);
    if (charge == 0 || settings.nonbonded.electrostatics != Electrostatics::kPme) return {};
    return {Location{settings.system.topology.native()}.say(
        "the system has a net charge of {:g} e. PME cancels it with a uniform background, which draws ions into "
        "membranes and proteins; add counter-ions, or check the charges",
        charge)};
}

std::vector<std::string> checkSettings(const Settings& settings, const Input& input) {
    Words warnings = checkIdleKeys(settings, input);
    std::ranges::move(checkNetCharge(input.system, settings), std::back_inserter(warnings));
    std::ranges::move(unsuitableDefaults(settings, input), std::back_inserter(warnings));
    return warnings;
}

}  // namespace tallymd
