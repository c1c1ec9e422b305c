#include "src/ensemble/log.h"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <ctime>
#include <filesystem>
#include <fstream>

#include "built.h"
#include "src/formats/formats.h"
#include "src/formats/gromacs/tpr.h"
#include "src/formats/stored_run.h"
#include "src/model/errors.h"

namespace tallymd {

namespace fs = std::filesystem;

namespace {

// As a shell would take it.
std::string commandText() {
    constexpr const char* kPlain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@%";
    std::string command;
    std::ifstream words("/proc/self/cmdline");
    for (std::string word; std::getline(words, word, '\0');) {
        std::string quoted;
        for (const char c : word) quoted += c == '\'' ? "'\\''" : std::string(1, c);
        command += !word.empty() && word.find_first_not_of(kPlain) == word.npos ? " " + word : " '" + quoted + "'";
    }
    return command;
}

std::string configText(const fs::path& config) {
    std::string text;
    if (std::error_code error; !fs::is_regular_file(config, error) || input::formatOf(config).isRunInput) return text;
    std::ifstream lines(config);
    for (std::string line; std::getline(lines, line);) text += "    " + line + '\n';
    return text;
}

}  // namespace

void RunLog::add(const std::string& line) {
    const std::lock_guard lock(mutex_);
    waiting_ += line + '\n';
    if (directory_) flush();
}

void RunLog::open(const Directory& top, const std::string& folder, const Settings& settings) {
    const std::lock_guard lock(mutex_);
    Directory& directory = directory_.emplace(top, folder);
    directory.warn = [this](const std::string& line) { waiting_.insert(0, "warning: " + line + '\n'); };
    const bool taken = directory.exists(kLogFile) && !fileStartsWith(directory.path() / kLogFile, kLogHeader);
    name_ = taken ? kOtherLogFile : kLogFile;
    std::error_code error;
    waiting_.insert(
        0, fmt::format("{}{}, {:%Y-%m-%d %H:%M:%S} UTC\ncommand:{}\nworking folder: {}\nconfig: {}\n{}", kLogHeader,
                       built::kVersion, fmt::gmtime(std::time(nullptr)), commandText(),
                       fs::current_path(error).string(), settings.file.string(), configText(settings.file)));
    flush();
}

void RunLog::flush() {
    try {
        File& file = directory_->file(name_);
        file.seekEnd();
        directory_->restore();
        file.append(waiting_);
        waiting_.clear();
    } catch (const ResourceError&) {
        return;  // the lines wait for the next attempt
    }
}

}  // namespace tallymd
