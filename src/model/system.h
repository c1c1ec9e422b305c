// Everything about a system that stays the same during a run. Atoms are numbered from 0, in input order.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "kernels/physics/bonded.h"
#include "kernels/physics/constraints.h"
#include "kernels/physics/sites.h"
#include "src/model/perturbation.h"

namespace tallymd {

using VirtualSite = VirtualSiteOf<double>;
using Constraint = ConstraintOf<double>;

using AtomPair = std::array<int32_t, 2>;

template <class T>
void sortUnique(std::vector<T>& values) {
    std::ranges::sort(values);
    values.erase(std::unique(values.begin(), values.end()), values.end());
}

enum class ParticleKind : uint8_t { kMobile, kVirtualSite, kFrozen };

struct Atom {
    double mass;                // amu; a virtual site has none
    double charge;              // e
    int32_t type;               // a row of System::lennardJones
    int32_t name, residueName;  // indices in System::names
    int32_t residueNumber;      // as the files give it
    char insertionCode = ' ', chain = ' ';
    // Where a file marks a boundary that the members above may not show. Ask System::startsResidue for all of them.
    bool firstOfResidue = false, firstOfMolecule = false;
    bool hydrogen = false;
    ParticleKind kind = ParticleKind::kMobile;

    bool isMobile() const { return kind == ParticleKind::kMobile; }
    bool isFrozen() const { return kind == ParticleKind::kFrozen; }
    bool isSite() const { return kind == ParticleKind::kVirtualSite; }
    bool isHeavy() const { return !hydrogen && !isSite(); }
    double inverseMass() const { return isMobile() ? 1 / mass : 0; }
};

struct LennardJones {
    double c6, c12;
};

// Rigid three-atom water whose hydrogens have equal masses.
struct RigidWater {
    int32_t atoms[3];  // O, H, H
    double oh, hh;

    std::array<Constraint, 3> constraints() const {
        return {{{{atoms[0], atoms[1]}, oh}, {{atoms[0], atoms[2]}, oh}, {{atoms[1], atoms[2]}, hh}}};
    }
};

// Energies on a size x size grid that starts at -180 degrees; the second angle runs fastest.
struct CorrectionMap {
    int size;
    std::vector<double> energy;
};

// For each atom, the other atoms that it has no nonbonded interaction with: ascending, and listed both ways.
struct Exclusions {
    std::vector<int32_t> start{0}, partners;  // start has one more element than there are atoms

    std::span<const int32_t> of(int atom) const {
        return {partners.data() + start[atom], partners.data() + start[atom + 1]};
    }
};

// One vector for each kind of bonded term.
template <class Kinds>
struct TermLists;
template <class... Kinds>
struct TermLists<TypeList<Kinds...>> {
    std::tuple<std::vector<Kinds>...> lists;
};

// Groups that share no atom. Both members are empty where the settings name no groups.
struct Partition {
    std::vector<std::string> names;
    std::vector<uint8_t> groupOf;  // by atom; names.size() for an atom in no group
};

class ForceProvider;

struct System {
    std::string title;
    std::vector<Atom> atoms;
    std::vector<std::string> names;

    int types = 0;                           // only those in use; types with identical rows are merged
    std::vector<LennardJones> lennardJones;  // types x types, symmetric
    Exclusions exclusions;

    TermLists<BondedKinds> bonded;  // see terms(); bonds that are constrained are in `constraints` instead
    std::vector<CorrectionMap> maps;

    std::vector<RigidWater> waters;       // their atoms are in no other constraint, and none is frozen
    std::vector<Constraint> constraints;  // each pair once
    std::vector<VirtualSite> sites;
    Perturbation perturbation;
    std::vector<std::shared_ptr<const ForceProvider>> forces;
    Partition thermostatGroups, comGroups;
    // By atom, if any is frozen: the start, with whole molecules. A barostat keeps frozen atoms at images of these.
    std::vector<Vec3> frozenPositions;

    template <class Kind>
    std::vector<Kind>& terms() {
        return std::get<std::vector<Kind>>(bonded.lists);
    }
    template <class Kind>
    const std::vector<Kind>& terms() const {
        return std::get<std::vector<Kind>>(bonded.lists);
    }

    int size() const { return int(atoms.size()); }
    const LennardJones& pair(int typeA, int typeB) const { return lennardJones[typeA * types + typeB]; }
    int64_t positionRestraints() const;  // of all kinds
    bool hasPositionRestraints() const { return positionRestraints() > 0; }
    Vec3 restrainedAxes() const;  // 1 on each axis along which some position restraint acts
    bool hasLennardJones(int type) const;
    bool isPerturbed(int atom) const;
    Atom inStateB(int atom) const;
    // The back ends' own pair sums leave out every pair with a perturbed atom, excluded or not.
    double pairCharge(int atom) const { return isPerturbed(atom) ? 0 : atoms[atom].charge; }
    bool startsResidue(int atom) const;
    bool areFrozen(int a, int b) const { return atoms[a].isFrozen() && atoms[b].isFrozen(); }
    // For messages: "atom 17 (CA of LYS 1)", counting from 1.
    std::string describe(int atom) const;
};

// Copies without a perturbation. The atoms of the first are in state B. In the second, each has the larger of its two
// charges and the more repulsive of its two types, and each bond has the stiffer of its two forms.
System stateB(const System& system);
System strongerEnds(const System& system);

double kineticEnergy(const System& system, const std::vector<Vec3>& velocities);

// Zeroes the velocities of frozen atoms and virtual sites.
template <class T>
void stopImmobile(const System& system, std::vector<Vector3<T>>& velocities) {
    for (size_t i = 0; i < velocities.size(); i++)
        if (!system.atoms[i].isMobile()) velocities[i] = {};
}

// Calls visit(restraint) for the position restraints of every kind. The system may be const or not.
template <class AnySystem, class Visit>
void forEachPositionRestraint(AnySystem& system, const Visit& visit) {
    forEachType(PositionRestraintKinds{}, [&]<class Kind>(int, Kind) {
        for (auto& restraint : system.template terms<Kind>()) visit(restraint);
    });
}

}  // namespace tallymd
