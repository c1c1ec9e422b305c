// The atomic instructions that the strategies in kernels/reduce are made of. All are relaxed and act on plain
// device memory; on the host they are real atomics too.
#pragma once

#include <cstdint>

#include "kernels/device/arithmetic.h"

namespace tallymd {

// Reads past any cache that other multiprocessors' atomics would leave stale.
TALLY_INLINE uint32_t atomicRead(const uint32_t* cell) {
#if defined(__CUDA_ARCH__)
    return __ldcg(cell);
#elif defined(TALLY_ON_DEVICE)
    return __hip_atomic_load(cell, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
#else
    return __atomic_load_n(cell, __ATOMIC_RELAXED);
#endif
}

// Stores `value` if the cell holds `expected`. Returns what it held.
TALLY_INLINE uint32_t atomicCompareSwap(uint32_t* cell, uint32_t expected, uint32_t value) {
#if defined(TALLY_ON_DEVICE)
    return atomicCAS(cell, expected, value);
#else
    __atomic_compare_exchange_n(cell, &expected, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    return expected;
#endif
}

// Stores `value`. Returns what the cell held.
TALLY_INLINE uint32_t atomicSwap(uint32_t* cell, uint32_t value) {
#if defined(TALLY_ON_DEVICE)
    return atomicExch(cell, value);
#else
    return __atomic_exchange_n(cell, value, __ATOMIC_RELAXED);
#endif
}

TALLY_INLINE void atomicAddInteger(int64_t* cell, int64_t value) {
#if defined(TALLY_ON_DEVICE)
    atomicAdd(reinterpret_cast<unsigned long long*>(cell), static_cast<unsigned long long>(value));
#else
    __atomic_fetch_add(cell, value, __ATOMIC_RELAXED);
#endif
}

// The hardware's own float add. A CPU has none, so the host loops.
TALLY_INLINE void atomicAddFloat(float* cell, float value) {
#if defined(TALLY_ON_DEVICE)
    atomicAdd(cell, value);
#else
    float seen = 0, sum = 0;
    __atomic_load(cell, &seen, __ATOMIC_RELAXED);
    do {
        sum = seen + value;
    } while (!__atomic_compare_exchange(cell, &seen, &sum, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED));
#endif
}

}  // namespace tallymd
