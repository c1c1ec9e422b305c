// Amber's text restarts (inpcrd, rst7).
#include "src/formats/formats.h"
#include "src/text/limits.h"
#include "src/topology/coordinates.h"

namespace tallymd::input {
namespace {

// Angles of zero stand for none.
void setCell(Coordinates& coordinates, Vec3 lengths, Vec3 angles, const Location& location) {
    if (lengths == Vec3{}) return;
    if (angles == Vec3{})
        coordinates.boxLengths = lengths;
    else
        coordinates.box = boxFromCell(lengths, angles, location);
}

}  // namespace

// Positions, then perhaps velocities, then perhaps the box, each starting on a new line.
Coordinates readAmberRestart(LineReader& reader) {
    if (!reader.next() || !reader.next()) reader.location().fail("expected a title, then the number of atoms");
    const Fields header = split(reader.line());
    const auto atoms =
        size_t(reader.location().integer(header.empty() ? "" : header[0], 1, kMaxAtoms, "the number of atoms"));
    std::vector<Vec3> values;
    while (reader.next()) {
        const Fields fields = Numbers(reader.line(), 0, 12, 7).fields;
        if (fields.size() % 3 != 0) reader.location().fail("expected 3 or 6 numbers, each 12 columns wide");
        for (size_t i = 0; i < fields.size(); i += 3) values.push_back(vectorOf(reader.location(), &fields[i]));
        if (values.size() > 2 * atoms + 2)
            reader.location().fail("there are more numbers than {} atoms can have", atoms);
    }
    const Location location = reader.location();
    if (values.size() < atoms) location.fail("the file ends after {} of its {} atoms", values.size(), atoms);

    // With one or two atoms the counts are ambiguous; the engine needs a box, so a box is the likelier.
    const size_t extra = values.size() - atoms;
    const bool moving = extra > 2;
    if (moving && extra < atoms) location.fail("the file ends after {} of its {} velocities", extra, atoms);
    const size_t cell = moving ? 2 * atoms : atoms;
    Coordinates result;
    for (size_t atom = 0; atom < atoms; atom++) {
        result.positions.push_back(kAngstrom * values[atom]);
        if (moving) result.velocities.push_back(kAmberVelocity * values[atoms + atom]);
    }
    if (cell < values.size())
        setCell(result, kAngstrom * values[cell], cell + 1 < values.size() ? values[cell + 1] : Vec3{}, location);
    return result;
}

}  // namespace tallymd::input
