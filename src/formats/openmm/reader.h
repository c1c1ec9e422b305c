// What the files of the System's reader share.
#pragma once

#include <array>
#include <span>

#include "src/formats/openmm/openmm.h"
#include "src/formats/openmm/xml.h"

namespace tallymd::input {

// The attributes p1 to pN, or those of another letter: different particles of the system.
template <size_t N>
std::array<int32_t, N> particlesOf(const Element& term, int particles, char letter = 'p') {
    std::array<int32_t, N> atoms{};
    for (size_t k = 0; k < N; k++) {
        atoms[k] = int32_t(term.integer({letter, char('1' + k)}, 0, particles - 1));
        for (size_t earlier = 0; earlier < k; earlier++)
            if (atoms[earlier] == atoms[k]) term.location().fail("<{}> names particle {} twice", term.tag(), atoms[k]);
    }
    return atoms;
}

inline AtomPair orderedPair(int32_t i, int32_t j) { return {std::min(i, j), std::max(i, j)}; }

// A custom force is known by the text of its energy. This is that text without blanks or a last semicolon, and with
// `pi` for that number.
std::string expressionOf(const Element& force);

// For each of a custom force's terms, the values of the wanted parameters, which the list `declared` names. The force's
// energy is a known one, so any other parameters have no effect.
std::vector<std::vector<double>> parametersOf(const Element& force, const char* declared,
                                              const std::vector<Element>& terms, const Fields& wanted);

// Those whose type ends with `type`.
std::vector<Element> forcesOf(const Element& system, std::string_view type);
[[noreturn]] void refuseForce(const Element& force);

// The NonbondedForce, and the CustomNonbondedForce that holds Lennard-Jones tables if there are NBFIX terms.
struct NonbondedForces {
    Element standard;
    std::optional<Element> tables;

    explicit NonbondedForces(const Element& system);
};

// Unless a force uses periodic boundaries, OpenMM takes the plain difference of two positions. The engine always takes
// the nearest image, so it can run such a term only where the two agree.
class NonPeriodicTerms {
public:
    // The particles of a term, in the order of the chain that they form, and the term itself if it is a spring.
    void add(const Element& term, std::span<const int32_t> atoms, const Bond& spring = {});
    void check(const System& system, const Coordinates& coordinates, const Box& box) const;

private:
    struct Link {
        Element term;
        AtomPair atoms;
        double reach = 0;  // of a spring, in its thermal motion
    };
    std::vector<Link> links_;
};

// Charges, Lennard-Jones types, exclusions and 1-4 pairs.
void readNonbonded(const Element& system, Topology& topology, Molecule& molecule, NonPeriodicTerms& nonPeriodic);

// Reads every attribute that stands for a config key, and refuses a barostat that the config neither can nor does
// replace.
void checkSettings(const Element& system, const Settings& settings);

// Rigid waters must be known by now.
void readSites(const Element& system, Molecule& molecule);

// Finds the chemical bonds and the hydrogens, from the terms, and then the names and residues.
void inferChemistry(const Coordinates& coordinates, const Settings& settings, Names& names, Molecule& molecule);

}  // namespace tallymd::input
