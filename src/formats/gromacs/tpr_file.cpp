#include "src/formats/gromacs/tpr_file.h"

#include <cerrno>
#include <cmath>
#include <fstream>

#include "src/text/limits.h"

namespace tallymd::input {

TprFile::TprFile(const Path& path) : name_(path.string()) {
    std::error_code error;
    const auto size = int64_t(std::filesystem::file_size(path, error));
    if (error) location().fail("cannot open: {}", error.message());
    if (size > kMaxFileSize) location().fail("is larger than the limit of {} MiB", kMaxFileSize / kMiB);
    bytes_.resize(size);
    if (!std::ifstream(path, std::ios::binary).read(bytes_.data(), size))
        location().fail("cannot read: {}", std::strerror(errno));
    if (bytes_.starts_with("\x1f\x8b")) location().fail("is gzipped; unzip it first");
    if (size < 16 || bytes_.compare(8, 7, "VERSION") != 0) location().fail("is not a GROMACS run input file");

    const std::string_view release = columns(string(), 7, 60);
    realBytes_ = integer();
    if (realBytes_ != 4 && realBytes_ != 8) damaged("the precision");
    version_ = integer();
    if (version_ < kTpr2018 || version_ > kTpr2026)
        location().fail(
            "was written by GROMACS {} in version {} of the format, and tallymd reads versions {} to {} (GROMACS 2018 "
            "to 2026); {}",
            release, version_, int(kTpr2018), int(kTpr2026),
            version_ < kTpr2018
                ? "rewrite it with one of those: echo 0 | gmx convert-tpr -s OLD.tpr -o NEW.tpr"
                : "run grompp with one of those, or give its .top, .gro and .mdp files to tallymd init");
    skip("i");  // the generation
    if (const std::string_view tag = string(); tag != "release")
        location().fail("was written by a modified GROMACS ('{}'), whose format may differ; use a released one", tag);
}

void TprFile::startBody() {
    if (!since(kTprPackedBody)) return;
    requireRoom(longInteger(), 1, "the size");
    packed_ = true;
}

void TprFile::damaged(std::string_view what) const {
    location().fail("is damaged or cut short: {} before byte {} makes no sense", what, at_);
}

const char* TprFile::take(int64_t bytes) {
    if (bytes < 0 || uint64_t(bytes) > bytes_.size() - at_)
        location().fail("is cut short, or damaged before byte {}", at_);
    at_ += bytes;
    return bytes_.data() + at_ - bytes;
}

double TprFile::real() {
    const double value = realBytes_ == 4 ? singleReal() : doubleReal();
    if (!std::isfinite(value)) damaged("a number");
    return value;
}

std::string_view TprFile::string() {
    if (!packed_) skip("i");  // the length with a closing zero, which is not stored
    const int64_t length = packed_ ? longInteger() : integer();
    const char* text = take(length);
    if (!packed_) take(-length & 3);
    return {text, size_t(length)};
}

int32_t TprFile::index(size_t end, std::string_view what) {
    const int32_t value = integer();
    if (value < 0 || size_t(value) >= end) damaged(what);
    return value;
}

int32_t TprFile::count(int64_t bytesEach, std::string_view what) {
    const int32_t value = integer();
    requireRoom(value, bytesEach, what);
    return value;
}

void TprFile::requireRoom(int64_t items, int64_t bytesEach, std::string_view what) const {
    if (items < 0 || items > int64_t(bytes_.size() - at_) / bytesEach) damaged(what);
}

void TprFile::skip(std::string_view layout, int64_t times) {
    int64_t bytes = 0;
    for (const char letter : layout) {
        switch (letter) {
            case 'r': bytes += realBytes_; break;
            case 'v': bytes += 3 * realBytes_; break;
            case 'b': bytes += packed_ ? 1 : 4; break;
            case 'i': bytes += 4; break;
            default: bytes += 8;
        }
    }
    if (bytes > 0) requireRoom(times, bytes, "a count");
    take(bytes * times);
}

double TprFile::asTyped(double value) const {
    return realBytes_ == 4 ? toReal(fmt::format("{}", float(value))).value_or(value) : value;
}

}  // namespace tallymd::input
