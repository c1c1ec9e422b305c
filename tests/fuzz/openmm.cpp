// libFuzzer target for OpenMM's System and State.
#include "src/formats/openmm/openmm.h"

#include "tests/fuzz/scratch.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    using namespace tallymd;
    using namespace input;
    const Path file = fuzz::save("system.xml", std::string(data, data + size));
    fuzz::tolerateRefusal([&] { readOpenmmState(file); });
    fuzz::tolerateRefusal([&] { readOpenmmSettings(file, file, false, OwnBarostat::kReplaced); });
    fuzz::tolerateRefusal([&] { fuzz::assembleAndCheck(readOpenmmSystem({.system = {.topology = file}}, {}), size); });
    return 0;
}
