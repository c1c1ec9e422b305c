// A device that passes its work to another, and can count it or spoil it.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>
#include <utility>

#include "src/backend/gpu/device.h"

namespace tallymd::gpu {

// What the host asked of the streams.
struct StreamLog {
    int64_t launches = 0, captures = 0;
    int maxOthersWaiting = 0;  // at any launch: other streams with a wait that the host had not seen finish
};

struct Watch {
    StreamLog* log = nullptr;     // must outlive the device
    bool corruptsGraphs = false;  // a graph that is launched while another is in flight loses its last kernel
    bool refusesFusion = false;   // it claims to have no room for the fused transforms
};

// It keeps its own graphs, as lists of launches.
class WatchedDevice : public Device {
public:
    WatchedDevice(std::unique_ptr<Device> device, Watch watch) : device_(std::move(device)), watch_(watch) {}

    std::string name() const override { return device_->name(); }
    Capacity capacity() const override {
        Capacity capacity = device_->capacity();
        if (watch_.refusesFusion) capacity.sharedBytes = 0;
        return capacity;
    }
    const KernelTable& kernels() const override { return device_->kernels(); }
    void select() override { device_->select(); }
    void* allocate(size_t bytes) override { return device_->allocate(bytes); }
    void release(void* memory) override { device_->release(memory); }
    void clear(void* memory, size_t bytes) override {
        finish();
        device_->clear(memory, bytes);
    }
    void copy(void* to, const void* from, size_t bytes) override {
        finish();
        device_->copy(to, from, bytes);
    }
    void finish() override {
        waiting_ = {};
        graphInFlight_ = false;
        device_->finish();
    }

    void launch(Stream stream, Kernel kernel, int blocks, int sharedBytes, const void* arguments,
                size_t bytes) override {
        std::vector<std::max_align_t> copied(bytes / sizeof(std::max_align_t) + 1);
        std::memcpy(copied.data(), arguments, bytes);
        enqueue([=, this] {
            if (StreamLog* log = watch_.log) {
                const int others = int(waiting_[1 - int(stream)]) + waitingStreams_;
                log->launches++;
                log->maxOthersWaiting = std::max(log->maxOthersWaiting, others);
            }
            device_->launch(stream, kernel, blocks, sharedBytes, copied.data(), bytes);
        });
    }
    void waitForOther(Stream stream) override {
        enqueue([stream, this] {
            waiting_[int(stream)] = true;
            device_->waitForOther(stream);
        });
    }
    std::function<void()> capture(const std::function<void()>& work) override {
        if (watch_.log != nullptr) watch_.log->captures++;
        capturing_ = true;
        work();
        capturing_ = false;
        return [this, graph = std::exchange(captured_, {})] {
            const bool corrupt = std::exchange(graphInFlight_, true) && watch_.corruptsGraphs;
            for (size_t node = 0; node + (corrupt ? 1 : 0) < graph.size(); node++) graph[node]();
        };
    }
    std::unique_ptr<Fft> planFft(Stream stream, std::array<int, 3> grid, float* data) override {
        return std::make_unique<WatchedFft>(*this, device_->planFft(stream, grid, data));
    }
    Timing time(const std::function<void()>& work, int waiting) override {
        waitingStreams_ = waiting;
        const Timing timing = device_->time(work, waiting);
        waitingStreams_ = 0;
        return timing;
    }

private:
    struct WatchedFft : Fft {
        WatchedFft(WatchedDevice& device, std::unique_ptr<Fft> fft) : device(device), fft(std::move(fft)) {}
        void forward() override {
            device.enqueue([this] { fft->forward(); });
        }
        void inverse() override {
            device.enqueue([this] { fft->inverse(); });
        }

        WatchedDevice& device;
        std::unique_ptr<Fft> fft;
    };

    void enqueue(std::function<void()> work) {
        if (!capturing_) return work();
        captured_.push_back(std::move(work));
    }

    std::unique_ptr<Device> device_;
    Watch watch_;
    bool capturing_ = false, graphInFlight_ = false;
    std::vector<std::function<void()>> captured_;
    std::array<bool, 2> waiting_{};
    int waitingStreams_ = 0;  // the streams that wait in `time`
};

inline std::unique_ptr<Device> watched(std::unique_ptr<Device> device, Watch watch) {
    return std::make_unique<WatchedDevice>(std::move(device), watch);
}

}  // namespace tallymd::gpu
