// The instruction sets that the vector kernels are compiled for. This header comes before all others of Highway.
#pragma once

#include <hwy/detect_compiler_arch.h>

// Each set costs compile time, so x86 has three. The kernels need a width that is known when they are compiled.
#if HWY_ARCH_X86
#define HWY_WANT_SSSE3 1
#define HWY_DISABLED_TARGETS (~(HWY_AVX3 | HWY_AVX2 | HWY_SSSE3))
#else
#define HWY_COMPILE_ONLY_STATIC
#define HWY_BROKEN_EMU128 0
#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#endif
