// The water and the extra points of an Amber topology.
#include <algorithm>
#include <cmath>

#include "src/formats/amber/prmtop_file.h"
#include "src/topology/water.h"

namespace tallymd::input {
namespace {

// Amber marks a rigid model by a bond between the hydrogens. Other water keeps its terms, as in a GROMACS topology.
std::vector<WaterResidue> rigidWaters(const Settings& settings, Topology& topology, Molecule& molecule) {
    std::vector<WaterResidue> waters = findWaters(molecule, topology.names);
    if (settings.water == WaterModel::kRigid) return waters;
    if (settings.water == WaterModel::kFlexible) {
        keepFlexible(molecule, waters);
        return {};
    }
    const bool byName = settings.system.inputVersion == 1;
    const auto isUnmarked = [&](const WaterResidue& water) {
        return !water.joinedHydrogens && !(byName && (water.name == "WAT" || water.name == "HOH"));
    };
    const auto unmarked = std::ranges::find_if(waters, isUnmarked);
    if (unmarked != waters.end() && settings.constrainedBonds != ConstrainedBonds::kNone)
        topology.warnings.add(Location{molecule.where},
                              "the water {} has no bond between its hydrogens, so its O-H bonds are constrained and "
                              "its angle is flexible; set constraints.water to rigid for a model such as TIP3P, or to "
                              "flexible for one such as SPC/Fw",
                              unmarked->name);
    std::erase_if(waters, isUnmarked);
    return waters;
}

// One extra point lies on the bisector; two are TIP5P's tetrahedral lone pairs.
void addExtraPoints(const WaterResidue& water, System& system) {
    constexpr double kHalfTetrahedral = 54.735 * kDegree;
    const bool single = water.extraPoints.size() == 1;
    const double height = std::sqrt(water.oh[0] * water.oh[0] - water.hh * water.hh / 4);
    const double along = (single ? 1 : -std::cos(kHalfTetrahedral)) * water.om / (2 * height);
    const double across = single ? 0 : std::sin(kHalfTetrahedral) * water.om / (height * water.hh);
    for (const int32_t site : water.extraPoints)
        system.sites.push_back({.atoms = {site, water.oxygen, water.hydrogens[0], water.hydrogens[1]},
                                .form = SiteForm::kLinear,
                                .a = along,
                                .b = along,
                                .c = site == water.extraPoints[0] ? across : -across});
}

// In sander, an extra point has the exclusions of the atom that it belongs to, whatever the file lists.
void excludeExtraPoints(const WaterResidue& water, Molecule& molecule) {
    for (const int32_t site : water.extraPoints)
        for (const int32_t other : {water.hydrogens[0], water.hydrogens[1], water.extraPoints[0]})
            molecule.excluded.push_back({site, other});
}

// sander knows an extra point by its type, EP, and moves it with its frame even if the file gives it a mass.
void refuseOtherExtraPoints(Prmtop& file, const Settings& settings, const Names& names, const System& system) {
    const auto& types = file.optional("AMBER_ATOM_TYPE").words;
    const bool byType = settings.system.inputVersion > 1 && file.pointer(Prmtop::kExtraPoints) > 0;
    std::vector<bool> built(system.size());
    for (const VirtualSite& site : system.sites) built[site.atoms[0]] = true;
    for (int index = 0; index < system.size(); index++) {
        const Atom& atom = system.atoms[index];
        const bool typed = byType && index < std::ssize(types) && types[index] == "EP";
        if (built[index] || (atom.mass != 0 && !typed)) continue;
        file.section("MASS").location.fail(
            "atom {} in residue {} {} has {}; extra points outside rigid water are not supported (see "
            "constraints.water)",
            index + 1, names.all()[atom.residueName], atom.residueNumber,
            atom.mass == 0 ? "no mass" : "the type EP and a mass");
    }
}

}  // namespace

void readAmberWaters(Prmtop& file, const Settings& settings, Topology& topology, Molecule& molecule) {
    const std::vector<WaterResidue> waters = rigidWaters(settings, topology, molecule);
    makeRigid(molecule, waters);
    for (const WaterResidue& water : waters) {
        if (water.om > 0) addExtraPoints(water, molecule.system);
        if (settings.system.inputVersion > 1) excludeExtraPoints(water, molecule);
    }
    refuseOtherExtraPoints(file, settings, topology.names, molecule.system);
}

}  // namespace tallymd::input
