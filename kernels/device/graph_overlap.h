// The host's half of overlap.h: it turns edges of a captured graph into programmatic dependencies. That needs CUDA 13
// and Hopper or later. Everywhere else a graph stays as it was captured.
#pragma once

#include <algorithm>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "kernels/device/overlap_kind.h"
#include "kernels/device/runtime.h"

namespace tallymd::vendor {

#if defined(TALLYMD_CUDA) && CUDART_VERSION >= 13000

// Whether the code that this device would run for a kernel was compiled with the instructions of overlap.h.
inline bool canOverlap(const void* entry) {
    cudaFuncAttributes attributes{};
    const bool known = cudaFuncGetAttributes(&attributes, entry) == cudaSuccess;
    static_cast<void>(cudaGetLastError());  // a build without code for this device says so at its first launch
    return known && attributes.ptxVersion >= 90;
}

// Null for a node that the runtime did not launch, such as a library's.
inline const void* entryOf(cudaGraphNode_t node) {
    cudaKernelNodeParams parameters{};
    const bool known = cudaGraphKernelNodeGetParams(node, &parameters) == cudaSuccess;
    static_cast<void>(cudaGetLastError());
    return known ? parameters.func : nullptr;
}

// Lets each of these kernels start while another of them, just ahead in the graph, still runs.
//
// A programmatic edge makes writes visible only after the later kernel's wait. So each kernel that may start early also
// gets an ordinary edge from those that have ended by then, which makes their writes visible from its start.
//
// An edge that others imply stays as it is. One such leads from a gather to the next spread, and with it an H100
// places the spread's blocks before those of the pairs. That order is not documented, and only the speed rests on it.
inline cudaError_t overlap(cudaGraph_t graph, const std::map<const void*, Overlap>& kernels) {
    using Node = cudaGraphNode_t;
    // Kernels can share a multiprocessor only if they agree on its division into cache and shared memory.
    constexpr int kSharedPercent = 50;
    for (const auto& [entry, manner] : kernels)
        if (const auto error =
                cudaFuncSetAttribute(entry, cudaFuncAttributePreferredSharedMemoryCarveout, kSharedPercent))
            return error;

    size_t count = 0;
    if (const auto error = cudaGraphGetEdges(graph, nullptr, nullptr, nullptr, &count); error || count == 0)
        return error;
    std::vector<Node> from(count), to(count);
    std::vector<cudaGraphEdgeData> data(count);
    if (const auto error = cudaGraphGetEdges(graph, from.data(), to.data(), data.data(), &count)) return error;
    std::map<Node, std::set<Node>> parents;
    for (size_t e = 0; e < count; e++) parents[to[e]].insert(from[e]);
    const auto isEarly = [&](Node earlier, Node later) {
        // A step's two branches join again within this many kernels.
        constexpr int kDepth = 3;
        std::set<Node> generation = parents[later];
        for (int depth = 0; depth < kDepth; depth++) {
            for (Node node : std::exchange(generation, {}))
                generation.insert(parents[node].begin(), parents[node].end());
            if (generation.contains(earlier)) return false;
        }
        return entryOf(earlier) != entryOf(later) && kernels.contains(entryOf(earlier)) &&
               kernels.contains(entryOf(later));
    };

    std::set<std::pair<Node, Node>> added;
    for (size_t e = 0; e < count; e++) {
        if (!isEarly(from[e], to[e])) continue;
        if (const auto error = cudaGraphRemoveDependencies(graph, &from[e], &to[e], &data[e], 1)) return error;
        data[e].type = cudaGraphDependencyTypeProgrammatic;
        data[e].from_port = cudaGraphKernelNodePortProgrammatic;
        if (const auto error = cudaGraphAddDependencies(graph, &from[e], &to[e], &data[e], 1)) return error;

        // A kernel's parents have ended when it lets the next start, unless it does that before its own wait.
        for (std::vector<Node> running{from[e]}; !running.empty();) {
            const Node node = running.back();
            running.pop_back();
            for (Node parent : parents[node]) {
                if (kernels.at(entryOf(node)) == Overlap::kAtOnce && isEarly(parent, node)) {
                    running.push_back(parent);
                } else if (!parents[to[e]].contains(parent) && added.emplace(parent, to[e]).second) {
                    if (const auto error = cudaGraphAddDependencies(graph, &parent, &to[e], nullptr, 1)) return error;
                }
            }
        }
    }
    return cudaSuccess;
}

#else

inline bool canOverlap(const void*) { return false; }
inline GPU(Error_t) overlap(GPU(Graph_t), const std::map<const void*, Overlap>&) { return GPU(Success); }

#endif

}  // namespace tallymd::vendor
