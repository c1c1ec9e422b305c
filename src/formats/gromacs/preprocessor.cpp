#include "src/formats/gromacs/preprocessor.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "src/text/limits.h"

namespace tallymd::input {
namespace {

std::vector<Path> foldersIn(const char* variable) {
    std::vector<Path> folders;
    const char* value = std::getenv(variable);
    for (std::string_view rest = value ? value : ""; !rest.empty();) {
        const size_t end = std::min(rest.find(':'), rest.size());
        if (end > 0) folders.emplace_back(rest.substr(0, end));
        rest.remove_prefix(std::min(end + 1, rest.size()));
    }
    return folders;
}

bool isWordCharacter(char c) {
    return (c >= '0' && c <= '9') || (c >= 'A' && c <= 'Z') || (c >= 'a' && c <= 'z') || c == '_';
}

std::string_view uncommented(std::string_view line) { return trim(line.substr(0, line.find(';'))); }

std::string_view firstWord(std::string_view text) { return text.substr(0, text.find_first_of(" \t")); }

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

Preprocessor::Preprocessor(const Settings& settings, Warnings& warnings)
    : warnings_(warnings), searchPath_(settings.system.includePaths) {
    const Settings::SystemFiles& files = settings.system;
    for (const Path& folder : gromacsFolders())
        if (std::find(searchPath_.begin(), searchPath_.end(), folder) == searchPath_.end())
            searchPath_.push_back(folder);
    for (const std::string& define : files.defines) {
        const size_t equals = define.find('=');
        unused_.push_back(define.substr(0, equals));
        macros_[unused_.back()] = equals == define.npos ? "" : define.substr(equals + 1);
    }
    // The name by which GROMACS's water models choose between bonds and [ settles ].
    if (settings.water == WaterModel::kFlexible) macros_.emplace("FLEXIBLE", "");
    read(files.topology);
}

std::vector<Path> Preprocessor::files() const {
    std::vector<Path> files;
    files.reserve(fileNames_.size());
    for (const auto& [canonicalPath, name] : fileNames_) files.emplace_back(name);
    return files;
}

void Preprocessor::read(const Path& file) {
    LineReader reader(file);
    std::error_code error;
    open_.push_back(canonical(file, error));
    const auto [entry, firstTime] = fileNames_.emplace(open_.back(), file.string());

    struct Condition {
        Location location;
        bool outer, holds, hadElse = false;
    };
    std::vector<Condition> conditions;
    const auto active = [&] { return conditions.empty() || (conditions.back().outer && conditions.back().holds); };

    std::string joined;
    Location location;
    for (bool more = true; more;) {
        more = reader.next();
        const std::string_view raw = more ? trim(reader.line()) : "";
        if (joined.empty()) location = {entry->second, reader.location().line};
        if (more && !firstTime) countRepeated(reader.line().size() + 1, location);
        // As in GROMACS, a backslash continues a data line even at the end of its comment.
        joined += raw;
        if (joined.size() > kMaxLineLength) location.fail("the line is longer than {} MiB", kMaxLineLength / kMiB);
        if (raw.ends_with('\\')) {
            joined.back() = ' ';
            continue;
        }
        const std::string whole = std::exchange(joined, {});
        const std::string_view line = uncommented(whole);
        if (!line.starts_with('#')) {
            if (line.empty() || !active()) continue;
            std::string text;
            expand(line, 0, location, text);
            lines_.push_back({.location = location,
                              .text = std::move(text),
                              .leapOrder = macro("_FF_AMBER_LEAP_ATOM_REORDERING") != nullptr});
            continue;
        }

        std::string_view rest = trim(line.substr(1));
        const std::string_view name =
            rest.substr(0, std::find_if_not(rest.begin(), rest.end(), isWordCharacter) - rest.begin());
        rest = trim(rest.substr(name.size()));
        if (name == "ifdef" || name == "ifndef") {
            if (rest.empty()) location.fail("#{} needs a name", name);
            const bool defined = macro(firstWord(rest)) != nullptr;
            const bool endsLine = rest == firstWord(rest) && whole.find(';') == whole.npos;
            if (defined && active() && !endsLine)
                warnings_.add(location,
                              "{} counts as defined here, but not in grompp, which takes the text after it as part "
                              "of the name; move that text to a line of its own",
                              firstWord(rest));
            conditions.push_back({.location = location, .outer = active(), .holds = defined == (name == "ifdef")});
        } else if (name == "else" || name == "endif") {
            if (conditions.empty() || (name == "else" && conditions.back().hadElse))
                location.fail("#{} has no #ifdef", name);
            conditions.back().holds = !conditions.back().holds;
            conditions.back().hadElse = true;
            if (name == "endif") conditions.pop_back();
        } else if (name == "if" || name == "elif") {
            location.fail("#{} is not part of the topology format; use #ifdef or #ifndef", name);
        } else if (active()) {
            command(name, rest, file, location);
        }
    }
    if (!conditions.empty())
        warnings_.add(conditions.back().location, "this condition has no #endif, so it ends with the file");
    open_.pop_back();
}

void Preprocessor::command(std::string_view name, std::string_view rest, const Path& file, const Location& location) {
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

Path Preprocessor::locate(std::string_view name, const Path& from, const Location& location) const {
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

const std::string* Preprocessor::macro(std::string_view name) {
    const auto found = macros_.find(name);
    if (found == macros_.end()) return nullptr;
    std::erase(unused_, name);
    return &found->second;
}

// A macro replaces a whole field or, as in -FORCE, a whole word of one. A macro with no value replaces nothing.
void Preprocessor::expand(std::string_view text, int depth, const Location& location, std::string& result) {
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
            const auto end = std::find_if_not(field.begin(), field.end(), isWordCharacter);
            const std::string_view word = field.substr(0, std::max<size_t>(end - field.begin(), 1));
            if (word.size() == whole.size() || !substitute(word)) result += word;
            field.remove_prefix(word.size());
        }
    }
    if (result.size() > kMaxLineLength)
        location.fail("macros expand the line to more than {} MiB", kMaxLineLength / kMiB);
}

void Preprocessor::countRepeated(size_t bytes, const Location& location) {
    repeatedBytes_ += int64_t(bytes);
    if (repeatedBytes_ > kMaxRepeatedText)
        location.fail("macros and repeated includes add more text than the limit of {} MiB", kMaxRepeatedText / kMiB);
}

}  // namespace tallymd::input
