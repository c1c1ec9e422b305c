// Reads each key of the schema from a config, and checks the rules between keys.
#include <algorithm>
#include <cstdlib>
#include <iterator>
#include <random>
#include <set>

#include "src/config/draft.h"
#include "src/config/schema.h"
#include "src/config/yaml.h"
#include "src/formats/gromacs/tpr.h"
#include "src/formats/openmm/openmm.h"
#include "src/input/input.h"
#include "src/input/suggest.h"
#include "src/text/limits.h"
#include "src/topology/selection.h"

namespace tallymd {
namespace {

using namespace input;
using Entry = Config::Entry;

constexpr const char* kOverride = "--set ";  // how messages name an override

// Whether the user wrote the keys of a config, or they were translated from another program's file.
enum class Source { kUser, kDraft };

// Fifteen digits at most, which every reader of JSON holds exactly. The default seed is not among the results.
int64_t drawSeed() {
    std::random_device entropy;
    return std::uniform_int_distribution<int64_t>(2, 999'999'999'999'999)(entropy);
}

// One key's text, as the type that the schema gives it.
struct Parser {
    Config& config;
    const Key& key;
    const Entry& entry;
    const Path& folder;

    Value parse() const {
        const Type& type = key.type;
        if (type.orAuto && lower(scalar()) == "auto") return {};
        if (type.orRandom && lower(scalar()) == "random") return drawSeed();
        switch (type.kind) {
            case Type::kReal: return real(scalar());
            case Type::kInteger: return integer(scalar());
            case Type::kTriple: return triple();
            case Type::kVector: return vector();
            case Type::kReals: return reals();
            case Type::kPoints: return points();
            case Type::kSeries: return series();
            case Type::kFlag: return int64_t(choose({"true", "false", "yes", "no", "on", "off"}) % 2 == 0);
            case Type::kChoice: return choose(type.choices);
            case Type::kName: return type.choices[choose(type.choices)];
            case Type::kText: return scalar();
            case Type::kPath: return resolve(scalar());
            case Type::kWords: return list();
            case Type::kRanges: return ranges();
            case Type::kList: return length();
            case Type::kNamed: return names();
            case Type::kPaths: break;
        }
        Words paths = list();
        for (std::string& path : paths) path = resolve(path);
        return paths;
    }

    const std::string& scalar() const {
        if (entry.kind == Entry::kBlank) entry.location.fail("{} has no value", key.name);
        if (entry.kind != Entry::kScalar) entry.location.fail("{} must be a single value", key.name);
        return entry.items[0];
    }

    const Words& list() const {
        if (entry.kind == Entry::kSection) entry.location.fail("{} must be a list", key.name);
        return entry.items;
    }

    double number(const std::string& text) const { return Location{entry.location.say("{}", key.name)}.real(text); }

    double real(const std::string& text) const {
        const double value = number(text);
        if (value < key.type.min || value > key.type.max)
            entry.location.fail("{} must be from {} to {}, not {}", key.name, key.type.min, key.type.max, text);
        return value;
    }

    Vector vector() const {
        if (entry.items.size() != 3) entry.location.fail("{} must be a list of three numbers", key.name);
        return {real(entry.items[0]), real(entry.items[1]), real(entry.items[2])};
    }

    Reals reals() const {
        Reals values;
        for (const std::string& item : list()) values.push_back(real(item));
        return values;
    }

    Points points() const {
        Points points(length());
        for (size_t i = 0; i < points.size(); i++) {
            const Entry& point = *config.find(fmt::format("{}.{}", key.name, i));
            if (point.items.size() != 2) point.location.fail("{} must be a list such as {}", key.name, key.example);
            points[i] = {number(point.items[0]), real(point.items[1])};
            if (i > 0 && points[i][0] < points[i - 1][0])
                point.location.fail("{} must be in order, but {} follows {}", key.name, points[i][0], points[i - 1][0]);
        }
        return points;
    }

