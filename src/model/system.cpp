#include "src/model/system.h"

#include <fmt/format.h>

namespace tallymd {

int64_t System::positionRestraints() const {
    int64_t count = 0;
    forEachType(PositionRestraintKinds{}, [&]<class Kind>(int, Kind) { count += std::ssize(terms<Kind>()); });
    return count;
}

Vec3 System::restrainedAxes() const {
    Vec3 axes;
    const auto add = [&](Vec3 strength) {
        for (int d = 0; d < 3; d++)
            if (strength[d] != 0) axes[d] = 1;
    };
    for (const PositionRestraint& restraint : terms<PositionRestraint>()) add(restraint.k);
    for (const FlatBottomedRestraint& restraint : terms<FlatBottomedRestraint>()) add(restraint.k * restraint.axes);
    return axes;
}

bool System::hasLennardJones(int type) const {
    for (int other = 0; other < types; other++)
        if (pair(type, other).c6 != 0 || pair(type, other).c12 != 0) return true;
    return false;
}

bool System::startsResidue(int atom) const {
    const Atom& a = atoms[atom];
    if (atom == 0 || a.firstOfResidue || a.firstOfMolecule) return true;
    const Atom& before = atoms[atom - 1];
    return a.residueNumber != before.residueNumber || a.insertionCode != before.insertionCode ||
           a.residueName != before.residueName || a.chain != before.chain;
}

std::string System::describe(int atom) const {
    const Atom& a = atoms[atom];
    const std::string code(a.insertionCode == ' ' ? 0 : 1, a.insertionCode);
    return fmt::format("atom {} ({} of {} {}{})", atom + 1, names[a.name], names[a.residueName], a.residueNumber, code);
}

double kineticEnergy(const System& system, const std::vector<Vec3>& velocities) {
    double twice = 0;
    for (size_t i = 0; i < velocities.size(); i++) twice += system.atoms[i].mass * norm2(velocities[i]);
    return twice / 2;
}

}  // namespace tallymd
