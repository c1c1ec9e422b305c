// The output folder of a whole job: a single run's own folder, or the one that holds the replicas' folders.
#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "src/formats/directory.h"
#include "src/model/settings.h"

namespace tallymd {

enum class OutputMode { kFresh, kOverwrite, kResume };

class JobFolder {
public:
    explicit JobFolder(const Settings& settings) : settings_(settings), directory_(settings.output.directory) {}

    Directory& directory() { return directory_; }

    // For --overwrite: finds and locks the parts of an earlier run that lie outside the folders of this job's
    // replicas. It changes nothing. Throws InputError if one is in use, or is among the inputs.
    void findEarlierRun(std::span<const std::filesystem::path> inputs);
    // Removes what was found.
    void removeEarlierRun();

private:
    struct ExtraReplica {
        std::unique_ptr<Directory> directory;
        std::vector<std::string> files;
    };

    const Settings& settings_;
    Directory directory_;
    std::vector<std::string> earlierFiles_;
    std::vector<ExtraReplica> extraReplicas_;
};

// Removes a run's files, and the halves of them that a kill may have left.
void removeResults(Directory& directory, std::span<const std::string> names);

}  // namespace tallymd
