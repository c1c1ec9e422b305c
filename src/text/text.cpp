#include "src/text/text.h"

#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstring>

#include "src/text/limits.h"

namespace tallymd::input {
namespace {

bool isBlank(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

template <class T>
std::optional<T> parse(std::string_view field) {
    if (field.size() > 1 && field[0] == '+' && field[1] != '-') field.remove_prefix(1);
    T value{};
    const auto [end, error] = std::from_chars(field.data(), field.data() + field.size(), value);
    if (error != std::errc() || end != field.data() + field.size()) return {};
    return value;
}

}  // namespace

std::string Location::text() const { return line > 0 ? fmt::format("{}:{}", file, line) : std::string(file); }

std::string Location::message(const char* format, fmt::format_args arguments) const {
    constexpr size_t kMaxMessageLength = 2000;  // a damaged file can put megabytes into one field
    std::string result = text() + ": " + fmt::vformat(format, arguments);
    if (result.size() > kMaxMessageLength) result.replace(kMaxMessageLength, result.npos, "...");
    for (char& c : result)
        if (c >= 0 && c < ' ') c = c == '\t' ? ' ' : '?';
    return result;
}

void Location::raise(const char* format, fmt::format_args arguments) const {
    throw InputError(message(format, arguments));
}

double Location::real(std::string_view field) const {
    if (const auto value = toReal(field)) return *value;
    if (field.empty()) fail("a number is missing");
    if (field.find(',') != field.npos)
        fail("'{}' is not a number: write a decimal point, not a decimal comma, and no thousands separator", field);
    if (field.find("\u2212") != field.npos || field.find("\u2013") != field.npos)
        fail("'{}' is not a number: it has a typographic minus or a dash, where a plain '-' belongs", field);
    fail("'{}' is not a number", field);
}

int64_t Location::integer(std::string_view field, int64_t min, int64_t max, std::string_view what) const {
    std::optional<int64_t> value = toInteger(field);
    if (!value) {  // 5e6 and 3.0 are whole numbers too
        if (field.find(',') != field.npos) fail("{} must be a whole number without a comma, not '{}'", what, field);
        const auto number = toReal(field);
        if (!number || *number != std::floor(*number)) fail("{} must be a whole number, not '{}'", what, field);
        if (std::abs(*number) < 9e18) value = int64_t(*number);
    }
    if (!value || *value < min || *value > max) fail("{} must be from {} to {}, not {}", what, min, max, field);
    return *value;
}

std::vector<std::string> Warnings::lines() const {
    std::vector<std::string> lines;
    for (const Kept& warning : kept_) {
        const int64_t more = warning.last ? counts_.at(warning.format) - kShown : 0;
        lines.push_back(more > 0 ? fmt::format("{} (and {} more like it)", warning.text, more) : warning.text);
    }
    return lines;
}

LineReader::LineReader(const Path& path) : name_(path.string()), file_(gzopen(path.c_str(), "rb"), gzclose) {
    if (!file_) location().fail("cannot open: {}", std::strerror(errno));
    std::error_code error;
    if (std::filesystem::is_directory(path, error)) location().fail("is a folder, not a file");
    const auto size = int64_t(std::filesystem::file_size(path, error));  // -1 for a pipe
    if (size > kMaxFileSize) location().fail("is larger than the limit of {} MiB", kMaxFileSize / kMiB);
    maxBytes_ = std::clamp(size * kMaxZipRatio, kAlwaysUnzipped, kMaxFileSize);

    refill();
    if (buffer_.starts_with("\xEF\xBB\xBF")) start_ = 3;
    if (buffer_.starts_with("\xFF\xFE") || buffer_.starts_with("\xFE\xFF"))
        location().fail("is UTF-16; save it as UTF-8");
}

// Drops the lines already read and appends more text; false if there is none.
bool LineReader::refill() {
    constexpr int kChunk = 1 << 16;
    buffer_.erase(0, start_);
    start_ = 0;
    const size_t kept = buffer_.size();
    if (kept > kMaxLineLength)
        Location{name_, number_ + 1}.fail("the line is longer than {} MiB", kMaxLineLength / kMiB);
    buffer_.resize(kept + kChunk);
    const int count = gzread(file_.get(), buffer_.data() + kept, kChunk);
    int status = Z_OK;
    gzerror(file_.get(), &status);
    if (status == Z_ERRNO) Location{name_}.fail("cannot read: {}", std::strerror(errno));
    if (count < 0 || status != Z_OK) Location{name_}.fail("the gzipped data is damaged or cut short");
    buffer_.resize(kept + count);
    bytes_ += count;
    if (bytes_ > maxBytes_) Location{name_}.fail("unzips to more than its limit of {} MiB", maxBytes_ / kMiB);
    return count > 0;
}

bool LineReader::next() {
    // Two characters from the line's end on must be at hand, to tell CRLF from CR.
    size_t length = 0;
    do {
        while (start_ + length < buffer_.size() && buffer_[start_ + length] != '\n' && buffer_[start_ + length] != '\r')
            length++;
    } while (start_ + length + 2 > buffer_.size() && refill());
    if (start_ == buffer_.size()) return false;
    const std::string_view rest = std::string_view(buffer_).substr(start_);
    line_ = rest.substr(0, length);
    start_ += std::min(rest.size(), length + (rest.substr(length).starts_with("\r\n") ? 2 : 1));
    number_++;

    // Text pasted from a web page has no-break spaces.
    if (line_.find("\xC2\xA0") != line_.npos) {
        char* const text = buffer_.data() + (line_.data() - buffer_.data());
        size_t kept = 0;
        for (size_t at = 0; at < length; at++) {
            const bool noBreak = line_.substr(at).starts_with("\xC2\xA0");
            text[kept++] = noBreak ? ' ' : text[at];
            at += noBreak;
        }
        line_ = {text, kept};
    }
    return true;
}

std::optional<double> toReal(std::string_view field) {
    const auto value = parse<double>(field);
    return value && std::isfinite(*value) ? value : std::nullopt;
}

std::optional<int64_t> toInteger(std::string_view field) { return parse<int64_t>(field); }

std::string_view trim(std::string_view text) {
    while (!text.empty() && isBlank(text.front())) text.remove_prefix(1);
    while (!text.empty() && isBlank(text.back())) text.remove_suffix(1);
    return text;
}

Fields split(std::string_view text) {
    Fields fields;
    fields.reserve(12);
    for (text = trim(text); !text.empty(); text = trim(text.substr(fields.back().size())))
        fields.push_back(text.substr(0, std::find_if(text.begin(), text.end(), isBlank) - text.begin()));
    return fields;
}

std::string_view columns(std::string_view line, size_t first, size_t width) {
    return trim(line.substr(std::min(first, line.size()), width));
}

std::string lower(std::string_view text) {
    std::string result(text);
    for (char& c : result)
        if (c >= 'A' && c <= 'Z') c += 'a' - 'A';
    return result;
}

std::string folded(std::string_view text) {
    std::string result = lower(text);
    std::erase_if(result, [](char c) { return c == '-' || c == '_'; });
    return result;
}

std::string join(const std::vector<std::string>& words, std::string_view separator) {
    std::string result;
    for (size_t i = 0; i < words.size(); i++) result.append(i > 0 ? separator : "").append(words[i]);
    return result;
}

std::string extensionOf(const Path& path) {
    const std::string extension = lower(path.extension().string());
    return extension == ".gz" ? lower(path.stem().extension().string()) : extension;
}

}  // namespace tallymd::input
