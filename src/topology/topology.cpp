#include "src/topology/topology.h"

#include <algorithm>
#include <numeric>
#include <set>
#include <utility>

#include "kernels/physics/random.h"
#include "src/formats/gromacs/repartition.h"
#include "src/text/limits.h"

namespace tallymd::input {
namespace {

AtomPair ordered(const int32_t* atoms) { return {std::min(atoms[0], atoms[1]), std::max(atoms[0], atoms[1])}; }

// In amu. Beyond these, a mass or its inverse comes too close to the range of single precision.
constexpr double kMinMass = 1e-12, kMaxMass = 1e30;

// PDB-style names may start with a digit.
bool namedLikeHydrogen(std::string_view name) {
    const size_t letter = name.find_first_not_of("0123456789");
    return letter != name.npos && (name[letter] == 'H' || name[letter] == 'h');
}

// Checks and completes one kind of molecule.
struct Finisher {
    Molecule& molecule;
    const Names& names;
    System& parts = molecule.parts;
    Location location{molecule.where};
    std::vector<int32_t> waterOf = std::vector<int32_t>(parts.size(), -1);

    std::string describe(int atom) const {
        return fmt::format("atom {} ({})", atom + 1, names.all()[parts.atoms[atom].name]);
    }
    bool isSite(int atom) const { return parts.atoms[atom].mass == 0; }

    void checkMasses() const {
        for (int atom = 0; atom < parts.size(); atom++)
            if (const double mass = parts.atoms[atom].mass; mass > 0 && (mass < kMinMass || mass > kMaxMass))
                location.fail("{} has a mass of {} amu, and the limits are {} and {}", describe(atom), mass, kMinMass,
                              kMaxMass);
    }

    void checkSites() const {
        std::vector<bool> built(parts.size());
        for (const VirtualSite& site : parts.sites) {
            const int atom = site.atoms[0];
            if (!isSite(atom)) location.fail("{} is a virtual site, so its mass must be 0", describe(atom));
            const bool continues = site.atoms[1] == atom;
            if (built[atom] != continues) location.fail("the virtual site {} is built twice", describe(atom));
            built[atom] = true;
        }
        for (int atom = 0; atom < parts.size(); atom++)
            if (!built[atom] && !(parts.atoms[atom].mass > 0))
                location.fail("{} has no mass and is not a virtual site", describe(atom));
    }

    // Puts each site after those that it is built from (Kahn's algorithm).
    void orderSites() const {
        std::vector<std::vector<VirtualSite>> entries(parts.size());
        std::vector<std::vector<int>> children(parts.size());
        std::vector<int> unbuiltParents(parts.size()), ready;
        for (const VirtualSite& site : parts.sites) {
            const int atom = site.atoms[0];
            entries[atom].push_back(site);
            for (const int parent : site.atoms) {
                if (parent == atom || !isSite(parent)) continue;
                children[parent].push_back(atom);
                unbuiltParents[atom]++;
            }
        }
        for (const VirtualSite& site : parts.sites)
            if (unbuiltParents[site.atoms[0]] == 0 && site.atoms[1] != site.atoms[0]) ready.push_back(site.atoms[0]);
        parts.sites.clear();
        for (size_t next = 0; next < ready.size(); next++) {
            const int atom = ready[next];
            parts.sites.insert(parts.sites.end(), entries[atom].begin(), entries[atom].end());
            for (const int child : children[atom])
                if (--unbuiltParents[child] == 0) ready.push_back(child);
        }
        for (int atom = 0; atom < parts.size(); atom++)
            if (unbuiltParents[atom] > 0)
                location.fail("{} depends on virtual sites that are built from each other", describe(atom));
    }

    // SETTLE needs hydrogens of equal mass; any other rigid water is three constraints.
    void checkWaters() {
        std::erase_if(parts.waters, [&](const RigidWater& water) {
            const auto [o, h1, h2] = water.atoms;
            if (!(water.hh > 0 && water.hh < 2 * water.oh))
                location.fail("the lengths of the rigid water at {} make no triangle", describe(o));
            if (parts.atoms[h1].mass == parts.atoms[h2].mass) return false;
            parts.constraints.push_back({.atoms = {o, h1}, .length = water.oh});
            parts.constraints.push_back({.atoms = {o, h2}, .length = water.oh});
            parts.constraints.push_back({.atoms = {h1, h2}, .length = water.hh});
            return true;
        });
        for (size_t water = 0; water < parts.waters.size(); water++)
            for (const int atom : parts.waters[water].atoms) {
                if (isSite(atom)) location.fail("the virtual site {} cannot be constrained", describe(atom));
                if (waterOf[atom] >= 0) location.fail("{} is in two rigid waters", describe(atom));
                waterOf[atom] = int32_t(water);
            }
    }

