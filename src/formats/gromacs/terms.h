// GROMACS's function types, and the engine's terms that they become.
#pragma once

#include <span>

#include "src/topology/topology.h"

namespace tallymd::input {

// One function type of one directive.
struct Function {
    std::string_view directive;
    int number;
    std::string_view name;
    int parameters = -1;  // -1 if it is not supported
    int extra = 0;        // those of the B state, which only free-energy runs use
};
// Fails if the manual does not define it.
const Function& findFunction(std::string_view directive, std::string_view number, const Location& location);
// A number of its own for each function.
int32_t indexOf(const Function& function);

// grompp reads a line's numbers until it meets a word, and ignores the rest. This does so from field `first` on, with a
// warning. A word before field `end` stands where a number belongs, and is refused: a default would take its place.
Fields withoutNote(Fields fields, size_t first, size_t end, const Location& location, Warnings& warnings);

using Parameters = std::array<double, 6>;
Parameters readParameters(const Function& function, std::span<const std::string_view> fields, const Location& location);

// Adds the term on some atoms to a molecule.
struct TermBuilder {
    Molecule& molecule;
    std::array<int32_t, 5> atoms;
    double fudgeQq;
    Location location;

    // The parameters are in the order and units of a topology, except that pairs end in C6 and C12.
    void add(const Function& function, const Parameters& p) const;

    // A virtual site, atoms[0], at the weighted mean of any number of others.
    struct Parent {
        int32_t atom;
        double weight;
    };
    void addCentre(std::vector<Parent> parents) const;

private:
    void addBond(int number, const Parameters& p) const;
    void addPair(const Function& function, const Parameters& p) const;
    void addDihedral(int number, Parameters p) const;
    void addFlatBottomedRestraint(const Parameters& p) const;
    void addSite(const Function& function, const Parameters& p) const;
};

}  // namespace tallymd::input
