#include "src/topology/residues.h"

#include <algorithm>
#include <cmath>
#include <iterator>

#include "src/formats/gromacs/index.h"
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

std::vector<int32_t> without(const std::vector<int32_t>& atoms, const std::vector<int32_t>& others) {
    std::vector<int32_t> rest;
    std::ranges::set_difference(atoms, others, std::back_inserter(rest));
    return rest;
}

NamedGroups groupsByKind(const System& system, const std::vector<bool>& hydrogen, int inputVersion) {
    NamedGroups groups;
    auto &all = groups["system"], &protein = groups["protein"], &backbone = groups["backbone"],
         &alpha = groups["c-alpha"], &heavy = groups["heavy"], &water = groups["water"], &ions = groups["ions"],
         &solute = groups["solute"];
    const Classifier classifier(system, inputVersion);
    for (const Residue residue : residuesOf(system, inputVersion)) {
        const ResidueKind kind = classifier.kindOf(residue);
        for (int32_t atom = residue.first; atom < residue.end; atom++) {
            all.push_back(atom);
            if (kind == ResidueKind::kWater) water.push_back(atom);
            if (kind == ResidueKind::kIon) ions.push_back(atom);
            if (kind == ResidueKind::kWater || kind == ResidueKind::kIon) continue;
            solute.push_back(atom);
            if (isHeavy(system, hydrogen, atom)) heavy.push_back(atom);
            if (kind != ResidueKind::kProtein) continue;
            protein.push_back(atom);
            const std::string& name = system.names[system.atoms[atom].name];
            if (name == "CA") alpha.push_back(atom);
            // A Go model has a virtual site named CA on each BB, which would double a restraint on the backbone.
            if (system.atoms[atom].mass == 0 && name == "CA" && inputVersion > 1) continue;
            if (name == "N" || name == "CA" || name == "C" || name == "BB") backbone.push_back(atom);
        }
    }
    return groups;
}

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

std::vector<NamedGroup> builtInGroups(const System& system, const std::vector<bool>& hydrogen, int inputVersion) {
    NamedGroups groups = groupsByKind(system, hydrogen, inputVersion);
    groups["non-water"] = without(groups["system"], groups["water"]);
    groups["non-protein"] = without(groups["system"], groups["protein"]);
    groups["water_and_ions"] = without(groups["system"], groups["solute"]);
    groups["ion"] = groups["ions"];
    groups["protein-h"] = groups["protein"];
    std::erase_if(groups["protein-h"], [&](int32_t atom) { return hydrogen[atom]; });
    std::vector<std::vector<int32_t>> byResidueName(system.names.size());
    for (const int32_t atom : groups["non-protein"]) byResidueName[system.atoms[atom].residueName].push_back(atom);

    std::vector<NamedGroup> list;
    for (auto& [name, atoms] : groups) list.push_back({.name = name, .atoms = std::move(atoms)});
    for (size_t name = 0; name < byResidueName.size(); name++)
        if (!byResidueName[name].empty())
            list.push_back({.name = system.names[name], .atoms = std::move(byResidueName[name])});
    return list;
}

std::string describeAtoms(const System& system, const std::vector<int32_t>& atoms) {
    constexpr size_t kMaxKinds = 8;  // the last one stands for all further kinds
    constexpr int kVersion = Settings::kInputVersion;
    if (atoms.size() == 1) return system.describe(atoms[0]);
    struct Share {
        std::string noun;
        int64_t atoms = 0, residues = 0;
    };
    std::vector<Share> shares;
    const Classifier classifier(system, kVersion);
    auto next = atoms.begin();
    for (const Residue residue : residuesOf(system, kVersion)) {
        const auto first = next;
        while (next != atoms.end() && *next < residue.end) next++;
        if (next == first) continue;
        const ResidueKind kind = classifier.kindOf(residue);
        const std::string noun = kind == ResidueKind::kProtein ? "amino acid"
                                 : kind == ResidueKind::kWater
                                     ? "water"
                                     : system.names[system.atoms[residue.first].residueName] + " residue";
        auto share = std::ranges::find(shares, noun, &Share::noun);
        if (share == shares.end()) {
            if (shares.size() < kMaxKinds)
                shares.push_back({.noun = shares.size() + 1 < kMaxKinds ? noun : "other residue"});
            share = shares.end() - 1;
        }
        share->atoms += next - first;
        share->residues++;
    }
    std::vector<std::string> parts;
    parts.reserve(shares.size());
    for (const Share& share : shares)
        parts.push_back(fmt::format("{} in {}", share.atoms, countOf(share.residues, share.noun)));
    const int64_t sites = std::ranges::count_if(atoms, [&](int32_t atom) { return system.atoms[atom].mass == 0; });
    return fmt::format("{} atoms ({}){}", atoms.size(), join(parts, ", "),
                       sites > 0 ? ", among them " + countOf(sites, "virtual site") : "");
}

}  // namespace tallymd::input
