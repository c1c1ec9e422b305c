// A System's charges, Lennard-Jones parameters and exceptions.
#include <algorithm>
#include <cmath>
#include <tuple>

#include "src/formats/openmm/reader.h"
#include "src/text/limits.h"

namespace tallymd::input {
namespace {

// ForceField writes the first. In the others acoef is the root of C12: OpenMM's readers of CHARMM's, Amber's and
// GROMACS's files write the second, and ParmEd the third.
constexpr std::string_view kTableForms[] = {
    "acoef(type1,type2)/r^12-bcoef(type1,type2)/r^6", "(a/r6)^2-b/r6;r6=r^6;a=acoef(type1,type2);b=bcoef(type1,type2)",
    "(a/r6)^2-b/r6;r6=r2*r2*r2;r2=r^2;a=acoef(type1,type2);b=bcoef(type1,type2)"};

Element standardForce(const Element& system) {
    std::vector<Element> forces = system.list("Forces");
    std::erase_if(forces, [](const Element& force) { return force.text("type") != "NonbondedForce"; });
    if (forces.size() > 1) forces[1].location().fail("a second NonbondedForce is not supported");
    if (!forces.empty()) return forces[0];
    // A polarisable model has a force of its own in this one's place.
    for (const Element& force : system.list("Forces"))
        if (force.text("type").ends_with("MultipoleForce") || force.text("type").ends_with("NonbondedForce"))
            refuseForce(force);
    system.location().fail("the System has no NonbondedForce");
}

LennardJones fromSigma(double sigma, double epsilon) {
    const double sigma6 = std::pow(sigma, 6);
    return {.c6 = 4 * epsilon * sigma6, .c12 = 4 * epsilon * sigma6 * sigma6};
}

std::vector<Element> particlesIn(const Element& force, int count) {
    std::vector<Element> particles = force.list("Particles");
    if (std::ssize(particles) != count)
        force.location().fail("the {} has {} particles, and the System {}", force.text("type"), particles.size(),
                              count);
    return particles;
}

// Without the force, one type that has no Lennard-Jones.
struct Tables {
    int size = 1;
    std::vector<LennardJones> pairs{{}};
    std::vector<int> typeOf;

    Tables(const std::optional<Element>& force, int particles) : typeOf(particles) {
        if (!force) return;
        const std::vector<double> a = function(*force, "acoef");
        const std::vector<double> b = function(*force, "bcoef");
        if (a.size() != b.size()) force->location().fail("the tables acoef and bcoef differ in size");
        const bool root = expressionOf(*force) != kTableForms[0];
        pairs.clear();
        for (size_t k = 0; k < a.size(); k++) pairs.push_back({.c6 = b[k], .c12 = root ? a[k] * a[k] : a[k]});
        const std::vector<Element> listed = particlesIn(*force, particles);
        const auto values = parametersOf(*force, "PerParticleParameters", listed, {"type"});
        for (int atom = 0; atom < particles; atom++) {
            typeOf[atom] = int(std::clamp(values[atom][0], 0.0, size - 1.0));
            if (typeOf[atom] != values[atom][0])
                listed[atom].location().fail("the type must be a whole number from 0 to {}", size - 1);
        }
    }

