#include "src/formats/gromacs/preprocessor.h"

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <sstream>

#include "src/text/limits.h"

namespace tallymd::input {
namespace {

std::vector<Path> foldersIn(const char* variable) {
    const char* value = std::getenv(variable);
    std::istringstream list(value ? value : "");
    std::vector<Path> folders;
    for (std::string folder; std::getline(list, folder, ':');)
        if (!folder.empty()) folders.emplace_back(folder);
    return folders;
}

// The letters, digits and underscores that the text starts with.
std::string_view identifier(std::string_view text) {
    const auto end =
        std::ranges::find_if(text, [](unsigned char c) { return c > 127 || !(std::isalnum(c) || c == '_'); });
    return text.substr(0, end - text.begin());
}

std::string_view firstWord(std::string_view text) { return text.substr(0, text.find_first_of(" \t")); }

class Preprocessor {
public:
    Preprocessor(const Settings& settings, Warnings& warnings, PreprocessedTopology& result)
        : warnings_(warnings), result_(result), searchPath_(settings.system.includePaths) {
        for (const Path& folder : gromacsFolders())
            if (std::ranges::count(searchPath_, folder) == 0) searchPath_.push_back(folder);
        for (const std::string& define : settings.system.defines) {
            const size_t equals = define.find('=');
            const std::string& name = result.unusedDefines.emplace_back(define.substr(0, equals));
            macros_[name] = equals == define.npos ? "" : define.substr(equals + 1);
        }
        // The name by which GROMACS's water models choose between bonds and [ settles ].
        if (settings.water == WaterModel::kFlexible) macros_.emplace("FLEXIBLE", "");
    }

    void read(const Path& file) {
        LineReader reader(file);
        std::error_code error;
        open_.push_back(canonical(file, error));
        const auto [entry, firstTime] = result_.files.emplace(open_.back(), file.string());
        Conditions conditions;
        while (reader.next()) {
            const Location location{entry->second, reader.location().line};
            const std::string whole = continuedLine(reader, location);
            if (!firstTime) countRepeated(std::max(whole.size(), reader.line().size()) + 1, location);
            const std::string_view line = uncommented(whole);
            if (line.starts_with('#')) {
                const std::string_view text = trim(line.substr(1)), name = identifier(text);
                const std::string_view rest = trim(text.substr(name.size()));
                if (!condition(name, rest, whole, location, conditions) && isActive(conditions))
                    command(name, rest, file, location);
            } else if (!line.empty() && isActive(conditions)) {
                const bool leapOrder = macro("_FF_AMBER_LEAP_ATOM_REORDERING") != nullptr;
                result_.lines.push_back({.location = location, .leapOrder = leapOrder});
                expand(line, 0, location, result_.lines.back().text);
            }
        }
        if (!conditions.empty())
            warnings_.add(conditions.back().location, "this condition has no #endif, so it ends with the file");
        open_.pop_back();
    }

private:
    struct Condition {
        Location location;
        bool outer, holds, hadElse = false;  // `outer` says whether the conditions round this one hold
    };
    using Conditions = std::vector<Condition>;

    static bool isActive(const Conditions& open) { return open.empty() || (open.back().outer && open.back().holds); }

    // As in GROMACS, a backslash continues a line even at the end of its comment.
    static std::string continuedLine(LineReader& reader, const Location& location) {
        std::string whole(trim(reader.line()));
        while (whole.ends_with('\\')) {
            whole.back() = ' ';
            if (reader.next()) whole += trim(reader.line());
            if (whole.size() > kMaxLineLength) location.fail("the line is longer than {} MiB", kMaxLineLength / kMiB);
        }
        return whole;
    }

    // Returns false if the command `name` is not one of those that open, turn or close a condition.
    bool condition(std::string_view name, std::string_view rest, std::string_view whole, const Location& location,
                   Conditions& open) {
        if (name == "if" || name == "elif")
            location.fail("#{} is not part of the topology format; use #ifdef or #ifndef", name);
        if (name == "else" || name == "endif") {
            if (open.empty() || (name == "else" && open.back().hadElse)) location.fail("#{} has no #ifdef", name);
            open.back().holds = !open.back().holds;
            open.back().hadElse = true;
            if (name == "endif") open.pop_back();
            return true;
        }
        if (name != "ifdef" && name != "ifndef") return false;
        if (rest.empty()) location.fail("#{} needs a name", name);
        const bool defined = macro(firstWord(rest)) != nullptr;
        if (defined && isActive(open) && (rest != firstWord(rest) || whole.find(';') != whole.npos))
            warnings_.add(location,
                          "{} counts as defined here, but not in grompp, which takes the text after it as part "
                          "of the name; move that text to a line of its own",
                          firstWord(rest));
        open.push_back({.location = location, .outer = isActive(open), .holds = defined == (name == "ifdef")});
        return true;
    }

