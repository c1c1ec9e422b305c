// The public interface gives the run that `tallymd run` gives, by every route. tests/faults/test_routes.py describes
// the input.
#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>

#include "include/tallymd/tallymd.h"
#include "src/ensemble/ensemble.h"
#include "src/input/init.h"

namespace tallymd {
namespace {

class Routes : public testing::Test {
protected:
    void TearDown() override { std::filesystem::remove_all(scratch); }

    std::string hashOfRun(Options options) const {
        options.overrides.push_back("output.directory=" + (scratch / "out").string());
        const Job job(inputs / "md.yaml", options);
        RunLog log;
        const Json result = runEnsemble(job, Ranks(Rank{}), OutputMode::kOverwrite, {}, log).at("replicas").at(0);
        EXPECT_FALSE(result.contains("error")) << result.dump();
        return result.at("state_hash");
    }

    void expectOneRun(const std::vector<std::string>& overrides) const {
        const Options options{.backend = "cpu", .accumulation = "fixed", .threads = 1, .overrides = overrides};
        const std::string expected = hashOfRun(options);
        const InitRequest request{.topology = inputs / "topol.top",
                                  .coordinates = inputs / "conf.gro",
                                  .mdp = inputs / "md.mdp",
                                  .index = inputs / "index.ndx",
                                  .reference = inputs / "ref.gro"};
        Simulation routes[] = {Simulation(inputs / "md.yaml", options), Simulation(inputs / "topol.tpr", options),
                               Simulation::fromText(initialConfig(request).config, options)};
        for (Simulation& simulation : routes) {
            simulation.step(40);
            EXPECT_EQ(simulation.stateHash(), expected) << &simulation - routes;
        }
    }

    const std::filesystem::path inputs = TALLYMD_SOURCE_DIR "/tests/faults/routes";
    const std::filesystem::path scratch = testing::TempDir() + "routes" + std::to_string(getpid());
};

TEST_F(Routes, AgreeFromAStructureAndFromACheckpoint) {
    expectOneRun({});
    Simulation first(inputs / "md.yaml", {.backend = "cpu", .threads = 1, .overrides = {"barostat=null"}});
    first.step(20);
    first.saveCheckpoint(scratch / "first.ckpt");
    expectOneRun({"system.coordinates=" + (scratch / "first.ckpt").string()});
}

// The peptide lies across the boundary. Its centre's target moves with the box, so all its forces change alike.
TEST_F(Routes, AnAssignedBoxKeepsTheShapeOfTheTargets) {
    Simulation simulation(inputs / "md.yaml",
                          {.backend = "reference",
                           .overrides = {"system.restraint_scaling=null", "system.restraint_com_groups=null",
                                         "system.restraint_reference=null", "restraints=[{group: protein}]"},
                           .prepare = false});
    EXPECT_NEAR(simulation.energies().at("restraint"), 0, 1e-9);
    simulation.setBox({{{5, 0, 0}, {0, 4, 0}, {0, 0, 4}}});
    const double centre = (32 * (-0.5 - 0.125 + 0.25) + 160 * 0.25) / 256, shift = centre / 4;
    EXPECT_NEAR(simulation.energies().at("restraint"), 5 * 1000 * shift * shift / 2, 1e-6);
}

}  // namespace
}  // namespace tallymd
