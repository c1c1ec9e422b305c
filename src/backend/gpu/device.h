// A GPU as the host code sees it. runtime.cpp implements it with CUDA or HIP, and emulator.cpp on the host.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "kernels/device/overlap_kind.h"

namespace tallymd::gpu {

struct KernelTable;

struct Kernel {
    const void* entry = nullptr;
    int threads = 0;  // to a block
    Overlap overlap = Overlap::kNone;
};

struct Capacity {
    int multiprocessors = 0;
    int sharedBytes = 0;           // the most that a block may ask for
    bool overlapsKernels = false;  // whether this device and build make use of Kernel::overlap
};

// There are two streams and no more: on RDNA4, launches slow tenfold once two others hold pending waits.
// The side stream has the higher priority, because its chain of short kernels would otherwise wait for the long one.
enum class Stream { kMain, kSide };

// Unnormalised real-to-complex transforms of a 3-D grid, in place: each row along c has room for c / 2 + 1 complex
// numbers.
class Fft {
public:
    virtual ~Fft() = default;
    virtual void forward() = 0;
    virtual void inverse() = 0;
};

struct Timing {
    double seconds = 0;
    bool queued = true;  // all was enqueued before any of it ran, so the host's speed played no part
};

// Every failure is a ResourceError. Use a Device from one thread at a time.
class Device {
public:
    virtual ~Device() = default;
    virtual std::string name() const = 0;
    virtual Capacity capacity() const = 0;
    virtual const KernelTable& kernels() const = 0;
    // Makes this the calling thread's device.
    virtual void select() = 0;

    // The memory is zeroed, and lasts until it is released or the Device goes.
    virtual void* allocate(size_t bytes) = 0;
    virtual void release(void* memory) = 0;
    int64_t allocatedBytes() const {
        int64_t sum = 0;
        for (const auto& [memory, bytes] : allocations_) sum += int64_t(bytes);
        return sum;
    }
    // These three follow the work on the main stream, and wait for it.
    virtual void clear(void* memory, size_t bytes) = 0;
    virtual void copy(void* to, const void* from, size_t bytes) = 0;
    virtual void finish() = 0;

    // `arguments` is the kernel's one parameter, and is copied.
    virtual void launch(Stream stream, Kernel kernel, int blocks, int sharedBytes, const void* arguments,
                        size_t bytes) = 0;
    // Later work on `stream` waits for all that the other stream has been given so far.
    virtual void waitForOther(Stream stream) = 0;
    // Records what `work` enqueues instead of running it. Calling the result enqueues it all on the main stream.
    virtual std::function<void()> capture(const std::function<void()>& work) = 0;
    virtual std::unique_ptr<Fft> planFft(Stream stream, std::array<int, 3> grid, float* data) = 0;
    // For probes. Runs what `work` enqueues on the main stream, and times it by the device's clock, while `waiting`
    // other streams wait for its end. The first of those is the side stream.
    virtual Timing time(const std::function<void()>& work, int waiting) = 0;

    template <class T>
    T* allocateArray(size_t count) {
        return static_cast<T*>(allocate(count * sizeof(T)));
    }
    template <class T>
    T* upload(const std::vector<T>& values) {
        T* memory = allocateArray<T>(values.size());
        copy(memory, values.data(), values.size() * sizeof(T));
        return memory;
    }
    template <class T>
    std::vector<T> download(const T* memory, size_t count) {
        std::vector<T> values(count);
        copy(values.data(), memory, count * sizeof(T));
        return values;
    }

protected:
    std::map<void*, size_t> allocations_;  // with their bytes
};

// In a build without GPU support this throws.
std::unique_ptr<Device> openGpu(int index);

}  // namespace tallymd::gpu
