// How the GPU back end divides molecules: constraints into patches, and bonded terms into sets.
#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "src/backend/gpu/layout/bonded_sets.h"
#include "src/backend/gpu/layout/patches.h"
#include "tests/gpu/on_device.h"
#include "tests/support/samples.h"

namespace tallymd::gpu {
namespace {

using namespace samples;

// Atoms without nonbonded forces, joined as a test wants.
struct Skeleton {
    Sample sample = emptySample(cube(60));
    std::vector<std::vector<int>> neighbours;

    int add(Vec3 position, double mass = 12) {
        const int atom = sample.system.size();
        sample.add(Molecule::kArgon, position + Vec3{1, 1, 1});
        sample.system.atoms[atom].mass = mass;
        sample.state.velocities.resize(atom + 1);
        sample.state.velocities[atom] = {std::sin(atom), std::cos(3.0 * atom), std::sin(5.0 * atom)};
        for (LennardJones& pair : sample.system.lennardJones) pair = {};
        neighbours.emplace_back();
        return atom;
    }
    void join(int i, int j) {
        neighbours[i].push_back(j);
        neighbours[j].push_back(i);
    }
    Vec3 between(int i, int j) const { return sample.state.positions[j] - sample.state.positions[i]; }

    // Constrains every bond, and holds every angle where it is.
    Sample constrained() {
        sample.round();
        for (int centre = 0; centre < sample.system.size(); centre++)
            for (const int i : neighbours[centre]) {
                const Vec3 u = between(centre, i);
                if (i < centre) sample.system.constraints.push_back({{i, centre}, norm(u)});
                for (const int j : neighbours[centre]) {
                    const Vec3 v = between(centre, j);
                    const double angle = std::atan2(norm(cross(u, v)), dot(u, v));
                    if (i < j)
                        sample.system.terms<Angle>().push_back({.atoms = {i, centre, j}, .angle = angle, .k = 400});
                }
            }
        return sample;
    }
};

// Each atom is bonded to the `reach` before it, so a reach of 2 constrains the angles.
Skeleton zigzag(int atoms, double height, int reach = 1) {
    Skeleton chain;
    for (int i = 0; i < atoms; i++) {
        chain.add({0.125 * i, height * (i % 2), 0});
        for (int j = std::max(0, i - reach); j < i; j++) chain.join(j, i);
    }
    return chain;
}

Skeleton alkane(double hydrogenMass) {
    constexpr int kCarbons = 130;
    Skeleton chain;
    for (int i = 0, before = -1; i < kCarbons; i++) {
        const double side = i % 2 == 0 ? -1 : 1;
        const Vec3 at{0.125 * i, 0.044 * side, 0};
        const int carbon = chain.add(at, 14 - 2 * hydrogenMass);
        for (const double z : {-0.089, 0.089})
            chain.join(carbon, chain.add(at + Vec3{0, 0.063 * side, z}, hydrogenMass));
        if (before >= 0) chain.join(before, carbon);
        before = carbon;
    }
    return chain;
}

Skeleton closedChain() {
    constexpr int kAtoms = 300;
    Skeleton ring;
    for (int i = 0; i < kAtoms; i++) {
        const double turn = 2 * kPi * i / kAtoms;
        ring.add({6 + 6 * std::cos(turn), 6 + 6 * std::sin(turn), 0.088 * (i % 2)});
    }
    for (int i = 0; i < kAtoms; i++) ring.join(i, (i + 1) % kAtoms);
    return ring;
}

// Six-membered rings that share their sides, as in an acene.
Skeleton fusedRings() {
    Skeleton ladder;
    for (int i = 0; i < 151; i++) {
        const double y = i % 2 == 0 ? 0.07 : 0.14;
        const int low = ladder.add({0.1212 * i, -y, 0});
        const int high = ladder.add({0.1212 * i, y, 0});
        if (i % 2 == 0) ladder.join(low, high);
        if (i == 0) continue;
        ladder.join(low - 2, low);
        ladder.join(high - 2, high);
    }
    return ladder;
}

// Every fourth carbon has a hydroxyl group whose angle is constrained.
Skeleton polyol() {
    Skeleton chain;
    for (int i = 0, before = -1; i < 240; i++) {
        const Vec3 at{0.125 * i, 0.088 * (i % 2), 0};
        const int carbon = chain.add(at);
        if (before >= 0) chain.join(before, carbon);
        before = carbon;
        if (i % 4 != 1) continue;
        const int oxygen = chain.add(at + Vec3{0, 0.082, 0.117}, 16);
        const int hydrogen = chain.add(at + Vec3{0, 0.178, 0.117}, 1);
        chain.join(carbon, oxygen);
        chain.join(oxygen, hydrogen);
        chain.join(carbon, hydrogen);
    }
    return chain;
}

// The velocities do not keep the lengths, so the step corrects each by about 1e-3 nm. Two patches that disagreed by a
// thousandth of that would leave the bond between them too long or too short.
TEST_P(OnDevice, ALongMoleculeIsCutIntoPatchesOnlyWhereTheirHalosHold) {
    struct Case {
        std::string name;
        Skeleton skeleton;
        bool isCut;
    };
    for (auto [name, skeleton, isCut] :
         {Case{"alkane", alkane(1), true}, Case{"alkane with heavy hydrogens", alkane(4), true},
          Case{"closed chain", closedChain(), true}, Case{"fused rings", fusedRings(), true},
          Case{"polyol", polyol(), true}, Case{"nearly straight chain", zigzag(300, 0.015), false}}) {
        SCOPED_TRACE(name);
        const Sample sample = skeleton.constrained();
        const Plan plan = sample.plan();
        const PatchedConstraints patched = cutIntoPatches(sample.system, plan);
        EXPECT_EQ(patched.items.size() > Patches::kSize, isCut);
        EXPECT_EQ(patched.uncut.empty(), isCut);

        const auto backend = makeGpuBackend(sample.system, plan, {}, open());
        const auto reference = makeBackend(sample.system, plan, {});
        backend->load(sample.state);
        reference->load(sample.state);
        backend->advance(1);
        reference->advance(1);
        const State state = backend->save();
        EXPECT_LT(relativeError(state.velocities, reference->save().velocities), 1e-3);
        // The velocities give the moves without the rounding of the positions.
        const auto moved = [&](int atom) {
            return madd(plan.coupling.timestep, state.velocities[atom], sample.state.positions[atom]);
        };
        for (const auto& [atoms, length] : sample.system.constraints)
            ASSERT_NEAR(norm(moved(atoms[1]) - moved(atoms[0])), length, 2e-6 * length) << "atom " << atoms[0];
    }

    const Sample truss = zigzag(300, 0.2, 2).constrained();
    EXPECT_TRUE(cutIntoPatches(truss.system, truss.plan()).items.empty());
}

// The molecule has rings of three, four and five atoms, and atoms with one to five bonds. Every angle and dihedral has
// its own parameters, and some are listed twice or backwards.
TEST_P(OnDevice, SetsOfBondedTermsMatchTheReference) {
    Skeleton cage;
    for (int i = 0; i < 12; i++) cage.add(0.2 * Vec3{std::sin(2.4 * i), std::cos(2.4 * i), 0.2 * i});
    const std::vector<std::array<int, 2>> bonds{{0, 1}, {1, 2}, {2, 0}, {2, 3}, {3, 4}, {4, 1},  {4, 5},
                                                {5, 6}, {6, 7}, {7, 3}, {4, 8}, {4, 9}, {7, 10}, {7, 11}};
    System& system = cage.sample.system;
    int n = 0;
    for (const auto [j, k] : bonds) {
        cage.join(j, k);
        system.terms<Bond>().push_back({.atoms = {j, k}, .length = 0.3, .k = 100.0 + ++n});
    }
    for (int j = 0; j < system.size(); j++)
        for (const int i : cage.neighbours[j])
            for (const int k : cage.neighbours[j]) {
                if (i == k || ++n % 3 == 0) continue;
                system.terms<Angle>().push_back({.atoms = {i, j, k}, .angle = 1 + 0.01 * (n % 200), .k = 40});
                system.terms<Bond>().push_back(
                    {.atoms = {k, i}, .form = BondForm::kUreyBradley, .length = 0.4, .k = 90});
                for (const int l : cage.neighbours[k]) {
                    if (l == j || l == i) continue;
                    const double phase = ++n % 5 == 0 ? 1 : kPi * (n % 2);
                    system.terms<Dihedral>().push_back({.atoms = {i, j, k, l}, .p = {phase, 3, double(n % 8)}});
                    system.terms<Dihedral>().push_back({.atoms = {l, k, j, i},
                                                        .form = DihedralForm::kRyckaertBellemans,
                                                        .p = {1, -2, 3, 1, -1, 0.01 * n}});
                    if (n % 4 != 0)
                        system.terms<OneFour>().push_back({.atoms = {i, l}, .qq = 2, .c6 = 1e-4, .c12 = 1e-9});
                }
            }
    Sample& sample = cage.sample;
    sample.state.box = randomBox(2, 1);
    sample.scatterImages(1);
    sample.round();
    const BondedSets gathered = gatherIntoSets(system);
    EXPECT_GT(gathered.dihedrals.values().size(), 8);
    EXPECT_GT(gathered.angles.values().size(), 6);

    const auto backend = makeGpuBackend(system, sample.plan(), {}, open());
    backend->load(sample.state);
    const Evaluation actual = backend->evaluate();
    const Evaluation expected = sample.evaluate();
    EXPECT_LT(relativeError(actual.forces, expected.forces), 2e-5);
    EXPECT_LT(norm(actual.virial - expected.virial), 2e-5 * norm(expected.virial));
    for (int term = 0; term < kTerms; term++)
        EXPECT_NEAR(actual.energy.term[term], expected.energy.term[term], 2e-5 * std::abs(expected.energy.term[term]))
            << kTermNames[term];
}

}  // namespace
}  // namespace tallymd::gpu
