#include "src/topology/selection.h"

#include <algorithm>
#include <set>
#include <utility>

#include "src/formats/gromacs/index.h"
#include "src/topology/residues.h"

namespace tallymd::input {
namespace {

// Which of `count` atoms or residues the ranges hold, when the first has the number `min`. With no range, all of them.
std::vector<bool> inRanges(const std::vector<std::string>& items, int64_t min, size_t count, const Location& location,
                           std::string_view what) {
    std::vector<bool> held(count, items.empty());
    for (const Range range : parseRanges(join(items, " "), min, location, what)) {
        if (range.last - min >= int64_t(count))
            location.fail("{} reach {}, but the topology has only {}", what, range.last, count);
        std::fill(held.begin() + (range.first - min), held.begin() + (range.last - min + 1), true);
    }
    return held;
}

// Fills in the atoms of the config's groups.
class Selector {
public:
    Selector(Input& input, const std::vector<bool>& hydrogen, const Settings& settings)
        : system_(input.system), groups_(input.groups), hydrogen_(hydrogen), settings_(settings) {}

    void define(const std::string& name) {
        NamedGroup& group = *std::ranges::find(groups_.all, name, &NamedGroup::name);
        if (!group.atoms.empty()) return;
        const std::string where =
            Location{sourceOf(settings_.sources, "groups." + name).location}.say("groups.{}", name);
        if (!begun_.insert(name).second) Location{where}.fail("is defined in terms of itself");
        group.atoms = select(settings_.groups.at(name), Location{where});
    }

    Warnings warnings;

private:
    // Which of the system's names are among `wanted`. With none wanted, all of them.
    std::vector<bool> inNames(const std::vector<std::string>& wanted, const Location& location) {
        std::vector<bool> held(system_.names.size(), wanted.empty());
        for (const std::string& name : wanted) {
            const auto found = std::ranges::find(system_.names, name);
            if (found == system_.names.end())
                warnings.add(location, "nothing in the topology is named '{}'", name);
            else
                held[found - system_.names.begin()] = true;
        }
        return held;
    }

    // Which residues have these numbers in the files. With none given, all of them.
    std::vector<bool> inResids(const std::vector<std::string>& items, const Location& location) {
        std::vector<bool> held(residues_.size(), items.empty());
        for (const Range range : parseRanges(join(items, " "), INT32_MIN, location, "resids")) {
            bool found = false;
            for (size_t residue = 0; residue < residues_.size(); residue++) {
                const Atom& atom = system_.atoms[residues_[residue].first];
                const std::pair<int64_t, char> id{atom.residueNumber, atom.insertionCode};
                if (id < std::pair{range.first, range.firstCode} || id > std::pair{range.last, range.lastCode})
                    continue;
                held[residue] = true;
                found = true;
            }
            if (!found)
                warnings.add(location, "no residue is numbered from {} to {} as resids asks", range.first, range.last);
        }
        return held;
    }

    std::vector<bool> inGroups(const std::vector<std::string>& names, const std::string& where) {
        std::vector<bool> held(system_.size());
        for (const std::string& name : names) {
            const NamedGroup& group = groups_.find(name, where);
            if (group.source == NamedGroup::Source::kConfig) define(group.name);
            for (const int32_t atom : group.atoms) held[atom] = true;
        }
        return held;
    }

    void compareNumbers(const std::vector<bool>& counted, const Location& location) {
        for (size_t residue = 0; residue < residues_.size(); residue++) {
            const Atom& atom = system_.atoms[residues_[residue].first];
            if (!counted[residue] || atom.residueNumber == int64_t(residue + 1)) continue;
            warnings.add(location,
                         "residues counts through the system, so its {} is {} {} in the files; resids selects by the "
                         "files' numbers",
                         residue + 1, system_.names[atom.residueName], atom.residueNumber);
            return;
        }
    }

    std::vector<int32_t> select(const Settings::Selection& selection, const Location& location) {
        const std::vector<bool> byNumber = inRanges(selection.atoms, 1, system_.size(), location, "atoms");
        const std::vector<bool> byIndex = inRanges(selection.indices, 0, system_.size(), location, "indices");
        const std::vector<bool> byResidue = inRanges(selection.residues, 1, residues_.size(), location, "residues");
        const std::vector<bool> byResid = inResids(selection.resids, location);
        const std::vector<bool> byName = inNames(selection.names, location);
        const std::vector<bool> byResidueName = inNames(selection.residueNames, location);
        const std::vector<bool> leftOut = inGroups(selection.leftOut, location.text() + ".not");
        std::vector<bool> within = inGroups(selection.within, location.text() + ".in");
        if (selection.within.empty()) within.flip();
        if (!selection.residues.empty() && selection.resids.empty()) compareNumbers(byResidue, location);
        std::vector<int32_t> atoms;
        for (size_t residue = 0; residue < residues_.size(); residue++) {
            if (!byResidue[residue] || !byResid[residue]) continue;
            for (int32_t index = residues_[residue].first; index < residues_[residue].end; index++) {
                const Atom& atom = system_.atoms[index];
                if (leftOut[index] || !within[index]) continue;
                if (selection.heavy && !isHeavy(system_, hydrogen_, index)) continue;
                if (byNumber[index] && byIndex[index] && byName[atom.name] && byResidueName[atom.residueName])
                    atoms.push_back(index);
            }
        }
        if (atoms.empty())
            location.fail("selects no atom; an atom must match every key, and letter case matters in names");
        return atoms;
    }

