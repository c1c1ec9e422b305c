// Random123's Philox, configured to be callable from host and device code under every compiler.
#pragma once

#define R123_USE_SSE 0
#define R123_USE_AES_NI 0
#if defined(__CUDACC__) || defined(__HIPCC__)
#define R123_CUDA_DEVICE __host__ __device__
#define R123_USE_MULHILO64_ASM 0
#define R123_ASSERT(condition)
#endif
#if defined(__HIPCC__)
#define R123_THROW(exception) __builtin_trap()
#endif

#include <Random123/philox.h>
