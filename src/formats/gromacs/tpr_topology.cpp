// The topology of a .tpr: names, one table of parameters, molecule types, their blocks, and groups.
#include <algorithm>
#include <set>
#include <utility>

#include "src/formats/gromacs/index.h"
#include "src/formats/gromacs/intermolecular.h"
#include "src/formats/gromacs/tpr_interactions.h"
#include "src/text/limits.h"

namespace tallymd::input {
namespace {

class TprTopologyReader {
public:
    TprTopologyReader(TprFile& file, RunInput& run) : file_(file), run_(run) {}

    void read(int32_t atoms, TprRestraints& restraints) {
        readSymbols();
        topology_.title = name();
        readParameters();
        const int32_t types = file_.count(4 * std::ssize(interactions_), "the number of molecule types");
        for (int32_t type = 0; type < types; type++) readMoleculeType();
        readBlocks(atoms, restraints);
        if (file_.flag()) readIntermolecular(atoms);
        if (!file_.since(kTprNoAtomTypes))  // each atom type's atomic number and implicit-solvent parameters
            file_.skip(file_.since(kTprNoImplicitSolvent) ? "i" : "rrrirr", file_.integer());
        readMaps();
        const std::vector<uint8_t> centreGroups = readGroups(atoms);
        for (TprRestraints::Reference& reference : restraints.references)
            reference.group = centreGroups.empty() ? 0 : centreGroups[reference.atom];
        const int64_t excluded = file_.since(kTprExclusionGroup) ? file_.longInteger() : 0;
        file_.skip("i", excluded);  // atoms that are all excluded from each other
        if (excluded > 0)
            run_.altered.push_back(
                file_.location().say("has a QM/MM or neural-network region, which the engine lacks"));
        dropUnusedTypes();
    }

private:
    struct Entry {
        int32_t interaction;
        Stored values{};
    };

    int32_t symbol() { return symbols_[file_.index(symbols_.size(), "a name's number")]; }
    const std::string& name() { return topology_.names.all()[symbol()]; }

    void readSymbols() {
        symbols_.resize(file_.count(8, "the number of names"));
        for (int32_t& symbol : symbols_) symbol = topology_.names(file_.string().substr(0, kMaxNameLength));
    }

    // The table starts with a Lennard-Jones entry for each pair of atom types.
    void readParameters() {
        const int32_t types = topology_.types = file_.count(1, "the number of atom types");
        if (types > kMaxTypes)
            file_.location().fail("more Lennard-Jones types are in use than the limit of {}", kMaxTypes);
        entries_.resize(file_.count(4, "the number of parameters"));
        if (types * types > std::ssize(entries_)) file_.damaged("the number of parameters");
        for (Entry& entry : entries_) entry.interaction = file_.index(interactions_.size(), "an interaction type");
        if (file_.doubleReal() != 12) refuse(file_.location(), "repulsion power other than 12");
        fudgeQq_ = file_.real();
        for (Entry& entry : entries_) {
            const std::string_view layout = interactions_[entry.interaction].layout;
            const size_t kept = std::min(layout.size(), entry.values.size());
            for (size_t i = 0; i < kept; i++) entry.values[i] = layout[i] == 'i' ? file_.integer() : file_.real();
            file_.skip(layout.substr(kept));  // the B state, or the reference of a position restraint
        }
        for (int32_t pair = 0; pair < types * types; pair++) {
            const std::string_view form = interactions_[entries_[pair].interaction].directive;
            if (form != kLennardJones && run_.unsupported.empty()) refuse(file_.location(), form);
            topology_.lennardJones.push_back({.c6 = entries_[pair].values[0], .c12 = entries_[pair].values[1]});
        }
        for (int32_t a = 0; a < types; a++)
            for (int32_t b = 0; b < a; b++)
                topology_.lennardJones[b * types + a] = topology_.lennardJones[a * types + b];
    }

    void refuse(const Location& location, std::string_view what) {
        run_.unsupported.push_back(
            location.say("the engine has no {}; remove it from the topology, or run this system in GROMACS", what));
    }

