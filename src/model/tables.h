// What a run records, as tables of named columns. The output folder has a NAME.csv for each.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

namespace tallymd {

// The columns after `step` and `time`. Every row of one table has the same names in the same order.
struct Row {
    int64_t step = 0;
    std::vector<std::pair<std::string, double>> values;
};

using Tables = std::map<std::string, std::vector<Row>>;

}  // namespace tallymd
