#include "src/backend/reference/cells.h"

#include <algorithm>
#include <numeric>

namespace tallymd {

Cells::Cells(const Box& box, const std::vector<Vec3>& positions, double radius)
    : box_(box), radius_(radius), atom_(positions.size()), sorted_(positions.size()) {
    // Half the radius wastes the fewest distance checks, but there should be no more cells than atoms.
    const double side = std::max(radius / 2, std::cbrt(box.volume() / double(positions.size() + 1)));
    for (int d = 0; d < 3; d++) {
        count_[d] = int(std::clamp(box.width(d) / side, 1.0, 1000.0));
        reach_[d] = int(std::ceil(radius * count_[d] / box.width(d)));
    }
    std::vector<int32_t> cellOf(positions.size());
    start_.resize(count_[0] * count_[1] * count_[2] + 1);
    for (size_t i = 0; i < positions.size(); i++) {
        const Vec3 s = box_.fractional(positions[i]);
        for (int d = 0; d < 3; d++)
            cellOf[i] = cellOf[i] * count_[d] + std::min(int((s[d] - std::floor(s[d])) * count_[d]), count_[d] - 1);
        start_[cellOf[i]]++;
    }
    std::partial_sum(start_.begin(), start_.end(), start_.begin());
    for (size_t i = positions.size(); i-- > 0;) {
        const int place = --start_[cellOf[i]];
        atom_[place] = int32_t(i);
        sorted_[place] = positions[i];
    }
}

void Cells::findLaterNeighbours(int cell, std::vector<int>& around) const {
    const int home[3] = {cell / count_[2] / count_[1], cell / count_[2] % count_[1], cell % count_[2]};
    const auto span = [&](int d) { return std::min(2 * reach_[d] + 1, count_[d]); };  // no cell twice
    const auto index = [&](int d, int n) { return (home[d] - reach_[d] + n + count_[d]) % count_[d]; };
    around.clear();
    for (int a = 0; a < span(0); a++)
        for (int b = 0; b < span(1); b++) {
            const int row = (index(0, a) * count_[1] + index(1, b)) * count_[2];
            for (int c = 0; c < span(2) && row + count_[2] > cell; c++) {
                const int other = row + index(2, c);
                if (other >= cell && start_[other] < start_[other + 1]) around.push_back(other);
            }
        }
}

}  // namespace tallymd
