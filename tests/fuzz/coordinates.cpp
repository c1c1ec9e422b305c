// libFuzzer target for the text formats of coordinates: each input is tried as all three.
#include "src/topology/coordinates.h"

#include "src/formats/formats.h"
#include "tests/fuzz/scratch.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    using namespace tallymd;
    for (const char* name : {"conf.gro", "conf.pdb", "conf.rst7"})
        fuzz::tolerateRefusal([&] {
            const input::Coordinates read = input::readCoordinates(fuzz::save(name, std::string(data, data + size)));
            fuzz::require(read.velocities.empty() || read.velocities.size() == read.positions.size());
            fuzz::require(read.names.empty() || read.names.size() == read.positions.size());
            fuzz::require(!read.box || (read.box->volume() > 0 && std::isfinite(read.box->minWidth())));
            for (const Vec3& x : read.positions) fuzz::require(std::isfinite(norm(x)));
        });
    return 0;
}
