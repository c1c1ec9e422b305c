// Function qualifiers and loop hints, so that kernels/physics compiles as CUDA, as HIP and as ordinary C++.
#pragma once

#if defined(__HIPCC__)
#include <hip/hip_runtime.h>
#endif

#if defined(__CUDACC__) || defined(__HIPCC__)
#define TALLY_INLINE __host__ __device__ __forceinline__
#define TALLY_UNROLL _Pragma("unroll")
#define TALLY_NO_UNROLL _Pragma("unroll 1")
#elif defined(TALLY_SIMD)  // code inlined into a CPU kernel takes on that kernel's instruction set
#define TALLY_INLINE inline __attribute__((always_inline))
#define TALLY_UNROLL _Pragma("GCC unroll 16")
#define TALLY_NO_UNROLL
#else
#define TALLY_INLINE inline
#define TALLY_UNROLL
#define TALLY_NO_UNROLL
#endif

// Defined while a GPU compiler is making device code.
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
#define TALLY_ON_DEVICE
#endif
