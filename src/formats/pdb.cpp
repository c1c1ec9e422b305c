// PDB coordinates.
#include <algorithm>
#include <utility>

#include "src/formats/formats.h"
#include "src/text/limits.h"
#include "src/topology/coordinates.h"

namespace tallymd::input {

// Only the first model counts. Serials are not read, so it does not matter how they overflow. The other records
// annotate the structure, and an atom that was skipped as one of them would show in the number of atoms.
Coordinates readPdb(LineReader& reader) {
    Coordinates result{.nameWidth = 4};
    bool chainEnded = false;
    for (std::string line; reader.next();) {
        line.clear();
        for (const char c : reader.line().substr(0, 80))
            line.append(c == '\t' ? 8 - line.size() % 8 : 1, c == '\t' ? ' ' : c);
        const Location location = reader.location();
        if (line.starts_with("ENDMDL") || (trim(line) == "END" && !result.positions.empty())) break;
        if (line.starts_with("TER")) {
            chainEnded = true;
        } else if (line.starts_with("CRYST1")) {
            Fields cell = split(std::string_view(line).substr(6));
            if (cell.size() < 6 ||
                !std::all_of(&cell[0], &cell[5] + 1, [](auto field) { return toReal(field).has_value(); }))
                cell = {columns(line, 6, 9),  columns(line, 15, 9), columns(line, 24, 9),
                        columns(line, 33, 7), columns(line, 40, 7), columns(line, 47, 7)};
            const Vec3 lengths = vectorOf(location, &cell[0], kAngstrom);
            // A cell of 1 angstrom is how the format says that there is none.
            if (lengths.x > kAngstrom) result.box = boxFromCell(lengths, vectorOf(location, &cell[3]), location);
        } else if (line.starts_with("ATOM") || line.starts_with("HETATM")) {
            const Fields fields{columns(line, 30, 8), columns(line, 38, 8), columns(line, 46, 8)};
            const auto ends = [&](size_t column) {
                return column <= line.size() && line[column - 1] != ' ' &&
                       columns(line, column - 8, 8).find(' ') == line.npos;
            };
            if (!ends(38) || !ends(46) || !ends(54) || line[29] == '-' || (line[29] >= '0' && line[29] <= '9'))
                location.fail("the coordinates must fill columns 31-38, 39-46 and 47-54");
            if (result.positions.size() == kMaxAtoms)
                location.fail("there are more atoms than the limit of {}", kMaxAtoms);
            result.positions.push_back(vectorOf(location, fields.data(), kAngstrom));
            // CHARMM lets a fifth digit take the insertion code's column.
            const bool fiveDigits = line[26] >= '0' && line[26] <= '9';
            result.addName(columns(line, 12, 4),
                           {.name = std::string(columns(line, 17, 4)),
                            .label = std::string(columns(line, 17, 10)),
                            .insertionCode = fiveDigits ? ' ' : line[26],
                            .chain = line[21],
                            .startsChain = std::exchange(chainEnded, false)},
                           columns(line, 22, fiveDigits ? 5 : 4));
        } else if (lower(trim(line)).starts_with("cryst1")) {
            location.fail("CRYST1 must be in capitals, and start in the first column");
        }
    }
    if (result.positions.empty()) reader.location().fail("there is no ATOM or HETATM record");
    return result;
}

}  // namespace tallymd::input
