// The reference of an umbrella, when a program changes the settings of a run.
#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <string>
#include <vector>

#include "include/tallymd/tallymd.h"

namespace tallymd {
namespace {

// The drug is 1 nm from the bilayer's centre in conf.gro, and 1.3 nm in moved.gro.
Simulation umbrella(const std::string& coordinates, const std::string& keys) {
    const std::string folder = TALLYMD_SOURCE_DIR "/tests/faults/bilayer/";
    return Simulation::fromText("system: {topology: '" + folder + "topol.top', coordinates: '" + folder + coordinates +
                                    "', index: '" + folder + "index.ndx'}\n" +
                                    "dynamics: {timestep: 0.01}\noutput: {pull_interval: 1}\n"
                                    "pull: [{groups: [heads, drug], axes: z, force_constant: 100, " +
                                    keys + "}]",
                                {.backend = "cpu", .accumulation = "fixed", .threads = 1});
}

// At the last of these steps.
double referenceAfter(Simulation& simulation, int steps) {
    Records records;
    simulation.step(steps, records);
    return records.pull.at(3).values.back();
}

TEST(PullReference, GoesOnFromWhereItIsUnderANewRate) {
    const std::filesystem::path path = testing::TempDir() + std::to_string(getpid()) + "-rate.ckpt";
    Simulation first = umbrella("conf.gro", "offset: 0.2, rate: 1");
    first.step(10);
    first.set("pull.0.rate", -2);
    first.saveCheckpoint(path);
    EXPECT_NEAR(referenceAfter(first, 1), 1.3, 1e-9);
    EXPECT_NEAR(referenceAfter(first, 5), 1.2, 1e-9);

    Simulation second = umbrella("conf.gro", "offset: 0.2, rate: 1");
    second.loadCheckpoint(path);
    EXPECT_NEAR(referenceAfter(second, 6), 1.2, 1e-9);
    std::filesystem::remove(path);
}

TEST(PullReference, CannotBeSetToANegativeDistance) {
    Simulation simulation = umbrella("conf.gro", "start: 0.8");
    simulation.step(5);
    EXPECT_THROW(simulation.set("pull.0.start", -1), Error);
    EXPECT_NEAR(referenceAfter(simulation, 1), 0.8, 1e-9);
}

TEST(PullReference, MovesAtACheckpointOnlyForANewStart) {
    const std::filesystem::path path = testing::TempDir() + std::to_string(getpid()) + "-start.ckpt";
    const auto resumed = [&](const std::string& before, const std::string& after) {
        Simulation first = umbrella("conf.gro", before);
        first.step(10);
        first.saveCheckpoint(path);
        Simulation second = umbrella("moved.gro", after);
        second.loadCheckpoint(path);
        std::filesystem::remove(path);
        return referenceAfter(second, 1);
    };
    EXPECT_NEAR(resumed("rate: 1", "rate: 1"), 1.1, 1e-9);
    EXPECT_NEAR(resumed("start: 0.5, rate: 1", "start: 0.5, rate: 0"), 0.6, 1e-9);
    EXPECT_NEAR(resumed("start: 0.5, rate: 1", "start: 2, rate: 0"), 2, 1e-9);
}

}  // namespace
}  // namespace tallymd
