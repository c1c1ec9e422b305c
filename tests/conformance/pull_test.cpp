// Pulling, and the parameters that may change during a run, on every back end.
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include "src/model/groups.h"
#include "src/prepare/prepare.h"
#include "tests/conformance/targets.h"

namespace tallymd::samples {
namespace {

using enum Molecule;

void addGroup(Sample& sample, int first, int count, Vec3 axes = {1, 1, 1}) {
    std::vector<int32_t> atoms(count);
    std::iota(atoms.begin(), atoms.end(), first);
    sample.system.pull.groups.push_back(makeGroup(sample.system, "", atoms, axes));
}

void addCoordinate(Sample& sample, const PullCoordinate& coordinate, const PullBias& bias) {
    sample.system.pull.coordinates.push_back(coordinate);
    sample.system.pull.biases.push_back(bias);
    sample.settings.output.pullInterval = 2;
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
    addGroup(sample, 0, 34);
    addGroup(sample, 34, 4);
    addGroup(sample, 38, 1);
    addCoordinate(sample, {.groups = {0, 1}, .axes = {1, 1, 1}}, {.start = 0.5, .rate = 20, .forceConstant = 3000});
    addCoordinate(sample, {.groups = {2, 0}, .type = PullType::kConstantForce, .axes = {1, 0, 1}},
                  {.forceConstant = -700});
    addCoordinate(
        sample,
        {.groups = {1, 2}, .geometry = PullGeometry::kDirection, .axes = {0, 1, 1}, .direction = {0, 0.6, -0.8}},
        {.start = 0.3, .forceConstant = 2000});
    return sample;
}

// Two atoms that feel nothing but an umbrella.
Sample pair(const Box& box, Vec3 apart, Vec3 axes = {1, 1, 1}) {
    Sample sample = withoutMesh(emptySample(box));
    sample.add(kArgon, {});
    sample.add(kArgon, apart);
    sample.round();
    addGroup(sample, 0, 1, axes);
    addGroup(sample, 1, 1, axes);
    addCoordinate(sample, {.groups = {0, 1}, .axes = axes}, {.start = 1, .forceConstant = 100});
    return sample;
}

Evaluation pullAlone(Sample sample) {
    Evaluation with = sample.evaluate();
    sample.system.pull = {};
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
        const std::vector<PullSample> samples = backend->pullSamples();
        const std::vector<PullSample> wanted = reference->pullSamples();
        ASSERT_EQ(samples.size(), 3 * rows);
        for (size_t k = 0; k < samples.size(); k++) {
            EXPECT_EQ(samples[k].step, wanted[k].step);
            EXPECT_NEAR(samples[k].coordinate, wanted[k].coordinate, 1e-5);
            EXPECT_NEAR(samples[k].reference, wanted[k].reference, 1e-12);
            EXPECT_NEAR(samples[k].force, wanted[k].force, 0.03);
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
    EXPECT_EQ(causeOfFailure(pair(box, {0.995, 0, 2.9})), Instability::Cause::kPullTooFar);
    EXPECT_EQ(causeOfFailure(pair(box, {0, 0, 2.95}, {0, 0, 1})), Instability::Cause::kPullTooFar);

    Sample wide = pair(box, {0, 0, 1});
    wide.add(kArgon, {0.995, 0, 1});
    wide.system.pull.groups[1] = makeGroup(wide.system, "", {1, 2}, {1, 1, 1}, {1000, 1});
    EXPECT_EQ(causeOfFailure(wide), Instability::Cause::kGroupTooWide);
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

        const Parameters parameters{
            .temperature = 900, .pressure = 2000, .pull = {{.start = 0.5, .forceConstant = 5000}}};
        Sample other = sample;
        other.settings.thermostat.temperature = parameters.temperature;
        other.settings.barostat.pressure = parameters.pressure;
        other.system.pull.biases = parameters.pull;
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
