#include "src/backend/choose.h"

#include "kernels/reduce/names.h"

namespace tallymd {

Choice choose(const Request& request) {
    Choice choice;
    BackendOptions& options = choice.options;
    const auto noGpu = request.kind.value_or(BackendKind::kGpu) == BackendKind::kGpu
                           ? whyUnavailable(BackendKind::kGpu, request.device)
                           : std::nullopt;
    if (request.kind && noGpu) throw ResourceError("cannot use the GPU: " + *noGpu);
    options.kind = request.kind.value_or(noGpu ? BackendKind::kCpu : BackendKind::kGpu);
    if (!request.kind) choice.reasons.push_back(noGpu ? "back end cpu: " + *noGpu : "back end gpu: one is present");

    options.accumulation = request.accumulation;
    Accumulation& by = options.accumulation;
    for (std::string* name : {&by.nonbonded, &by.bonded, &by.spread, &by.gather}) {
        if (*name == "auto") *name = Native::kName;
        if (strategyNumber(*name) < 0) throw InputError("there is no accumulation strategy named '" + *name + "'");
    }
    options.threads = request.threads;
    options.device = request.device;
    options.streams = request.gpu.streams.value_or(2);
    options.graphs = request.gpu.graphs.value_or(true);
    return choice;
}

}  // namespace tallymd
