// Constraints in double precision, rigid water among them, by relaxing one at a time until all hold.
// Each function throws Instability, at step 0, where there is no solution.
#pragma once

#include <vector>

#include "src/model/system.h"

namespace tallymd {

class Shake {
public:
    // With equal masses, corrections are the shortest ones; with true masses, they keep the momentum.
    enum class Masses { kTrue, kEqual };
    Shake(const System& system, Masses masses);

    const std::vector<Constraint>& constraints() const { return constraints_; }

    // Corrects `move`, along the bonds at `positions`, so that positions + move has every length right (Ryckaert,
    // Ciccotti and Berendsen 1977). Returns the sum over the atoms of m x_d correction_d.
    Vec3 constrain(const Box& box, const std::vector<Vec3>& positions, std::vector<Vec3>& move) const;
    // Removes from velocities or forces the parts that would change a length.
    void project(const Box& box, const std::vector<Vec3>& positions, std::vector<Vec3>& rates) const;
    // Moves atoms onto the constraints from any distance.
    void restore(const Box& box, std::vector<Vec3>& positions) const;

private:
    template <class Impulse>
    Vec3 relax(const Box& box, const std::vector<Vec3>& positions, std::vector<Vec3>& change,
               const Impulse& impulse) const;

    std::vector<Constraint> constraints_;
    std::vector<double> inverseMass_;
};

}  // namespace tallymd
