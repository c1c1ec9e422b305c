#include "src/topology/water.h"

#include <algorithm>

namespace tallymd::input {
namespace {

// For each atom, the water that it is in, or -1.
class WaterIndex {
public:
    WaterIndex(int atoms, const std::vector<WaterResidue>& waters) : waterOf_(atoms, -1) {
        for (int32_t index = 0; index < int32_t(waters.size()); index++) {
            const WaterResidue& water = waters[index];
            for (const int32_t atom : {water.oxygen, water.hydrogens[0], water.hydrogens[1]}) waterOf_[atom] = index;
            for (const int32_t atom : water.extraPoints) waterOf_[atom] = index;
        }
    }

    // The water that holds all the atoms of a term, or -1.
    template <class Term>
    int32_t of(const Term& term) const {
        const int32_t water = waterOf_[term.atoms[0]];
        for (const int32_t atom : term.atoms)
            if (waterOf_[atom] != water) return -1;
        return water;
    }

private:
    std::vector<int32_t> waterOf_;
};

std::vector<WaterResidue> residuesShapedLikeWater(const Molecule& molecule, const Names& names) {
    const std::vector<Atom>& atoms = molecule.parts.atoms;
    std::vector<WaterResidue> waters;
    for (size_t atom = 0; atom < atoms.size();) {
        const size_t start = atom;
        const Atom& first = atoms[start];
        std::vector<int32_t> heavy, light, extra;
        for (; atom < atoms.size() && (atom == start || !molecule.parts.startsResidue(int(atom))); atom++) {
            auto& list = atoms[atom].mass == 0 ? extra : molecule.hydrogen[atom] ? light : heavy;
            list.push_back(int32_t(atom));
        }
        if (heavy.size() == 1 && light.size() == 2 && extra.size() <= 2)
            waters.push_back({.oxygen = heavy[0],
                              .hydrogens = {light[0], light[1]},
                              .extraPoints = extra,
                              .name = names.all()[first.residueName]});
    }
    return waters;
}

}  // namespace

bool namedLikeWater(const std::string& name) {
    static const Fields kNames = split("wat hoh h2o sol spc spce spf tip3 tip4 tip5 tp3 tp4 tp5 t3p t4p t5p opc opc3");
    return std::find(kNames.begin(), kNames.end(), lower(name)) != kNames.end();
}

std::vector<WaterResidue> findWaters(const Molecule& molecule, const Names& names) {
    const System& parts = molecule.parts;
    std::vector<WaterResidue> waters = residuesShapedLikeWater(molecule, names);
    const WaterIndex index(parts.size(), waters);
    for (const auto& bond : molecule.chemicalBonds) {
        if (bond.term < 0 || index.of(bond) < 0) continue;
        WaterResidue& water = waters[index.of(bond)];
        const double length = molecule.restLength(bond);
        const auto holds = [&](int32_t atom) { return bond.atoms[0] == atom || bond.atoms[1] == atom; };
        if (holds(water.hydrogens[0]) && holds(water.hydrogens[1])) {
            water.hh = length;
            water.joinedHydrogens = true;
        } else if (holds(water.oxygen)) {
            double& target = holds(water.hydrogens[0])   ? water.oh[0]
                             : holds(water.hydrogens[1]) ? water.oh[1]
                                                         : water.om;
            target = length;
        }
    }
    for (const Angle& angle : parts.terms<Angle>()) {
        if (index.of(angle) < 0 || !molecule.hydrogen[angle.atoms[0]] || !molecule.hydrogen[angle.atoms[2]]) continue;
        WaterResidue& water = waters[index.of(angle)];
        if (!water.joinedHydrogens) water.hh = 2 * water.oh[0] * std::sin(angle.angle / 2);
    }
    std::erase_if(waters, [](const WaterResidue& water) {
        return water.oh[0] == 0 || water.oh[1] == 0 || !(water.joinedHydrogens || namedLikeWater(water.name));
    });
    return waters;
}

void makeRigid(Molecule& molecule, const std::vector<WaterResidue>& waters) {
    System& parts = molecule.parts;
    for (const WaterResidue& water : waters) {
        if (water.oh[0] != water.oh[1])
            Location{molecule.where}.fail(
                "the water at atom {} has O-H bonds of {:g} and {:g} nm, so it cannot be rigid; set constraints.water "
                "to flexible",
                water.oxygen + 1, water.oh[0], water.oh[1]);
        parts.waters.push_back(
            {.atoms = {water.oxygen, water.hydrogens[0], water.hydrogens[1]}, .oh = water.oh[0], .hh = water.hh});
    }

    const WaterIndex index(parts.size(), waters);
    std::erase_if(parts.terms<Angle>(), [&](const Angle& angle) { return index.of(angle) >= 0; });
    molecule.eraseBonds(
        [&](int, int32_t, AtomPair atoms) { return index.of(Molecule::ChemicalBond{.atoms = atoms}) >= 0; });
}

void keepFlexible(Molecule& molecule, const std::vector<WaterResidue>& waters) {
    const WaterIndex index(molecule.parts.size(), waters);
    for (auto& bond : molecule.chemicalBonds)
        if (index.of(bond) >= 0) bond.term = -1;
}

void applyWaterModel(Topology& topology, WaterModel model) {
    for (Molecule& molecule : topology.molecules) {
        if (!molecule.parts.waters.empty()) {
            if (model == WaterModel::kRigid) continue;
            Location{molecule.where}.fail(
                "constraints.water is flexible, but this water has [ settles ] and no bonds to use in their place");
        }
        const std::vector<WaterResidue> waters = findWaters(molecule, topology.names);
        if (model == WaterModel::kRigid)
            makeRigid(molecule, waters);
        else
            keepFlexible(molecule, waters);
    }
}

}  // namespace tallymd::input
