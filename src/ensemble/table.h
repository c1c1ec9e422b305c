// A CSV file that grows by rows of named columns, and the averages of its columns.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <span>
#include <string>
#include <vector>

#include "src/ensemble/columns.h"
#include "src/formats/file.h"

namespace tallymd {

// The first line of a file of such rows.
std::string headerOf(const Row& example);

class Table {
public:
    // Goes on after the first `keep` bytes of the file, and with the columns that it has, which may be fewer than the
    // example's. Throws InputError if it has others. The caller cuts off the rest before the first `append`.
    Table(File& file, int64_t keep, const Row& example, double timestep);

    // An empty file gets the header first. Throws Instability, and writes nothing, if a value is not finite.
    void append(std::span<const Row> rows);
    // Adds `averages` to a result: each column's `mean` over the time that the file's rows cover, and its standard
    // `error` from the means of five blocks, which is null with fewer rows.
    void addAverages(nlohmann::ordered_json& result) const;

private:
    File& file_;
    std::string header_;
    double timestep_;
    std::vector<std::string> names_;
    std::vector<size_t> columns_;  // for each name, its index in Row::values
};

}  // namespace tallymd
