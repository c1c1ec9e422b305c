// The fixture of the GPU back end's own tests, which run on both emulators and on a GPU.
#pragma once

#include <gtest/gtest.h>

#include <memory>

#include "src/backend/gpu/emulator/emulator.h"
#include "src/backend/gpu/gpu.h"

namespace tallymd::gpu {

class OnDevice : public testing::TestWithParam<BackendKind> {
protected:
    void SetUp() override {
        if (const auto reason = whyUnavailable(GetParam())) GTEST_SKIP() << *reason;
    }
    static std::unique_ptr<Device> open(uint32_t seed = 1) {
        if (GetParam() == BackendKind::kGpu) return openGpu(0);
        return openEmulator(GetParam() == BackendKind::kEmulated64 ? 64 : 32, seed);
    }
};

}  // namespace tallymd::gpu
