// Water that a topology describes by bonds and an angle, and how it is made rigid.
#pragma once

#include "src/topology/topology.h"

namespace tallymd::input {

// A residue of one heavy atom, two hydrogens that are bonded to it, and up to two massless points.
struct WaterResidue {
    int32_t first = 0, end = 0, oxygen = 0;  // its atoms run from `first` up to `end`
    std::array<int32_t, 2> hydrogens{};
    std::vector<int32_t> extraPoints;
    std::string name;
    bool joinedHydrogens = false;  // by a bond, which is how Amber marks a rigid model

    // From its own terms; 0 where it has none.
    std::array<double, 2> oh{};
    double hh = 0, om = 0;
};

bool namedLikeWater(const std::string& name);

// The residues of that shape which have a name of water, or a bond between their hydrogens.
std::vector<WaterResidue> findWaters(const Molecule& molecule, const Names& names);

// Replaces their bonds and angles with rigid waters of the same shape.
void makeRigid(Molecule& molecule, const std::vector<WaterResidue>& waters);

// Exempts their bonds from constraints.bonds.
void keepFlexible(Molecule& molecule, const std::vector<WaterResidue>& waters);

// Applies constraints.water to a GROMACS topology, in which rigid water is written as [ settles ].
void applyWaterModel(Topology& topology, WaterModel model);

}  // namespace tallymd::input
