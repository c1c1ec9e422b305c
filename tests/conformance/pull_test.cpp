// Pulling, and the parameters that may change during a run, on every back end.
#include <cmath>
#include <memory>
#include <numeric>
#include <utility>
#include <vector>

#include "src/forces/pull/pull.h"
#include "src/prepare/prepare.h"
#include "tests/conformance/targets.h"

namespace tallymd::samples {
namespace {

using enum Molecule;

constexpr int kPull = kProviderTerms;

AtomGroup groupOf(const Sample& sample, int first, int count, Vec3 axes = {1, 1, 1}) {
    std::vector<int32_t> atoms(count);
    std::iota(atoms.begin(), atoms.end(), first);
    return makeGroup(sample.system, "", atoms, axes);
}

// The parameters are each coordinate's start, rate and force constant.
void setPull(Sample& sample, const std::vector<AtomGroup>& groups, const std::vector<PullCoordinate>& coordinates,
             std::vector<double> parameters) {
    auto pull = std::make_shared<Pull>(groups, coordinates, std::vector<double>{}, 2);
    pull->parameters = std::move(parameters);
    sample.system.forces = {pull};
}

// Split groups of two chains, which take two warps, of a water with a virtual site, and of an ion.
Sample pulled() {
    Sample sample = withoutMesh(emptySample(randomBox(3.6, 2)));
    sample.add(kStarChain, {0.1, 0.1, 0.1});
    sample.add(kStarChain, {0.1, 0.1, 0.8});
    sample.add(kFourSiteWater, {0.3, -0.8, 0.2});
    sample.add(kCation, {-0.5, -0.4, 1.0});
    sample.scatterImages(1);
    sample.round();
    setPull(sample, {groupOf(sample, 0, 34), groupOf(sample, 34, 4), groupOf(sample, 38, 1)},
            {{.groups = {0, 1}, .axes = {1, 1, 1}},
             {.groups = {2, 0}, .type = PullType::kConstantForce, .axes = {1, 0, 1}},
             {.groups = {1, 2}, .geometry = PullGeometry::kDirection, .axes = {0, 1, 1}, .direction = {0, 0.6, -0.8}}},
            {0.5, 20, 3000, 0, 0, -700, 0.3, 0, 2000});
    return sample;
}

// Two atoms that feel nothing but an umbrella.
Sample pair(const Box& box, Vec3 apart, Vec3 axes = {1, 1, 1}) {
    Sample sample = withoutMesh(emptySample(box));
    sample.add(kArgon, {});
    sample.add(kArgon, apart);
    sample.round();
    setPull(sample, {groupOf(sample, 0, 1, axes), groupOf(sample, 1, 1, axes)}, {{.groups = {0, 1}, .axes = axes}},
            {1, 0, 100});
    return sample;
}

Evaluation pullAlone(Sample sample) {
    Evaluation with = sample.evaluate();
    sample.system.forces.clear();
    const Evaluation without = sample.evaluate();
    with.virial -= without.virial;
    for (size_t i = 0; i < with.forces.size(); i++) with.forces[i] -= without.forces[i];
    return with;
}

TEST(PullReference, ForcesAndVirialAreDerivativesOfTheEnergy) {
    constexpr double kStep = 1e-5;
    const Sample sample = pulled();
    const Evaluation exact = pullAlone(sample);
    const auto slope = [&](const auto& move) {
        Sample ahead = sample;
        Sample behind = sample;
        move(ahead.state, kStep);
        move(behind.state, -kStep);
        return (ahead.evaluate().energy.term[kPull] - behind.evaluate().energy.term[kPull]) / (2 * kStep);
    };
    for (int d = 0; d < 3; d++) {
        for (const int atom : {0, 20, 35, 38})
            EXPECT_NEAR(exact.forces[atom][d], -slope([&](State& state, double by) { state.positions[atom][d] += by; }),
                        1e-4);
        const auto strain = [&](State& state, double by) {
            Vec3 factor{1, 1, 1};
            factor[d] += by;
            state.box = state.box.scaled(factor);
            for (Vec3& x : state.positions) x = times(factor, x);
        };
        EXPECT_GT(std::abs(exact.virial[d]), 10);
        EXPECT_NEAR(exact.virial[d], -slope(strain), 1e-4);
    }
}

class Pulling : public Conformance {
protected:
    Instability::Cause causeOfFailure(const Sample& sample) const {
        try {
            start(sample)->advance(1);
        } catch (const Instability& instability) {
            EXPECT_EQ(instability.atoms.size(), 2);
            return instability.cause;
        }
        return Instability::Cause::kNotFinite;
    }
};

TEST_P(Pulling, AgreesWithTheReference) {
    const Sample sample = pulled();
    const auto backend = start(sample);
    const auto reference = startReference(sample);
    const Evaluation expected = reference->evaluate();
    for (int again = 0; again < 3; again++) {
        const Evaluation actual = backend->evaluate();
        EXPECT_NEAR(actual.energy.term[kPull], expected.energy.term[kPull], 0.02);
        EXPECT_LT(relativeError(actual.forces, expected.forces), 1e-4);
        EXPECT_LT(norm(actual.virial - expected.virial), 0.5);
    }
    for (const auto& [end, rows] : {std::pair{3, 2}, {4, 0}, {11, 4}}) {
        backend->advance(end);
        reference->advance(end);
        std::vector<Row> actual = Tables(backend->tables())["pull"];
        std::vector<Row> wanted = Tables(reference->tables())["pull"];
        ASSERT_EQ(actual.size(), rows);
        for (int row = 0; row < rows; row++) {
            EXPECT_EQ(actual[row].step, wanted[row].step);
            ASSERT_EQ(actual[row].values.size(), 9);
            constexpr double kTolerances[] = {1e-5, 1e-12, 0.03};  // of the coordinate, the reference and the force
            for (size_t k = 0; k < 9; k++)
                EXPECT_NEAR(actual[row].values[k].second, wanted[row].values[k].second, kTolerances[k % 3]);
        }
    }
    EXPECT_LT(greatestDistance(backend->save(), reference->save()), 1e-5);
}

TEST_P(Pulling, FindsTheShortestImageInADodecahedron) {
    // Beyond half the box's height of 2.83 nm, but within half its shortest vector.
    const Sample sample = pair({{4, 0, 0}, {0, 4, 0}, {2, 2, std::sqrt(8.0)}}, {0.1, 0, 1.7});
    EXPECT_NEAR(start(sample)->evaluate().energy.term[kPull], 50 * std::pow(std::hypot(0.1, 1.7) - 1, 2), 1e-3);
}

TEST_P(Pulling, StopsNearHalfTheBoxOnlyOnTheAxesThatCount) {
    const Box box{{2, 0, 0}, {0, 2, 0}, {0, 0, 6}};
    EXPECT_NEAR(start(pair(box, {0.995, 0, 2.9}, {0, 0, 1}))->evaluate().energy.term[kPull], 50 * 1.9 * 1.9, 1e-3);
    EXPECT_EQ(causeOfFailure(pair(box, {0.995, 0, 2.9})), ForceArrays{}.fault(kGroupsTooFar));
    EXPECT_EQ(causeOfFailure(pair(box, {0, 0, 2.95}, {0, 0, 1})), ForceArrays{}.fault(kGroupsTooFar));

    Sample wide = pair(box, {0, 0, 1});
    wide.add(kArgon, {0.995, 0, 1});
    setPull(wide, {groupOf(wide, 0, 1), makeGroup(wide.system, "", {1, 2}, {1, 1, 1}, {1000, 1})},
            {{.groups = {0, 1}, .axes = {1, 1, 1}}}, {1, 0, 100});
    EXPECT_EQ(causeOfFailure(wide), ForceArrays{}.fault(kGroupTooWide));
}

TEST_P(Pulling, EnergyDifferencesAreThoseOfOtherParametersAndChangeNothing) {
    const Sample sample = pair(cube(3), {0.8, 0, 0});
    const auto backend = start(sample);
    const auto undisturbed = start(sample);
    const Parameters others[] = {{.forces = {{0.5, 0, 200}}}, {.forces = {{1, 0, 100}}}, {.forces = {{0.8, 0, 100}}}};
    const std::vector<double> differences = backend->energyDifferences(others);
    EXPECT_NEAR(differences.at(0), 9 - 2, 1e-4);
    EXPECT_EQ(differences.at(1), 0);
    EXPECT_NEAR(differences.at(2), -2, 1e-4);
    backend->advance(3);
    undisturbed->advance(3);
    EXPECT_LT(relativeError(backend->save().velocities, undisturbed->save().velocities), 1e-6);
}

// By then a GPU has built the graphs that it goes on with.
TEST_P(Pulling, NewParametersActAsIfTheRunHadBegunWithThem) {
    for (const Thermostat thermostat : {Thermostat::kVRescale, Thermostat::kLangevin}) {
        Sample sample = pair(cube(3), {0.9, 0.2, 0});
        sample.add(kRigidTriangle, {0, 1.2, 1.2});
        sample.settings.thermostat = {.type = thermostat, .temperature = 300, .tau = 0.05, .interval = 1};
        sample.settings.barostat = {.type = Barostat::kCRescale, .tau = 0.1, .interval = 1};
        // From rest, v-rescale would magnify the rounding errors of the constraints into thermal motion.
        drawVelocities(sample.system, sample.plan(), 300, sample.state);
        sample.round();
        const auto backend = start(sample);
        backend->advance(10);
        const State middle = backend->save();
        const auto unchanged = start(sample);

        const Parameters parameters{.temperature = 900, .pressure = 2000, .forces = {{0.5, 0, 5000}}};
        Sample other = sample;
        other.settings.thermostat.temperature = parameters.temperature;
        other.settings.barostat.pressure = parameters.pressure;
        const auto& pull = dynamic_cast<const Pull&>(*sample.system.forces[0]);
        setPull(other, pull.groups, pull.coordinates, parameters.forces[0]);
        const auto expected = startReference(other);
        expected->load(middle);
        expected->advance(15);
        backend->setParameters(parameters);
        backend->advance(15);
        unchanged->advance(15);
        const std::vector<Vec3> velocities = expected->save().velocities;
        EXPECT_LT(relativeError(backend->save().velocities, velocities), 1e-3);
        EXPECT_NEAR(backend->save().box.volume(), expected->save().box.volume(), 1e-3);
        EXPECT_GT(relativeError(unchanged->save().velocities, velocities), 0.1);
    }
}

INSTANTIATE_TEST_SUITE_P(, Pulling, testing::ValuesIn(targetsWhere([](const BackendOptions&) { return true; })),
                         nameOf);

}  // namespace
}  // namespace tallymd::samples
