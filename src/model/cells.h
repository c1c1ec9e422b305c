// Finds all pairs of atoms within a radius, by sorting them into cells along the box vectors. Only occupied cells are
// stored, so empty space costs nothing.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "kernels/physics/vector.h"

namespace tallymd {

// The box cut along its vectors into cells that are at least `width` wide.
struct CellGrid {
    CellGrid(const Box& whole, double width, double maxOnAxis);

    int64_t cellOf(Vec3 position) const;

    Lattice<double> box;
    std::array<int64_t, 3> size{};
};

class Cells {
public:
    // The positions must be finite, and the radius at most half the box's smallest width.
    Cells(const Box& box, const std::vector<Vec3>& positions, double radius);

    // Calls visit(i, j, x_i - x_j) once for each pair whose nearest images are closer than the radius.
    template <class Visit>
    void forEachPair(const Visit& visit) const {
        std::vector<int> around;
        for (int cell = 0; cell < int(number_.size()); cell++) {
            findNeighbours(number_[cell], cell, around);
            for (int p = start_[cell]; p < start_[cell + 1]; p++)
                for (const int other : around)
                    for (int q = other == cell ? p + 1 : start_[other]; q < start_[other + 1]; q++) {
                        const Vec3 d = grid_.box.nearest(sorted_[p] - sorted_[q]);
                        if (norm2(d) < radius_ * radius_) visit(atom_[p], atom_[q], d);
                    }
        }
    }

    // Calls visit(j, x_j - position) for each atom within the radius.
    template <class Visit>
    void forEachNear(Vec3 position, const Visit& visit) const {
        std::vector<int> around;
        findNeighbours(grid_.cellOf(position), 0, around);
        for (const int cell : around)
            for (int p = start_[cell]; p < start_[cell + 1]; p++)
                if (const Vec3 d = grid_.box.nearest(sorted_[p] - position); norm2(d) < radius_ * radius_)
                    visit(atom_[p], d);
    }

private:
    // The occupied cells within reach of the cell `own` of the grid, from the occupied cell `from` on.
    void findNeighbours(int64_t own, int from, std::vector<int>& around) const;

    CellGrid grid_;
    double radius_;
    std::array<int64_t, 3> reach_{};
    std::vector<int64_t> number_;  // of each occupied cell among all cells, ascending
    std::vector<int32_t> start_;   // by occupied cell: its first sorted atom
    std::vector<int32_t> atom_;
    std::vector<Vec3> sorted_;
};

}  // namespace tallymd
