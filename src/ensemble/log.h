// run.log: what a run was asked to do, all that it said, and how it ended.
#pragma once

#include <mutex>
#include <optional>
#include <string>

#include "src/formats/file.h"
#include "src/model/settings.h"

namespace tallymd {

// Any thread may add a line. A log that cannot be written does not end the run.
class RunLog {
public:
    // Lines wait in memory until the log is open.
    void add(const std::string& line);
    // Appends to the log in this folder of `top`: the version, the command and the config's text, and then the lines.
    void open(const Directory& top, const std::string& folder, const Settings& settings);

private:
    void flush();

    std::mutex mutex_;
    std::string waiting_, name_;
    std::optional<Directory> directory_;
};

}  // namespace tallymd
