// Amber's text restarts (inpcrd, rst7).
#include "src/formats/formats.h"
#include "src/text/limits.h"
#include "src/topology/coordinates.h"

namespace tallymd::input {

// Positions, then perhaps velocities, then perhaps the box, each starting on a new line.
Coordinates readAmberRestart(LineReader& reader) {
    const auto atoms = size_t(readAtomCount(reader));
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
        result.setCell(kAngstrom * values[cell], cell + 1 < values.size() ? values[cell + 1] : Vec3{}, location);
    return result;
}

}  // namespace tallymd::input