    void command(std::string_view name, std::string_view rest, const Path& file, const Location& location) {
        const std::string word(firstWord(rest));
        if (name == "define" || name == "undef") {
            if (word.empty()) location.fail("#{} needs a name", name);
            macros_.erase(word);
            if (name == "define") macros_[word] = trim(rest.substr(word.size()));
        } else if (name == "include") {
            const size_t end = rest.find_first_of("\">", 1);
            if (!(rest.starts_with('"') || rest.starts_with('<')) || rest.size() == 1)
                location.fail("expected #include \"FILE\"");
            if (end == rest.npos) warnings_.add(location, "the file name has no closing quote");
            const Path included = locate(rest.substr(1, end - 1), file, location);
            std::error_code error;
            if (std::find(open_.begin(), open_.end(), canonical(included, error)) != open_.end())
                location.fail("include cycle: {} is already being read", included.native());
            if (open_.size() > kMaxIncludeDepth)
                location.fail("includes are nested deeper than the limit of {}", kMaxIncludeDepth);
            if (++includes_ > kMaxIncludes) location.fail("there are more includes than the limit of {}", kMaxIncludes);
            read(included);
        } else if (name == "error") {
            location.fail("#error {}", rest);
        } else {
            location.fail("unknown preprocessor command '#{}'; a comment starts with ';'", name);
        }
    }

    Path locate(std::string_view name, const Path& from, const Location& location) const {
        std::vector<Path> folders{from.parent_path()};
        folders.insert(folders.end(), searchPath_.begin(), searchPath_.end());
        std::vector<std::string> tried;
        for (const Path& folder : folders) {
            std::error_code error;
            for (const char* suffix : {"", ".gz"})
                if (Path path = folder / (std::string(name) + suffix); is_regular_file(path, error)) return path;
            tried.push_back(folder.empty() ? "." : folder.string());
        }
        location.fail("cannot find \"{}\"; looked in {}. Name its folder in system.include_paths or GMXLIB", name,
                      join(tried, ", "));
    }

    const std::string* macro(std::string_view name) {
        const auto found = macros_.find(name);
        if (found == macros_.end()) return nullptr;
        std::erase(result_.unusedDefines, name);
        return &found->second;
    }

    // A macro replaces a whole field or, as in -FORCE, a whole word of one. A macro with no value replaces nothing.
    void expand(std::string_view text, int depth, const Location& location, std::string& result) {
        if (depth > kMaxMacroDepth)
            location.fail("macros are nested deeper than the limit of {}; does one contain itself?", kMaxMacroDepth);
        const auto substitute = [&](std::string_view word) {
            const std::string* value = macro(word);
            if (!value || value->empty()) return false;
            countRepeated(value->size(), location);
            expand(*value, depth + 1, location, result);
            return true;
        };
        const Fields fields = split(text);
        for (const std::string_view& whole : fields) {
            if (&whole != fields.data()) result += ' ';
            if (substitute(whole)) continue;
            for (std::string_view field = whole; !field.empty();) {
                const std::string_view word = field.substr(0, std::max<size_t>(identifier(field).size(), 1));
                if (word.size() == whole.size() || !substitute(word)) result += word;
                field.remove_prefix(word.size());
            }
        }
        if (result.size() > kMaxLineLength)
            location.fail("macros expand the line to more than {} MiB", kMaxLineLength / kMiB);
    }

    void countRepeated(size_t bytes, const Location& location) {
        repeatedBytes_ += int64_t(bytes);
        if (repeatedBytes_ > kMaxRepeatedText)
            location.fail("macros and repeated includes add more text than the limit of {} MiB",
                          kMaxRepeatedText / kMiB);
    }

    Warnings& warnings_;
    PreprocessedTopology& result_;
    std::vector<Path> searchPath_, open_;
    std::map<std::string, std::string, std::less<>> macros_;
    int64_t includes_ = 0, repeatedBytes_ = 0;
};

}  // namespace

std::vector<Path> gromacsFolders() {
    std::vector<Path> folders = foldersIn("GMXLIB");
    for (const Path& data : foldersIn("GMXDATA")) folders.push_back(data / "top");
    for (const Path& bin : foldersIn("PATH"))
        for (const char* program : {"gmx", "gmx_mpi", "gmx_d", "gmx_mpi_d"}) {
            std::error_code error;
            const Path found = canonical(bin / program, error);
            if (!error) folders.push_back(found.parent_path().parent_path() / "share/gromacs/top");
        }
    for (const Path prefix : {"/usr/local/gromacs", "/usr/local", "/usr"})
        folders.push_back(prefix / "share/gromacs/top");
    return folders;
}

PreprocessedTopology preprocess(const Settings& settings, Warnings& warnings) {
    PreprocessedTopology result;
    Preprocessor(settings, warnings, result).read(settings.system.topology);
    return result;
}

}  // namespace tallymd::input
