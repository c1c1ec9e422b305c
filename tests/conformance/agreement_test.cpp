// Forces, energies and short trajectories, against the reference back end on the same plan.
#include <algorithm>

#include "tests/conformance/targets.h"

namespace tallymd::samples {
namespace {

using enum Molecule;

// The limits are those of single precision: a coordinate is good to 2e-7 nm, which a bond turns into 0.05 kJ/mol/nm,
// and the Coulomb energy is what remains of parts twenty times its size.
void expectNear(const Energies& actual, const Energies& expected, double slack = 1) {
    for (int term = 0; term < kProviderTerms; term++)
        EXPECT_NEAR(actual.term[term], expected.term[term], slack * (0.03 + 3e-5 * std::abs(expected.term[term])))
            << kTermNames[term];
}

void expectNear(const Evaluation& actual, const Evaluation& expected) {
    expectNear(actual.energy, expected.energy);
    EXPECT_LT(norm(actual.virial - expected.virial), 0.2 + 1e-4 * norm(expected.virial));
    ASSERT_EQ(actual.forces.size(), expected.forces.size());
    const double scale = std::max(rootMeanSquare(expected.forces), 10.0);
    std::vector<Vec3> errors = actual.forces;
    for (size_t i = 0; i < errors.size(); i++) {
        errors[i] -= expected.forces[i];
        ASSERT_LT(norm(errors[i]), 1e-3 * (scale + norm(expected.forces[i]))) << "atom " << i;
    }
    EXPECT_LT(rootMeanSquare(errors), 1e-4 * scale);
}

class Agreement : public Conformance {
protected:
    void expectSameForces(Sample sample) const {
        sample.round();
        expectNear(start(sample)->evaluate(), startReference(sample)->evaluate());
    }

