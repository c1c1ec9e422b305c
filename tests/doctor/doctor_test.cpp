// The probes on the emulator, the diagnosis and `auto` on published figures, and the self-tests on broken devices.
#include <gtest/gtest.h>

#include "kernels/reduce/names.h"
#include "src/backend/gpu/emulator/emulator.h"
#include "src/backend/gpu/gpu.h"
#include "src/backend/gpu/kernel_table.h"
#include "src/backend/tuner.h"
#include "src/compare/published.h"
#include "src/doctor/anonymous.h"
#include "src/doctor/examine.h"
#include "src/input/fingerprint.h"
#include "src/simulation/engine.h"
#include "tests/support/samples.h"

namespace tallymd {
namespace {

using gpu::Measurements;
using Names = std::vector<std::string>;

constexpr int kLaunchesPerStep = 8;  // without a search or a measurement

// Rows by addresses, in the columns of docs/doctor.md.
Measurements withAtomics(const std::vector<std::array<double, 5>>& rows) {
    const Names columns{gpu::kStoreProbe, "native", "cas", gpu::kIntegerProbe, "fixed"};
    Measurements measured;
    for (size_t row = 0; row < rows.size(); row++)
        for (size_t column = 0; column < columns.size(); column++)
            measured.atomics.push_back({columns[column], gpu::ProbePlan().addresses[row], rows[row][column]});
    return measured;
}

Measurements rx9070xt() {
    Measurements measured = withAtomics({compare::kRx9070xtRates.begin(), compare::kRx9070xtRates.end()});
    measured.launchMicroseconds = {{0, 3.3}, {1, 3.3}, {2, 42}, {4, 42}};
    return measured;
}

Measurements h100() {
    return withAtomics({{252, 18.8, 0.01, 19.1, 22.4},
                        {524, 247, 4.1, 249, 184},
                        {368, 305, 77, 311, 242},
                        {371, 334, 100, 340, 239}});
}

Measurements rx7800xt() { return {.launchMicroseconds = {{0, 2.7}, {1, 2.7}, {2, 2.7}, {4, 2.7}}}; }

Names idsOf(const std::vector<Finding>& findings) {
    Names ids;
    for (const Finding& finding : findings) ids.push_back(finding.id);
    return ids;
}

bool mentions(const std::string& text, const char* part) { return text.find(part) != std::string::npos; }

enum class Runtime { kCuda, kHip };

Choice resolveOn(const Measurements& measured, const Request& request = {}, Runtime runtime = Runtime::kHip) {
    return resolve(request, BackendKind::kGpu,
                   {.graphsByDefault = runtime == Runtime::kCuda,
                    .launchCosts = [&] { return measured.launchMicroseconds; },
                    .hasFloatAdd = [&] { return measured.hasFloatAdd; }});
}

samples::Sample waters() { return samples::mixture(samples::cube(1.9), {{samples::Molecule::kWater, 30}}); }

Plan withShortPeriods(const samples::Sample& sample) {
    Preferences preferences = gpuPreferences();
    preferences.searchInterval = 2;
    return sample.plan(preferences);
}

// The emulator with a clock that shows what a card would take: its launches, its waits between streams, and the
// atomics that the kernels really issue at the card's probed rates.
struct PricedEmulator {
    Measurements card;
    double launchMicroseconds = 0, secondStreamMicroseconds = 0;  // each for one launch
    double budget = 0;
    samples::Sample sample = waters();
    std::function<void(System&, const BackendOptions&)> miscompute = [](System&, const BackendOptions&) {};
    std::vector<std::string> tried;