    // Rigid water keeps its masses: it does not limit the time step, and heavier hydrogens would slow it.
    void repartition(double hydrogenMass) {
        std::vector<bool> done(parts.size());
        for (const auto& bond : molecule.chemicalBonds) {
            auto [light, heavy] = bond.atoms;
            if (molecule.hydrogen[heavy]) std::swap(light, heavy);
            if (!molecule.hydrogen[light] || molecule.hydrogen[heavy] || done[light]) continue;
            if (isSite(light) || isSite(heavy) || waterOf[light] >= 0) continue;
            done[light] = true;
            parts.atoms[heavy].mass -= hydrogenMass - parts.atoms[light].mass;
            parts.atoms[light].mass = hydrogenMass;
            if (parts.atoms[heavy].mass < 1)
                location.fail("system.hydrogen_mass of {} leaves {} with less than 1 amu", hydrogenMass,
                              describe(heavy));
        }
    }

    // The topology's own constraints come first, so their lengths beat those of bonds on the same pair.
    void constrain(ConstrainedBonds which) {
        const size_t given = parts.constraints.size();
        std::set<std::pair<int, int32_t>> replaced;
        for (const auto& bond : molecule.chemicalBonds) {
            const auto [i, j] = bond.atoms;
            const bool wanted =
                which == ConstrainedBonds::kAll || (which == ConstrainedBonds::kHydrogen && bond.toHydrogen);
            if (!wanted || bond.term < 0 || isSite(i) || isSite(j)) continue;
            replaced.emplace(bond.kind, bond.term);
            parts.constraints.push_back({.atoms = {i, j}, .length = molecule.restLength(bond)});
        }
        molecule.eraseBonds([&](int kind, int32_t term, AtomPair) { return replaced.contains({kind, term}); });

        std::map<AtomPair, double> lengths;
        std::vector<Constraint> unique;
        for (size_t index = 0; index < parts.constraints.size(); index++) {
            const Constraint& constraint = parts.constraints[index];
            const auto [i, j] = constraint.atoms;
            const auto fail = [&](const char* why) {
                location.fail("the constraint between {} and {} {}", describe(constraint.atoms[0]),
                              describe(constraint.atoms[1]), why);
            };
            if (isSite(i) || isSite(j)) fail("holds a virtual site");
            if (waterOf[i] != waterOf[j]) fail("reaches into a rigid water, which is not supported");
            if (waterOf[i] >= 0) continue;
            const auto [first, added] = lengths.emplace(ordered(constraint.atoms), constraint.length);
            if (index < given && first->second != constraint.length) fail("is given with two lengths");
            if (!(first->second > 0)) fail("needs a length above 0");
            if (added) unique.push_back(constraint);
        }
        parts.constraints = std::move(unique);
    }

    // A site may lie on a parent, or on another site of that parent, without being excluded from it if the two do not
    // interact. The pair kernels would divide by their distance, so they get the exclusion, which changes no energy.
    // Two that coincide when the atoms are at random positions always do.
    void excludeCoincident(const Topology& topology) {
        constexpr float kRounding = 1e-5f;
        if (parts.sites.empty()) return;
        const Lattice<float> box(Box{{1000, 0, 0}, {0, 1000, 0}, {0, 0, 1000}});
        std::vector<Float3> x(parts.size());
        for (int atom = 0; atom < parts.size(); atom++)
            x[atom] = Random({}, Purpose::kMinimiser, 0).normals<float>(atom).vector;
        std::map<int32_t, std::set<int32_t>> families;  // each parent with its sites
        for (const VirtualSite& site : parts.sites) {
            const auto [atom, i, j, k] = site.atoms;
            const VirtualSiteOf<float> rule{
                .form = site.form, .a = float(site.a), .b = float(site.b), .c = float(site.c)};
            x[atom] = SiteFrame(rule, {x[atom], x[i], x[j], x[k]}, box).position();
            for (const int32_t parent : {i, j, k}) families[parent].insert({parent, atom});
        }
        for (const auto& [parent, family] : families) {
            if (family.size() > kMaxExclusionsPerAtom)
                location.fail("more than the limit of {} virtual sites are built on {}", kMaxExclusionsPerAtom,
                              describe(parent));
            for (const int32_t i : family)
                for (const int32_t j : family) {
                    if (i >= j || !(norm2(x[i] - x[j]) < kRounding * kRounding)) continue;
                    const Atom &a = parts.atoms[i], &b = parts.atoms[j];
                    const auto [c6, c12] = topology.lennardJones[a.type * topology.types + b.type];
                    if (c6 == 0 && c12 == 0 && a.charge * b.charge == 0) molecule.excluded.push_back({i, j});
                }
        }
    }

