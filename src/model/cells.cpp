#include "src/model/cells.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace tallymd {

namespace {
constexpr double kMinSide = 0.35;      // nm; about four atoms of a liquid, below which finding the cells costs most
constexpr double kMaxCells = 1 << 20;  // on an axis, so that a cell's number has 60 bits
}  // namespace

CellGrid::CellGrid(const Box& whole, double width, double maxOnAxis) : box(whole) {
    for (int d = 0; d < 3; d++) size[d] = int64_t(std::clamp(whole.width(d) / width, 1.0, maxOnAxis));
}

int64_t CellGrid::cellOf(Vec3 position) const {
    const Vec3 s = box.fractional(position);
    int64_t cell = 0;
    for (int d = 0; d < 3; d++)
        cell = cell * size[d] + int64_t(std::fmin(s[d] - std::floor(s[d]), 0.9999999) * double(size[d]));
    return cell;
}

// Cells of half the radius waste the fewest distance checks.
Cells::Cells(const Box& box, const std::vector<Vec3>& positions, double radius)
    : grid_(box, std::max(radius / 2, kMinSide), kMaxCells), radius_(radius) {
    for (int d = 0; d < 3; d++) reach_[d] = int64_t(std::ceil(radius * double(grid_.size[d]) / box.width(d)));
    std::vector<std::pair<int64_t, int32_t>> order;
    order.reserve(positions.size());
    for (const Vec3& position : positions) order.emplace_back(grid_.cellOf(position), int32_t(order.size()));
    std::sort(order.begin(), order.end());
    for (const auto& [number, atom] : order) {
        if (number_.empty() || number_.back() != number) {
            number_.push_back(number);
            start_.push_back(int32_t(atom_.size()));
        }
        atom_.push_back(atom);
        sorted_.push_back(positions[atom]);
    }
    start_.push_back(int32_t(atom_.size()));
}

void Cells::findNeighbours(int64_t own, int from, std::vector<int>& around) const {
    const std::array<int64_t, 3>& count = grid_.size;
    const int64_t home[3] = {own / count[2] / count[1], own / count[2] % count[1], own % count[2]};
    const auto span = [&](int d) { return std::min(2 * reach_[d] + 1, count[d]); };  // no cell twice
    const auto index = [&](int d, int n) { return (home[d] - reach_[d] + n + count[d]) % count[d]; };
    const auto addRange = [&](int64_t first, int64_t end) {
        if (end <= std::max(first, number_[from])) return;
        auto other = std::lower_bound(number_.begin() + from, number_.end(), first);
        for (; other != number_.end() && *other < end; ++other) around.push_back(int(other - number_.begin()));
    };
    // Along c the neighbours are consecutive, but for those that lie across the boundary.
    const int64_t first = index(2, 0), end = first + span(2);
    around.clear();
    for (int a = 0; a < span(0); a++)
        for (int b = 0; b < span(1); b++) {
            const int64_t row = (index(0, a) * count[1] + index(1, b)) * count[2];
            addRange(row + first, row + std::min<int64_t>(end, count[2]));
            addRange(row, row + end - count[2]);
        }
}

}  // namespace tallymd