    Choice tune(const BackendOptions& options) {
        const Plan plan = withShortPeriods(sample);
        gpu::StreamLog log;
        System system;
        std::unique_ptr<Backend> backend;
        double seconds = 0, secondsPerLaunch = 0;
        const auto clock = [&] { return seconds += secondsPerLaunch * double(std::exchange(log.launches, 0)); };
        const auto load = [&](const BackendOptions& candidate) -> Backend& {
            tried.push_back(candidate.accumulation.nonbonded);
            backend.reset();
            system = sample.system;
            miscompute(system, candidate);
            backend = makeGpuBackend(system, plan, candidate, gpu::openEmulator(32, 1, &log));
            backend->load(sample.state);
            double atomics = 0;
            for (const KernelCost& cost : backend->profile(1)) atomics += cost.atomics;
            secondsPerLaunch = 1e-9 * atomics / kLaunchesPerStep / card.rate(tried.back(), 262144).value() +
                               1e-6 * (launchMicroseconds + (candidate.streams - 1) * secondStreamMicroseconds);
            backend->load(sample.state);
            log.launches = 0;
            return *backend;
        };
        return options.tuner->choose(options, {.plan = plan, .load = load, .clock = clock, .budget = budget});
    }
};

TEST(Diagnosis, NamesBothFaultsOfTheRx9070Xt) {
    const std::vector<Finding> findings = diagnose(rx9070xt(), true);
    ASSERT_EQ(idsOf(findings), (Names{"slow_float_add", "slow_launch_while_waiting"}));
    for (const Finding& finding : findings) EXPECT_EQ(finding.level, Finding::Level::kFault);
    EXPECT_TRUE(mentions(findings[0].text, "13 times")) << findings[0].text;
    EXPECT_TRUE(mentions(findings[1].text, "42.0 us instead of 3.3 when 2 other streams")) << findings[1].text;
    EXPECT_TRUE(mentions(findings[1].advice, "GPU_MAX_HW_QUEUES=2"));
    EXPECT_FALSE(mentions(diagnose(rx9070xt(), false)[1].advice, "GPU_MAX_HW_QUEUES"));
}

TEST(Diagnosis, FindsNothingWrongWithTheH100OrTheRx7800Xt) {
    EXPECT_EQ(idsOf(diagnose(h100(), false)), Names{});
    EXPECT_EQ(idsOf(diagnose(rx7800xt(), true)), Names{});
}

TEST(Diagnosis, AWrongSumIsAFailure) {
    Measurements measured = h100();
    measured.atomics[1].verified = false;
    const std::vector<Finding> findings = diagnose(measured, true);
    ASSERT_EQ(idsOf(findings), Names{"wrong_sum"});
    EXPECT_EQ(findings[0].level, Finding::Level::kFailure);
}

TEST(Diagnosis, NamesALaunchModeThatIsSlowOrRefused) {
    const std::vector<Finding> findings =
        diagnose(std::vector<LaunchTest>{{.streams = 1, .microseconds = 200, .identical = true},
                                         {.streams = 2, .microseconds = 220, .identical = true},
                                         {.streams = 1, .graphs = true, .error = "invalid argument"},
                                         {.streams = 2, .graphs = true, .microseconds = 540, .identical = true}});
    ASSERT_EQ(idsOf(findings), (Names{"no_graphs", "slow_launch_mode"}));
    EXPECT_TRUE(mentions(findings[1].text, "graphs on two streams a step takes 540 us")) << findings[1].text;
}

TEST(Auto, AvoidsNativeAtTheCostsOfTheRx9070XtAndTakesItAtThoseOfAnH100) {
    PricedEmulator radeon{.card = rx9070xt(), .launchMicroseconds = 3.3, .budget = 2e-3};
    const Choice choice = radeon.tune(resolveOn(radeon.card).options);
    EXPECT_EQ(choice.options.accumulation, Accumulation::all("fixed"));
    EXPECT_TRUE(mentions(choice.reasons.at(0), "and the fastest")) << choice.reasons[0];
    EXPECT_EQ(choice.options.streams, 2);
    EXPECT_FALSE(choice.options.graphs);
    EXPECT_EQ(radeon.tried, (Names{"fixed", "native", "cas", "fixed"}));

    PricedEmulator hopper{.card = h100(), .budget = 2e-6};
    EXPECT_EQ(hopper.tune(resolveOn(hopper.card, {}, Runtime::kCuda).options).options.accumulation.name(), "native");
}

TEST(Auto, PassesOverAFastStrategyWithWrongForces) {
    PricedEmulator hopper{.card = h100(), .budget = 2e-6};
    hopper.miscompute = [](System& system, const BackendOptions& options) {
        if (options.accumulation.name() == "native") system.atoms[0].charge *= 1.01;
    };
    const Choice choice = hopper.tune(resolveOn(hopper.card, {}, Runtime::kCuda).options);
    EXPECT_EQ(choice.options.accumulation.name(), "fixed");
    EXPECT_TRUE(mentions(choice.reasons.at(0), "but with a force error")) << choice.reasons[0];
}

TEST(Auto, DropsASecondStreamThatCostsTimeAndTimesOnlyOnceForAllReplicas) {
    PricedEmulator radeon{.card = rx9070xt(), .launchMicroseconds = 3.3, .secondStreamMicroseconds = 1, .budget = 1e-3};
    const BackendOptions options = resolveOn(radeon.card, {.accumulation = Accumulation::all("cas")}).options;
    EXPECT_EQ(radeon.tune(options).options.streams, 1);
    EXPECT_EQ(radeon.tune(options).options.streams, 1);
    EXPECT_EQ(radeon.tried, (Names{"cas", "cas"}));
}

TEST(Auto, TimesOnlyFixedAndNativeWhenTimeIsShort) {
    PricedEmulator radeon{.card = rx9070xt(), .launchMicroseconds = 3.3, .budget = 1e-6};
    const Choice choice = radeon.tune(resolveOn(radeon.card, {.accumulation = {.bonded = "cas"}}).options);
    EXPECT_EQ(radeon.tried, (Names{"fixed", "native"}));
    EXPECT_EQ(choice.options.accumulation, (Accumulation{"fixed", "cas", "fixed", "fixed"}));
}

TEST(Auto, UsesHipsGraphsOnlyOnRequest) {
    EXPECT_FALSE(resolveOn(rx7800xt()).options.graphs);
    EXPECT_TRUE(resolveOn(rx7800xt(), {.gpu = {.graphs = true}}).options.graphs);
    EXPECT_TRUE(resolveOn(h100(), {}, Runtime::kCuda).options.graphs);
}

TEST(Auto, GivesReplicasOneStreamEachWhereWaitsSlowLaunches) {
    EXPECT_EQ(resolveOn(rx9070xt(), {.sharesGpu = true}).options.streams, 1);
    EXPECT_EQ(resolveOn(rx7800xt(), {.sharesGpu = true}).options.streams, 2);
}

TEST(Auto, MeasuresNothingWhereNothingIsLeftToIt) {
    // Calling an empty function would throw.
    const Request request{.accumulation = Accumulation::all("cas"), .gpu = {.streams = 1, .graphs = false}};
    const Choice choice = resolve(request, BackendKind::kGpu, {});
    EXPECT_EQ(choice.options.streams, 1);
    EXPECT_EQ(choice.options.tuner, nullptr);
    EXPECT_EQ(choice.reasons, Names{});
    EXPECT_EQ(resolveOn(h100(), {.accumulation = Accumulation::all("fixed")}, Runtime::kCuda).options.tuner, nullptr);
    EXPECT_EQ(resolve({}, BackendKind::kEmulated64, {}).options.accumulation.name(), "fixed");
}

TEST(Auto, SaysSoWhenNativeIsAskedOfACardWithoutIt) {
    Measurements measured = h100();
    const Request native{.accumulation = Accumulation::all("native"), .gpu = {.streams = 2, .graphs = true}};
    EXPECT_EQ(resolveOn(measured, native).reasons, Names{});
    measured.hasFloatAdd = false;
    EXPECT_TRUE(mentions(resolveOn(measured, native).reasons.at(0), "warning: this GPU has no float atomic add"));
    EXPECT_EQ(idsOf(diagnose(measured, true)), Names{"no_float_add"});
}

// The emulators are never timed, so this gives one the tuner that a GPU would get.
TEST(Auto, LeavesTheStateUntouched) {
    const Job job(TALLYMD_SOURCE_DIR "/tests/cli/tiny/tiny.yaml", {.backend = "emulated32"});
    const auto afterSteps = [&](const BackendOptions& options) {
        Engine engine(job, options);
        engine.prepare();
        EXPECT_EQ(engine.notes().contains("choice.accumulation.bonded"), options.tuner == nullptr);
        engine.tune();
        engine.advance(3);
        EXPECT_EQ(engine.options().tuner, nullptr);
        return std::pair(engine.options(), stateHash(engine.backend().save()));
    };
    BackendOptions options = choose(job.request).options;
    options.tuner = std::make_shared<Tuner>(options.accumulation, Tuner::Streams::kOpen);
    const auto [chosen, hash] = afterSteps(options);
    EXPECT_EQ(afterSteps(chosen).second, hash);
}

TEST(Auto, KeepsTheClusterSizeOfAResumedRunUnlessTheConfigNamesOne) {
    const Job job(TALLYMD_SOURCE_DIR "/tests/cli/tiny/tiny.yaml",
                  {.backend = "emulated32", .overrides = {"gpu.cluster_size=16"}});
    Engine engine(job, choose(job.request).options);
    const Checkpoint checkpoint{.state = job.input.state, .notes = engine.notes()};
    const auto sizeFor = [&](const Request& request) {
        return Engine(job, choose(request).options).backend().clusterSize();
    };
    const Request open{.kind = BackendKind::kEmulated32};
    EXPECT_EQ(sizeFor(open), 8);
    EXPECT_EQ(sizeFor(keepChoices(open, checkpoint)), 16);
    EXPECT_EQ(sizeFor(keepChoices({.kind = open.kind, .gpu = {.clusterSize = 8}}, checkpoint)), 8);
}

gpu::ProbePlan smallProbe() { return {.addresses = {256, 8192}, .waiting = {0, 2}, .repeats = 1, .threads = 768}; }

TEST(Probes, VerifyEverySumOnTheEmulator) {
    gpu::StreamLog log;
    const Measurements measured = gpu::measure(*gpu::openEmulator(64, 1, &log), smallProbe());
    EXPECT_EQ(measured.atomics.size(), 2U * (2 + kStrategies));
    for (const gpu::AtomicRate& rate : measured.atomics) {
        EXPECT_TRUE(rate.verified) << rate.operation << " " << rate.addresses;
        EXPECT_GT(rate.gigaOps, 0);
    }
    EXPECT_EQ(measured.emptySteps.size(), 4U);
    EXPECT_FALSE(measured.hasFloatAdd);
    EXPECT_EQ(log.maxOthersWaiting, 2);  // so the log would show a step that did the same
}

TEST(Probes, NoticeAddsThatAreLost) {
    const auto device = gpu::openEmulator(32);
    auto& probes = const_cast<gpu::KernelTable&>(device->kernels()).probes;
    const gpu::Kernel sound = std::exchange(probes.strategy[strategyNumber("native")], probes.tiny);
    const Measurements measured = gpu::measure(*device, smallProbe());
    probes.strategy[strategyNumber("native")] = sound;
    for (const gpu::AtomicRate& rate : measured.atomics) EXPECT_EQ(rate.verified, rate.operation != "native");
}

TEST(Probes, AreSoundAndQuickOnAGpu) {
    if (const auto reason = whyNoGpu(0)) GTEST_SKIP() << *reason;
    const Examination found = examine({.backend = "gpu"});
    EXPECT_FALSE(found.failed());
    EXPECT_LT(found.autoSeconds, 1);
}

TEST(Streams, AStepNeverHasTwoOthersHoldingPendingWaits) {
    samples::Sample sample = waters();
    sample.settings.thermostat = {.type = Thermostat::kVRescale, .interval = 2};
    sample.settings.barostat = {.type = Barostat::kCRescale, .interval = 2};
    for (const auto& [streams, graphs] : {std::pair{1, false}, {2, false}, {2, true}}) {
        gpu::StreamLog log;
        const auto backend = makeGpuBackend(sample.system, withShortPeriods(sample),
                                            {.streams = streams, .graphs = graphs}, gpu::openEmulator(32, 1, &log));
        backend->load(sample.state);
        backend->advance(5);
        EXPECT_GT(log.launches, 5 * 7);
        EXPECT_EQ(log.maxOthersWaiting, streams - 1);
    }
}

// Each costs about 3 microseconds with HIP.
TEST(Launches, AreFewAndNeverCapturedWhereGraphsAreOff) {
    samples::Sample sample =
        samples::mixture(samples::cube(1.9), {{samples::Molecule::kWater, 20}, {samples::Molecule::kStarChain, 1}});
    sample.settings.output.energyInterval = 100;
    gpu::StreamLog log;
    const auto backend =
        makeGpuBackend(sample.system, sample.plan(gpuPreferences()), {.graphs = false}, gpu::openEmulator(32, 1, &log));
    backend->load(sample.state);
    backend->advance(1);
    log.launches = 0;
    backend->advance(2);
    EXPECT_LE(log.launches, kLaunchesPerStep);
    backend->profile(1);
    gpu::ProbePlan plan = smallProbe();
    plan.graphs = false;
    gpu::measure(*gpu::openEmulator(32, 1, &log), plan);
    EXPECT_EQ(log.captures, 0);
}

TEST(Launches, GoOnAfterTheWorkOfACaptureThrows) {
    gpu::StreamLog log;
    const auto device = whyNoGpu(0) ? gpu::openEmulator(32, 1, &log) : gpu::openGpu(0);
    const auto fails = [&] {
        device->waitForOther(gpu::Stream::kSide);
        throw ResourceError("no such kernel");
    };
    EXPECT_THROW(device->capture(fails), ResourceError);
    EXPECT_NO_THROW(gpu::hasFloatAdd(*device));
    EXPECT_EQ(log.launches, whyNoGpu(0) ? 1 : 0);
}

// The parameter is the interval of the records. With 1 the lost kernel makes a record, and otherwise it moves the
// atoms.
class CorruptGraphs : public testing::TestWithParam<int> {};
INSTANTIATE_TEST_SUITE_P(Doctor, CorruptGraphs, testing::Values(1, 100));

TEST_P(CorruptGraphs, AreCaughtAndNamed) {
    samples::Sample sample = waters();
    sample.settings.output.energyInterval = GetParam();
    const SelfTestCase tested{"water", sample.system, sample.state, sample.settings, 6};
    const auto corrupting = [](const System& system, const Plan& plan, const BackendOptions& options) {
        return makeGpuBackend(system, plan, options, gpu::openEmulator(32, 1, nullptr, gpu::Defect::kCorruptsGraphs));
    };
    std::vector<LaunchTest> tests = testLaunches(tested, withShortPeriods(sample), {}, corrupting);
    ASSERT_EQ(tests.size(), 4U);
    for (LaunchTest& test : tests) {
        EXPECT_EQ(test.identical, !test.graphs) << test.name();
        test.microseconds = 1;  // the emulator's times are noise
    }
    const std::vector<Finding> findings = diagnose(tests);
    ASSERT_EQ(idsOf(findings), (Names{"wrong_launch_mode", "wrong_launch_mode"}));
    EXPECT_TRUE(mentions(findings[1].text, "With graphs on two streams")) << findings[1].text;
    EXPECT_TRUE(mentions(findings[1].advice, "`gpu.graphs` to false"));
}

TEST(Report, NamesNoUserHostOrPath) {
    const Names names{"node7.lab.example", "node7", "ada", ""};
    EXPECT_EQ(anonymous("  flags  -O3 -I/home/ada/x -Lsrc/ada --rocm-path=/opt/rocm\n(~/lib)", names),
              "  flags  -O3 -I[path] -Lsrc[path] --rocm-path=[path]\n(~[path]");
    EXPECT_EQ(anonymous("Open MPI ada@node7 on node7.lab.example, ada-build; Radeon Adapter radar node77", names),
              "Open MPI [name] on [name], [name]-build; Radeon Adapter radar node77");
    EXPECT_EQ(anonymous("ns/day, 1 / 2, docs/amd.md\n", names), "ns/day, 1 / 2, docs/amd.md\n");
}

TEST(SelfTest, PassesASoundBackEndAndFailsABrokenOne) {
    const samples::Sample sample = waters();
    const SelfTestCase tested{"water", sample.system, sample.state, sample.settings, 5};
    const BackendOptions cpu{.kind = BackendKind::kCpu, .threads = 2};
    const std::vector<SelfTest> sound = selfTest(tested, cpu, strategyNames());
    EXPECT_EQ(sound.size(), size_t(kStrategies));
    EXPECT_EQ(idsOf(diagnose(sound)), Names{});

    System other = sample.system;
    other.atoms[0].charge *= 1.01;
    const auto miscounts = [&](const System&, const Plan& plan, const BackendOptions& options) {
        return makeBackend(other, plan, options);
    };
    const std::vector<SelfTest> wrong = selfTest(tested, cpu, {"fixed"}, miscounts);
    EXPECT_TRUE(mentions(wrong.at(0).failure, "the forces are off")) << wrong[0].failure;
    EXPECT_EQ(idsOf(diagnose(wrong)), Names{"self_test_failed"});

    const auto dies = [](const System&, const Plan&, const BackendOptions&) -> std::unique_ptr<Backend> {
        throw ResourceError("the card fell off the bus");
    };
    EXPECT_EQ(selfTest(tested, cpu, {"cas"}, dies).at(0).failure, "the card fell off the bus");
}

}  // namespace
}  // namespace tallymd
