// GROMACS's .gro coordinates, at any precision.
#include <algorithm>

#include "src/formats/formats.h"
#include "src/text/limits.h"
#include "src/topology/coordinates.h"

namespace tallymd::input {
namespace {

std::optional<Box> readGroBox(const LineReader& reader) {
    const Location location = reader.location();
    Fields fields = split(reader.line());
    if (fields.size() != 3 && fields.size() != 9) fields = Numbers(reader.line(), 0, 10, 9).fields;
    if (fields.size() != 3 && fields.size() != 9)
        location.fail("expected the box, as 3 or 9 numbers; is the number of atoms on line 2 right?");
    fields.resize(9, "0");
    const Vec3 diagonal = vectorOf(location, &fields[0]), u = vectorOf(location, &fields[3]),
               v = vectorOf(location, &fields[6]);
    if (u.x != 0 || u.y != 0 || v.x != 0)
        location.fail("the first box vector must lie along x, and the second in the xy plane");
    if (diagonal == Vec3{}) return {};
    return reduced({{diagonal.x, 0, 0}, {u.z, diagonal.y, 0}, {v.y, v.z, diagonal.z}}, location);
}

}  // namespace

Coordinates readGro(LineReader& reader) {
    constexpr size_t kFirstNumber = 20;
    Coordinates result{.nameWidth = 5};
    const int64_t atoms = readAtomCount(reader);

    size_t width = 8, count = 0;
    for (int64_t atom = 0; atom < atoms; atom++) {
        if (!reader.next()) reader.location().fail("the file ends after {} of its {} atoms", atom, atoms);
        const std::string_view line = reader.line();
        const Location location = reader.location();
        if (atom == 0) {
            const size_t point = line.find('.', kFirstNumber), next = line.find('.', point + 1);
            if (point != line.npos && next != line.npos) width = next - point;
        }
        const Numbers numbers(line, kFirstNumber, width, 6);
        if (numbers.fields.size() != 3 && numbers.fields.size() != 6)
            location.fail("expected atom {} of {}, with 3 coordinates and perhaps 3 velocities", atom + 1, atoms);
        result.positions.push_back(vectorOf(location, &numbers.fields[0]));
        // Molecules pasted in from another file may lack velocities, and then none of them is of use.
        count += numbers.fields.size() == 6;
        if (count == result.positions.size()) result.velocities.push_back(vectorOf(location, &numbers.fields[3]));
        result.addName(numbers.aligned ? columns(line, 10, 5) : "",
                       {.name = std::string(columns(line, 5, 5)), .label = std::string(columns(line, 0, 10))},
                       columns(line, 0, 5));
    }
    result.velocitiesDropped = count > 0 && count < result.positions.size();
    if (result.velocitiesDropped) result.velocities.clear();
    if (!reader.next()) reader.location().fail("the box is missing after the {} atoms", atoms);
    result.box = readGroBox(reader);
    return result;
}

}  // namespace tallymd::input
