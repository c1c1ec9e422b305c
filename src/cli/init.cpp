// `tallymd init`: the config goes to standard output or a file, and the notes to standard error.
// Also `tallymd schema`.
#include "src/input/init.h"

#include <fmt/format.h>

#include <fstream>
#include <sstream>

#include "src/cli/commands.h"
#include "src/cli/console.h"
#include "src/config/settings_io.h"
#include "src/formats/file.h"

namespace tallymd {

namespace {

namespace fs = std::filesystem;

// Whether the name stands for a pipe, a device or standard output, none of which has a folder for the config's paths.
bool isStream(const fs::path& path) {
    std::error_code error;
    return fs::is_other(path, error) || fs::equivalent(path, "/dev/stdout", error);
}

// The config is copied and not renamed, so that links to it stay links.
void keepBackup(const fs::path& path, const std::string& replacement) {
    std::ostringstream old;
    old << std::ifstream(path).rdbuf();
    std::error_code error;
    if (!fs::is_regular_file(path, error) || fs::is_empty(path) || old.str() == replacement) return;
    std::string backup;
    for (int number = 1; backup.empty() || fs::exists(fs::symlink_status(backup)); number++)
        backup = fmt::format("{}.~{}~", path.string(), number);
    fs::copy_file(path, backup);
    note(fmt::format("note: the earlier {} is kept as {}", path.string(), backup));
}

}  // namespace

int initCommand(const Arguments& arguments) {
    const bool toFile = arguments.output && !isStream(*arguments.output);
    InitRequest request = arguments.init;
    request.strict = arguments.options.strict;
    if (toFile) request.destination = *arguments.output;
    const InitResult result = initialConfig(request);
    for (const std::string& line : result.notes) note("note: " + line);
    for (const std::string& line : result.warnings) note("warning: " + line);
    std::error_code error;  // the write reports any that matters
    if (!arguments.output || fs::equivalent(*arguments.output, "/dev/stdout", error)) {
        print(result.config);
        return 0;
    }
    if (toFile) {
        refuseToReplace(*arguments.output, result.files, "-o");
        create_directories(request.destination->parent_path(), error);
        requireWritable(*arguments.output);
        keepBackup(*arguments.output, result.config);
    }
    writeText(*arguments.output, result.config);
    return 0;
}

int schemaCommand(const Arguments&) {
    print(configSchema());
    return 0;
}

}  // namespace tallymd
