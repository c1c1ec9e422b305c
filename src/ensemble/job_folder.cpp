#include "src/ensemble/job_folder.h"

#include <charconv>

#include "src/formats/stored_run.h"

namespace tallymd {

namespace fs = std::filesystem;

void JobFolder::findEarlierRun(std::span<const fs::path> inputs) {
    const auto filesIn = [&](const fs::path& folder) {
        const StoredRun run(folder);
        for (const std::string& name : run.files) refuseToReplace(folder / name, inputs, "--output");
        return run.files;
    };
    const fs::path& top = directory_.path();
    const bool several = settings_.replicas > 1;
    if (several) earlierFiles_ = filesIn(top);
    for (const fs::path& folder : fs::directory_iterator(top)) {
        const std::string name = folder.filename();
        int replica = -1;
        std::from_chars(name.data() + (name.find('_') + 1), name.data() + name.size(), replica);
        if (replica < (several ? settings_.replicas : 0) || folder != replicaFolder(top, replica)) continue;
        std::vector<std::string> files = filesIn(folder);
        if (files.empty()) continue;
        extraReplicas_.push_back(
            {.directory = std::make_unique<Directory>(directory_, name), .files = std::move(files)});
        extraReplicas_.back().directory->lock();
    }
}

void JobFolder::removeEarlierRun() {
    for (auto& [directory, files] : extraReplicas_) {
        const fs::path folder = directory->path();
        removeResults(*directory, files);
        directory->remove(".lock");
        directory.reset();
        if (!fs::is_symlink(folder)) directory_.remove(folder.filename());
    }
    extraReplicas_.clear();
    removeResults(directory_, earlierFiles_);
}

void removeResults(Directory& directory, std::span<const std::string> names) {
    for (const std::string& name : names) {
        directory.remove(name);
        directory.remove(name + ".tmp");
    }
}

}  // namespace tallymd
