// When a kernel lets the next one start (overlap.h). The host orders a graph by this.
#pragma once

namespace tallymd {

enum class Overlap {
    kNone,       // when it has ended; and it starts only when those ahead of it have
    kAfterWait,  // no sooner than the kernels just ahead of it have ended
    kAtOnce,     // perhaps while those still run
};

}  // namespace tallymd
