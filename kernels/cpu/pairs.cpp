// Compiles the pair kernel once for each instruction set. It takes as long as all the kernels of kernels.cpp.
#include "kernels/cpu/instruction_sets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/pairs.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/pairs-inl.h"
