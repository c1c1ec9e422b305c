// libFuzzer target for the checkpoint reader. Whatever it accepts must be written and read back unchanged.
#include "src/formats/checkpoint.h"

#include <cstdlib>

#include "src/formats/bytes.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    using namespace tallymd;
    // With the checksum corrected as well, or no mutation would get past it.
    const std::string given(data, data + size);
    LittleEndian corrected{given.substr(0, size - std::min<size_t>(size, 4))};
    corrected.put<uint32_t>(checksum(corrected.bytes));
    for (const std::string& bytes : {given, corrected.bytes}) {
        Checkpoint first;
        try {
            first = decodeCheckpoint(bytes, "fuzz");
        } catch (const InputError&) {
            continue;
        }
        const Checkpoint second = decodeCheckpoint(encodeCheckpoint(first.state, first.metadata), "fuzz");
        if (second.metadata != first.metadata || second.state.positions != first.state.positions ||
            second.state.velocities != first.state.velocities)
            std::abort();
    }
    return 0;
}
