// Which atoms hang together, and their periodic images. The back ends wrap atoms into the box a few at a time.
#pragma once

#include <set>
#include <span>
#include <vector>

#include "src/model/system.h"

namespace tallymd {

// Each atom's partners in `pairs`: ascending, each once, and never the atom itself.
Exclusions adjacencyLists(int atoms, const std::vector<AtomPair>& pairs);

// Adds a link from each term's first atom to each of its others.
void addLinks(const auto& terms, std::vector<AtomPair>& links) {
    for (const auto& term : terms)
        for (const int32_t other : std::span(term.atoms).subspan(1)) links.push_back({term.atoms[0], other});
}

class Molecules {
public:
    Molecules(int atoms, const std::vector<AtomPair>& links);
    // Linked by bonds, constraints and virtual sites.
    explicit Molecules(const System& system);

    int32_t firstAtomOf(int atom) const { return first_[atom]; }  // of its molecule

    // Where a molecule goes: with its centre in the box, or round its first atom as that lies.
    enum class Image { kCentred, kOfFirstAtom };
    // Moves atoms by box vectors, so that each molecule is whole.
    void makeWhole(const Box& box, std::vector<Vec3>& positions, Image image = Image::kCentred) const;
    // The first atoms of the molecules that are linked to their own periodic image, given whole positions.
    std::set<int32_t> periodic(const Box& box, const std::vector<Vec3>& positions) const;

private:
    Exclusions linked_;
    std::vector<int32_t> first_;
    std::vector<AtomPair> tree_;  // each atom with its parent, parents first; a first atom is its own parent
    std::vector<int32_t> ends_;   // where each molecule ends in the tree
};

}  // namespace tallymd