    std::vector<double> function(const Element& force, std::string_view name) {
        for (const Element& table : force.list("Functions")) {
            if (table.text("name") != name || table.text("type") != "Discrete2DFunction") continue;
            table.checkVersion(1);
            size = int(table.integer("xsize", 1, kMaxTypes));
            std::vector<double> values;
            for (const Element& value : table.list("Values")) values.push_back(value.real("v"));
            if (table.real("ysize") != size || std::ssize(values) != int64_t(size) * size)
                table.location().fail("the table {} must be square", name);
            for (int i = 0; i < size; i++)
                for (int j = 0; j < i; j++) {
                    const double lower = values[i * size + j];
                    if (std::abs(lower - values[j * size + i]) > 1e-9 * std::abs(lower))
                        table.location().fail("the table {} is not symmetric", name);
                    values[j * size + i] = lower;
                }
            return values;
        }
        refuseForce(force);
    }
};

// A type is a distinct sigma, epsilon and row of the tables.
void readParticles(const NonbondedForces& forces, Topology& topology, System& system) {
    using Type = std::tuple<double, double, int>;
    const Tables tables(forces.tables, system.size());
    std::map<Type, int32_t> numbers;
    int atom = 0;
    for (const Element& particle : particlesIn(forces.standard, system.size())) {
        const double epsilon = particle.real("eps");
        if (epsilon < 0) particle.location().fail("epsilon cannot be negative");
        const double sigma = particle.real("sig");
        const Type type{epsilon > 0 ? sigma : 0, epsilon, tables.typeOf[atom]};
        system.atoms[atom].charge = particle.real("q");
        system.atoms[atom].type = numbers.try_emplace(type, numbers.size()).first->second;
        if (numbers.size() > kMaxTypes)
            particle.location().fail("there are more than the limit of {} Lennard-Jones types", kMaxTypes);
        atom++;
    }
    topology.types = int(numbers.size());
    topology.lennardJones.resize(numbers.size() * numbers.size());
    for (const auto& [first, a] : numbers)
        for (const auto& [second, b] : numbers) {
            const auto [sigmaA, epsilonA, rowA] = first;
            const auto [sigmaB, epsilonB, rowB] = second;
            const LennardJones mixed = fromSigma((sigmaA + sigmaB) / 2, std::sqrt(epsilonA * epsilonB));
            const LennardJones tabulated = tables.pairs[rowA * tables.size + rowB];
            topology.lennardJones[a * topology.types + b] = {.c6 = mixed.c6 + tabulated.c6,
                                                             .c12 = mixed.c12 + tabulated.c12};
        }
}

AtomPair pairOf(const Element& element, int particles) {
    return std::apply(orderedPair, particlesOf<2>(element, particles));
}

// A pair may have its charges in an exception and its Lennard-Jones in a CustomBondForce. They become one term.
void readExceptions(const Element& force, Molecule& molecule, NonPeriodicTerms& nonPeriodic) {
    const bool periodic = force.flag("exceptionsUsePeriodic");
    std::vector<OneFour>& pairs = molecule.system.terms<OneFour>();
    std::map<AtomPair, size_t> existing;
    for (size_t k = 0; k < pairs.size(); k++) existing[orderedPair(pairs[k].atoms[0], pairs[k].atoms[1])] = k;
    for (const Element& exception : force.list("Exceptions")) {
        const AtomPair atoms = pairOf(exception, molecule.system.size());
        molecule.excluded.push_back(atoms);
        const double charges = exception.real("q");
        const double epsilon = exception.real("eps");
        const auto [c6, c12] = fromSigma(exception.real("sig"), epsilon);
        const bool interacts = charges != 0 || epsilon != 0;
        const bool onMesh = molecule.system.atoms[atoms[0]].charge * molecule.system.atoms[atoms[1]].charge != 0;
        if (!periodic && (interacts || onMesh)) nonPeriodic.add(exception, atoms);
        if (!interacts) continue;
        const auto found = existing.find(atoms);
        OneFour& pair =
            found != existing.end() ? pairs[found->second] : pairs.emplace_back(OneFour{.atoms = {atoms[0], atoms[1]}});
        pair.qq += kCoulomb * charges;
        pair.c6 += c6;
        pair.c12 += c12;
    }
    std::ranges::sort(molecule.excluded);
    if (const auto twice = std::ranges::adjacent_find(molecule.excluded); twice != molecule.excluded.end())
        force.location().fail("particles {} and {} have two exceptions", (*twice)[0], (*twice)[1]);
}

void refuseEntries(const Element& force, const char* list, const char* what) {
    for (const Element& entry : force.optionalList(list))
        entry.location().fail("{} of a {} are not supported", what, force.text("type"));
}

}  // namespace

NonbondedForces::NonbondedForces(const Element& system) : standard(standardForce(system)) {
    for (const char* list : {"ParticleOffsets", "ExceptionOffsets"}) refuseEntries(standard, list, "parameter offsets");
    // Only offsets use global parameters. The others serve a reaction field, LJPME and an integrator.
    standard.ignore("GlobalParameters rfDielectric ljAlpha ljnx ljny ljnz recipForceGroup");
    if (standard.realOr("includeDirectSpace", 1) == 0)
        standard.location().fail("a NonbondedForce without its direct space is not supported");
    for (const Element& force : forcesOf(system, "CustomNonbondedForce")) {
        if (std::ranges::count(kTableForms, expressionOf(force)) == 0) refuseForce(force);
        if (tables) force.location().fail("a second CustomNonbondedForce is not supported");
        refuseEntries(force, "ComputedValues", "computed values");
        refuseEntries(force, "InteractionGroups", "interaction groups");
        tables = force;
    }
}

void readNonbonded(const Element& system, Topology& topology, Molecule& molecule, NonPeriodicTerms& nonPeriodic) {
    const NonbondedForces forces(system);
    readParticles(forces, topology, molecule.system);
    readExceptions(forces.standard, molecule, nonPeriodic);
    if (!forces.tables) return;
    std::vector<AtomPair> own;
    for (const Element& exclusion : forces.tables->list("Exclusions"))
        own.push_back(pairOf(exclusion, molecule.system.size()));
    std::ranges::sort(own);
    if (own != molecule.excluded)
        forces.tables->location().fail("the CustomNonbondedForce must exclude exactly the NonbondedForce's exceptions");
}

}  // namespace tallymd::input
