// The C-like preprocessor of GROMACS topologies: includes, conditions, macros, comments and continued lines.
#pragma once

#include <deque>
#include <map>

#include "src/model/settings.h"
#include "src/text/text.h"

namespace tallymd::input {

// Where GROMACS keeps its force fields: by its variables, beside its program, and in the usual prefixes.
std::vector<Path> gromacsFolders();

struct Line {
    Location location;
    std::string text;  // trimmed, and never empty
    bool leapOrder;    // whether the force field asks here for the atom order of Amber's LEaP
};

class Preprocessor {
public:
    Preprocessor(const Settings& settings, Warnings& warnings);
    Preprocessor(const Preprocessor&) = delete;

    const std::deque<Line>& lines() const { return lines_; }

    std::vector<Path> files() const;

    // Those of the config's defines that the topology never mentions.
    const std::vector<std::string>& unusedDefines() const { return unused_; }

private:
    void read(const Path& file);
    void command(std::string_view name, std::string_view rest, const Path& file, const Location& location);
    Path locate(std::string_view name, const Path& from, const Location& location) const;
    const std::string* macro(std::string_view name);
    void expand(std::string_view text, int depth, const Location& location, std::string& result);
    void countRepeated(size_t bytes, const Location& location);

    Warnings& warnings_;
    std::vector<Path> searchPath_, open_;
    std::map<Path, std::string> fileNames_;  // by canonical path
    std::map<std::string, std::string, std::less<>> macros_;
    std::vector<std::string> unused_;
    std::deque<Line> lines_;
    int64_t includes_ = 0, repeatedBytes_ = 0;
};

}  // namespace tallymd::input