    void readMoleculeType() {
        Molecule& molecule = topology_.molecules.emplace_back();
        unsupported_.emplace_back();
        molecule.where = file_.location().say("molecule type {}", name());
        readAtoms(molecule);
        readTerms(molecule, molecule.parts.size());
        file_.skip("i", file_.count(4, "the number of charge groups") + int64_t(1));  // charge groups
        readExclusions(molecule);
        identifyHydrogens(molecule, topology_);
        for (auto& bond : molecule.chemicalBonds)
            bond.toHydrogen = molecule.hydrogen[bond.atoms[0]] || molecule.hydrogen[bond.atoms[1]];
    }

    void readAtoms(Molecule& molecule) {
        constexpr int kShell = 2;
        std::vector<Atom>& atoms = molecule.parts.atoms;
        atoms.resize(file_.count(32, "a molecule's number of atoms"));
        std::vector<std::array<int32_t, 3>> residues(file_.count(9, "a molecule's number of residues"));
        for (Atom& atom : atoms) {
            atom.mass = file_.real();
            atom.charge = file_.real();
            file_.skip("rr");  // the B state
            atom.type = file_.shortInteger();
            if (atom.type < 0 || atom.type >= topology_.types) file_.damaged("an atom's type");
            file_.shortInteger();  // the type in the B state
            if (file_.integer() == kShell) unsupported_.back().insert("shell particle");
            atom.residueNumber = file_.index(residues.size(), "an atom's residue");
            molecule.atomicNumbers.push_back(file_.integer());
        }
        for (Atom& atom : atoms) atom.name = symbol();
        file_.skip("ii", std::ssize(atoms));  // the names of the types
        for (auto& residue : residues) residue = {symbol(), file_.integer(), int32_t(file_.byte())};
        for (Atom& atom : atoms) {
            const auto [residueName, number, insertionCode] = residues[atom.residueNumber];
            atom.residueName = residueName;
            atom.residueNumber = number;
            if (insertionCode > ' ' && insertionCode <= '~') atom.insertionCode = char(insertionCode);
        }
    }

    // A list for each interaction type, in which a term is a parameter entry and its atoms.
    void readTerms(Molecule& molecule, int32_t atoms, Intermolecular* intermolecular = nullptr) {
        for (int32_t type = 0; type < std::ssize(interactions_); type++) {
            const Interaction& interaction = interactions_[type];
            const int32_t length = file_.count(4, "the length of a list of terms");
            if (length == 0) continue;
            if (interaction.atoms == 0 || length % (interaction.atoms + 1) != 0) file_.damaged("a list of terms");
            if (interaction.directive == kCentreSite && !intermolecular) {
                readCentres(molecule, type, length / 3);
                continue;
            }
            const Function* function =
                interaction.number == 0
                    ? nullptr
                    : &findFunction(interaction.directive, std::to_string(interaction.number), file_.location());
            if (!function || function->parameters < 0 || (intermolecular && !Intermolecular::allows(*function))) {
                if (interaction.directive != kImplicitSolvent)  // the settings say whether it is used
                    unsupported_.back().insert(function ? function->name : interaction.directive);
                file_.skip("i", length);  // the terms
                continue;
            }
            for (int32_t term = 0; term < length / (interaction.atoms + 1); term++)
                readTerm(molecule, atoms, type, *function, intermolecular);
        }
    }

    Stored parametersOfTerm(int32_t type) {
        if (interactions_[type].layout.empty()) {  // the connections that QM/MM adds name no valid entry
            file_.skip("i");
            return {};
        }
        const Entry& entry = entries_[file_.index(entries_.size(), "a term's parameters")];
        if (entry.interaction != type) file_.damaged("a term's parameters");
        return entry.values;
    }