    Series series() const {
        if (!entry.items.empty()) entry.location.fail("{} must hold keys, such as {}", key.name, key.example);
        Series series;
        for (const std::string& name : config.keysBelow(key.name)) {
            const Entry& below = *config.find(name);
            if (below.kind == Entry::kSection) continue;
            if (name.ends_with(".coordinates"))
                below.location.fail("{} takes only numbers; list the files in system.replica_coordinates", key.name);
            if (below.kind != Entry::kList) below.location.fail("{} must be a list of numbers", name);
            std::vector<double>& values = series[name.substr(key.name.size() + 1)];
            for (const std::string& item : below.items)
                values.push_back(Location{below.location.say("{}", name)}.real(item));
        }
        return series;
    }

    const Words& ranges() const {
        parseRanges(join(list(), " "), int64_t(key.type.min), entry.location, key.name);
        return entry.items;
    }

    int64_t length() const {
        const auto count = std::ssize(config.namesBelow(key.name));
        bool listed = entry.items.empty();
        for (int64_t i = 0; i < count; i++) listed &= config.find(fmt::format("{}.{}", key.name, i)) != nullptr;
        if (!listed) entry.location.fail("{} must be a list such as {}", key.name, key.example);
        return count;
    }

    Words names() const {
        if (!entry.items.empty()) entry.location.fail("{} must hold named sections, such as {}", key.name, key.example);
        return config.namesBelow(key.name);
    }

    int64_t integer(const std::string& text) const {
        if (const size_t point = text.find('.'); point != text.npos && text.substr(point) == ".000")
            entry.location.fail("{} must be a whole number without a thousands separator, not '{}'", key.name, text);
        const int64_t max = key.type.max >= 0x1p63 ? INT64_MAX : int64_t(key.type.max);
        return entry.location.integer(text, int64_t(key.type.min), max, key.name);
    }

    Triple triple() const {
        if (entry.items.size() != 3) entry.location.fail("{} must be a list of three whole numbers", key.name);
        return {int(integer(entry.items[0])), int(integer(entry.items[1])), int(integer(entry.items[2]))};
    }

    int64_t choose(const Words& names) const {
        for (size_t i = 0; i < names.size(); i++)
            if (folded(names[i]) == folded(scalar())) return int64_t(i);
        entry.location.fail("{} must be one of {}; not '{}'", key.name, join(names, ", "), scalar());
    }

