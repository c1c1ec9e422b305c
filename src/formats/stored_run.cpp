#include "src/formats/stored_run.h"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>
#include <set>

#include "src/formats/checkpoint.h"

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

void addNamesInCheckpoint(const fs::path& path, std::set<std::string>& names) {
    try {
        const Checkpoint checkpoint = readCheckpoint(path);
        for (const auto& [name, mark] : checkpoint.notesUnder("file.")) names.insert(name);
        for (const auto& [name, atoms] : checkpoint.notesUnder("atoms.")) {
            const std::string structure = checkpoint.note("structure." + name);
            if (!atoms.empty()) names.insert(structure.empty() ? kGroupFile : structure);
        }
    } catch (const InputError&) {
        return;  // a damaged checkpoint names nothing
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

StoredRun::StoredRun(const fs::path& folder) {
    std::set<std::string> names;
    status = readReport(folder / kReportFile, names);
    const std::vector<fs::path> checkpoints = checkpointsIn(folder);
    for (const fs::path& checkpoint : checkpoints) addNamesInCheckpoint(checkpoint, names);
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

std::string whyUnfinished(const fs::path& coordinates) {
    std::error_code error;
    const fs::path file = fs::canonical(coordinates, error), folder = file.parent_path();
    // Whoever names the last good state knows that the run failed.
    if (error || file.filename() == kLastGoodCheckpointFile || file.filename() == kLastGoodStructureFile) return "";
    if (!fs::exists(folder / kReportFile, error)) return "";
    const StoredRun run(folder);
    if (run.status.empty() || run.status == "finished" || !run.owns(file.filename())) return "";
    return fmt::format("{} is from a run that {}", coordinates.string(),
                       run.status == "failed"    ? "failed"
                       : run.status == "stopped" ? "was stopped before its last step"
                                                 : "is still going, or was killed");
}

}  // namespace tallymd