    // A site has a term for each of its parents, whose parameters are their number and its weight.
    void readCentres(Molecule& molecule, int32_t type, int32_t terms) {
        std::vector<TermBuilder::Parent> parents;
        for (int32_t term = 0; term < terms; term++) {
            const Stored p = parametersOfTerm(type);
            const int32_t site = file_.index(molecule.parts.size(), "a term's atom");
            parents.push_back({.atom = file_.index(molecule.parts.size(), "a term's atom"), .weight = p[1]});
            if (double(parents.size()) < p[0]) continue;
            const TermBuilder builder{.molecule = molecule, .atoms = {site}, .location = {molecule.where}};
            builder.addCentre(std::exchange(parents, {}));
        }
        if (!parents.empty()) file_.damaged("a virtual site's number of atoms");
    }

    void readTerm(Molecule& molecule, int32_t atoms, int32_t type, const Function& function,
                  Intermolecular* intermolecular) {
        const Stored p = parametersOfTerm(type);
        std::array<int32_t, 5> a{};
        for (int i = 0; i < interactions_[type].atoms; i++) {
            a[i] = file_.index(atoms, "a term's atom");
            if (intermolecular) a[i] = intermolecular->numberOf(a[i]);
            if (std::find(a.begin(), a.begin() + i, a[i]) != a.begin() + i) file_.damaged("a term's atom");
        }
        if (function.directive == "cmap")
            molecule.parts.terms<Cmap>().push_back({.atoms = {a[0], a[1], a[2], a[3], a[4]}, .map = int32_t(p[0])});
        else if (function.directive == "settles")
            molecule.parts.waters.push_back({.atoms = {a[0], a[1], a[2]}, .oh = p[0], .hh = p[1]});
        else
            TermBuilder{.molecule = molecule, .atoms = a, .fudgeQq = fudgeQq_, .location = {molecule.where}}.add(
                function, asInTopology(function, p));
    }

    void readExclusions(Molecule& molecule) {
        const int32_t atoms = molecule.parts.size();
        if (file_.integer() != atoms) file_.damaged("the exclusions");
        const int32_t total = file_.count(4, "the number of exclusions");
        std::vector<int32_t> start(atoms + 1);
        for (int32_t& first : start) first = file_.integer();
        if (start[0] != 0 || start.back() != total || !std::ranges::is_sorted(start)) file_.damaged("the exclusions");
        for (int32_t atom = 0; atom < atoms; atom++)
            for (int32_t i = start[atom]; i < start[atom + 1]; i++)
                molecule.excluded.push_back({atom, file_.index(atoms, "an excluded atom")});
    }

    void readBlocks(int32_t atoms, TprRestraints& restraints) {
        int64_t first = 0;
        for (int32_t left = file_.count(20, "the number of blocks"); left > 0; left--) {
            const int32_t type = file_.index(topology_.molecules.size(), "a block's molecule type");
            const int64_t count = file_.index(atoms + 1, "a block's number of molecules");
            const System& parts = topology_.molecules[type].parts;
            const int64_t size = count * parts.size();
            if (first + size > atoms) file_.damaged("a block's number of molecules");
            file_.skip("i");  // the atoms in one molecule
            std::vector<Vec3> references(file_.count(12, "the number of restraint references"));
            for (Vec3& reference : references) reference = file_.vector();
            file_.skip("v", file_.integer());  // the B state
            if (size == 0) continue;

            topology_.blocks.push_back({.molecule = type, .count = count});
            if (!references.empty()) topology_.molecules[type].restrained = true;
            if (parts.hasPositionRestraints()) {
                if (std::ssize(references) != size) file_.damaged("the number of restraint references");
                for (int64_t atom = 0; atom < size; atom++)
                    restraints.references.push_back({.atom = int32_t(first + atom), .stored = references[atom]});
            }
            first += size;
        }
        if (first != atoms || file_.integer() != atoms) file_.damaged("the number of atoms");
    }

    void readIntermolecular(int32_t atoms) {
        Molecule molecule{.where = file_.location().say("[ intermolecular_interactions ]")};
        Intermolecular intermolecular(topology_, molecule);
        unsupported_.emplace_back();
        readTerms(molecule, atoms, &intermolecular);
        for (const std::string_view what : unsupported_.back()) refuse({molecule.where}, what);
        topology_.intermolecular = intermolecular.terms();
    }

