// Finds all pairs of atoms within a radius, in linear time, by sorting them into cells along the box vectors.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "kernels/physics/vector.h"

namespace tallymd {

class Cells {
public:
    // The positions must be finite, and the radius at most half the box's least width.
    Cells(const Box& box, const std::vector<Vec3>& positions, double radius);

    // Calls visit(i, j, x_i - x_j) once for each pair whose nearest images are closer than the radius.
    template <class Visit>
    void forEachPair(const Visit& visit) const {
        std::vector<int> around;
        for (int cell = 0; cell + 1 < int(start_.size()); cell++) {
            if (start_[cell] == start_[cell + 1]) continue;
            findLaterNeighbours(cell, around);
            for (int p = start_[cell]; p < start_[cell + 1]; p++)
                for (const int other : around)
                    for (int q = other == cell ? p + 1 : start_[other]; q < start_[other + 1]; q++) {
                        const Vec3 d = box_.nearest(sorted_[p] - sorted_[q]);
                        if (norm2(d) < radius_ * radius_) visit(atom_[p], atom_[q], d);
                    }
        }
    }

private:
    // The occupied cells within reach of this one, from itself on.
    void findLaterNeighbours(int cell, std::vector<int>& around) const;

    Lattice<double> box_;
    double radius_;
    std::array<int, 3> count_{}, reach_{};
    std::vector<int32_t> start_, atom_;
    std::vector<Vec3> sorted_;
};

}  // namespace tallymd
