// The division of 1/r into a short part, 1/r - L(r), that pairs sum, and a smooth part L(r).
#pragma once

namespace tallymd {

struct Splitting {
    enum class Kind { kReactionField, kGaussian, kProlate };
    Kind kind = Kind::kGaussian;
    double radius = 0;  // where the short part ends
};

}  // namespace tallymd
