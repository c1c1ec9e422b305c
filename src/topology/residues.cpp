// A system's residues, their kinds, and the built-in groups that follow from those.
#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <utility>

#include "src/topology/input.h"
#include "src/topology/water.h"

namespace tallymd::input {
namespace {

bool namedLikeAminoAcid(const std::string& name, int inputVersion) {
    static const Fields kNames = split(
        "ala arg asn asp cys gln glu gly his ile leu lys met phe pro ser thr trp tyr val hid hie hip hsd hse hsp hisa "
        "hisb hisd hise hish his1 cyx cym cys2 cysh ash asph glh gluh lyn lysh lysn argn hyp ace nme nma nac nhe nh2");
    // Further protonation states, of Martini and of constant-pH force fields.
    static const Fields kSinceVersion2 = split("aspp glup lsn hih arn as4 gl4 aspt glut hspt lyst argt");
    const auto known = [&](std::string_view word) {
        return std::ranges::count(kNames, word) > 0 ||
               (inputVersion > 1 && std::ranges::count(kSinceVersion2, word) > 0);
    };
    const std::string word = lower(name);
    const bool terminal = word.size() == 4 && (word[0] == 'n' || word[0] == 'c');
    return known(word) || (terminal && known(word.substr(1))) || (inputVersion > 1 && isProteinInGromacs(name));
}

enum class ResidueKind { kProtein, kWater, kIon, kOther };

class Classifier {
public:
    Classifier(const System& system, int inputVersion)
        : system_(system), inputVersion_(inputVersion), rigid_(system.size()) {
        for (const RigidWater& water : system.waters) rigid_[water.atoms[0]] = true;
        for (const std::string& name : system.names) {
            const bool bead = name == "W" || name == "WF" || name == "PW";  // Martini's waters
            byName_.push_back(bead || namedLikeWater(name)             ? ResidueKind::kWater
                              : namedLikeAminoAcid(name, inputVersion) ? ResidueKind::kProtein
                                                                       : ResidueKind::kOther);
        }
    }

    ResidueKind kindOf(Residue residue) const {
        constexpr double kMinIonCharge = 0.5;  // some force fields scale the charges of ions down
        const Atom& first = system_.atoms[residue.first];
        if (rigid_[residue.first]) return ResidueKind::kWater;
        if (byName_[first.residueName] != ResidueKind::kOther) return byName_[first.residueName];
        if (residue.end == residue.first + 1 && system_.exclusions.of(residue.first).empty())
            return std::abs(first.charge) >= kMinIonCharge ? ResidueKind::kIon : ResidueKind::kOther;
        return isModifiedAminoAcid(residue) ? ResidueKind::kProtein : ResidueKind::kOther;
    }

private:
    // The residue has N, CA and C, or the bead BB that stands for all three, and is bonded into a chain there.
    bool isModifiedAminoAcid(Residue residue) const {
        int found = 0;
        bool linked = false;
        for (int32_t atom = residue.first; atom < residue.end; atom++) {
            const std::string& name = system_.names[system_.atoms[atom].name];
            const bool bead = name == "BB" && inputVersion_ > 1;
            if (name != "N" && name != "CA" && name != "C" && !bead) continue;
            found += bead ? 3 : 1;
            for (const int32_t other : system_.exclusions.of(atom))
                linked |= other < residue.first || other >= residue.end;
        }
        return found == 3 && linked;
    }

