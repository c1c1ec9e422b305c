// The emulator's memory, streams and graphs. Work runs as soon as it is given, with FFTW in place of VkFFT.
#include "src/backend/gpu/emulator/emulator.h"

#include <fftw3.h>

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <map>
#include <new>
#include <numeric>
#include <random>
#include <utility>

#include "src/backend/gpu/emulator/lanes.h"
#include "src/backend/gpu/kernel_table.h"
#include "src/backend/timing.h"

namespace tallymd::gpu {
namespace {

class Emulator : public Device {
public:
    Emulator(int waveWidth, uint32_t seed) : waveWidth_(waveWidth), random_(seed) {}
    ~Emulator() override {
        for (const auto& [memory, bytes] : allocations_) operator delete(memory, kAlignment);
    }

    std::string name() const override { return "an emulated GPU with " + std::to_string(waveWidth_) + "-lane waves"; }
    // It stands for a large NVIDIA card, or with 64 lanes for a large AMD one.
    Capacity capacity() const override {
        return {.multiprocessors = 128, .sharedBytes = (waveWidth_ == 32 ? 224 : 64) * 1024};
    }
    const KernelTable& kernels() const override { return kernelTable<Emulated>(); }
    void select() override {}

    void* allocate(size_t bytes) override {
        if (bytes == 0) return nullptr;
        void* memory = std::memset(operator new(bytes, kAlignment), 0, bytes);
        allocations_[memory] = bytes;
        return memory;
    }
    void release(void* memory) override {
        if (allocations_.erase(memory) > 0) operator delete(memory, kAlignment);
    }
    void clear(void* memory, size_t bytes) override {
        if (bytes > 0) std::memset(memory, 0, bytes);
    }
    void copy(void* to, const void* from, size_t bytes) override {
        if (bytes > 0) std::memcpy(to, from, bytes);
    }
    void finish() override {}

    void launch(Stream, Kernel kernel, int blocks, int sharedBytes, const void* arguments, size_t bytes) override {
        std::vector<std::max_align_t> copied(bytes / sizeof(std::max_align_t) + 1);
        std::memcpy(copied.data(), arguments, bytes);
        enqueue([=, this] {
            std::vector<int> order(blocks);
            std::iota(order.begin(), order.end(), 0);
            std::shuffle(order.begin(), order.end(), random_);
            runBlocks(kernel, copied.data(), order, sharedBytes, waveWidth_);
        });
    }
    void waitForOther(Stream) override {}

    std::function<void()> capture(const std::function<void()>& work) override {
        std::vector<std::function<void()>> graph;
        capturing_ = &graph;
        try {
            work();
        } catch (...) {
            capturing_ = nullptr;
            throw;
        }
        capturing_ = nullptr;
        return [graph = std::move(graph)] {
            for (const auto& node : graph) node();
        };
    }

    std::unique_ptr<Fft> planFft(Stream, std::array<int, 3> grid, float* data) override {
        return std::make_unique<Fftw>(*this, grid, data);
    }

    Timing time(const std::function<void()>& work, int) override {
        const double start = now();
        work();
        return {now() - start};
    }

private:
    static constexpr std::align_val_t kAlignment{256};

    class Fftw : public Fft {
    public:
        Fftw(Emulator& device, std::array<int, 3> n, float* data) : device_(device) {
            auto* spectrum = reinterpret_cast<fftwf_complex*>(data);
            forward_ = fftwf_plan_dft_r2c_3d(n[0], n[1], n[2], data, spectrum, FFTW_ESTIMATE);
            inverse_ = fftwf_plan_dft_c2r_3d(n[0], n[1], n[2], spectrum, data, FFTW_ESTIMATE);
        }
        ~Fftw() override {
            fftwf_destroy_plan(forward_);
            fftwf_destroy_plan(inverse_);
        }
        void forward() override {
            device_.enqueue([this] { fftwf_execute(forward_); });
        }
        void inverse() override {
            device_.enqueue([this] { fftwf_execute(inverse_); });
        }

    private:
        Emulator& device_;
        fftwf_plan forward_, inverse_;
    };

    void enqueue(std::function<void()> work) {
        if (capturing_ == nullptr) return work();
        capturing_->push_back(std::move(work));
    }

    int waveWidth_;
    std::mt19937 random_;
    std::vector<std::function<void()>>* capturing_ = nullptr;
};

}  // namespace

std::unique_ptr<Device> openEmulator(int waveWidth, uint32_t seed) {
    return std::make_unique<Emulator>(waveWidth, seed);
}

}  // namespace tallymd::gpu
