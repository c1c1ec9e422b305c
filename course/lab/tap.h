// A Device in front of another, which lets an experiment watch the engine's launches or put its own in their place.
#pragma once

#include "kernels/gpu/data.h"
#include "src/backend/gpu/device.h"

namespace tallymd::gpu {

class Tap : public Device {
public:
    explicit Tap(std::unique_ptr<Device> device) : real(std::move(device)) {}

    const std::unique_ptr<Device> real;
    // Sees each launch first. The launch is dropped if it returns false.
    std::function<bool(Stream, Kernel, const Arguments&)> allows;
    std::function<void()> replayed = [] {};  // called for each graph launched

    void launch(Stream stream, Kernel kernel, int blocks, int sharedBytes, const void* arguments,
                size_t bytes) override {
        if (!allows || allows(stream, kernel, *static_cast<const Arguments*>(arguments)))
            real->launch(stream, kernel, blocks, sharedBytes, arguments, bytes);
    }

    std::string name() const override { return real->name(); }
    Capacity capacity() const override { return real->capacity(); }
    const KernelTable& kernels() const override { return real->kernels(); }
    void select() override { real->select(); }
    void* allocate(size_t bytes) override { return real->allocate(bytes); }
    void release(void* memory) override { real->release(memory); }
    void clear(void* memory, size_t bytes) override { real->clear(memory, bytes); }
    void copy(void* to, const void* from, size_t bytes) override { real->copy(to, from, bytes); }
    void finish() override { real->finish(); }
    void waitForOther(Stream stream) override { real->waitForOther(stream); }
    std::function<void()> capture(const std::function<void()>& work) override {
        return [this, graph = real->capture(work)] {
            replayed();
            graph();
        };
    }
    Timing time(const std::function<void()>& work, int waiting) override { return real->time(work, waiting); }
    std::unique_ptr<Fft> planFft(Stream stream, std::array<int, 3> grid, float* data) override {
        return real->planFft(stream, grid, data);
    }
};

}  // namespace tallymd::gpu