    const System& system_;
    int inputVersion_;
    std::vector<bool> rigid_;
    std::vector<ResidueKind> byName_;
};

std::string countOf(int64_t count, std::string_view noun) {
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace

// Files that have lost the insertion codes give amino acids such as an antibody's 82A and 82B one number, so the first
// atom's name also starts a residue there.
std::vector<Residue> residuesOf(const System& system, int inputVersion) {
    std::vector<Residue> residues;
    const auto starts = [&](int32_t index) {
        const Atom &first = system.atoms[residues.back().first], &atom = system.atoms[index];
        const bool marked = inputVersion > 1 ? system.startsResidue(index)
                                             : atom.firstOfResidue || atom.residueNumber != first.residueNumber ||
                                                   atom.residueName != first.residueName;
        return marked || (atom.name == first.name && namedLikeAminoAcid(system.names[atom.residueName], inputVersion));
    };
    for (int32_t index = 0; index < system.size(); index++) {
        if (index == 0 || starts(index)) residues.push_back({.first = index});
        residues.back().end = index + 1;
    }
    return residues;
}

std::vector<NamedGroup> builtInGroups(const System& system, int inputVersion) {
    const Classifier classifier(system, inputVersion);
    std::vector<ResidueKind> kinds;
    for (const Residue residue : residuesOf(system, inputVersion))
        kinds.resize(residue.end, classifier.kindOf(residue));
    std::vector<NamedGroup> groups;
    const auto add = [&](const char* name, const auto& holds) {
        NamedGroup& group = groups.emplace_back(NamedGroup{.name = name});
        for (int32_t atom = 0; atom < system.size(); atom++)
            if (holds(atom)) group.atoms.push_back(atom);
    };
    const auto protein = [&](int atom) { return kinds[atom] == ResidueKind::kProtein; };
    const auto water = [&](int atom) { return kinds[atom] == ResidueKind::kWater; };
    const auto ion = [&](int atom) { return kinds[atom] == ResidueKind::kIon; };
    const auto solvent = [&](int atom) { return water(atom) || ion(atom); };
    const auto is = [&](int atom, const char* name) {
        return protein(atom) && system.names[system.atoms[atom].name] == name;
    };
    // A Go model has a virtual site named CA on each BB, which would double a restraint on the backbone.
    const auto realAlpha = [&](int atom) {
        return is(atom, "CA") && (!system.atoms[atom].isSite() || inputVersion == 1);
    };
    add("backbone", [&](int atom) { return is(atom, "N") || realAlpha(atom) || is(atom, "C") || is(atom, "BB"); });
    add("c-alpha", [&](int atom) { return is(atom, "CA"); });
    add("heavy", [&](int atom) { return !solvent(atom) && system.atoms[atom].isHeavy(); });
    add("ion", ion);
    add("ions", ion);
    add("non-protein", std::not_fn(protein));
    add("non-water", std::not_fn(water));
    add("protein", protein);
    add("protein-h", [&](int atom) { return protein(atom) && !system.atoms[atom].hydrogen; });
    add("solute", std::not_fn(solvent));
    add("system", [](int) { return true; });
    add("water", water);
    add("water_and_ions", solvent);
    std::map<int32_t, std::vector<int32_t>> byResidueName;
    for (int32_t atom = 0; atom < system.size(); atom++)
        if (!protein(atom)) byResidueName[system.atoms[atom].residueName].push_back(atom);
    for (auto& [name, atoms] : byResidueName) groups.push_back({.name = system.names[name], .atoms = std::move(atoms)});
    return groups;
}

std::string describeAtoms(const System& system, const std::vector<int32_t>& atoms) {
    constexpr size_t kMaxKinds = 8;  // the last one stands for all further kinds
    constexpr int kVersion = Settings::kInputVersion;
    if (atoms.size() == 1) return system.describe(atoms[0]);
    Names nouns;
    std::vector<std::array<int64_t, 2>> counts;  // of atoms and of residues, by noun
    const Classifier classifier(system, kVersion);
    auto next = atoms.begin();
    for (const Residue residue : residuesOf(system, kVersion)) {
        const auto first = std::exchange(next, std::lower_bound(next, atoms.end(), residue.end));
        if (next == first) continue;
        const ResidueKind kind = classifier.kindOf(residue);
        std::string noun = system.names[system.atoms[residue.first].residueName] + " residue";
        if (kind == ResidueKind::kProtein) noun = "amino acid";
        if (kind == ResidueKind::kWater) noun = "water";
        const int32_t index = nouns(nouns.find(noun) < 0 && counts.size() + 1 >= kMaxKinds ? "other residue" : noun);
        counts.resize(nouns.all().size());
        counts[index] = {counts[index][0] + (next - first), counts[index][1] + 1};
    }
    std::vector<std::string> shares = nouns.all();
    for (size_t i = 0; i < shares.size(); i++)
        shares[i] = fmt::format("{} in {}", counts[i][0], countOf(counts[i][1], shares[i]));
    const int64_t sites = std::ranges::count_if(atoms, [&](int32_t atom) { return system.atoms[atom].isSite(); });
    return fmt::format("{} atoms ({}){}", atoms.size(), join(shares, ", "),
                       sites > 0 ? ", among them " + countOf(sites, "virtual site") : "");
}

}  // namespace tallymd::input
