// Joins a config, its overrides and the settings that its files hold into Settings.
#include <algorithm>
#include <iterator>

#include "src/config/schema.h"
#include "src/formats/formats.h"
#include "src/formats/gromacs/tpr.h"
#include "src/formats/openmm/openmm.h"
#include "src/input/suggest.h"

namespace tallymd {
namespace input {
namespace {

bool hasNonbondedSection(const Config& config) {
    const auto states = [&](const auto& entry) { return isInteraction(entry.first) && config.has(entry.first); };
    return std::ranges::any_of(config.sources, states);
}

// An OpenMM System holds settings too, which stand wherever the config is silent.
void addOpenmmSettings(Config& config, const Settings& stated, bool strict) {
    const Json* section = config.find("barostat");
    const bool named =
        config.settles("barostat.type") || (section && (!section->is_object() || section->contains(kWord)));
    const OwnBarostat barostat = named ? OwnBarostat::kIgnored : OwnBarostat::kReplaced;
    const Config own = readOpenmmSettings(stated.system.topology, stated.system.coordinates, strict, barostat);
    for (const auto& [key, source] : own.sources) {
        const bool gridStated = (key == "pme.grid" || key == "pme.spacing") && (stated.pme.grid || stated.pme.spacing);
        if (!gridStated && !config.settles(key)) config.set(key, *own.find(key), source.location);
    }
    std::ranges::copy(own.warnings, std::back_inserter(config.warnings));
}

}  // namespace

Settings settingsOf(Config config, const Path& file, const Words& overrides, bool strict) {
    const bool translated = config.sources.try_emplace("", Source{.location = file}).second;
    // An override of single keys neither makes nor removes a nonbonded section: it changes only those keys.
    bool hasNonbonded = hasNonbondedSection(config);
    int order = 0;
    for (const std::string& override : overrides) {
        const Source source{.location = "--set " + override, .order = ++order};
        const size_t equals = override.find('=');
        const std::string key(trim(override.substr(0, equals)));
        if (equals == override.npos || key.empty()) Location{source.location}.fail("expected KEY.PATH=VALUE");
        config.setYaml(key, override.substr(equals + 1), source);
        if (key == "nonbonded") hasNonbonded = hasNonbondedSection(config);
    }

    Settings settings{.file = file};
    Settings::SystemFiles& system = settings.system;
    readKeys(config, settings);
    for (const Key& key : keysOf(settings))
        if (config.has(key.name)) settings.stated.insert(key.name);
    if (config.has("dynamics.seed") && toReal(yamlOf(*config.find("dynamics.seed"))).value_or(-1) == -1)
        settings.suggested.insert("dynamics.seed");
    if (formatOf(system.topology).takesNames)
        addOpenmmSettings(config, settings, strict);
    else if (!translated && (!hasNonbonded || formatOf(system.topology).isRunInput))
        addForceFieldSettings(config, settings);
    readKeys(config, settings);

    if (!config.has("system.coordinates")) {
        if (!formatOf(system.topology).isRunInput) config.locate("system").fail("system.coordinates is required");
        system.coordinates = system.topology;
    }
    // The grid of a .tpr is for one copy.
    if (formatOf(file).isRunInput && settings.pme.grid &&
        sourceOf(config.sources, "pme.grid").order == Source::kTranslated)
        for (int d = 0; d < 3; d++) (*settings.pme.grid)[d] *= system.replicate[d];
    applyRules(config, settings);
    settings.sources = config.sources;
    settings.warnings = config.warnings;
    settings.notes = config.notes;
    return settings;
}

}  // namespace input

using namespace input;

Settings readSettings(const Path& file, const Words& overrides, bool strict) {
    if (formatOf(file).takesNames)
        Location{file.native()}.fail(
            "an OpenMM System has no coordinates; make a config with `tallymd init {} COORDINATES`", file.native());
    if (!formatOf(file).isRunInput) return settingsOf(readConfig(file), file, overrides, strict);
    const RunInput run = readTpr(file);
    Config config = translate(run.settings, strict);
    if (run.topology.targets)
        noteRestraints(config);
    else  // refcoord-scaling is for the file's own restraints, and init leaves it out likewise
        for (const char* key : {"system.restraint_scaling", "system.restraint_box", "system.restraint_com_groups"})
            config.erase(key);
    config.set("system.topology", file.string(), file);
    return settingsOf(config, file, overrides, strict);
}

Settings parseSettings(const std::string& text, const Words& overrides, bool strict) {
    return settingsOf(parseConfig(text, "config"), "config", overrides, strict);
}

std::string settingsAsJson(const Settings& settings, const Input* input) {
    return jsonOf(settings, idleKeys(settings, input)).dump(2, ' ', false, Json::error_handler_t::replace);
}

}  // namespace tallymd
