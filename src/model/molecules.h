// Puts molecules together for output. The back ends wrap atoms into the box one group at a time.
#pragma once

#include <vector>

#include "src/model/state.h"
#include "src/model/system.h"

namespace tallymd {

class Molecules {
public:
    explicit Molecules(const System& system);

    // Where a molecule goes: with its centre in the box, or round its first atom as that lies.
    enum class Image { kCentred, kOfFirstAtom };
    // Moves atoms by box vectors, so that each molecule is whole.
    void makeWhole(const Box& box, std::vector<Vec3>& positions, Image image = Image::kCentred) const;
    // For each atom, the first atom of its molecule.
    std::vector<int32_t> firstAtoms() const;

private:
    struct Link {
        int32_t atom, parent;
    };
    std::vector<Link> links_;    // each molecule as a tree, parents first; its root is its own parent
    std::vector<int32_t> ends_;  // where each molecule's links end
};

}  // namespace tallymd
