#include "src/io/input/selection.h"

#include <algorithm>
#include <iterator>

#include "src/io/input/water.h"

namespace tallymd::input {
namespace {

// The atoms from `first` up to, but not including, `end`.
struct Residue {
    int32_t first, end;
};

bool namedLikeAminoAcid(const std::string& name) {
    static const Fields kNames = split(
        "ala arg asn asp cys gln glu gly his ile leu lys met phe pro ser thr trp tyr val hid hie hip hsd hse hsp hisa "
        "hisb hisd hise hish his1 cyx cym cys2 cysh ash asph glh gluh lyn lysh lysn argn hyp ace nme nma nac nhe nh2");
    const auto known = [](std::string_view word) { return std::ranges::find(kNames, word) != kNames.end(); };
    const std::string word = lower(name);
    const bool terminal = word.size() == 4 && (word[0] == 'n' || word[0] == 'c');
    return known(word) || (terminal && known(word.substr(1)));
}

// Amino acids such as an antibody's 82A and 82B share a number, so there the first atom's name also starts a residue.
std::vector<Residue> residuesOf(const System& system) {
    std::vector<Residue> residues;
    const auto continues = [&](const Atom& first, const Atom& atom) {
        return atom.residueNumber == first.residueNumber && atom.residueName == first.residueName &&
               !(atom.name == first.name && namedLikeAminoAcid(system.names[atom.residueName]));
    };
    for (int32_t index = 0; index < system.size(); index++) {
        if (index == 0 || !continues(system.atoms[residues.back().first], system.atoms[index]))
            residues.push_back({.first = index});
        residues.back().end = index + 1;
    }
    return residues;
}

enum class Kind { kProtein, kWater, kIon, kOther };

class Classifier {
public:
    explicit Classifier(const System& system) : system_(system), rigid_(system.size()) {
        for (const RigidWater& water : system.waters) rigid_[water.atoms[0]] = true;
        for (const std::string& name : system.names) {
            const bool bead = name == "W" || name == "WF" || name == "PW";  // Martini's waters
            byName_.push_back(bead || namedLikeWater(name) ? Kind::kWater
                              : namedLikeAminoAcid(name)   ? Kind::kProtein
                                                           : Kind::kOther);
        }
    }

    Kind kindOf(Residue residue) const {
        constexpr double kMinIonCharge = 0.5;  // some force fields scale the charges of ions down
        const Atom& first = system_.atoms[residue.first];
        if (rigid_[residue.first]) return Kind::kWater;
        if (byName_[first.residueName] != Kind::kOther) return byName_[first.residueName];
        if (residue.end == residue.first + 1 && system_.exclusions.of(residue.first).empty())
            return std::abs(first.charge) >= kMinIonCharge ? Kind::kIon : Kind::kOther;
        return isModifiedAminoAcid(residue) ? Kind::kProtein : Kind::kOther;
    }

private:
    // It has N, CA and C, and is bonded into a chain there.
    bool isModifiedAminoAcid(Residue residue) const {
        int found = 0;
        bool linked = false;
        for (int32_t atom = residue.first; atom < residue.end; atom++) {
            const std::string& name = system_.names[system_.atoms[atom].name];
            if (name != "N" && name != "CA" && name != "C") continue;
            found++;
            for (const int32_t other : system_.exclusions.of(atom))
                linked |= other < residue.first || other >= residue.end;
        }
        return found == 3 && linked;
    }

