#include "src/formats/stored_run.h"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>
#include <set>

namespace tallymd {

namespace fs = std::filesystem;

namespace {

// Adds the names that run.json gives, and returns its status. Releases 1.0 and 1.1 wrote no `files`.
std::string readReport(const fs::path& path, std::set<std::string>& names) {
    using Json = nlohmann::json;
    if (std::error_code error; !fs::is_regular_file(path, error)) return "";
    try {
        const Json report = Json::parse(std::ifstream(path));
        const Json& output = report.at("settings").at("output");
        names.merge(report.value("files", std::set<std::string>{}));
        names.insert({output.value("final", "final.gro"), output.value("trajectory", "")});
        return report.at("status");
    } catch (const Json::exception&) {
        return "";
    }
}

}  // namespace

bool fileStartsWith(const fs::path& path, std::string_view header) {
    if (std::error_code error; !fs::is_regular_file(path, error)) return false;
    std::string start(header.size(), '\0');
    std::ifstream(path).read(start.data(), std::ssize(start));
    return start == header;
}

fs::path replicaFolder(const fs::path& top, int replica) { return top / fmt::format("replica_{:03}", replica); }

std::vector<fs::path> checkpointsIn(const fs::path& folder) {
    std::vector<fs::path> files;
    for (const char* name : {kCheckpointFile, kPreviousCheckpointFile})
        if (std::error_code error; fs::exists(folder / name, error)) files.push_back(folder / name);
    return files;
}

std::vector<Checkpoint> soundCheckpointsIn(const fs::path& folder) {
    std::vector<Checkpoint> checkpoints;
    for (const fs::path& file : checkpointsIn(folder)) {
        try {
            checkpoints.push_back(readCheckpoint(file));
        } catch (const std::runtime_error&) {
            continue;  // a run that needs this checkpoint reads it itself, and reports the fault
        }
    }
    return checkpoints;
}

StoredRun::StoredRun(const fs::path& folder) {
    std::set<std::string> names;
    status = readReport(folder / kReportFile, names);
    const std::vector<fs::path> checkpoints = checkpointsIn(folder);
    for (const auto& [state, metadata] : soundCheckpointsIn(folder)) {
        for (const auto& [name, mark] : metadata.under("file.")) names.insert(name);
        for (const auto& [name, atoms] : metadata.under("atoms."))
            if (!atoms.empty()) names.insert(metadata.text("structure." + name, kGroupFile));
    }
    if (!status.empty() || !checkpoints.empty())
        names.insert({kEnergyFile, kLastGoodCheckpointFile, kLastGoodStructureFile});
    if (status.empty() && !checkpoints.empty()) names.insert("final.gro");
    for (const char* log : {kLogFile, kOtherLogFile})
        if (fileStartsWith(folder / log, kLogHeader)) names.insert(log);
    if (fileStartsWith(folder / kExchangeFile, kExchangeHeader)) names.insert(kExchangeFile);

    const auto add = [&](const std::string& name) {
        std::error_code error;
        if (name.find('/') == name.npos && fs::is_regular_file(folder / name, error) && !owns(name))
            files.push_back(name);
    };
    add(kPreviousCheckpointFile);
    add(kCheckpointFile);
    for (const std::string& name : names)
        if (name != kReportFile) add(name);
    if (!status.empty()) add(kReportFile);
}

bool StoredRun::owns(const std::string& name) const { return std::ranges::count(files, name) > 0; }

void refuseEarlierRun(const fs::path& result) {
    throw InputError(
        fmt::format("{} already holds a run ({}); add --resume to continue it or --overwrite to replace it, or choose "
                    "another --output",
                    result.parent_path().string(), result.filename().string()));
}

}  // namespace tallymd
