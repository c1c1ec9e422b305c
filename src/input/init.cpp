#include "src/input/init.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "src/config/schema.h"
#include "src/config/yaml.h"
#include "src/formats/gromacs/tpr.h"
#include "src/formats/openmm/openmm.h"
#include "src/input/input.h"
#include "src/input/suggest.h"
#include "src/text/limits.h"

namespace tallymd {
namespace {

using namespace input;

// File names and titles may hold any character.
std::string comment(std::string text) {
    std::replace_if(
        text.begin(), text.end(), [](unsigned char c) { return c < ' ' || c == 0x7f; }, ' ');
    return "# " + text + "\n";
}

// The choices or the unit, then the first sentence of the help.
std::string remarkOn(const Key& key) {
    std::string help(key.help.substr(0, key.help.find(". ")));
    std::erase(help, '`');
    if (help.ends_with('.')) help.pop_back();
    const std::string lead = key.type.choices.empty() ? std::string(key.unit) : join(key.type.choices, " | ");
    return lead.empty() || help.empty() ? lead + help : lead + ". " + help;
}

// A key that the draft does not set is printed as a comment, with its default or an example.
std::string print(const Draft& draft) {
    Settings defaults = allSections();
    const std::vector<Key> keys = keysOf(defaults);
    std::string text, section;
    for (const Key& key : keys) {
        if (std::ranges::count(key.name, '.') > 1 || (isSection(keys, key) && !key.type.isCollection())) continue;
        const size_t dot = key.name.find('.');
        const bool nested = dot != key.name.npos;
        if (const std::string top = key.name.substr(0, dot); top != section) {
            section = top;
            const auto next = draft.values.lower_bound(section);
            const bool used = next != draft.values.end() && next->first.starts_with(section);
            text += nested ? fmt::format("\n{}{}:\n", used ? "" : "# ", section) : "\n";
        }
        const auto value = draft.values.find(key.name);
        const bool given = value != draft.values.end();
        const std::string yaml = given                 ? value->second.yaml
                                 : key.example.empty() ? yamlOf(key)
                                                       : std::string(key.example);
        const bool below = yaml.starts_with('\n');  // a list with an item on each line
        const std::string line = fmt::format("{}{}{}: {}", nested ? "  " : "", given ? "" : "# ",
                                             key.name.substr(nested ? dot + 1 : 0), below ? "" : yaml);
        const std::string remark = remarkOn(key);
        text += remark.empty() ? line : fmt::format("{:<38}  # {}", line, remark);
        text += (below ? yaml : "") + '\n';
    }
    return text;
}

// The path as it is written in a config in `folder`. A link keeps its own name, since includes are sought beside it.
std::string seenFrom(const Path& folder, const Path& path) {
    if (folder.empty() || path.is_absolute()) return path;
    return (proximate(absolute(path).parent_path(), absolute(folder)) / path.filename()).lexically_normal();
}

void setPaths(Draft& draft, const InitRequest& request, const Path& folder) {
    const auto set = [&](const char* key, const std::optional<Path>& path) {
        if (path) draft.values[key] = {.yaml = yamlString(seenFrom(folder, *path)), .source = path->string()};
    };
    set("system.topology", request.topology);
    set("system.coordinates", request.coordinates);
    set("system.index", request.index);
    set("system.restraint_reference", request.reference);
    Words includes;
    for (const Path& path : draft.includePaths) includes.push_back(seenFrom(folder, path));
    if (!includes.empty()) draft.values["system.include_paths"].yaml = yamlList(includes);
}

// Reads what exists. With a destination, the coordinates and the reference may be left to an earlier stage.
Input readAvailable(Settings settings, const InitRequest& request, Draft& draft) {
    const auto awaited = [&](const std::optional<Path>& path) {
        std::error_code error;
        if (!request.destination || !path || exists(*path, error)) return false;
        draft.notes.push_back(Location{path->native()}.say("does not exist yet, so it was not checked"));
        return true;
    };
    if (awaited(request.reference)) settings.system.restraintReference.reset();
    if (!awaited(request.coordinates)) return readInput(settings);
    Input input = readTopologyAlone(settings);
    const Location source{settings.file.native()};
    if (settings.output.trajectoryGroup)
        input.groups.atoms(*settings.output.trajectoryGroup, source.say("the trajectory's group"));
    return input;
}

// A key that has no effect would be an error in the config.
void dropIdleKeys(const Settings& settings, const Input& input, Draft& draft) {
    for (const auto& [key, why] : idleKeys(settings, &input)) {
        const auto value = draft.values.find(key);
        if (value == draft.values.end()) continue;
        draft.notes.push_back(fmt::format("{}: {} is left out, as {}", key, value->second.yaml, why));
        draft.values.erase(value);
    }
}

std::string summaryOf(const Input& input, const Settings& settings) {
    const double volume = input.state.box.volume();
    return fmt::format("{} atoms, {} rigid waters, net charge {:g} e{}.", input.system.size(),
                       input.system.waters.size(), netCharge(input.system, settings),
                       volume > 0 ? fmt::format(", in a box of {:.1f} nm^3", volume) : "");
}

}  // namespace

std::vector<std::string> configKeys() {
    Settings defaults;
    Words names;
    for (const Key& key : keysOf(defaults)) names.push_back(key.name);
    return names;
}

InitResult initialConfig(const InitRequest& request) {
    const bool tpr = isTpr(request.topology);
    if (!tpr && !request.coordinates)
        Location{request.topology.native()}.fail("name the coordinates too; only a .tpr has its own");
    const Path source = request.mdp.value_or(request.topology);
    const bool translated = request.mdp || tpr;
    Draft draft;
    if (translated) draft = translate(request.mdp ? readMdp(source) : readTpr(source).settings, request.substitutions);
    const bool openmm = !translated && isOpenmm(source);
    if (openmm) draft = readOpenmmSettings(source, *request.coordinates, request.substitutions, OwnBarostat::kReplaced);
    setPaths(draft, request, "");
    if (request.box)
        draft.values["system.box"] = {.yaml = fmt::format("[{}]", fmt::join(*request.box, ", ")), .source = "--box"};
    const Settings settings = settingsOf(draft, source, {}, request.substitutions);
    if (const auto seed = draft.values.find("dynamics.seed"); seed != draft.values.end())
        seed->second.yaml = std::to_string(settings.dynamics.seed);  // `random` is drawn here, so the config repeats
    const Input input = readAvailable(settings, request, draft);
    if (input.system.hasPositionRestraints()) noteRestraints(draft);
    const double width = input.state.positions.empty() ? kMaxLength : input.state.box.minWidth();
    if ((translated || openmm) && settings.nonbonded.cutoff > width / 2)
        draft.warnings.push_back(fmt::format(
            "the box is only {:.3f} nm wide, so the cut-off must be lowered to at most half of that", width));
    const std::string origin = translated ? "Translated from " + source.string() + "."
                               : openmm   ? suggestForOpenmm(input, draft)
                                          : suggest(input, draft);

    if (const std::optional<Path>& config = request.destination) {
        // Stages that are written side by side get a folder each.
        const std::string stage = config->stem().string() + (config->has_extension() ? "" : ".out");
        draft.values["output.beside_config"].yaml = yamlString(stage);
        setPaths(draft, request, config->parent_path());
    } else {
        draft.values["output.directory"].yaml = "out";
    }
    const Settings written = settingsOf(draft, source);
    dropIdleKeys(written, input, draft);

    InitResult result{.warnings = input.warnings, .notes = draft.notes, .files = input.files};
    result.files.push_back(source);
    result.warnings.insert(result.warnings.end(), draft.warnings.begin(), draft.warnings.end());
    if (written.nonbonded.electrostatics == Electrostatics::kPme)
        std::ranges::move(checkNetCharge(input.system, settings), std::back_inserter(result.warnings));
    if (!input.system.title.empty()) result.config = comment(input.system.title);
    result.config += comment(summaryOf(input, settings)) + comment(origin) +
                     comment("Units are nm, ps, K, bar, amu and kJ/mol. Input paths are relative to this file.") +
                     print(draft);
    if (!draft.notes.empty() || !result.warnings.empty()) result.config += "\n";
    for (const std::string& warning : result.warnings) result.config += comment("WARNING: " + warning);
    for (const std::string& note : draft.notes) result.config += comment(note);
    return result;
}

}  // namespace tallymd
