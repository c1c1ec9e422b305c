// Files that survive a kill, a power cut or a full disk. A failure to write is a ResourceError that names the file.
#pragma once

#include <fcntl.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace tallymd {

class File {
public:
    // Opens the file for reading and appending, and creates it if need be. If `folder` is the descriptor of an open
    // directory, the file is the entry of that name in it, and the rest of the path serves only for messages.
    explicit File(std::filesystem::path path, int folder = AT_FDCWD);
    File(const File&) = delete;
    File& operator=(const File&) = delete;
    ~File();

    // Fills a file beside `path`, syncs and renames it, so that `path` is never half written. The file that was there
    // becomes `previous`, if that is given.
    static std::unique_ptr<File> replace(const std::filesystem::path& path, int folder,
                                         const std::function<void(File&)>& fill,
                                         const std::filesystem::path& previous = {});

    const std::filesystem::path& path() const { return path_; }
    int64_t size() const { return size_; }
    std::string read(int64_t offset, int64_t count) const;
    // Calls `visit` for each line that ends in a newline, without it.
    void forEachLine(const std::function<void(const std::string&)>& visit) const;
    // Adds all of the bytes or, if it fails, none. Like `sync`, it fails if another program has changed the length.
    void append(std::string_view bytes);
    // Accepts the length that the file now has.
    void seekEnd();
    void overwrite(int64_t offset, std::string_view bytes);
    void truncate(int64_t size);
    void sync();
    // Claims the file until it is closed or the process dies. False if someone else holds it.
    bool lock();

    // False if the file has been deleted, renamed or replaced since it was opened.
    bool hasItsName() const;
    // Copies the contents, which are still open, to the file's name, and goes on with the copy.
    void restore();

private:
    [[noreturn]] void fail(const char* action, int error) const;
    void requireOwnLength() const;

    std::filesystem::path path_;
    int folder_, descriptor_;
    int64_t size_ = 0;
};

// Whether `name`, looked up from the directory `folder`, is what the descriptor has open.
bool isSameFile(int descriptor, int folder, const std::filesystem::path& name);
// As File::lock.
bool lockDescriptor(int descriptor);

// File::replace with these bytes.
void replaceFile(const std::filesystem::path& path, std::string_view bytes);

// Throws InputError if `output` is one of the inputs, under any name. `flag` is what the user named it with.
void refuseToReplace(const std::filesystem::path& output, std::span<const std::filesystem::path> inputs,
                     const char* flag);

}  // namespace tallymd