    void expectSameRun(const Sample& sample, int steps) const {
        const auto tested = start(sample), reference = startReference(sample);
        const int64_t end = sample.state.step + steps;
        const std::vector<Record> records = tested->advance(end), expected = reference->advance(end);
        ASSERT_EQ(records.size(), expected.size());
        for (size_t n = 0; n < records.size(); n++) {
            SCOPED_TRACE("record " + std::to_string(n));
            const Record &a = records[n], &b = expected[n];
            ASSERT_EQ(a.step, b.step);
            expectNear(a.energy, b.energy, 4);
            ASSERT_NEAR(a.kinetic, b.kinetic, 2e-4 * b.kinetic);
            ASSERT_NEAR(a.temperature, b.temperature, 2e-4 * b.temperature);
            ASSERT_NEAR(a.halfStepGap, b.halfStepGap, 0.01 * b.halfStepGap);
            for (int g = 0; g < kMaxGroups; g++)
                ASSERT_NEAR(a.groupTemperatures[g], b.groupTemperatures[g], 3e-4 * b.groupTemperatures[g]);
            ASSERT_NEAR(a.conserved, b.conserved, 0.2 + 1e-4 * std::abs(b.conserved));
            ASSERT_NEAR(a.volume, b.volume, 1e-5 * b.volume);
            // Restoring a length rounded by 1e-7 nm within one step takes a force, which enters the virial.
            ASSERT_LT(norm(a.pressure - b.pressure), 5 + 1e-3 * norm(b.pressure));
        }
        const State state = tested->save(), wanted = reference->save();
        EXPECT_EQ(state.step, end);
        EXPECT_LT(greatestDistance(state, wanted), 5e-5);
        EXPECT_LT(relativeError(state.velocities, wanted.velocities), 1e-3);
        EXPECT_LT(norm(state.box.cartesian({1, 1, 1}) - wanted.box.cartesian({1, 1, 1})), 2e-5);
        EXPECT_NEAR(state.couplingWork, wanted.couplingWork, 0.1 + 1e-3 * std::abs(wanted.couplingWork));
        for (int k = 0; k < 3; k++)
            EXPECT_LE(norm(state.pressureNoise.rows[k] - wanted.pressureNoise.rows[k]),
                      0.05 * norm(wanted.pressureNoise.rows[0]));
        EXPECT_LT(constraintExcess(sample.system, state), 1);
    }
};

// Three thermostat groups and two centres of mass, all of which cut through molecules. Some atoms have no centre of
// mass.
Sample withGroups(Sample sample) {
    sample.settings.nonbonded.bufferTolerance = 1e-6;
    sample.settings.dynamics.comInterval = 4;
    sample.settings.dynamics.comGroups = {"a", "b"};
    sample.settings.thermostat.groups = {
        {.group = "cold", .temperature = 100}, {.group = "fast", .tau = 0.02}, {.group = "free", .coupled = false}};
    for (int i = 0; i < sample.system.size(); i++) {
        sample.system.thermostatGroups.groupOf.push_back(uint8_t(i / 5 % 3));
        sample.system.comGroups.groupOf.push_back(uint8_t(3 * i / sample.system.size()));
    }
    return sample;
}

TEST_P(Agreement, EveryTermWithSplitMoleculesAndUnplacedSites) {
    Sample sample = everything();
    sample.settings.nonbonded.dispersionCorrection = true;
    sample.restrain(5);
    for (const VirtualSite& site : sample.system.sites) sample.state.positions[site.atoms[0]] = {};
    sample.scatterImages(1);
    expectSameForces(sample);
}

// Dense terms use up a batch's partial forces, scattered ones its atoms, and one atom here is in more terms than fit.
TEST_P(Agreement, TermsThatFillBatchesInEveryWay) {
    Sample sample = withoutMesh(mixture(cube(2.2), {{kFlexibleChain, 4}, {kArgon, 100}}));
    System& system = sample.system;
    const Dihedral dihedral = system.terms<Dihedral>().front();
    for (int n = 0; n < 600; n++)
        system.terms<Dihedral>().push_back(
            {.atoms = {dihedral.atoms[0], dihedral.atoms[1], dihedral.atoms[2], dihedral.atoms[3]},
             .form = DihedralForm::kPeriodic,
             .p = {0.002 * n, 0.01, 2}});
    const Lattice<double> box(sample.state.box);
    for (int i = 0; i < system.size(); i++)
        for (int j = 70; j < i; j++)
            if (norm(box.nearest(sample.state.positions[i] - sample.state.positions[j])) < 0.8)
                system.terms<Bond>().push_back({.atoms = {i, j}, .form = BondForm::kHarmonic, .length = 0.6, .k = 50});
    expectSameForces(sample);
}

TEST_P(Agreement, EachModifierUnderAReactionField) {
    using enum LjModifier;
    Sample sample = withoutMesh(everything(2), 61);
    sample.settings.nonbonded.switchDistance = 0.45;
    for (const LjModifier modifier : {kNone, kForceSwitch, kPotentialSwitch, kCharmmSwitch}) {
        SCOPED_TRACE(int(modifier));
        sample.settings.nonbonded.ljModifier = modifier;
        expectSameForces(sample);
    }
}

TEST_P(Agreement, GaussianSplittingAtEachOrderOnOddAndUnequalGrids) {
    Sample sample = everything(3);
    for (const Settings::Pme& pme : {Settings::Pme{.tolerance = 1e-3, .grid = std::array{21, 16, 15}, .order = 4},
                                     Settings::Pme{.tolerance = 1e-5, .grid = std::array{10, 18, 20}, .order = 5},
                                     Settings::Pme{.tolerance = 1e-7, .grid = std::array{13, 17, 12}, .order = 6}}) {
        SCOPED_TRACE(*pme.order);
        sample.settings.pme = pme;
        sample.settings.pme.splitting = PmeSplitting::kGaussian;
        sample.settings.nonbonded.coulombShift = *pme.order != 5;
        sample.settings.nonbonded.ljModifier = *pme.order == 6 ? LjModifier::kForceSwitch : LjModifier::kNone;
        sample.settings.nonbonded.switchDistance = 0.6;
        expectSameForces(sample);
    }
}

// The grid here is also one of a GPU's fast sizes.
TEST_P(Agreement, ACoulombRadiusWellInsideTheCutoff) {
    Sample sample = mixture(cube(2.5), {{kStarChain, 1}, {kWater, 120}, {kAnion, 2}, {kArgon, 10}});
    sample.settings.nonbonded.cutoff = 1;
    preferences.coulombRadius = 0.7;
    ASSERT_LT(sample.plan(preferences).list.coulomb, 0.8);
    expectSameForces(sample);
}

// With a dielectric constant of 1, a pair at the cut-off still has its whole Coulomb force, so none can go missing.
TEST_P(Agreement, NoPairIsMissedInRandomBoxes) {
    for (const int seed : {1, 2, 3, 4}) {
        SCOPED_TRACE(seed);
        Box box = randomBox(seed == 1 ? 1.501 : 1.3 + 0.3 * seed, 10 + seed);
        if (seed == 2) box.c.z *= 4;
        expectSameForces(withoutMesh(mixture(box, {{kWater, 35 * seed}, {kCation, 5}, {kArgon, 9}}, seed), 1));
    }
}

TEST_P(Agreement, TinyAndSparseSystems) {
    expectSameForces(mixture(cube(1.6), {{kCation, 1}}));
    expectSameForces(mixture(cube(1.6), {{kArgon, 1}}));
    expectSameForces(mixture(cube(1.6), {{kArgon, 33}}));
    expectSameForces(withoutMesh(mixture(cube(15), {{kWater, 2}, {kAnion, 1}}), 1));
}

// The mean density says nothing about the length of the list.
TEST_P(Agreement, ADropInAnEmptyBox) {
    Sample sample = withoutMesh(emptySample(cube(9)), 1);
    for (int a = 0; a < 5; a++)
        for (int b = 0; b < 5; b++)
            for (int c = 0; c < 5; c++) sample.add(kWater, {0.31 * a - 0.6, 0.3 * b + 4, 0.29 * c - 0.3});
    expectSameForces(sample);
}

TEST_P(Agreement, CollinearAtomsAndExcludedChargesAtOnePoint) {
    Sample sample = emptySample(cube(1.6));
    sample.add(kFlexibleChain, {0.25, 0.5, 0.5});
    std::vector<Vec3>& x = sample.state.positions;
    x[2] = {0.5625, 0.5, 0.5};
    x[7] = x[6];
    sample.round();
    const Evaluation reference = startReference(sample)->evaluate(), tested = start(sample)->evaluate();
    // Angles are undefined here, so only the pairs can be compared.
    for (const Evaluation& result : {reference, tested}) {
        EXPECT_TRUE(std::isfinite(rootMeanSquare(result.forces)));
        EXPECT_TRUE(std::isfinite(result.energy.potential()));
    }
    EXPECT_NEAR(tested.energy.term[kCoulombTerm], reference.energy.term[kCoulombTerm], 0.01);
}

TEST_P(Agreement, ExcludedChargesOnEitherSideOfTheCutoff) {
    Sample sample = mixture(randomBox(2.4, 5), {{kCation, 10}, {kAnion, 10}, {kWater, 10}});
    // The ions all exclude each other, at whatever distance they lie.
    const auto isIon = [&](int atom) { return std::abs(sample.system.atoms[atom].charge) == 1; };
    Exclusions all;
    for (int i = 0; i < sample.system.size(); i++) {
        for (const int j : sample.system.exclusions.of(i)) all.partners.push_back(j);
        for (int j = 0; j < sample.system.size(); j++)
            if (j != i && isIon(i) && isIon(j)) all.partners.push_back(j);
        all.start.push_back(int32_t(all.partners.size()));
    }
    sample.system.exclusions = all;
    ASSERT_TRUE(sample.plan().listsExclusions);
    expectSameForces(sample);
}

TEST_P(Agreement, AfterLoadingAnotherStateInAnotherBox) {
    Sample sample = mixture(randomBox(1.8, 5), {{kWater, 40}, {kCation, 1}});
    const auto tested = start(sample), reference = startReference(sample);
    tested->advance(2);
    sample.state = mixture(sample.state.box.scaled({1.05, 1.02, 1.1}), {{kWater, 40}, {kCation, 1}}, 2).state;
    sample.state.step = 3;
    tested->load(sample.state);
    reference->load(sample.state);
    expectNear(tested->evaluate(), reference->evaluate());
}

TEST_P(Agreement, RunWithoutBaths) {
    Sample sample = withoutMesh(everything(4));
    sample.settings.nonbonded.bufferTolerance = 1e-6;
    sample.settings.dynamics.comInterval = 4;
    for (int i = 0; i < sample.system.size(); i++)
        if (sample.system.atoms[i].mass > 0) sample.state.velocities[i].x += 0.25;
    sample.round();
    expectSameRun(sample, 12);
}

TEST_P(Agreement, RunUnderVRescaleAndIsotropicPressurePastTwoBillionSteps) {
    Sample sample = everything(5);
    sample.state.step = 2147483643;
    sample.settings.nonbonded.dispersionCorrection = true;
    sample.settings.thermostat = {Thermostat::kVRescale, 350, 0.01, 3};
    sample.settings.barostat = {.type = Barostat::kCRescale, .tau = 0.1, .interval = 4};
    sample.settings.output.energyInterval = 2;
    expectSameRun(sample, 12);  // the last step does not scale the bonds
}

TEST_P(Agreement, RunUnderLangevinAndSemiIsotropicPressureWithRestraints) {
    Sample sample = withoutMesh(everything(6));
    sample.restrain(9);
    sample.settings.nonbonded.bufferTolerance = 1e-6;
    sample.settings.dynamics.seed = 0x123456789;
    sample.settings.thermostat = {Thermostat::kLangevin, 280, 0.05};
    sample.settings.barostat = {
        .type = Barostat::kCRescale, .tau = 0.1, .interval = 3, .coupling = BoxScaling::kSemiIsotropic};
    expectSameRun(sample, 8);
}

TEST_P(Agreement, RunWithGroupsUnderEachThermostatAndAnisotropicPressure) {
    for (const Thermostat type : {Thermostat::kVRescale, Thermostat::kLangevin}) {
        Sample sample = withoutMesh(everything(8));
        sample.settings.thermostat = {type, 350, 0.05, 3};
        sample.settings.barostat = {.type = Barostat::kCRescale,
                                    .tau = 0.1,
                                    .compressibility = {4e-5, 0, 9e-5},
                                    .interval = 2,
                                    .coupling = BoxScaling::kAnisotropic};
        expectSameRun(withGroups(sample), 8);
    }
}

// Two chains have three frozen carbons, one a frozen hydrogen too, and the third is frozen whole. No free carbon has
// several frozen partners, as its constraints' forces would then be nearly indeterminate, and with them the virial.
TEST_P(Agreement, RunWithFrozenAtoms) {
    using enum Molecule;
    Sample sample = withoutMesh(mixture(cube(1.9), {{kStarChain, 1}, {kRigidChain, 2}, {kCation, 4}, {kWater, 9}}));
    // Frozen atoms that are wrapped into the box must follow it as it scales.
    sample.system.frozenPositions = sample.state.positions;
    for (Vec3& x : sample.state.positions)
        for (int d = 0; d < 3; d++) x[d] -= 1.9 * std::floor(x[d] / 1.9);
    sample.round();
    for (int i = 0; i < 53; i++)
        if (i % 17 < 3 || i == 16 || i >= 34) sample.system.atoms[i].kind = ParticleKind::kFrozen;
    sample.settings.thermostat = {.type = Thermostat::kVRescale, .tau = 0.05, .interval = 3, .halfStep = true};
    sample.settings.barostat = {.type = Barostat::kCRescale, .tau = 1, .interval = 4};
    expectSameRun(withGroups(sample), 8);
}

INSTANTIATE_TEST_SUITE_P(, Agreement, testing::ValuesIn(targetsWhere([](const BackendOptions& options) {
                             return options.kind != BackendKind::kReference;
                         })),
                         nameOf);

}  // namespace
}  // namespace tallymd::samples