    const System& system_;
    Groups& groups_;
    const std::vector<bool>& hydrogen_;
    const Settings& settings_;
    const std::vector<Residue> residues_ = residuesOf(system_, settings_.system.inputVersion);
    std::set<std::string> begun_;
};

// Takes an insertion code off the end of a residue's number.
void takeInsertionCode(std::string_view& number, char& code) {
    if (number.empty() || lower(number).back() < 'a' || lower(number).back() > 'z') return;
    code = number.back();
    number.remove_suffix(1);
}

}  // namespace

std::vector<Range> parseRanges(std::string text, int64_t min, const Location& location, std::string_view what) {
    std::ranges::replace(text, ',', ' ');
    std::vector<Range> ranges;
    for (const std::string_view field : split(text)) {
        const size_t dash = field.find('-', 1);
        std::string_view from = field.substr(0, dash), to = dash == field.npos ? field : field.substr(dash + 1);
        Range range{};
        if (min < 0) {
            takeInsertionCode(from, range.firstCode);
            takeInsertionCode(to, range.lastCode);
        }
        const std::optional<int64_t> first = toInteger(from), last = toInteger(to);
        if (!first || !last || *first < min || *last < *first)
            location.fail("{} must be {}, or ranges such as 1-129; not '{}'", what,
                          min < 0 ? "numbers such as 82 or 82A" : fmt::format("numbers from {}", min), field);
        range.first = *first;
        range.last = *last;
        ranges.push_back(range);
    }
    return ranges;
}

std::vector<bool> hydrogensOf(const Topology& topology) {
    std::vector<bool> hydrogen;
    for (const Topology::Block& block : topology.blocks) {
        const std::vector<bool>& one = topology.molecules[block.molecule].hydrogen;
        for (int64_t copy = 0; copy < block.count; copy++) hydrogen.insert(hydrogen.end(), one.begin(), one.end());
    }
    return hydrogen;
}

void defineGroups(Input& input, const std::vector<bool>& hydrogen, NamedGroups own, const Settings& settings) {
    using Source = NamedGroup::Source;
    const Settings::SystemFiles& files = settings.system;
    Groups& groups = input.groups;
    groups.atomsPerCopy = input.system.size();
    groups.lookup = files.inputVersion == 1                    ? Groups::Lookup::kBySource
                    : files.groupNames == GroupNames::kGromacs ? Groups::Lookup::kGrompp
                                                               : Groups::Lookup::kExactFirst;
    for (const auto& entry : settings.groups) groups.all.push_back({.name = entry.first, .source = Source::kConfig});
    if (files.index) {
        input.files.push_back(*files.index);
        for (NamedGroup& group : readIndex(*files.index, input.system.size())) groups.all.push_back(std::move(group));
    }
    for (auto& [name, atoms] : own)
        groups.all.push_back({.name = name, .atoms = std::move(atoms), .source = Source::kTopology});

    // Unless names mean what they do to grompp, its groups only add to the built-in ones.
    const bool asGrompp = groups.lookup == Groups::Lookup::kGrompp;
    const std::optional<Path> residueTypes = asGrompp && !files.index ? findResidueTypes(files.topology) : std::nullopt;
    if (residueTypes) input.files.push_back(*residueTypes);
    std::vector<NamedGroup> builtIn = builtInGroups(input.system, hydrogen, files.inputVersion);
    std::set<std::string> taken;
    for (const NamedGroup& group : builtIn) taken.insert(lower(group.name));
    for (NamedGroup& group : gromppGroups(input.system, residueTypes))
        if (asGrompp || !taken.contains(lower(group.name))) groups.all.push_back(std::move(group));
    for (NamedGroup& group : builtIn) groups.all.push_back(std::move(group));

    if (settings.groups.empty()) return;
    Selector selector(input, hydrogen, settings);
    for (const auto& entry : settings.groups) selector.define(entry.first);
    for (const std::string& line : selector.warnings.lines()) input.warnings.push_back(line);
}

}  // namespace tallymd::input
