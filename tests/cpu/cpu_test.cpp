// What is particular to the CPU back end: instruction sets, blocks, threads and its forms of the strategies.
#include "src/backend/cpu/cpu.h"

#include <gtest/gtest.h>
#include <hwy/targets.h>
#include <sched.h>
#include <unistd.h>

#include <fstream>
#include <thread>

#include "kernels/reduce/names.h"
#include "src/backend/cpu/sums.h"
#include "src/backend/cpu/thread_pool.h"
#include "src/input/input.h"
#include "tests/support/samples.h"

namespace tallymd::samples {
namespace {

using enum Molecule;

// Five blocks, the last of which ends in the middle of a group.
Sample fiveBlocks() {
    Sample sample = mixture(randomBox(3, 4), {{kFlexibleChain, 5},
                                              {kStarChain, 5},
                                              {kRigidChain, 3},
                                              {kSiteCarrier, 3},
                                              {kFourSiteWater, 70},
                                              {kWater, 350},
                                              {kCation, 4},
                                              {kArgon, 6}});
    if (sample.system.size() % cpu::kClusterSize == 0) ADD_FAILURE() << "the last group should not be full";
    return sample;
}

std::unique_ptr<Backend> start(const Sample& sample, const BackendOptions& options) {
    auto backend = makeBackend(sample.system, sample.plan(cpuPreferences()), options);
    backend->load(sample.state);
    return backend;
}

BackendOptions onCpu(const std::string& strategy, int threads) {
    return {BackendKind::kCpu, Accumulation::all(strategy), threads};
}

void expectSameForces(const Sample& sample) {
    const Evaluation actual = start(sample, onCpu("native", 2))->evaluate(), expected = start(sample, {})->evaluate();
    EXPECT_LT(relativeError(actual.forces, expected.forces), 1e-4);
    EXPECT_LT(norm(actual.virial - expected.virial), 0.5 + 1e-4 * norm(expected.virial));
    for (int term = 0; term < kProviderTerms; term++) {
        const double energy = expected.energy.term[term];
        EXPECT_NEAR(actual.energy.term[term], energy, 0.1 + 3e-5 * std::abs(energy)) << kTermNames[term];
    }
}

struct InstructionSet {
    const char *setting, *shown;
    int64_t target;
    friend void PrintTo(const InstructionSet& set, std::ostream* out) { *out << set.setting; }
};

class EachInstructionSet : public testing::TestWithParam<InstructionSet> {
    void SetUp() override {
        if ((hwy::SupportedTargets() & GetParam().target) == 0) GTEST_SKIP() << "this processor lacks it";
        setenv("TALLYMD_SIMD", GetParam().setting, 1);
    }
    void TearDown() override { unsetenv("TALLYMD_SIMD"); }
};

INSTANTIATE_TEST_SUITE_P(Cpu, EachInstructionSet,
                         testing::Values(InstructionSet{"avx512", "AVX-512", HWY_AVX3},
                                         InstructionSet{"avx2", "AVX2", HWY_AVX2},
                                         InstructionSet{"ssse3", "SSSE3", HWY_SSSE3},
                                         InstructionSet{"neon", "NEON", HWY_NEON}),
                         [](const auto& info) { return std::string(info.param.setting); });

TEST_P(EachInstructionSet, GivesTheReferencesForcesAtEachOrder) {
    Sample sample = fiveBlocks();
    sample.restrain(7);
    EXPECT_NE(start(sample, onCpu("native", 1))->description().find(GetParam().shown), std::string::npos);
    expectSameForces(sample);
    sample.settings.nonbonded.switchDistance = 0.6;
    for (const int order : {5, 6}) {
        sample.settings.pme.splitting = PmeSplitting::kGaussian;
        sample.settings.pme.order = order;
        sample.settings.nonbonded.ljModifier = order == 5 ? LjModifier::kForceSwitch : LjModifier::kPotentialSwitch;
        expectSameForces(sample);
    }
}

TEST_P(EachInstructionSet, FollowsTheReferenceThroughASearch) {
    Sample sample = fiveBlocks();
    sample.settings.thermostat.type = Thermostat::kLangevin;
    sample.settings.output.energyInterval = 6;
    const auto tested = start(sample, onCpu("fixed", 2)), reference = start(sample, {});
    const Record actual = tested->advance(13).back(), expected = reference->advance(13).back();
    EXPECT_NEAR(actual.kinetic, expected.kinetic, 2e-4 * expected.kinetic);
    EXPECT_LT(norm(actual.pressure - expected.pressure), 5 + 1e-3 * norm(expected.pressure));
    EXPECT_LT(greatestDistance(tested->save(), reference->save()), 5e-5);
}

// In a thin gas of water the Coulomb energy is a thousandth of the self energy, which the excluded pairs cancel.
TEST_P(EachInstructionSet, KeepsTheCoulombEnergyWhereItsPartsCancel) {
    double squares = 0;
    constexpr int kSamples = 12;
    for (int seed = 1; seed <= kSamples; seed++) {
        const Sample sample = mixture(cube(1.9), {{kWater, 30}}, seed);
        const double actual = start(sample, onCpu("native", 1))->evaluate().energy.term[kCoulombTerm];
        const double expected = start(sample, {})->evaluate().energy.term[kCoulombTerm];
        squares += std::pow(actual - expected, 2);
    }
    EXPECT_LT(std::sqrt(squares / kSamples), 1.5e-4);  // sums in floats leave 2e-4 to 3e-4 kJ/mol
}

// The variants of the pair kernel for few terms, for a switch and for energies must round alike.
TEST_P(EachInstructionSet, RecordsChangeNoBit) {
    Sample sample = fiveBlocks();
    sample.settings.nonbonded.switchDistance = 0.6;
    for (const LjModifier modifier : {LjModifier::kPotentialShift, LjModifier::kForceSwitch}) {
        sample.settings.nonbonded.ljModifier = modifier;
        std::vector<State> ends;
        for (const int interval : {1, 1000}) {
            sample.settings.output.energyInterval = interval;
            const auto backend = start(sample, onCpu("fixed", 1));
            backend->advance(4);
            ends.push_back(backend->save());
        }
        EXPECT_TRUE(ends[0].velocities == ends[1].velocities);
    }
}

TEST(Cpu, AnUnknownInstructionSetIsRefused) {
    setenv("TALLYMD_SIMD", "mmx", 1);
    EXPECT_THROW(start(everything(), onCpu("native", 1)), InputError);
    unsetenv("TALLYMD_SIMD");
}

TEST(Cpu, BlocksOfADropThatLiesAcrossACornerOfALargeBox) {
    Sample sample = mixture(cube(3), {{kStarChain, 4}, {kWater, 350}});
    const Lattice<double> small(sample.state.box);
    std::vector<Vec3>& x = sample.state.positions;
    for (int atom = 0; atom < sample.system.size(); atom++) {
        const auto partners = sample.system.exclusions.of(atom);
        if (!partners.empty() && partners[0] < atom) x[atom] = x[partners[0]] + small.nearest(x[atom] - x[partners[0]]);
    }
    for (Vec3& position : x) position -= {1.5, 1.5, 1.5};
    sample.state.box = randomBox(7, 2);
    sample.round();
    expectSameForces(sample);
}

// Many atoms of a lattice share a coordinate, so the sort's cuts fall among equals.
TEST(Cpu, BlocksOfALattice) {
    constexpr int kSide = 9;
    Sample sample = emptySample(cube(0.36 * kSide));
    for (int n = 0; n < kSide * kSide * kSide; n++) {
        const Vector3<int> cell{n % kSide, n / kSide % kSide, n / kSide / kSide};
        if (n % 11 != 0) sample.add(n % 7 == 0 ? kCation : n % 7 == 1 ? kAnion : kArgon, 0.36 * cell.as<double>());
    }
    sample.round();
    expectSameForces(sample);
}

TEST(Cpu, FixedEndsOnTheSameBitsWithAnyNumberOfThreadsAndAfterAResume) {
    Sample sample = fiveBlocks();
    sample.settings.thermostat = {.type = Thermostat::kVRescale, .interval = 10};
    sample.settings.barostat = {.type = Barostat::kCRescale, .interval = 10};
    sample.settings.output.energyInterval = 50;
    const auto alone = start(sample, onCpu("fixed", 1));
    const Record last = alone->advance(200).back();
    const State expected = alone->save();
    EXPECT_FALSE(expected.box == sample.state.box);
    for (const int threads : {2, 3, 7}) {
        const auto first = start(sample, onCpu("fixed", threads)), second = start(sample, onCpu("fixed", threads));
        first->advance(30 + threads);
        second->load(first->save());
        EXPECT_EQ(second->advance(200).back().conserved, last.conserved) << threads;
        const State state = second->save();
        EXPECT_TRUE(state.positions == expected.positions && state.velocities == expected.velocities) << threads;
        EXPECT_TRUE(state.box == expected.box) << threads;
    }
}

TEST(Cpu, BackEndsCanBeMadeAndRunInSeveralThreadsAtOnce) {
    const Sample sample = everything();
    std::vector<State> ends(4);
    std::vector<std::thread> threads;
    threads.reserve(ends.size());
    for (State& end : ends) {
        threads.emplace_back([&sample, &end] {
            const auto backend = start(sample, onCpu("fixed", 2));
            backend->advance(5);
            end = backend->save();
        });
    }
    for (std::thread& thread : threads) thread.join();
    for (const State& end : ends) EXPECT_TRUE(end.step == 5 && end.positions == ends[0].positions);
}

TEST(Cpu, ALastSearchThatDoesNotFitTheStateIsIgnored) {
    Sample sample = fiveBlocks();
    const auto backend = start(sample, onCpu("fixed", 1));
    backend->advance(3);
    sample.state = backend->save();
    const std::vector<Vec3> expected = backend->evaluate().forces;
    for (int atom = 0; atom < sample.system.size(); atom += 5) sample.state.positions[atom] += sample.state.box.b;
    backend->load(sample.state);
    EXPECT_LT(relativeError(backend->evaluate().forces, expected), 1e-4);
}

TEST(Cpu, TheDescriptionAndTheProfileSayWhatEachStrategyDoes) {
    const Sample sample = everything();
    const auto backend = start(sample, {BackendKind::kCpu, {"fixed", "native", "cas", "native"}, 1});
    for (const char* part :
         {"1 thread;", "cas is a compare-and-swap", "fixed is 64-bit", "native is floats in a buffer"}) {
        EXPECT_NE(backend->description().find(part), std::string::npos) << part;
    }
    for (const KernelCost& cost : backend->profile(2)) EXPECT_EQ(cost.atomics > 0, cost.name == "spread") << cost.name;
}

TEST(CpuSums, NoStrategyLosesATermWhenAllThreadsAddToOnePlace) {
    constexpr int kThreads = 3, kTerms = 1000, kTasks = 60, kSize = 2 * cpu::Sums::kPage, kPlace = kSize - 3;
    const std::vector<int32_t> indices(kTerms, kPlace);
    const std::vector<cpu::Quad> values(kTerms, {1, -2, 0, 0.25});
    for (const std::string& name : strategyNames()) {
        const auto sums = cpu::makeSums(name, kSize, kThreads);
        cpu::ThreadPool(kThreads).forEach(kTasks, [&](int, int thread) {
            cpu::Tally tally;
            EXPECT_TRUE(sums->add(thread, indices.data(), values.data(), kTerms, tally));
        });
        std::vector<cpu::Quad> total(kSize);
        for (int twice = 0; twice < 2; twice++) sums->collect(0, kSize, total.data());
        EXPECT_TRUE(total[kPlace].xyz() == float(kTerms * kTasks) * values[0].xyz()) << name;
        EXPECT_EQ(total[kPlace].w, kTerms * kTasks * values[0].w) << name;
    }
    EXPECT_THROW(cpu::makeSums("auto", kSize, 1), InputError);
}

TEST(CpuSums, FixedRefusesALargeTermAndShowsALargeSumAcrossThreads) {
    const auto sums = cpu::makeSums("fixed", cpu::Sums::kPage, 2);
    const int32_t index = 0;
    cpu::Tally tally;
    for (const float term : {Fixed::kLargestTerm, -Fixed::kLargestTerm, NAN}) {
        const cpu::Quad value{0, 0, term, 0};
        EXPECT_FALSE(sums->add(0, &index, &value, 1, tally));
    }
    const cpu::Quad value{Fixed::kLargestTerm / 2, 1, 0, 0};
    for (int k = 0; k < 300; k++) EXPECT_TRUE(sums->add(k % 2, &index, &value, 1, tally));
    std::vector<cpu::Quad> total(cpu::Sums::kPage);
    sums->collect(0, cpu::Sums::kPage, total.data());
    EXPECT_TRUE(total[0].xyz() == (Float3{INFINITY, 300, 0}));
}

TEST(CpuThreads, AnExceptionInATaskReachesTheCaller) {
    const auto fail = [](int task, int) {
        if (task == 5) throw std::bad_alloc();
    };
    EXPECT_THROW(cpu::ThreadPool(2).forEach(9, fail), std::bad_alloc);
}

TEST(CpuThreads, TheQuotaIsTheLeastAlongTheGroupsPath) {
    const std::filesystem::path root = testing::TempDir() + "tallymd-quota-" + std::to_string(getpid());
    const auto write = [&](const std::string& file, const std::string& text) {
        std::filesystem::create_directories((root / file).parent_path());
        std::ofstream(root / file) << text << '\n';
    };
    EXPECT_EQ(cpu::processorQuota(root), std::nullopt);

    write("proc/self/cgroup", "0::/outer/inner");
    write("sys/fs/cgroup/outer/inner/cpu.max", "max 100000");
    EXPECT_EQ(cpu::processorQuota(root), std::nullopt);
    write("sys/fs/cgroup/outer/cpu.max", "250000 100000");
    write("sys/fs/cgroup/cpu.max", "800000 100000");
    EXPECT_EQ(cpu::processorQuota(root), 3);

    // In version 1 a container sees its own group at the top, whatever its path.
    write("proc/self/cgroup", "5:cpuset:/outer\n4:cpu,cpuacct:/docker/0123");
    write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000");
    write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1");
    EXPECT_EQ(cpu::processorQuota(root), std::nullopt);
    write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "50000");
    EXPECT_EQ(cpu::processorQuota(root), 1);
    std::filesystem::remove_all(root);
}

// The energy that a list has missed by the end of its life is the drift that it causes.
TEST(CpuList, MissesLittleCoulombEnergyInWater) {
    constexpr int kPeriods = 100;
    const Settings settings = readSettings(TALLYMD_SOURCE_DIR "/configs/water.yaml");
    const Input input = readInput(settings);
    const Plan plan = makePlan(input.system, input.state, settings, cpuPreferences());
    const BackendOptions options{.kind = BackendKind::kCpu, .threads = 1};
    const auto stale = makeBackend(input.system, plan, options), fresh = makeBackend(input.system, plan, options);
    stale->load(input.state);
    double missed = 0;
    for (int period = 1; period <= kPeriods; period++) {
        stale->advance(period * plan.schedule.search - 1);
        State state = stale->save();
        state.lastSearch = {};
        fresh->load(state);
        missed += fresh->evaluate().energy.term[kCoulombTerm] - stale->evaluate().energy.term[kCoulombTerm];
    }
    const double time = kPeriods * double(plan.schedule.search) * settings.dynamics.timestep;
    EXPECT_LT(std::abs(missed) / time / input.system.size(), 5e-5);
}

// The pair kernel skips the outer part of the buffer while the list is young, so every age of the list counts here.
TEST(CpuList, MissesLittleLennardJonesEnergyAtAnyAgeWithLongSteps) {
    constexpr int kSteps = 100;
    Sample sample = mixture(cube(3), {{kArgon, 300}});
    sample.settings.dynamics.timestep = 0.01;
    ASSERT_EQ(sample.plan(cpuPreferences()).schedule.search, 10);
    const auto stale = start(sample, onCpu("native", 1)), fresh = start(sample, onCpu("native", 1));
    double missed = 0;
    for (int step = 1; step <= kSteps; step++) {
        stale->advance(step);
        State state = stale->save();
        state.step = 9;  // a fresh list, all of which is used
        state.lastSearch = {};
        fresh->load(state);
        missed += fresh->evaluate().energy.term[kLj] - stale->evaluate().energy.term[kLj];
    }
    const double drift = std::abs(missed) / (kSteps * sample.settings.dynamics.timestep) / sample.system.size();
    EXPECT_LT(drift, 0.02 * sample.settings.nonbonded.bufferTolerance);
}

TEST(CpuThreads, TheDefaultRespectsTheAffinityMaskAndOmpNumThreads) {
    std::thread([] {
        cpu_set_t one;
        CPU_ZERO(&one);
        CPU_SET(sched_getcpu(), &one);
        ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
        EXPECT_EQ(availableThreads(), 1);
    }).join();
    unsetenv("OMP_NUM_THREADS");
    const int all = availableThreads();
    for (const auto& [setting, expected] : {std::pair{"1", 1}, {"1,4", 1}, {"99999999999", all}, {"", all}}) {
        setenv("OMP_NUM_THREADS", setting, 1);
        EXPECT_EQ(availableThreads(), expected) << setting;
    }
    unsetenv("OMP_NUM_THREADS");
}

TEST(CpuThreads, AnAbsurdNumberIsRefused) { EXPECT_THROW(start(everything(), onCpu("native", 100000)), InputError); }

}  // namespace
}  // namespace tallymd::samples
