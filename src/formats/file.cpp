#include "src/formats/file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <utility>

#include "src/model/errors.h"

namespace tallymd {

namespace fs = std::filesystem;

namespace {

constexpr int64_t kChunk = 1 << 20;  // bytes that are read at a time

fs::path nameIn(int folder, const fs::path& path) { return folder == AT_FDCWD ? path : path.filename(); }

}  // namespace

File::File(fs::path path, int folder)
    : path_(std::move(path)),
      folder_(folder),
      descriptor_(::openat(folder, nameIn(folder, path_).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666)) {
    if (descriptor_ < 0) fail("write", errno);
    seekEnd();
}

File::~File() { ::close(descriptor_); }

void File::fail(const char* action, int error) const {
    throw ResourceError(
        fmt::format("cannot {} {}: {}", action, path_.string(), std::generic_category().message(error)));
}

std::string File::read(int64_t offset, int64_t count) const {
    std::string bytes(count, '\0');
    const ssize_t got = ::pread(descriptor_, bytes.data(), count, offset);
    if (got != count) fail("read", got < 0 ? errno : EIO);
    return bytes;
}

void File::forEachLine(const std::function<void(const std::string&)>& visit) const {
    std::string line;
    for (int64_t offset = 0; offset < size_; offset += kChunk)
        for (const char c : read(offset, std::min(kChunk, size_ - offset))) {
            if (c == '\n')
                visit(std::exchange(line, {}));
            else
                line += c;
        }
}

void File::seekEnd() { size_ = std::max<int64_t>(0, ::lseek(descriptor_, 0, SEEK_END)); }

// Going on would leave a hole in the file, or write over what the other program added.
void File::requireOwnLength() const {
    if (struct stat status{}; ::fstat(descriptor_, &status) == 0 && S_ISREG(status.st_mode) && status.st_size != size_)
        throw ResourceError(
            fmt::format("another program has changed {} during the run; --resume goes on from the last checkpoint",
                        path_.string()));
}

void File::overwrite(int64_t offset, std::string_view bytes) {
    while (!bytes.empty()) {
        const ssize_t written = ::pwrite(descriptor_, bytes.data(), bytes.size(), offset);
        if (written < 0 && errno == EINTR) continue;
        if (written < 0) {
            const int error = errno;
            // Drop a partial record. Should that fail too, resuming cuts it off.
            [[maybe_unused]] const int dropped = ::ftruncate(descriptor_, size_);
            fail("write", error);
        }
        bytes.remove_prefix(written);
        offset += written;
    }
}

void File::append(std::string_view bytes) {
    requireOwnLength();
    overwrite(size_, bytes);
    size_ += int64_t(bytes.size());
}

void File::truncate(int64_t size) {
    if (size != size_ && ::ftruncate(descriptor_, size) != 0) fail("shorten", errno);
    size_ = size;
}

void File::sync() {
    requireOwnLength();
    // EINVAL: the file system has nothing to sync.
    if (::fsync(descriptor_) != 0 && errno != EINVAL) fail("write", errno);
}

bool File::lock() { return lockDescriptor(descriptor_); }

bool File::hasItsName() const { return isSameFile(descriptor_, folder_, nameIn(folder_, path_)); }

void File::restore() {
    const std::unique_ptr<File> copy = replace(path_, folder_, [&](File& file) {
        for (int64_t offset = 0; offset < size_; offset += kChunk)
            file.append(read(offset, std::min(kChunk, size_ - offset)));
    });
    std::swap(descriptor_, copy->descriptor_);
}

std::unique_ptr<File> File::replace(const fs::path& path, int folder, const std::function<void(File&)>& fill,
                                    const fs::path& previous) {
    const fs::path name = nameIn(folder, path), beside = name.string() + ".tmp";
    auto file = std::make_unique<File>(path.string() + ".tmp", folder);
    try {
        file->truncate(0);
        fill(*file);
        file->sync();
        file->path_ = path;
        if (!previous.empty() && ::renameat(folder, name.c_str(), folder, previous.c_str()) != 0 && errno != ENOENT)
            file->fail("replace", errno);
        if (::renameat(folder, beside.c_str(), folder, name.c_str()) != 0) file->fail("replace", errno);
    } catch (const ResourceError&) {
        ::unlinkat(folder, beside.c_str(), 0);
        throw;
    }
    // A rename lasts through a power cut only once its folder is synced.
    const int parent = ::openat(folder, (name.parent_path() / ".").c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (parent < 0) return file;
    ::fsync(parent);
    ::close(parent);
    return file;
}

bool isSameFile(int descriptor, int folder, const fs::path& name) {
    struct stat opened {};
    struct stat named {};
    return ::fstat(descriptor, &opened) == 0 && ::fstatat(folder, name.c_str(), &named, 0) == 0 &&
           opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

// Some network file systems have no locks. A run must still be possible there, so only a holder counts as a refusal.
bool lockDescriptor(int descriptor) { return ::flock(descriptor, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK; }

void replaceFile(const fs::path& path, std::string_view bytes) {
    File::replace(path, AT_FDCWD, [&](File& file) { file.append(bytes); });
}

void refuseToReplace(const fs::path& output, std::span<const fs::path> inputs, const char* flag) {
    for (const fs::path& input : inputs)
        if (std::error_code error; fs::equivalent(output, input, error))
            throw InputError(
                fmt::format("{} is an input, and writing would replace it; choose another {}", output.string(), flag));
}

}  // namespace tallymd
