// Every config key. A new one is an entry here and a member of Settings, whose initial value is its default.
#include "src/config/schema.h"

#include <algorithm>

#include "kernels/reduce/names.h"
#include "src/config/members.h"
#include "src/input/input.h"
#include "src/text/limits.h"

namespace tallymd::input {
namespace {

Keys systemKeys(Settings::SystemFiles& system) {
    return {
        {.name = "system.topology",
         .type = {Type::kPath},
         .member = member(system.topology),
         .affects = kSystem,
         .help = "A GROMACS .top or .tpr, an Amber .prmtop, or an OpenMM System as .xml.",
         .absent = kRequired},
        {.name = "system.coordinates",
         .type = {Type::kPath},
         .member = member(system.coordinates),
         .affects = kSystem,
         .help = "Positions, the box and any velocities. An earlier stage's `final.gro` or `state.ckpt` serves too.",
         .absent = "required, except with a .tpr",
         .example = "conf.gro"},
        {.name = "system.replica_coordinates",
         .type = {Type::kPaths},
         .member = member(system.replicaCoordinates),
         .affects = kSystem,
         .help = "A start for each replica, or the output folder of an earlier stage's replicas. `coordinates` still "
                 "gives the restraints' positions.",
         .absent = "all start from `coordinates`",
         .example = "[near.gro, far.gro]"},
        {.name = "system.box",
         .type = vector(1 / kMaxLength, kMaxLength),
         .member = member(system.box),
         .affects = kSystem,
         .unit = "nm",
         .help = "A rectangular box, for coordinates that have none.",
         .absent = "none",
         .example = "[5.0, 5.0, 5.0]"},
        {.name = "system.index",
         .type = {Type::kPath},
         .member = member(system.index),
         .help = "A GROMACS index file, whose groups can then be named.",
         .absent = "none",
         .example = "index.ndx"},
        {.name = "system.defines",
         .type = {Type::kWords},
         .member = member(system.defines),
         .affects = kSystem,
         .help = "`NAME` or `NAME=VALUE`, for the topology's preprocessor.",
         .example = "[POSRES]"},
        {.name = "system.include_paths",
         .type = {Type::kPaths},
         .member = member(system.includePaths),
         .affects = kSystem,
         .help = "Folders to search for `#include`.",
         .example = "[forcefields]"},
        {.name = "system.restraint_reference",
         .type = {Type::kPath},
         .member = member(system.restraintReference),
         .affects = kSystem,
         .help = "The positions that restraints hold their atoms at.",
         .absent = "the coordinates",
         .example = "start.gro"},
        {.name = "system.restraint_scaling",
         .type = choice({"all", "com", "none"}),
         .member = member(system.restraintScaling),
         .affects = kSystem,
         .help = "How those follow the box, as with GROMACS's `refcoord-scaling`. Without it, each molecule's centre "
                 "scales with the box.",
         .absent = "by molecule",
         .example = "com"},
        {.name = "system.restraint_box",
         .type = choice({"reference", "coordinates"}),
         .member = member(system.restraintBox),
         .affects = kSystem,
         .help = "The file whose box the scaling starts from. With `coordinates`, step 0 has the positions as written.",
         .absent = "`reference` if `restraint_scaling` is set",
         .example = "reference"},
        {.name = "system.restraint_com_groups",
         .type = {Type::kWords},
         .member = wordsOrUnset(system.restraintComGroups),
         .affects = kSystem,
         .help = "Under `com`, groups that each have a centre of their own. They are GROMACS's `comm-grps`.",
         .absent = "one centre",
         .example = "[membrane, solvent]"},
        {.name = "system.group_names",
         .type = choice({"tallymd", "gromacs"}),
         .member = member(system.groupNames),
         .affects = kSystem,
         .help = "Under `gromacs`, a group's name means what it does to grompp."},
        {.name = "system.input_version",
         .type = integer(1, Settings::kInputVersion),
         .member = member(system.inputVersion),
         .affects = kSystem,
         .help = "The rules by which the input files are read. A run that began with release 1.0 or 1.1 resumes "
                 "with 1.",
         .before = "1"},
        {.name = "system.replicate",
         .type = triple(1, 1000),
         .member = member(system.replicate),
         .affects = kSystem,
         .help = "Copies along each box vector. Coordinates that already have that many atoms are used as they are."},
        {.name = "system.hydrogen_mass",
         .type = real(0.5, 10),
         .member = member(system.hydrogenMass),
         .affects = kSystem,
         .unit = "amu",
         .help = "3.024 allows a time step of 4 fs. Each hydrogen takes the mass from the atom that it is bonded to. "
                 "Rigid water is left alone.",
         .absent = "unchanged",
         .example = "3.024"},
        {.name = "system.mass_repartition_factor",
         .type = real(1, 100),
         .member = member(system.massRepartitionFactor),
         .affects = kSystem,
         .help = "GROMACS's rule, in place of `hydrogen_mass`. Every mass is raised to at least this many times the "
                 "lightest, in water too."},
    };
}

Keys restraintKeys(Settings::Restraint& restraint) {
    return {
        {.name = "group",
         .type = {Type::kText},
         .member = member(restraint.group),
         .affects = kSystem,
         .help = "The atoms to hold.",
         .absent = kRequired},
        {.name = "force_constant",
         .type = real(0, 1e9),
         .member = member(restraint.forceConstant),
         .affects = kSystem,
         .unit = "kJ/mol/nm^2",
         .help = "k in k x^2 / 2. Amber's `restraint_wt` of 1 is 836.8."},
    };
}

Keys groupKeys(Settings& settings) {
    Keys keys{{.name = "groups",
               .type = {Type::kNamed},
               .member = names(settings.groups),
               .help = "Named selections of atoms. All that a selection gives must hold.",
               .absent = "none",
               .example = "{ligand: {resnames: [LIG], heavy: true}}"}};
    for (auto& [name, selection] : settings.groups) append(keys, "groups." + name + ".", selectionKeys(selection));
    keys.push_back({.name = "restraints",
                    .type = {Type::kList},
                    .member = length(settings.restraints),
                    .affects = kSystem,
                    .help = "Position restraints on groups. They add to those of the topology.",
                    .absent = "none",
                    .example = "[{group: backbone, force_constant: 1000}]"});
    for (size_t i = 0; i < settings.restraints.size(); i++)
        append(keys, fmt::format("restraints.{}.", i), restraintKeys(settings.restraints[i]));
    return keys;
}

Keys nonbondedKeys(Settings::Nonbonded& nonbonded) {
    return {
        {.name = "nonbonded.cutoff",
         .type = real(0.1, 100),
         .member = member(nonbonded.cutoff),
         .affects = kPhysics,
         .unit = "nm",
         .help = "For Lennard-Jones and electrostatics. It is at most half the box's least width."},
        {.name = "nonbonded.electrostatics",
         .type = choice({"pme", "reaction-field", "cut-off"}),
         .member = member(nonbonded.electrostatics),
         .affects = kPhysics,
         .before = "pme"},
        {.name = "nonbonded.epsilon_r",
         .type = real(1e-6, 1e12),
         .member = member(nonbonded.epsilonR),
         .affects = kPhysics,
         .help = "The relative permittivity, which is 15 for Martini."},
        {.name = "nonbonded.epsilon_rf",
         .type = real(0, 1e12),
         .member = member(nonbonded.epsilonRf),
         .affects = kPhysics,
         .help = "The reaction field's permittivity; 0 means infinity."},
        {.name = "nonbonded.lj_modifier",
         .type = choice({"none", "potential-shift", "force-switch", "potential-switch"}),
         .member = member(nonbonded.ljModifier),
         .affects = kPhysics},
        {.name = "nonbonded.switch_distance",
         .type = real(0, 100),
         .member = member(nonbonded.switchDistance),
         .affects = kPhysics,
         .unit = "nm",
         .help = "Where a switch starts.",
         .absent = "required with a switch",
         .example = "0.8"},
        {.name = "nonbonded.coulomb_modifier",
         .type = choice({"none", "potential-shift"}),
         .member = member(nonbonded.coulombShift),
         .affects = kPhysics},
        {.name = "nonbonded.dispersion_correction",
         .type = {Type::kFlag},
         .member = member(nonbonded.dispersionCorrection),
         .affects = kPhysics,
         .help = "Corrects the energy and pressure for dispersion beyond the cut-off."},
        {.name = "nonbonded.buffer_tolerance",
         .type = real(1e-12, 1000),
         .member = member(nonbonded.bufferTolerance),
         .affects = kPhysics,
         .unit = "kJ/mol/ps per atom",
         .help = "The drift that pairs missing from the neighbour list may cause."},
    };
}

Keys pmeKeys(Settings::Pme& pme) {
    return {
        {.name = "pme.splitting",
         .type = choice({"gaussian", "auto"}),
         .member = member(pme.splitting),
         .affects = kPhysics,
         .help =
             "Whether the keys below are used exactly, or only state the accuracy. Under `auto` the engine picks the "
             "fastest settings that reach it; with no other `pme` key, that is the accuracy of GROMACS's defaults.",
         .absent = "gaussian if another pme key is given, else auto",
         .example = "auto"},
        {.name = "pme.tolerance",
         .type = real(1e-15, 0.5),
         .member = member(pme.tolerance),
         .affects = kPhysics,
         .help = "erfc(beta x cut-off).",
         .absent = "chosen",
         .example = "1.0e-5",
         .before = "unset"},
        {.name = "pme.grid",
         .type = triple(4, kMaxGridSize),
         .member = member(pme.grid),
         .affects = kPhysics,
         .help = "Points along the three box vectors.",
         .absent = "chosen",
         .example = "[64, 64, 64]",
         .before = "unset"},
        {.name = "pme.spacing",
         .type = real(0.001, 10),
         .member = member(pme.spacing),
         .affects = kPhysics,
         .unit = "nm",
         .help = "The largest spacing, in place of `grid`.",
         .absent = "chosen",
         .example = "0.12"},
        {.name = "pme.order",
         .type = integer(4, 6),
         .member = member(pme.order),
         .affects = kPhysics,
         .help = "The order of the splines: 4, 5 or 6.",
         .absent = "chosen",
         .example = "4",
         .before = "unset"},
    };
}

Keys constraintKeys(Settings& settings) {
    return {
        {.name = "constraints.bonds",
         .type = choice({"none", "h-bonds", "all-bonds"}),
         .member = member(settings.constrainedBonds),
         .affects = kSystem,
         .help = "The topology's own constraints always hold."},
        {.name = "constraints.water",
         .type = choice({"rigid", "flexible"}),
         .member = member(settings.water),
         .affects = kSystem,
         .absent = "the topology's",
         .example = "rigid"},
    };
}

Keys minimizeKeys(std::optional<Settings::Minimize>& minimize) {
    return {
        {.name = "minimize",
         .type = {Type::kFlag},
         .member = presence(minimize),
         .help = "If present, even as `{}`, the energy is minimised before the dynamics.",
         .absent = "none",
         .implied = "true"},
        {.name = "minimize.max_force",
         .type = real(0, 1e12),
         .member = member(minimize, &Settings::Minimize::maxForce),
         .unit = "kJ/mol/nm",
         .help = "Minimisation stops when no force is larger."},
        {.name = "minimize.max_steps",
         .type = integer(0),
         .member = member(minimize, &Settings::Minimize::maxSteps),
         .help = "It also stops after this many steps."},
    };
}

Keys dynamicsKeys(Settings::Dynamics& dynamics) {
    return {
        {.name = "dynamics.steps", .type = integer(0), .member = member(dynamics.steps), .help = "The step to reach."},
        {.name = "dynamics.timestep",
         .type = real(1e-9, 1),
         .member = member(dynamics.timestep),
         .affects = kPhysics,
         .unit = "ps"},
        {.name = "dynamics.seed",
         .type = {.kind = Type::kInteger, .min = 0, .max = 0x1p63, .orRandom = true},
         .member = member(dynamics.seed),
         .affects = kPhysics,
         .help = "For drawn velocities, the thermostat and the barostat. `random` draws a new one, which `run.json` "
                 "records and a resumed run keeps.",
         .before = "1"},
        {.name = "dynamics.initial_temperature",
         .type = real(0, 1e6),
         .member = member(dynamics.initialTemperature),
         .affects = kPhysics,
         .unit = "K",
         .help = "Draws new velocities. Without it they come from the file, or else are drawn at the thermostat's "
                 "temperature.",
         .absent = "none",
         .example = "300"},
        {.name = "dynamics.start_velocities",
         .type = choice({"half-step", "whole-step"}),
         .member = member(dynamics.wholeStepVelocities),
         .help = "Whether the first velocities are half a step behind the positions, as leap-frog and tallymd write "
                 "them, or of the same time, as velocity Verlet does."},
        {.name = "dynamics.com_interval",
         .type = integer(0),
         .member = member(dynamics.comInterval),
         .affects = kPhysics,
         .unit = "steps",
         .help = "Between removals of centre-of-mass motion; 0 means never. It is off under Langevin dynamics, and "
                 "along the axes on which position restraints act."},
    };
}

Keys thermostatKeys(Settings::ThermostatSettings& thermostat) {
    const Type types = choice({"none", "v-rescale", "langevin"});
    return {
        {.name = "thermostat",
         .type = types,
         .member = member(thermostat.type),
         .help = "A section, or the type alone.",
         .absent = "none",
         .implied = "v-rescale"},
        {.name = "thermostat.type", .type = types, .member = member(thermostat.type), .affects = kPhysics},
        {.name = "thermostat.temperature",
         .type = real(0, 1e6),
         .member = member(thermostat.temperature),
         .affects = kPhysics,
         .unit = "K",
         .parameter = true},
        {.name = "thermostat.schedule",
         .type = {.kind = Type::kPoints, .min = 0, .max = 1e6},
         .member = member(thermostat.schedule),
         .affects = kPhysics,
         .unit = "ps, K",
         .help = "Times and temperatures, in place of `temperature`. It is linear between points, and constant "
                 "before the first and after the last.",
         .absent = "none",
         .example = "[[0, 10], [100, 300]]"},
        {.name = "thermostat.tau",
         .type = real(1e-6, 1e12),
         .member = member(thermostat.tau),
         .affects = kPhysics,
         .unit = "ps",
         .help = "The time constant. Langevin's friction is its inverse."},
        {.name = "thermostat.interval",
         .type = integer(1),
         .member = member(thermostat.interval),
         .affects = kPhysics,
         .unit = "steps",
         .help = "Between rescalings. `langevin` acts at every step.",
         .absent = "at most 100, to suit tau",
         .example = "100"},
    };
}

Keys barostatKeys(Settings::BarostatSettings& barostat) {
    const Type types = choice({"none", "c-rescale"});
    return {
        {.name = "barostat",
         .type = types,
         .member = member(barostat.type),
         .help = "A section, or the type alone. It needs a thermostat.",
         .absent = "none",
         .implied = "c-rescale"},
        {.name = "barostat.type", .type = types, .member = member(barostat.type), .affects = kPhysics},
        {.name = "barostat.coupling",
         .type = choice({"isotropic", "semi-isotropic"}),
         .member = member(barostat.semiIsotropic),
         .affects = kPhysics,
         .help = "The second, for membranes, scales z apart from x and y."},
        {.name = "barostat.pressure",
         .type = real(-1e7, 1e7),
         .member = member(barostat.pressure),
         .affects = kPhysics,
         .unit = "bar",
         .parameter = true},
        {.name = "barostat.tau",
         .type = real(1e-6, 1e12),
         .member = member(barostat.tau),
         .affects = kPhysics,
         .unit = "ps",
         .help = "The time constant."},
        {.name = "barostat.compressibility",
         .type = real(1e-12, 1000),
         .member = member(barostat.compressibility),
         .affects = kPhysics,
         .unit = "1/bar"},
        {.name = "barostat.interval",
         .type = integer(1),
         .member = member(barostat.interval),
         .affects = kPhysics,
         .unit = "steps",
         .help = "Between scalings of the box.",
         .absent = "at most 100, to suit tau",
         .example = "100"},
    };
}

Keys executionKeys(Settings& settings) {
    Accumulation& accumulation = settings.accumulation;
    Type strategy{.kind = Type::kName, .choices = strategyNames()};
    strategy.choices.insert(strategy.choices.begin(), "auto");
    const Member all{
        .get = [&accumulation] { return Value(accumulation.name()); },
        .set = [&accumulation](const Value& name) { accumulation = Accumulation::all(std::get<std::string>(name)); }};
    return {
        {.name = "accumulation",
         .type = strategy,
         .member = all,
         .help = "How threads add to shared sums: one strategy for all kernels, or a section."},
        {.name = "accumulation.nonbonded",
         .type = strategy,
         .member = member(accumulation.nonbonded),
         .help = "For the pair forces."},
        {.name = "accumulation.bonded",
         .type = strategy,
         .member = member(accumulation.bonded),
         .help = "For the bonded forces."},
        {.name = "accumulation.spread",
         .type = strategy,
         .member = member(accumulation.spread),
         .help = "For the charge grid."},
        {.name = "accumulation.gather",
         .type = strategy,
         .member = member(accumulation.gather),
         .help = "For the forces from the grid."},
        {.name = "replicas",
         .type = integer(1, 1024),
         .member = member(settings.replicas),
         .help = "Copies to run side by side. With `vary`, the default is the length of its lists."},
        {.name = "gpu.streams",
         .type = orAuto(integer(1, 2)),
         .member = member(settings.gpu.streams),
         .help = "1 or 2."},
        {.name = "gpu.graphs",
         .type = orAuto({Type::kFlag}),
         .member = member(settings.gpu.graphs),
         .help = "`true` for graphs, or `false` for plain launches. `auto` is graphs with CUDA and plain with HIP."},
        {.name = "gpu.cluster_size",
         .type = orAuto(integer(8, 16)),
         .member = member(settings.gpu.clusterSize),
         .help = "8 or 16 atoms in the pair kernel. 16 needs fewer atomics and more arithmetic."},
    };
}

Keys outputKeys(Settings::Output& output) {
    const Member trajectory{.get = [&output] { return Value(output.trajectory.empty() ? "none" : output.trajectory); },
                            .set =
                                [&output](const Value& value) {
                                    const std::string& name = std::get<std::string>(value);
                                    output.trajectory = lower(name) == "none" ? "" : name;
                                }};
    const Member directory{.get = member(output.directory).get, .set = [&output](const Value& value) {
                               output.directory = expandHome(std::get<std::string>(value));
                           }};
    return {
        {.name = "output.beside_config",
         .type = {Type::kPath},
         .member = {.get = [] { return Value(); }, .set = member(output.directory).set},
         .help =
             "The output folder, relative to the config. It counts where neither `directory` nor `--output` is given.",
         .absent = "none",
         .example = "production"},
        {.name = "output.directory",
         .type = {Type::kText},
         .member = directory,
         .help = "Relative to the working folder. `~/` is the home folder."},
        {.name = "output.energy_interval",
         .type = integer(1),
         .member = member(output.energyInterval),
         .unit = "steps",
         .help = "Between rows of `energy.csv`."},
        {.name = "output.trajectory",
         .type = {Type::kText},
         .member = trajectory,
         .help = "A file name that ends in `.xtc`, `.trr` or `.dcd`.",
         .example = "traj.xtc"},
        {.name = "output.trajectory_interval",
         .type = integer(1),
         .member = member(output.trajectoryInterval),
         .unit = "steps",
         .help = "Between frames."},
        {.name = "output.trajectory_group",
         .type = {Type::kText},
         .member = member(output.trajectoryGroup),
         .help = "The atoms in the trajectory. `group.gro` then holds their names.",
         .absent = "all atoms",
         .example = "protein"},
        {.name = "output.xtc_precision",
         .type = real(1e-6, 1),
         .member = member(output.xtcPrecision),
         .unit = "nm",
         .help = "An `.xtc` file holds multiples of this."},
        {.name = "output.trr",
         .type = {Type::kText},
         .member = member(output.trr),
         .help = "The name of a second trajectory, of all atoms. It is written if one of the next three keys is set."},
        {.name = "output.trr_position_interval",
         .type = integer(0),
         .member = member(output.trrPositionInterval),
         .unit = "steps",
         .help = "Between its frames of positions; 0 means never."},
        {.name = "output.trr_velocity_interval",
         .type = integer(0),
         .member = member(output.trrVelocityInterval),
         .unit = "steps",
         .help = "The same for velocities."},
        {.name = "output.trr_force_interval",
         .type = integer(0),
         .member = member(output.trrForceInterval),
         .unit = "steps",
         .help = "The same for forces."},
        {.name = "output.final",
         .type = {Type::kText},
         .member = member(output.finalState),
         .help = "The file for the last step's structure. Its name ends in `.gro`, `.pdb` or `.rst7`."},
        {.name = "output.checkpoint_minutes",
         .type = real(0, 1e7),
         .member = member(output.checkpointMinutes),
         .help = "Wall-clock time between checkpoints. It may be a fraction."},
    };
}

}  // namespace

std::vector<Key> keysOf(Settings& settings) {
    // The keys of a section must follow one another, so the providers' keys of output join the others.
    Keys ofForces;
    Keys ofOutput = outputKeys(settings.output);
    for (const Key& key : providerKeys(settings))
        (key.name.starts_with("output.") ? ofOutput : ofForces).push_back(key);
    Keys keys;
    for (const Keys& part :
         {systemKeys(settings.system), groupKeys(settings), nonbondedKeys(settings.nonbonded), pmeKeys(settings.pme),
          constraintKeys(settings), minimizeKeys(settings.minimize), dynamicsKeys(settings.dynamics),
          thermostatKeys(settings.thermostat), barostatKeys(settings.barostat), ofForces, samplingKeys(settings),
          executionKeys(settings), ofOutput})
        keys.insert(keys.end(), part.begin(), part.end());
    return keys;
}

bool isSection(const std::vector<Key>& keys, const Key& key) {
    return &key != &keys.back() && (&key + 1)->name.starts_with(key.name + ".");
}

}  // namespace tallymd::input