    void exclude() {
        parts.exclusions = adjacencyLists(parts.size(), molecule.excluded);
        for (int atom = 0; atom < parts.size(); atom++)
            if (parts.exclusions.of(atom).size() > kMaxExclusionsPerAtom)
                location.fail("{} has more than the limit of {} exclusions", describe(atom), kMaxExclusionsPerAtom);
    }
};

// Keeps the types in use, one for each distinct row of the table.
void mergeTypes(Topology& topology, System& system) {
    std::vector<int> merged(topology.types, -1), used, kept;
    for (const Molecule& molecule : topology.molecules)
        for (const Atom& atom : molecule.parts.atoms)
            if (std::exchange(merged[atom.type], 0) < 0) used.push_back(atom.type);
    const auto pair = [&](int a, int b) { return topology.lennardJones[a * topology.types + b]; };
    std::map<std::vector<double>, int> rows;
    for (const int type : used) {
        std::vector<double> row;
        for (const int other : used) row.insert(row.end(), {pair(type, other).c6, pair(type, other).c12});
        const auto [entry, added] = rows.emplace(std::move(row), kept.size());
        if (added) kept.push_back(type);
        merged[type] = entry->second;
    }
    system.types = int(kept.size());
    for (const int a : kept)
        for (const int b : kept) system.lennardJones.push_back(pair(a, b));
    for (Molecule& molecule : topology.molecules)
        for (Atom& atom : molecule.parts.atoms) atom.type = merged[atom.type];
}

// Grows geometrically, so that many short blocks take linear time too.
template <class T>
void makeRoom(std::vector<T>& list, int64_t more) {
    const size_t size = list.size() + more;
    if (size > list.capacity()) list.reserve(std::max(size, list.size() * 3 / 2));
}

void checkLimits(const System& system, const System& part, int64_t copies, const Location& location) {
    const auto check = [&](int64_t had, int64_t each, int64_t limit, const char* what) {
        if (each > 0 && copies > (limit - had) / each)
            location.fail("the system would have more {} than the limit of {}", what, limit);
    };
    check(system.size(), part.size(), kMaxAtoms, "atoms");
    check(restraintCount(system), restraintCount(part), kMaxAtoms, "position restraints");
    check(std::ssize(system.exclusions.partners), std::ssize(part.exclusions.partners), kMaxTerms, "exclusions");
    forEachTermList(
        [&](auto list) { check(std::ssize(list(system)), std::ssize(list(part)), kMaxTerms, "terms of one kind"); });
}

}  // namespace

int32_t Names::operator()(std::string_view name) {
    if (const int32_t number = find(name); number >= 0) return number;
    all_.emplace_back(name);
    return numbers_[all_.back()] = int32_t(all_.size() - 1);
}

int32_t Names::find(std::string_view name) const {
    const auto found = numbers_.find(name);
    return found == numbers_.end() ? -1 : found->second;
}

double Molecule::restLength(const ChemicalBond& bond) const {
    double length = 0;
    withType(BondedKinds{}, bond.kind, [&]<class Kind>(Kind) {
        if constexpr (kIsBond<Kind>) length = parts.terms<Kind>()[bond.term].length;
    });
    return length;
}

void Molecule::eraseBonds(const std::function<bool(int, int32_t, AtomPair)>& erased) {
    forEachType(BondedKinds{}, [&]<class Kind>(int kind, Kind) {
        if constexpr (kIsBond<Kind>) {
            std::vector<Kind> kept;
            std::vector<int32_t> renumbered;
            for (const Kind& bond : parts.terms<Kind>()) {
                const bool keep = !erased(kind, int32_t(renumbered.size()), std::to_array(bond.atoms));
                renumbered.push_back(keep ? int32_t(kept.size()) : -1);
                if (keep) kept.push_back(bond);
            }
            parts.terms<Kind>() = std::move(kept);
            for (ChemicalBond& bond : chemicalBonds)
                if (bond.kind == kind && bond.term >= 0) bond.term = renumbered[bond.term];
        }
    });
}

int64_t Topology::atoms() const {
    int64_t sum = 0;
    for (const Block& block : blocks) sum += block.count * molecules[block.molecule].parts.size();
    return sum;
}

void identifyHydrogens(Molecule& molecule, Topology& topology) {
    constexpr double kHeaviestHydrogen = 5;  // amu, with room for repartitioning
    std::vector<bool> bonded(molecule.parts.size());
    for (const auto& bond : molecule.chemicalBonds)
        for (const int32_t atom : bond.atoms) bonded[atom] = true;
    for (int index = 0; index < molecule.parts.size(); index++) {
        const Atom& atom = molecule.parts.atoms[index];
        const std::string& name = topology.names.all()[atom.name];
        const int number = molecule.atomicNumbers[index];
        bool hydrogen = number > 0 ? number == 1 : namedLikeHydrogen(name);
        if (hydrogen != namedLikeHydrogen(name) && bonded[index] && atom.mass > 0) {
            hydrogen = atom.mass < kHeaviestHydrogen;
            topology.warnings.add(Location{molecule.where},
                                  "atom {} is named {} but has atomic number {}; as its mass is {:g} amu, it is {}",
                                  index + 1, name, number, atom.mass,
                                  hydrogen ? "taken as a hydrogen" : "not taken as a hydrogen");
        }
        molecule.hydrogen.push_back(hydrogen);
    }
}

Exclusions adjacencyLists(int atoms, const std::vector<AtomPair>& pairs) {
    std::vector<AtomPair> both;
    for (const auto [i, j] : pairs)
        if (i != j) both.insert(both.end(), {{i, j}, {j, i}});
    std::sort(both.begin(), both.end());
    both.erase(std::unique(both.begin(), both.end()), both.end());
    Exclusions lists;
    lists.start.assign(atoms + 1, 0);
    for (const auto [i, j] : both) {
        lists.start[i + 1]++;
        lists.partners.push_back(j);
    }
    std::partial_sum(lists.start.begin(), lists.start.end(), lists.start.begin());
    return lists;
}

int64_t restraintCount(const System& system) {
    return std::ssize(system.terms<PositionRestraint>()) + std::ssize(system.terms<FlatBottomedRestraint>());
}

void append(System& system, const System& part, int64_t copies, int64_t firstResidueShift, int64_t residueStep,
            const Location& location) {
    checkLimits(system, part, copies, location);
    const int64_t first = system.size();
    Exclusions& exclusions = system.exclusions;
    makeRoom(exclusions.partners, copies * part.exclusions.partners.size());
    makeRoom(exclusions.start, copies * part.size());
    makeRoom(system.atoms, copies * part.size());
    for (int64_t copy = 0; copy < copies; copy++) {
        const int32_t offset = system.size();
        for (int atom = 0; atom < part.size(); atom++) {
            int32_t& residue = system.atoms.emplace_back(part.atoms[atom]).residueNumber;
            residue = int32_t((residue + firstResidueShift + copy * residueStep) % INT32_MAX);
            for (const int32_t partner : part.exclusions.of(atom)) exclusions.partners.push_back(partner + offset);
            exclusions.start.push_back(int32_t(exclusions.partners.size()));
        }
    }
    forEachTermList([&](auto list) {
        makeRoom(list(system), copies * list(part).size());
        for (int64_t copy = 0; copy < copies; copy++)
            for (const auto& term : list(part))
                for (int32_t& atom : list(system).emplace_back(term).atoms) atom += int32_t(first + copy * part.size());
    });
}

System assemble(Topology topology, const Settings& settings) {
    repartitionMasses(topology, settings.system.massRepartitionFactor);
    for (Molecule& molecule : topology.molecules) {
        Finisher finisher{molecule, topology.names};
        finisher.checkMasses();
        finisher.checkSites();
        finisher.orderSites();
        finisher.checkWaters();
        if (settings.system.hydrogenMass) finisher.repartition(*settings.system.hydrogenMass);
        finisher.constrain(settings.constrainedBonds);
        finisher.excludeCoincident(topology);
        finisher.exclude();
        if (!molecule.parts.atoms.empty()) molecule.parts.atoms[0].firstOfMolecule = true;
    }
    System system;
    mergeTypes(topology, system);
    system.title = topology.title;
    system.names = topology.names.all();
    system.maps = std::move(topology.maps);

    // As in GROMACS, chains keep their residue numbers, and molecules of one residue are counted on from the highest.
    const auto isChain = [](const System& part) {
        for (int atom = 1; atom < part.size(); atom++)
            if (part.startsResidue(atom)) return true;
        return false;
    };
    int64_t lastResidue = 0;
    for (const Molecule& molecule : topology.molecules) {
        if (!isChain(molecule.parts)) continue;
        for (const Atom& atom : molecule.parts.atoms) lastResidue = std::max<int64_t>(lastResidue, atom.residueNumber);
    }
    for (const auto [index, count] : topology.blocks) {
        const Molecule& molecule = topology.molecules[index];
        const bool counted = !isChain(molecule.parts);
        const int64_t shift = counted ? lastResidue + 1 - molecule.parts.atoms[0].residueNumber : 0;
        append(system, molecule.parts, count, shift, counted, Location{molecule.where});
        if (counted) lastResidue += count;
    }
    forEachType(BondedKinds{}, [&]<class Kind>(int, Kind) {
        for (const Kind& term : std::get<std::vector<Kind>>(topology.intermolecular.lists))
            system.terms<Kind>().push_back(term);
    });
    return system;
}

}  // namespace tallymd::input
