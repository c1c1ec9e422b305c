#include "src/backend/choose.h"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>

#include "kernels/reduce/names.h"
#include "src/backend/gpu/build_info.h"
#include "src/backend/gpu/gpu.h"

namespace tallymd {
namespace {

const char* reasonWithoutGpu(BackendKind kind) {
    if (kind == BackendKind::kCpu) return "on a CPU it is the fastest; ask for fixed for a deterministic run";
    return kind == BackendKind::kReference ? "the reference sums in one order, whatever the strategy"
                                           : "it is deterministic, and emulation is not for speed";
}

// One simulation never has two other streams waiting, but replicas together do, which timing one of them would miss.
Tuner::Streams resolveStreams(const Request& request, const GpuFacts& facts, Choice& choice) {
    if (request.gpu.streams) return Tuner::Streams::kSettled;
    if (request.sharesGpu) {
        const gpu::LaunchCosts costs = facts.launchCosts();
        if (const auto waits = gpu::waitsThatSlowLaunches(costs)) {
            choice.options.streams = 1;
            choice.reasons.push_back(
                fmt::format("gpu.streams 1: a launch costs {:.1f} us instead of {:.1f} while other streams wait",
                            costs.at(*waits), costs.at(0)));
            return Tuner::Streams::kSettled;
        }
    }
    // Inside CUDA's graphs the second stream costs nothing.
    return choice.options.graphs && facts.graphsByDefault ? Tuner::Streams::kSettled : Tuner::Streams::kOpen;
}

}  // namespace

Choice resolve(const Request& request, BackendKind kind, const GpuFacts& facts) {
    const bool onGpu = kind == BackendKind::kGpu;
    const char* strategy = kind == BackendKind::kCpu ? Native::kName : Fixed::kName;
    Choice choice{.options = {.kind = kind,
                              .accumulation = request.accumulation.filledWith(strategy),
                              .threads = request.threads,
                              .device = request.device,
                              .streams = request.gpu.streams.value_or(2),
                              .graphs = request.gpu.graphs.value_or(!onGpu || facts.graphsByDefault),
                              .clusterSize = request.gpu.clusterSize.value_or(0)}};
    const Accumulation& by = choice.options.accumulation;
    const bool strategyIsOpen = by != request.accumulation;
    for (const std::string& name : by.of)
        if (strategyNumber(name) < 0) throw InputError("there is no accumulation strategy named '" + name + "'");
    if (!onGpu) {
        if (strategyIsOpen)
            choice.reasons.push_back(fmt::format("accumulation {}: {}", strategy, reasonWithoutGpu(kind)));
        return choice;
    }

    if (std::ranges::count(by.of, Native::kName) > 0 && !facts.hasFloatAdd())
        choice.reasons.emplace_back(
            "warning: this GPU has no float atomic add, so `native` runs as a compare-and-swap loop; try `fixed`");
    if (!request.gpu.graphs && !facts.graphsByDefault)
        choice.reasons.emplace_back(
            "gpu.graphs false: HIP's graphs are used only on request; `tallymd doctor` tests them");
    const Tuner::Streams streams = resolveStreams(request, facts, choice);
    if (strategyIsOpen || streams == Tuner::Streams::kOpen)
        choice.options.tuner = std::make_shared<Tuner>(request.accumulation, streams);
    return choice;
}

Choice choose(const Request& request) {
    const auto noGpu = request.kind.value_or(BackendKind::kGpu) == BackendKind::kGpu
                           ? whyUnavailable(BackendKind::kGpu, request.device)
                           : std::nullopt;
    if (request.kind && noGpu) throw ResourceError("cannot use the GPU: " + *noGpu);
    const GpuFacts facts{.graphsByDefault = graphsByDefault(),
                         .launchCosts = [&] { return gpu::measureLaunches(*gpu::openGpu(request.device)); },
                         .hasFloatAdd = [&] { return gpu::hasFloatAdd(*gpu::openGpu(request.device)); }};
    Choice choice = resolve(request, request.kind.value_or(noGpu ? BackendKind::kCpu : BackendKind::kGpu), facts);
    if (!request.kind)
        choice.reasons.insert(choice.reasons.begin(),
                              noGpu ? "back end cpu: " + *noGpu : "back end gpu: one is present");
    return choice;
}

std::string deviceName(BackendKind kind, int device) {
    if (kind == BackendKind::kGpu) return gpuName(device);
    std::ifstream processors("/proc/cpuinfo");
    for (std::string line; std::getline(processors, line);)
        if (const size_t colon = line.find(": "); line.starts_with("model name") && colon != std::string::npos)
            return line.substr(colon + 2);
    return "CPU";
}

}  // namespace tallymd
