#include "src/cli/console.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <nlohmann/json.hpp>
#include <utility>

#include "src/backend/timing.h"
#include "src/model/errors.h"
#include "src/text/table.h"

namespace tallymd {

namespace {

constexpr const char* kClearLine = "\r\x1b[K";

std::mutex console;
bool barShown = false;

// A lost log must not end a run, so failures are ignored.
void toStandardError(const std::string& text) {
    std::fputs(((std::exchange(barShown, false) ? kClearLine : "") + text).c_str(), stderr);
}

// 0 unless standard error is a terminal that can redraw a line.
size_t terminalWidth() {
    const char* terminal = std::getenv("TERM");
    if (!isatty(STDERR_FILENO) || (terminal && std::string_view(terminal) == "dumb")) return 0;
    winsize size{};
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

[[noreturn]] void cannotWrite(const std::string& what, int error) {
    throw ResourceError(fmt::format("cannot write {}: {}", what, std::generic_category().message(error)));
}

}  // namespace

void print(const std::string& result) {
    const std::lock_guard lock(console);
    toStandardError("");
    if (std::fwrite(result.data(), 1, result.size(), stdout) != result.size() || std::fflush(stdout) != 0)
        cannotWrite("to standard output", errno);
}

void requireWritable(const std::string& path) {
    namespace fs = std::filesystem;
    std::error_code error;
    if (fs::is_directory(path, error)) cannotWrite(path, EISDIR);
    const fs::path needed = fs::exists(path, error) ? fs::path(path) : fs::absolute(path).parent_path();
    if (access(needed.c_str(), W_OK) != 0) cannotWrite(path, errno);
}

void writeText(const std::string& path, const std::string& text) {
    if (!(std::ofstream(path) << text << std::flush)) cannotWrite(path, errno);
}

void note(const std::string& line) {
    // Names from users' files must not steer the terminal.
    const std::string plain = printable(line, "\n\t");
    const std::lock_guard lock(console);
    toStandardError(plain + '\n');
}

void showProgress(double fraction, const std::function<std::string()>& text) {
    constexpr double kRedraw = 0.1, kFirstLine = 5, kRarestLine = 600;  // s
    constexpr size_t kBar = 20;
    const std::lock_guard lock(console);
    static const double start = now();
    static double last = start;
    const size_t width = terminalWidth();
    const bool asJson = std::getenv("TALLYMD_JSON_PROGRESS") != nullptr;
    // A log's lines come ever more rarely, so that a week's run leaves a short one.
    const double wait = asJson      ? kRedraw
                        : width > 0 ? (barShown ? kRedraw : 0)
                                    : std::clamp((last - start) / 2, kFirstLine, kRarestLine);
    if (now() - last < wait) return;
    last = now();
    fraction = std::clamp(fraction, 0.0, 1.0);
    if (asJson)
        return toStandardError(nlohmann::json{{"progress", fraction}, {"text", text()}}.dump(
                                   -1, ' ', true, nlohmann::json::error_handler_t::replace) +
                               '\n');
    const std::string line = fmt::format("{:3.0f}%  {}", std::floor(100 * fraction), text());
    if (width == 0) return toStandardError(line + '\n');
    toStandardError(
        fmt::format("[{:<{}}] {}", std::string(size_t(fraction * kBar), '#'), kBar, line).substr(0, width - 1));
    barShown = true;
}

std::string rateText(double nsPerDay) {
    return fmt::format("{:.{}f}", nsPerDay, nsPerDay >= 100 ? 1 : nsPerDay >= 1 ? 2 : 4);
}

std::string durationText(double seconds) {
    const int64_t whole = std::llround(std::clamp(seconds, 0.0, 1e15));
    if (whole < 120) return fmt::format("{} s", whole);
    if (whole < 7200) return fmt::format("{} min", whole / 60);
    return fmt::format("{} h {:02} min", whole / 3600, whole / 60 % 60);
}

}  // namespace tallymd
