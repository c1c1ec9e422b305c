// What a kernel launch costs while other streams hold pending event waits. This file needs nothing else, so it can be
// sent to a vendor as it is.
//
//   hipcc -O3 -std=c++17 -x hip queues.cu -o queues          nvcc -O3 -std=c++17 -arch=native queues.cu -o queues
//
// One stream runs 200 empty kernels, and K others wait for the last of them. A long kernel goes first, so that all is
// enqueued before any of it runs. On a sound card the cost does not depend on K.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <vector>

#if defined(__HIPCC__)
#include <hip/hip_runtime.h>
#define GPU(name) hip##name
using Properties = hipDeviceProp_t;
#else
#define GPU(name) cuda##name
using Properties = cudaDeviceProp;
#endif

// CALL(Malloc, ...) is hipMalloc(...) or cudaMalloc(...), and ends the program if that fails.
#define CALL(name, ...)                                                          \
    if (const auto error = GPU(name)(__VA_ARGS__); error != GPU(Success)) {      \
        std::fprintf(stderr, #name " failed: %s\n", GPU(GetErrorString)(error)); \
        std::exit(2);                                                            \
    }

constexpr int kLaunches = 200, kRounds = 15;

__global__ void nothing() {}

// Some milliseconds of dependent arithmetic.
__global__ void gate(float x, float* never) {
    for (int n = 0; n < 1 << 21; n++) x = x * x + 0.1f;
    if (x < 0) *never = x;
}

int main() {
    Properties device{};
    CALL(GetDeviceProperties, &device, 0);
    const char* queues = std::getenv("GPU_MAX_HW_QUEUES");
    std::printf("%s, with GPU_MAX_HW_QUEUES %s\n", device.name, queues != nullptr ? queues : "unset");
    std::printf("%16s%14s%14s\n", "streams waiting", "least us", "median us");

    GPU(Event_t) start, end;
    CALL(EventCreate, &start);
    CALL(EventCreate, &end);
    std::vector<GPU(Stream_t)> streams;
    for (const size_t waiting : {0, 1, 2, 4}) {
        while (streams.size() <= waiting) {
            CALL(StreamCreateWithFlags, &streams.emplace_back(), GPU(StreamNonBlocking));
        }
        std::vector<float> milliseconds(kRounds);
        for (float& taken : milliseconds) {
            gate<<<1, 1, 0, streams[0]>>>(0, nullptr);
            CALL(EventRecord, start, streams[0]);
            for (int n = 0; n < kLaunches; n++) nothing<<<1, 32, 0, streams[0]>>>();
            CALL(EventRecord, end, streams[0]);
            for (size_t k = 1; k <= waiting; k++) {
                CALL(StreamWaitEvent, streams[k], end, 0);
                nothing<<<1, 32, 0, streams[k]>>>();
            }
            CALL(GetLastError);
            CALL(DeviceSynchronize);
            CALL(EventElapsedTime, &taken, start, end);
        }
        std::sort(milliseconds.begin(), milliseconds.end());
        std::printf("%16zu%14.2f%14.2f\n", waiting, 1e3 * milliseconds[0] / kLaunches,
                    1e3 * milliseconds[kRounds / 2] / kLaunches);
    }
}