    // A path in an override starts from the working folder.
    std::string resolve(const std::string& name) const {
        const Path path = expandHome(name);
        if (!entry.overridden || key.name == "output.beside_config") return folder / path;
        std::error_code error;
        if (!exists(path, error) && exists(folder / path, error))
            entry.location.fail("there is no {} in the working folder, where this path starts; did you mean {}?", name,
                                (folder / path).string());
        return path;
    }
};

void read(Config& config, const Key& key, const Entry& entry, const Path& folder) {
    const Value value = Parser{.config = config, .key = key, .entry = entry, .folder = folder}.parse();
    if (!std::holds_alternative<std::monostate>(value)) key.member.set(value);
}

void readImplied(const Key& section) {
    Config none;
    if (!section.implied.empty())
        read(none, section, {.kind = Entry::kScalar, .items = {std::string(section.implied)}}, {});
}

void requireSection(const std::string& name, const Entry* entry) {
    if (entry && !entry->items.empty()) entry->location.fail("{} must hold keys, not a plain value", name);
}

std::string parentOf(const Key& key) { return key.name.substr(0, key.name.rfind('.')); }

void readKeys(Config& config, Settings& settings, const Path& folder) {
    // The collections decide which other keys there are.
    for (const Key& key : keysOf(settings))
        if (const Entry* entry = config.find(key.name); entry && key.type.isCollection())
            read(config, key, *entry, folder);

    const std::vector<Key> keys = keysOf(settings);
    std::string section;
    for (const Key& key : keys) {
        // A section that may be one word is a key itself, and comes before those below it.
        const std::string parent = parentOf(key);
        if (parent != section && parent != key.name) requireSection(parent, config.find(parent));
        section = parent;

        const Entry* entry = config.find(key.name);
        if (!entry || key.type.isCollection()) continue;
        if (entry->kind != Entry::kScalar && isSection(keys, key)) {
            requireSection(key.name, entry);
            readImplied(key);
        } else {
            read(config, key, *entry, folder);
        }
    }
    config.refuseUnknownKeys();
    for (const Key& key : keys)
        if (key.absent == kRequired && !config.find(key.name))
            config.locate(parentOf(key)).fail("{} is required", key.name);
}

// Defines may also be written as in an .mdp file: "-DA -DB".
Words plainDefines(const Words& items) {
    Words defines;
    for (const std::string& item : items)
        for (const std::string_view define : split(item))
            if (define != "-D") defines.emplace_back(define.substr(define.starts_with("-D") ? 2 : 0));
    return defines;
}

void checkForces(Config& config, const Settings& settings) {
    const auto& nonbonded = settings.nonbonded;
    if (nonbonded.ljModifier == LjModifier::kForceSwitch || nonbonded.ljModifier == LjModifier::kPotentialSwitch) {
        if (!config.find("nonbonded.switch_distance"))
            config.locate("nonbonded.lj_modifier").fail("a switch needs nonbonded.switch_distance");
        if (nonbonded.switchDistance >= nonbonded.cutoff)
            config.locate("nonbonded.switch_distance")
                .fail("nonbonded.switch_distance must be below the cut-off of {} nm", nonbonded.cutoff);
    }
    if (nonbonded.epsilonRf > 0 && nonbonded.epsilonRf < 1)
        config.locate("nonbonded.epsilon_rf").fail("nonbonded.epsilon_rf must be at least 1, or 0 for infinity");

    if (const auto& grid = settings.pme.grid) {
        const Location location = config.locate("pme.grid");
        if (settings.pme.spacing) location.fail("give pme.grid or pme.spacing, not both");
        if (int64_t((*grid)[0]) * (*grid)[1] * (*grid)[2] > kMaxGridPoints)
            location.fail("pme.grid is limited to {} points", kMaxGridPoints);
        if (*std::min_element(grid->begin(), grid->end()) < settings.pme.order.value_or(0))
            location.fail("pme.grid needs at least pme.order points along each box vector");
    }
    if (!settings.thermostat.schedule.empty() && settings.thermostat.type == Thermostat::kNone)
        config.locate("thermostat.schedule").fail("thermostat.schedule needs a thermostat");
    if (settings.barostat.type != Barostat::kNone && settings.thermostat.type == Thermostat::kNone)
        config.locate("barostat").fail("the barostat needs a thermostat, whose temperature sets its noise");
    if (const auto size = settings.gpu.clusterSize; size && *size != 8 && *size != 16)
        config.locate("gpu.cluster_size").fail("gpu.cluster_size must be 8, 16 or auto, not {}", *size);
}

void checkOutput(const Config& config, const Settings::Output& output) {
    if (output.directory.empty()) config.locate("output.directory").fail("output.directory has no value");
    const Path structure = output.finalState;
    const std::string format = lower(structure.extension().string());
    if (structure.has_parent_path() || (format != ".gro" && format != ".pdb" && format != ".rst7"))
        config.locate("output.final")
            .fail("output.final must be a file name, with no folder, that ends in .gro, .pdb or .rst7; not '{}'",
                  output.finalState);
    if (structure == "group.gro" || structure == "last_good.gro")
        config.locate("output.final").fail("a run uses the name {} for another file", output.finalState);
    if (Path(output.trr).has_parent_path() || lower(Path(output.trr).extension().string()) != ".trr")
        config.locate("output.trr")
            .fail("output.trr must be a file name, with no folder, that ends in .trr; not '{}'", output.trr);
    if (output.writesTrr() && output.trr == output.trajectory)
        config.locate("output.trajectory").fail("output.trajectory and output.trr both name {}", output.trr);
    if (output.trajectory.empty()) return;
    const Path name = output.trajectory;
    const std::string extension = lower(name.extension().string());
    if (name.has_parent_path() || (extension != ".xtc" && extension != ".trr" && extension != ".dcd"))
        config.locate("output.trajectory")
            .fail("output.trajectory must be a file name, with no folder, that ends in .xtc, .trr or .dcd; not '{}'",
                  output.trajectory);
}

// Returns its key.
std::string applyOverride(Config& config, const std::string& override) {
    const std::string source = kOverride + override;
    const size_t equals = override.find('=');
    if (equals == override.npos) Location{source}.fail("expected KEY.PATH=VALUE");
    std::string key(trim(override.substr(0, equals)));
    config.set(key, override.substr(equals + 1), source);
    return key;
}

// An OpenMM System holds settings too, which stand wherever the config is silent. Returns the warnings about them.
Words addOpenmmSettings(Config& config, const Settings& stated, Substitutions substitutions) {
    const Entry* section = config.find("barostat");
    const bool named = config.settles("barostat.type") || (section && section->kind == Entry::kScalar);
    const OwnBarostat barostat = named ? OwnBarostat::kIgnored : OwnBarostat::kReplaced;
    const Draft own = readOpenmmSettings(stated.system.topology, stated.system.coordinates, substitutions, barostat);
    for (const auto& [key, value] : own.values) {
        const bool gridStated = (key == "pme.grid" || key == "pme.spacing") && (stated.pme.grid || stated.pme.spacing);
        if (!gridStated && !config.settles(key)) config.set(key, value.yaml, value.source);
    }
    return own.warnings;
}

// Fills in the force field's settings wherever the config is silent.
void addSuggestions(Config& config, const Settings& stated, Settings& settings) {
    const Draft suggestions = forceFieldSettings(stated);
    Words added;
    for (const auto& [key, value] : suggestions.values) {
        if (config.find(key)) continue;
        config.set(key, value.yaml, value.source);
        added.push_back(key + ": " + value.yaml);
    }
    for (const Key& key : keysOf(settings))
        if ((isInteraction(key.name) || key.name == "constraints.bonds") && !stated.stated.contains(key.name))
            settings.suggested.insert(key.name);
    settings.warnings = suggestions.warnings;
    settings.notes.push_back(Location{settings.file.native()}.say("has no nonbonded section, so a new run takes {}. {}",
                                                                  join(added, ", "), join(suggestions.notes, " ")));
}

// Input paths are relative to `folder`.
Settings checkedSettings(Config& config, const Words& overrides, const Path& file, const Path& folder,
                         Substitutions substitutions, Source source) {
    // An override of single keys neither makes nor removes a nonbonded section: it changes only those keys.
    Settings settings{.file = file};
    bool hasNonbonded = std::ranges::any_of(config.keysBelow("nonbonded"), isInteraction);
    for (const std::string& override : overrides) {
        settings.overridden.push_back(applyOverride(config, override));
        if (settings.overridden.back() == "nonbonded")
            hasNonbonded = std::ranges::any_of(config.keysBelow("nonbonded"), isInteraction);
    }
    Settings stated = settings;
    readKeys(config, stated, folder);
    for (const Key& key : keysOf(stated)) {
        const Entry* entry = config.find(key.name);
        if (!entry) continue;
        if (!key.type.orRandom || toReal(entry->items[0])) stated.stated.insert(key.name);
        if (source == Source::kUser || entry->location.file.starts_with(kOverride))
            settings.locations[key.name] = entry->location.text();
    }
    settings.stated = stated.stated;
    if (isOpenmm(stated.system.topology))
        settings.warnings = addOpenmmSettings(config, stated, substitutions);
    else if (source == Source::kUser && !hasNonbonded)
        addSuggestions(config, stated, settings);
    readKeys(config, settings, folder);
    Settings::SystemFiles& system = settings.system;
    if (!config.find("system.coordinates")) {
        if (!isTpr(system.topology)) config.locate("system").fail("system.coordinates is required");
        system.coordinates = system.topology;
    }
    system.defines = plainDefines(system.defines);
    if (system.hydrogenMass && system.massRepartitionFactor != 1)
        config.locate("system.hydrogen_mass").fail("give system.hydrogen_mass or mass_repartition_factor, not both");
    checkForces(config, settings);
    checkGroups(config, settings);
    checkSampling(config, settings);
    checkOutput(config, settings.output);
    if (std::ssize(settingsAsJson(settings)) > kMaxConfigSize)
        Location{file.native()}.fail("a config is limited to {} KiB with its defaults written out, as in run.json",
                                     kMaxConfigSize / 1024);
    return settings;
}

Settings settingsOfTpr(const Path& file, const Words& overrides, Substitutions substitutions) {
    const RunInput run = readTpr(file);
    Draft draft = translate(run.settings, substitutions);
    if (run.topology.targets) noteRestraints(draft);
    draft.values["system.topology"] = {.yaml = yamlString(file.string()), .source = file.string()};
    Settings settings = settingsOf(draft, file, overrides, substitutions);
    // The file's grid is for one copy.
    if (settings.pme.grid && settings.pme.grid == settingsOf(draft, file).pme.grid) {
        Triple grid = *settings.pme.grid;
        for (int d = 0; d < 3; d++) grid[d] *= settings.system.replicate[d];
        draft.values["pme.grid"].yaml = fmt::format("[{}, {}, {}]", grid[0], grid[1], grid[2]);
        settings = settingsOf(draft, file, overrides);
    }
    settings.warnings.insert(settings.warnings.begin(), draft.warnings.begin(), draft.warnings.end());
    settings.notes = draft.notes;
    return settings;
}

}  // namespace

std::string expandHome(const std::string& path) {
    if (path != "~" && !path.starts_with("~/")) return path;
    const char* home = std::getenv("HOME");
    if (!home) Location{path}.fail("HOME is not set, so there is no home folder");
    return home + path.substr(1);
}

Settings input::allSections() {
    Settings settings;
    for (const Key& key : keysOf(settings)) {
        readImplied(key);
        if (key.type.kind == Type::kList) key.member.set(int64_t(1));
        if (key.type.kind == Type::kNamed) key.member.set(Words{"NAME"});
    }
    return settings;
}

void input::setFromYaml(const Key& key, const std::string& yaml, const std::string& source) {
    Config config;
    config.set(key.name, yaml, source);
    const Entry* entry = config.find(key.name);
    if (!entry) Location{source}.fail("{} has no value", key.name);
    read(config, key, *entry, "");
}

std::map<std::string, std::string> input::faultsOf(const Draft& draft) {
    std::map<std::string, std::string> faults;
    Settings scratch;
    for (const Key& key : keysOf(scratch)) {
        const auto value = draft.values.find(key.name);
        if (value == draft.values.end()) continue;
        try {
            setFromYaml(key, value->second.yaml, value->second.source);
        } catch (const InputError& error) {
            faults[value->second.source] = error.what();
        }
    }
    return faults;
}

Settings input::settingsOf(const Draft& draft, const Path& file, const std::vector<std::string>& overrides,
                           Substitutions substitutions) {
    Config config;
    for (const auto& [key, value] : draft.values) config.set(key, value.yaml, value.source);
    return checkedSettings(config, overrides, file, "", substitutions, Source::kDraft);
}

Settings readSettings(const Path& file, const std::vector<std::string>& overrides, Substitutions substitutions) {
    if (isTpr(file)) return settingsOfTpr(file, overrides, substitutions);
    if (isOpenmm(file))
        Location{file.native()}.fail(
            "an OpenMM System has no coordinates; make a config with `tallymd init {} COORDINATES`", file.native());
    Config config(file);
    return checkedSettings(config, overrides, file, file.parent_path(), substitutions, Source::kUser);
}

Settings parseSettings(const std::string& text, const std::vector<std::string>& overrides,
                       Substitutions substitutions) {
    const std::string name = "config";
    if (std::ssize(text) > kMaxConfigSize) Location{name}.fail("a config is limited to {} KiB", kMaxConfigSize / 1024);
    Config config(text, name);
    return checkedSettings(config, overrides, name, "", substitutions, Source::kUser);
}

}  // namespace tallymd
