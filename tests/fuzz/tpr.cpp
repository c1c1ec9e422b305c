// libFuzzer target for GROMACS's run input files: their settings, and their system.
#include "src/input/input.h"
#include "tests/fuzz/scratch.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    using namespace tallymd;
    const input::Path file = fuzz::save("topol.tpr", std::string(data, data + size));
    fuzz::tolerateRefusal([&] { readSettings(file); });
    fuzz::tolerateRefusal([&] {
        const Input input = readInput({.system = {.topology = file, .coordinates = file}});
        fuzz::check(input.system, input.state);
    });
    return 0;
}
