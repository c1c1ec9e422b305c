// The named groups of atoms, and the pull coordinates between them.
#include <algorithm>
#include <map>
#include <vector>

#include "src/backend/gpu/layout/layout.h"
#include "src/model/groups.h"

namespace tallymd::gpu {

void Layout::allocatePull(Device& device, const Pull& pull, const Plan& plan) {
    static_assert(Pulling::kSampledSteps >= kRecords);
    constexpr int kWarp = 32;
    std::vector<GroupMember> members;
    std::vector<VectorAnd<int32_t>> axes;
    for (const AtomGroup& group : pull.groups) {
        const GroupMember padding{
            .atom = group.anchor(), .group = int32_t(axes.size()), .anchor = group.anchor(), .weight = 0};
        // A repeated atom becomes one member, so that only one thread speaks for the anchor.
        std::map<int32_t, double> weights;
        for (size_t k = 0; k < group.atoms.size(); k++) weights[group.atoms[k]] += group.weights[k];
        for (const auto& [atom, weight] : weights)
            members.push_back(
                {.atom = atom, .group = padding.group, .anchor = padding.anchor, .weight = float(weight)});
        members.resize(roundUp(int(members.size()), kWarp), padding);
        axes.push_back({group.axes.as<float>(), group.anchor()});
    }
    arguments.groups = {.count = int(axes.size()),
                        .memberCount = int(members.size()),
                        .members = device.upload(members),
                        .axes = device.upload(axes),
                        .anchors = device.allocateArray<Position>(axes.size()),
                        .offsets = device.allocateArray<Float3>(axes.size()),
                        .turn = device.allocateArray<GroupTurn>(1)};
    arguments.pull = {.count = int(pull.coordinates.size()),
                      .coordinates = device.upload(pull.coordinates),
                      .biases = device.upload(pull.biases),
                      .samples = device.allocateArray<PullSample>(Pulling::kSampledSteps * pull.coordinates.size()),
                      .interval = plan.schedule.pull,
                      .timestep = plan.coupling.timestep};
}

void Layout::uploadGroupOffsets(Device& device, const Pull& pull, const State& state) const {
    if (!pull.used()) return;
    std::vector<Float3> offsets;
    for (const Vec3& offset : groupOffsetsOf(pull, state)) offsets.push_back(offset.as<float>());
    device.copy(arguments.groups.offsets, offsets.data(), offsets.size() * sizeof(Float3));
}

std::vector<Vec3> Layout::downloadGroupOffsets(Device& device) const {
    std::vector<Vec3> offsets;
    if (arguments.groups.count == 0) return offsets;
    for (const Float3& offset : device.download(arguments.groups.offsets, arguments.groups.count))
        offsets.push_back(offset.as<double>());
    return offsets;
}

void Layout::downloadPullSamples(Device& device, int64_t begin, int64_t end, std::vector<PullSample>& samples) const {
    const Pulling& pull = arguments.pull;
    if (pull.count == 0 || pull.interval == 0) return;
    // In at most two pieces, because the ring may wrap round.
    for (int64_t step = (begin + pull.interval - 1) / pull.interval * pull.interval; step < end;) {
        const int64_t first = pull.firstSample(step);
        const int64_t rows =
            std::min((end - 1 - step) / pull.interval + 1, Pulling::kSampledSteps - first / pull.count);
        for (const PullSample& sample : device.download(pull.samples + first, rows * pull.count))
            samples.push_back(sample);
        step += rows * pull.interval;
    }
}

}  // namespace tallymd::gpu