    const System& system_;
    std::vector<bool> rigid_;
    std::vector<Kind> byName_;
};

bool isHeavy(const System& system, const std::vector<bool>& hydrogen, int32_t atom) {
    return !hydrogen[atom] && system.atoms[atom].mass > 0;
}

NamedGroups builtInGroups(const System& system, const std::vector<bool>& hydrogen) {
    NamedGroups groups;
    auto &all = groups["system"], &protein = groups["protein"], &backbone = groups["backbone"],
         &alpha = groups["c-alpha"], &heavy = groups["heavy"], &water = groups["water"], &ions = groups["ions"],
         &solute = groups["solute"];
    const Classifier classifier(system);
    for (const Residue residue : residuesOf(system)) {
        const Kind kind = classifier.kindOf(residue);
        for (int32_t atom = residue.first; atom < residue.end; atom++) {
            all.push_back(atom);
            if (kind == Kind::kWater) water.push_back(atom);
            if (kind == Kind::kIon) ions.push_back(atom);
            if (kind == Kind::kWater || kind == Kind::kIon) continue;
            solute.push_back(atom);
            if (isHeavy(system, hydrogen, atom)) heavy.push_back(atom);
            if (kind != Kind::kProtein) continue;
            protein.push_back(atom);
            const std::string& name = system.names[system.atoms[atom].name];
            if (name == "N" || name == "CA" || name == "C" || name == "BB") backbone.push_back(atom);
            if (name == "CA") alpha.push_back(atom);
        }
    }
    return groups;
}

std::vector<int32_t> without(const std::vector<int32_t>& atoms, const std::vector<int32_t>& others) {
    std::vector<int32_t> rest;
    std::ranges::set_difference(atoms, others, std::back_inserter(rest));
    return rest;
}

// The further groups that grompp makes when it has no index file, and that an .mdp file may therefore name.
NamedGroups gromacsGroups(const System& system, const std::vector<bool>& hydrogen, const NamedGroups& builtIn) {
    const std::vector<int32_t>& all = builtIn.at("system");
    NamedGroups groups{{"non-water", without(all, builtIn.at("water"))},
                       {"non-protein", without(all, builtIn.at("protein"))},
                       {"water_and_ions", without(all, builtIn.at("solute"))},
                       {"ion", builtIn.at("ions")},
                       {"protein-h", builtIn.at("protein")}};
    std::erase_if(groups["protein-h"], [&](int32_t atom) { return hydrogen[atom]; });
    std::vector<std::vector<int32_t>> byResidueName(system.names.size());
    for (const int32_t atom : groups["non-protein"]) byResidueName[system.atoms[atom].residueName].push_back(atom);
    for (size_t name = 0; name < byResidueName.size(); name++)
        if (!byResidueName[name].empty()) groups.try_emplace(system.names[name], std::move(byResidueName[name]));
    return groups;
}

// Which of `count` atoms or residues the ranges hold. With no range, all of them.
std::vector<bool> inRanges(const std::vector<std::string>& items, size_t count, const Location& location,
                           std::string_view what) {
    std::vector<bool> held(count, items.empty());
    for (const Range range : parseRanges(join(items, " "), location, what)) {
        if (range.last > int64_t(count))
            location.fail("{} reach {}, but the topology has only {}", what, range.last, count);
        std::fill(held.begin() + range.first - 1, held.begin() + range.last, true);
    }
    return held;
}

// Which of the system's names are among `wanted`. With none wanted, all of them.
std::vector<bool> inNames(const System& system, const std::vector<std::string>& wanted, const Location& location,
                          Warnings& warnings) {
    std::vector<bool> held(system.names.size(), wanted.empty());
    for (const std::string& name : wanted) {
        const auto found = std::ranges::find(system.names, name);
        if (found == system.names.end())
            warnings.add(location, "nothing in the topology is named '{}'", name);
        else
            held[found - system.names.begin()] = true;
    }
    return held;
}

std::vector<int32_t> select(const Settings::Selection& selection, const System& system,
                            const std::vector<bool>& hydrogen, const Location& location, Warnings& warnings) {
    const std::vector<Residue> residues = residuesOf(system);
    const std::vector<bool> byNumber = inRanges(selection.atoms, system.size(), location, "atoms");
    const std::vector<bool> byResidue = inRanges(selection.residues, residues.size(), location, "residues");
    const std::vector<bool> byName = inNames(system, selection.names, location, warnings);
    const std::vector<bool> byResidueName = inNames(system, selection.residueNames, location, warnings);
    std::vector<int32_t> atoms;
    for (size_t residue = 0; residue < residues.size(); residue++)
        for (int32_t index = residues[residue].first; index < residues[residue].end; index++) {
            const Atom& atom = system.atoms[index];
            if (selection.heavy && !isHeavy(system, hydrogen, index)) continue;
            if (byNumber[index] && byResidue[residue] && byName[atom.name] && byResidueName[atom.residueName])
                atoms.push_back(index);
        }
    if (atoms.empty()) location.fail("selects no atom; all that it gives must hold, and letter case matters in names");
    return atoms;
}

const std::vector<int32_t>* findGroup(const NamedGroups& groups, const std::string& name) {
    if (const auto exact = groups.find(name); exact != groups.end()) return &exact->second;
    for (const auto& [other, atoms] : groups)
        if (lower(other) == lower(name)) return &atoms;
    return nullptr;
}

}  // namespace

std::vector<Range> parseRanges(std::string text, const Location& location, std::string_view what) {
    std::ranges::replace(text, ',', ' ');
    std::vector<Range> ranges;
    for (const std::string_view field : split(text)) {
        const size_t dash = field.find('-');
        const auto first = toInteger(field.substr(0, dash));
        const auto last = dash == field.npos ? first : toInteger(field.substr(dash + 1));
        if (!first || !last || *first < 1 || *last < *first)
            location.fail("{} must be numbers from 1, or ranges such as 1-129; not '{}'", what, field);
        ranges.push_back({.first = *first, .last = *last});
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

Groups defineGroups(const System& system, const std::vector<bool>& hydrogen, NamedGroups own, const Settings& settings,
                    Warnings& warnings) {
    NamedGroups selected;
    for (const auto& [name, selection] : settings.groups) {
        const std::string where = Location{settings.file.native()}.say("groups.{}", name);
        selected[name] = select(selection, system, hydrogen, Location{where}, warnings);
    }
    Groups groups{.atomsPerCopy = system.size()};
    groups.sources.push_back(std::move(selected));
    if (settings.system.index) groups.sources.push_back(readIndex(*settings.system.index, system.size(), warnings));
    groups.sources.push_back(std::move(own));
    groups.sources.push_back(builtInGroups(system, hydrogen));
    groups.sources.back().merge(gromacsGroups(system, hydrogen, groups.sources.back()));
    return groups;
}

}  // namespace tallymd::input

std::vector<int32_t> tallymd::Groups::atoms(const std::string& name, const std::string& where) const {
    std::vector<int32_t> all = listed(name, where);
    std::ranges::sort(all);
    all.erase(std::unique(all.begin(), all.end()), all.end());
    return all;
}

std::vector<int32_t> tallymd::Groups::listed(const std::string& name, const std::string& where) const {
    const input::Location location{where};
    std::vector<std::string> known;
    for (const NamedGroups& source : sources) {
        if (const std::vector<int32_t>* group = input::findGroup(source, name)) {
            if (group->empty()) location.fail("the group '{}' has no atoms in this system", name);
            std::vector<int32_t> all;
            for (int32_t copy = 0; copy < copies; copy++)
                for (const int32_t atom : *group) all.push_back(atom + copy * atomsPerCopy);
            return all;
        }
        for (const auto& entry : source) known.push_back(entry.first);
    }
    location.fail("there is no group named '{}'; define it under groups or in system.index, or use one of: {}", name,
                  input::join(known, ", "));
}
