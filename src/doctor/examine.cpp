#include "src/doctor/examine.h"

#include <fmt/format.h>
#include <sys/utsname.h>

#include <algorithm>
#include <fstream>

#include "kernels/reduce/names.h"
#include "src/backend/gpu/build_info.h"
#include "src/simulation/build_info.h"
#include "src/simulation/timing.h"

namespace tallymd {
namespace {

Examination::Facts machineFacts(BackendKind kind, int device) {
    Examination::Facts facts{{"processor", deviceName(BackendKind::kCpu, 0)}};
    if (utsname system{}; uname(&system) == 0)
        facts.emplace_back("system", fmt::format("{} {} {}", system.sysname, system.release, system.machine));
    if (kind != BackendKind::kGpu) return facts;
    facts.emplace_back("device", gpuName(device));
    std::string modules;
    for (const char* module : {"nvidia", "amdgpu"})
        if (std::string version; std::ifstream(fmt::format("/sys/module/{}/version", module)) >> version)
            modules += fmt::format("{}{} {}", modules.empty() ? "" : ", ", module, version);
    if (!modules.empty()) facts.emplace_back("kernel_module", modules);
    return facts;
}

Examination::Facts environment() {
    Examination::Facts set;
    for (const char* name :
         {"GPU_MAX_HW_QUEUES", "HSA_OVERRIDE_GFX_VERSION", "HSA_XNACK", "HSA_ENABLE_SDMA", "AMD_DIRECT_DISPATCH",
          "AMD_SERIALIZE_KERNEL", "HIP_LAUNCH_BLOCKING", "HIP_FORCE_DEV_KERNARG", "HIP_VISIBLE_DEVICES",
          "ROCR_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES", "CUDA_LAUNCH_BLOCKING", "CUDA_DEVICE_MAX_CONNECTIONS"})
        if (const char* value = std::getenv(name)) set.emplace_back(name, value);
    return set;
}

// One of the systems that come with tallymd, ready to step.
struct Patient {
    Patient(const char* config, const std::vector<std::string>& overrides)
        : job(findConfig(config), {.overrides = overrides}), state(job.input.state) {
        constrainPositions(job.system(), state);
        drawVelocities(job.system(), makePlan(job.system(), state, job.settings, {}), 300, state);
    }

    SelfTestCase forSteps(const char* name, int steps) const {
        return {.name = name, .system = job.system(), .state = state, .settings = job.settings, .steps = steps};
    }

    Job job;
    State state;
};

void say(const Options& given, const std::string& line) {
    if (given.log) given.log(line);
}

bool isEmulated(BackendKind kind) { return kind > BackendKind::kGpu; }

std::vector<SelfTest> runSelfTests(const Options& given, const BackendOptions& options) {
    const bool all = given.accumulation.empty() || given.accumulation == "auto";
    const std::vector<std::string> strategies = all ? strategyNames() : std::vector{given.accumulation};
    std::vector<SelfTest> results;
    const auto test = [&](const char* name, const Patient& patient, int steps, const std::vector<std::string>& under) {
        say(given, fmt::format("testing {} against the reference", name));
        for (const SelfTest& result : selfTest(patient.forSteps(name, steps), options, under))
            results.push_back(result);
    };
    test("water", Patient("water", {}), 10, strategies);
    if (isEmulated(options.kind)) return results;  // the protein would take the emulator minutes
    test("lysozyme", Patient("small", {}), 1, strategies);
    // No fused kernel serves this grid. Once is enough: VkFFT takes seconds to compile, and uses no strategy.
    if (options.kind == BackendKind::kGpu)
        test("water with VkFFT", Patient("water", {"pme.grid=[27, 25, 35]"}), 10,
             {all ? Fixed::kName : given.accumulation});
    return results;
}

// A race may be rare, so a GPU takes many steps. The emulator takes three short search periods.
std::vector<LaunchTest> runLaunchTests(const Options& given, const BackendOptions& options) {
    constexpr int kGpuSteps = 2000, kEmulatedPeriod = 2;
    say(given, options.graphs ? "testing plain launches and graphs" : "testing plain launches");
    const bool emulated = isEmulated(options.kind);
    const Patient patient(emulated ? "water" : "small", {});
    Preferences preferences = preferencesOf(options.kind);
    if (emulated) preferences.searchInterval = kEmulatedPeriod;
    const SelfTestCase tested = patient.forSteps("", emulated ? 3 * kEmulatedPeriod : kGpuSteps);
    return testLaunches(tested, makePlan(tested.system, tested.state, tested.settings, preferences), options);
}

// Times lysozyme as the start of a run would.
void tuneOnLysozyme(const Options& given, Examination& found) {
    say(given, "timing lysozyme for auto");
    const Job job(findConfig("small"), {});
    Engine engine(job, found.choice->options);
    engine.prepare();
    const double start = now();
    for (const std::string& reason : engine.tune()) found.choice->reasons.push_back(reason);
    found.autoSeconds = now() - start;
    found.choice->options = engine.options();
}

}  // namespace

bool Examination::failed() const {
    return std::any_of(findings.begin(), findings.end(),
                       [](const Finding& finding) { return finding.level == Finding::Level::kFailure; });
}

Examination examine(const Options& options) {
    Request request{.kind = backendNamed(options.backend),
                    .threads = options.threads,
                    .device = options.device.value_or(0),
                    .gpu = readSettings(findConfig("water"), options.overrides).gpu};
    const bool testsGraphs = request.gpu.graphs.value_or(true);
    const auto noGpu = whyUnavailable(BackendKind::kGpu, request.device);
    if (request.kind == BackendKind::kGpu && noGpu) throw ResourceError("cannot use the GPU: " + *noGpu);

    Examination found{.kind = request.kind.value_or(noGpu ? BackendKind::kCpu : BackendKind::kGpu)};
    found.machine = machineFacts(found.kind, request.device);
    found.environment = environment();
    const auto add = [&](const std::vector<Finding>& more) {
        found.findings.insert(found.findings.end(), more.begin(), more.end());
    };
    if (noGpu && !request.kind)
        add({{Finding::Level::kNote, "no_gpu", fmt::format("Simulations run on the CPU, because {}.", *noGpu),
              "If this machine has a GPU, see docs/install.md."}});
    request.kind = found.kind;
    try {
        if (found.kind == BackendKind::kGpu) {
            say(options, "probing the GPU");
            found.measured = gpu::measure(*gpu::openGpu(request.device), {.graphs = testsGraphs});
            add(diagnose(*found.measured, gpuBuildInfo().runtime.starts_with("HIP")));
        }
        found.choice = choose(request);
        BackendOptions tested = found.choice->options;
        found.selfTests = runSelfTests(options, tested);
        add(diagnose(found.selfTests));
        if (found.kind == BackendKind::kGpu) tuneOnLysozyme(options, found);
        if (found.kind >= BackendKind::kGpu) {
            tested.graphs = testsGraphs && (!found.measured || found.measured->graphError.empty());
            found.launchTests = runLaunchTests(options, tested);
            add(diagnose(found.launchTests));
        }
    } catch (const ResourceError& error) {
        add({deviceFailed(error.what())});
    } catch (const Instability& error) {  // the systems are sound, so the device is to blame
        add({deviceFailed(error.what())});
    }
    return found;
}

}  // namespace tallymd
