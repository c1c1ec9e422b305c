// libFuzzer target for Amber topologies.
#include "tests/fuzz/scratch.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    using namespace tallymd;
    const input::Path file = fuzz::save("system.prmtop", std::string(data, data + size));
    fuzz::tolerateRefusal([&] { fuzz::assembleAndCheck(input::readPrmtop(file), size); });
    return 0;
}
