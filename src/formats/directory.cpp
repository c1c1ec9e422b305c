#include "src/formats/directory.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <system_error>
#include <utility>

#include "src/model/errors.h"

namespace tallymd {

namespace fs = std::filesystem;

namespace {

constexpr const char* kLockFile = ".lock";

[[noreturn]] void cannot(const char* action, const fs::path& path, int error) {
    throw ResourceError(fmt::format("cannot {} {}: {}", action, path.string(), std::generic_category().message(error)));
}

}  // namespace

Directory::Directory(fs::path path) : path_(std::move(path)) {
    std::error_code error;
    fs::create_directories(path_, error);
    if (error) cannot("create", path_, error.value());
    open(AT_FDCWD, path_);
}

Directory::Directory(const Directory& parent, const std::string& name)
    : path_(name == "." ? parent.path_ : parent.path_ / name) {
    if (!parent.exists(name) && ::mkdirat(parent.descriptor_, name.c_str(), 0777) != 0) cannot("create", path_, errno);
    open(parent.descriptor_, name);
}

void Directory::open(int parent, const fs::path& name) {
    descriptor_ = ::openat(parent, name.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor_ < 0) cannot("open", path_, errno);
}

Directory::~Directory() { ::close(descriptor_); }

// The lock on the directory holds even if the lock file is deleted. The lock file also works over NFS.
void Directory::lock() {
    if (::faccessat(descriptor_, ".", W_OK, AT_EACCESS) != 0) cannot("write", path_, errno);
    lock_ = std::make_unique<File>(path_ / kLockFile, descriptor_);
    if (!lockDescriptor(descriptor_) || !lock_->lock())
        throw InputError(
            fmt::format("another run is using {}; wait for it, or choose another --output", path_.string()));
}

bool Directory::exists(const std::string& name) const {
    struct stat status {};
    return ::fstatat(descriptor_, name.c_str(), &status, 0) == 0;
}

int64_t Directory::sizeOf(const std::string& name) const {
    struct stat status {};
    return ::fstatat(descriptor_, name.c_str(), &status, 0) == 0 && S_ISREG(status.st_mode) ? status.st_size : 0;
}

File& Directory::file(const std::string& name) {
    if (!files_.contains(name)) files_.emplace(name, std::make_unique<File>(path_ / name, descriptor_));
    return *files_.at(name);
}

void Directory::replace(const std::string& name, std::string_view bytes, const std::string& previous) {
    const auto fill = [&](File& file) { file.append(bytes); };
    files_.insert_or_assign(name, File::replace(path_ / name, descriptor_, fill, previous));
}

void Directory::remove(const std::string& name) {
    files_.erase(name);
    if (::unlinkat(descriptor_, name.c_str(), 0) == 0 || errno == ENOENT) return;
    if (errno != EISDIR) cannot("remove", path_ / name, errno);
    ::unlinkat(descriptor_, name.c_str(), AT_REMOVEDIR);
}

std::string Directory::setAside(const std::string& name, const std::string& why) const {
    std::string aside;
    for (int number = 1; aside.empty() || exists(aside); number++) aside = fmt::format("old{}.{}", number, name);
    if (::renameat(descriptor_, name.c_str(), descriptor_, aside.c_str()) != 0) cannot("move", path_ / name, errno);
    return fmt::format("{} {}, so it was moved to {}", (path_ / name).string(), why, (path_ / aside).string());
}

std::vector<std::string> Directory::restore(When when) {
    const auto time = std::chrono::steady_clock::now();
    if (when == When::kOnceASecond && time - restoredAt_ < std::chrono::seconds(1)) return {};
    restoredAt_ = time;

    std::vector<std::string> warnings;
    if (struct stat status{}; ::fstat(descriptor_, &status) != 0 || status.st_nlink == 0)
        throw ResourceError(fmt::format("the folder {} was deleted during the run", path_.string()));
    if (lock_ && !lock_->hasItsName()) lock();
    if (lock_ && !isSameFile(descriptor_, AT_FDCWD, path_) && !std::exchange(moved_, true))
        warnings.push_back(
            fmt::format("the folder {} was renamed; the run goes on writing to it under its new name", path_.string()));
    for (const auto& [name, file] : files_) {
        if (file->hasItsName()) continue;
        if (exists(name)) warnings.push_back(setAside(name, "is no longer the file that the run was writing"));
        file->restore();
        warnings.push_back(fmt::format("{} was deleted or replaced during the run, and has been written again in full",
                                       file->path().string()));
    }
    return warnings;
}

}  // namespace tallymd
