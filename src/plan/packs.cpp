#include "src/plan/packs.h"

#include <algorithm>

#include "src/plan/parts.h"

namespace tallymd {

Packs::Packs(const System& system) {
    constexpr size_t kPackAtoms = 255;  // a pack ends with the group that brings it to this size
    std::vector<std::vector<Constraint>> colours;
    std::vector<bool> packed(system.size());
    const auto addAtom = [&](int atom) {
        if (!packed[atom]) atoms.push_back(atom);
        packed[atom] = true;
    };
    const auto addConstraint = [&](size_t colour, const Constraint& constraint) {
        colours.resize(std::max(colours.size(), colour + 1));
        colours[colour].push_back(constraint);
        for (const int atom : constraint.atoms) addAtom(atom);
    };
    const auto endPackFrom = [&](size_t size) {
        if (atoms.size() - atomStart.back() < size) return;
        for (const std::vector<Constraint>& colour : colours) {
            constraints.insert(constraints.end(), colour.begin(), colour.end());
            constraintStart.push_back(int32_t(constraints.size()));
        }
        colours.clear();
        atomStart.push_back(int32_t(atoms.size()));
        colourStart.push_back(int32_t(constraintStart.size()) - 1);
    };

    Plan groups;
    planConstraints(system, groups);
    for (const CoupledGroup& group : groups.coupled) {
        for (size_t colour = 0; colour < group.colours.size(); colour++)
            for (const Constraint& constraint : group.colours[colour]) addConstraint(colour, constraint);
        endPackFrom(kPackAtoms);
    }
    for (const Star& star : groups.stars) {
        for (size_t arm = 0; arm < 3 && star.atoms[arm + 1] >= 0; arm++)
            addConstraint(arm, {.atoms = {star.atoms[0], star.atoms[arm + 1]}, .length = star.length[arm]});
        endPackFrom(kPackAtoms);
    }
    for (const RigidWater& water : system.waters) {
        addConstraint(0, {.atoms = {water.atoms[0], water.atoms[1]}, .length = water.oh});
        addConstraint(1, {.atoms = {water.atoms[0], water.atoms[2]}, .length = water.oh});
        addConstraint(2, {.atoms = {water.atoms[1], water.atoms[2]}, .length = water.hh});
        endPackFrom(kPackAtoms);
    }
    for (int atom = 0; atom < system.size(); atom++) {
        addAtom(atom);
        endPackFrom(kPackAtoms);
    }
    endPackFrom(1);
}

}  // namespace tallymd
