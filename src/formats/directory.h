// A directory that is held open. Every write goes into this directory, whatever becomes of its path.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "src/formats/file.h"

namespace tallymd {

// Use it from one thread at a time. A failure is a ResourceError.
class Directory {
public:
    // Both create the directory if need be. The name "." opens the parent itself again.
    explicit Directory(std::filesystem::path path);
    Directory(const Directory& parent, const std::string& name);
    Directory(const Directory&) = delete;
    Directory& operator=(const Directory&) = delete;
    ~Directory();

    // Keeps other runs out for as long as this object lives. Throws InputError if another run is there.
    void lock();

    const std::filesystem::path& path() const { return path_; }
    bool exists(const std::string& name) const;
    // 0 for anything but a regular file.
    int64_t sizeOf(const std::string& name) const;

    // Opens or creates a file. It stays open, and `restore` watches it, until it is replaced or removed here.
    File& file(const std::string& name);
    // As File::replace. The new file is watched too.
    void replace(const std::string& name, std::string_view bytes, const std::string& previous = "");
    // Removes a file or an empty directory, if there is one.
    void remove(const std::string& name);
    // Renames a file to the first free name of old1.NAME, old2.NAME and so on, and returns a warning that says why.
    std::string setAside(const std::string& name, const std::string& why) const;

    // Puts back the watched files that another program has deleted or replaced, and returns a warning for each.
    enum class When { kNow, kOnceASecond };
    std::vector<std::string> restore(When when = When::kNow);

private:
    void open(int parent, const std::filesystem::path& name);

    std::filesystem::path path_;
    int descriptor_ = -1;
    std::unique_ptr<File> lock_;
    std::map<std::string, std::unique_ptr<File>> files_;
    std::chrono::steady_clock::time_point restoredAt_;
    bool moved_ = false;
};

}  // namespace tallymd