    // Each energy is followed by three derivatives, which the engine works out for itself.
    void readMaps() {
        const int32_t count = file_.count(1, "the number of correction maps");
        const int32_t size = file_.integer();
        if (count > 0 && (size < 2 || size > kMaxMapSize)) file_.damaged("the size of a correction map");
        for (int32_t map = 0; map < count; map++) {
            topology_.maps.push_back({.size = size});
            for (int32_t point = 0; point < size * size; point++) {
                topology_.maps.back().energy.push_back(file_.real());
                file_.skip("rrr");
            }
        }
        for (const Molecule& molecule : topology_.molecules)
            for (const Cmap& term : molecule.parts.terms<Cmap>())
                if (term.map < 0 || term.map >= count) file_.damaged("the number of correction maps");
    }

    // Ten options, such as tc-grps, each divide the atoms among some named groups. Returns the division of comm-grps.
    std::vector<uint8_t> readGroups(int32_t atoms) {
        constexpr std::string_view kOptions[] = {"tc-grps",   "energygrps",        "", "", "", "",
                                                 "comm-grps", "compressed-x-grps", "", ""};
        std::array<std::vector<int32_t>, std::size(kOptions)> numbers;
        for (std::vector<int32_t>& list : numbers) {
            list.resize(file_.index(257, "a number of groups"));
            for (int32_t& number : list) number = file_.integer();
        }
        std::vector<int32_t> names(file_.count(4, "the number of groups"));
        for (int32_t& name : names) name = symbol();

        std::vector<uint8_t> centreGroups;
        for (size_t option = 0; option < numbers.size(); option++) {
            std::vector<uint8_t> groupOf(file_.count(1, "the length of a list of groups"));
            if (!groupOf.empty() && std::ssize(groupOf) != atoms) file_.damaged("the length of a list of groups");
            std::array<std::vector<int32_t>, 256> members;
            for (int32_t atom = 0; atom < std::ssize(groupOf); atom++) {
                groupOf[atom] = uint8_t(file_.byte());
                members[groupOf[atom]].push_back(atom);
            }
            std::vector<std::string> given;
            for (size_t group = 0; group < numbers[option].size() && !groupOf.empty(); group++) {
                if (size_t(numbers[option][group]) >= names.size()) file_.damaged("a group's name");
                std::string name = topology_.names.all()[names[numbers[option][group]]];
                if (name == "rest") continue;
                // grompp joins several compressed-x-grps under the first one's name, which another option may use too.
                if (topology_.groups.contains(name) && topology_.groups.at(name) != members[group]) name += kAndOthers;
                given.push_back(name);
                topology_.groups.try_emplace(name, std::move(members[group]));
            }
            if (!kOptions[option].empty() && !given.empty())
                run_.settings.options[folded(kOptions[option])] = {.name = std::string(kOptions[option]),
                                                                   .value = join(given, " ")};
            if (kOptions[option] == "comm-grps") centreGroups = std::move(groupOf);
        }
        return centreGroups;
    }

    void dropUnusedTypes() {
        std::vector<Molecule> used;
        std::vector<int32_t> numbers(topology_.molecules.size(), -1);
        for (Topology::Block& block : topology_.blocks) {
            if (numbers[block.molecule] < 0) {
                numbers[block.molecule] = int32_t(used.size());
                used.push_back(std::move(topology_.molecules[block.molecule]));
                for (const std::string_view what : unsupported_[block.molecule]) refuse({used.back().where}, what);
            }
            block.molecule = numbers[block.molecule];
        }
        topology_.molecules = std::move(used);
    }

    TprFile& file_;
    RunInput& run_;
    Topology& topology_ = run_.topology;
    const std::vector<Interaction> interactions_ = interactionsOf(file_);
    std::vector<int32_t> symbols_;  // in topology_.names
    std::vector<Entry> entries_;
    double fudgeQq_ = 1;
    std::vector<std::set<std::string_view>> unsupported_;  // by molecule type
};

}  // namespace

void readTprTopology(TprFile& file, int32_t atoms, RunInput& run, TprRestraints& restraints) {
    TprTopologyReader(file, run).read(atoms, restraints);
}

}  // namespace tallymd::input
