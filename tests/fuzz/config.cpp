// libFuzzer target for settings: each input is tried as a config, with a --set after a form feed, as an .mdp file
// and as an index file.
#include "src/formats/formats.h"
#include "src/formats/gromacs/mdp.h"
#include "src/input/input.h"
#include "src/input/suggest.h"
#include "tests/fuzz/scratch.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    using namespace tallymd;
    const std::string text(data, data + size);
    const size_t feed = text.find('\f');
    const input::Path file = fuzz::save("settings", text.substr(0, feed));
    std::vector<std::string> overrides;
    if (feed != text.npos) overrides.push_back(text.substr(feed + 1));
    fuzz::tolerateRefusal([&] { settingsAsJson(readSettings(file, overrides)); });
    fuzz::tolerateRefusal([&] { input::settingsOf(input::translate(input::readMdp(file), size % 2 == 1), file); });
    fuzz::tolerateRefusal([&] { input::readIndex(file, 100); });
    return 0;
}
