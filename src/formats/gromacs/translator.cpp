#include "src/formats/gromacs/translator.h"

#include <algorithm>

#include "src/formats/gromacs/mdp_options.h"

namespace tallymd::input {
namespace {

// In lower case, with '-' for '_' and '#' for each number.
std::string patternOf(std::string_view name) {
    std::string pattern;
    for (const char c : lower(name)) {
        const bool digit = c >= '0' && c <= '9';
        if (!digit)
            pattern += c == '_' ? '-' : c;
        else if (!pattern.ends_with('#'))
            pattern += '#';
    }
    return pattern;
}

bool listed(std::string_view list, std::string_view name) {
    const std::string pattern = patternOf(name);
    return std::ranges::any_of(split(list), [&](std::string_view entry) {
        if (entry.ends_with('*')) return pattern.starts_with(entry.substr(0, entry.size() - 1));
        return folded(entry) == folded(name) || folded(entry) == folded(pattern);
    });
}

bool isOn(std::string_view value) {
    return std::ranges::any_of(split(value), [](std::string_view field) {
        return !listed("no none false inactive", field) && toReal(field) != 0;
    });
}

}  // namespace

Location Translator::locationOf(std::string_view name) const {
    return {.file = mdp_.file, .line = has(name) ? mdp_.options.at(folded(name)).line : 0};
}

std::string Translator::text(std::string_view name, std::string_view otherwise) {
    const auto found = mdp_.options.find(folded(name));
    const bool given = found != mdp_.options.end();
    used_.insert(folded(name));
    source_ = locationOf(name).say("{}", given ? found->second.name : name);
    return std::string(given ? found->second.value : otherwise);
}

double Translator::real(std::string_view name, std::string_view field, double standIn) {
    try {
        return Location{source_}.real(field);
    } catch (const InputError& error) {
        blockers_.emplace(locationOf(name).line, error.what());
        return standIn;
    }
}

double Translator::number(std::string_view name, double otherwise) {
    const std::string value = text(name);
    if (name.starts_with("nst") && value.find('.') != value.npos && value.find_first_of("eE") == value.npos)
        refuse(name, "a number of steps has no point", "write it in digits alone");
    return value.empty() ? otherwise : real(name, value, otherwise);
}

int64_t Translator::integer(std::string_view name, int64_t otherwise) {
    if (!has(name)) return int64_t(number(name, double(otherwise)));
    if (const std::optional<int64_t> value = toInteger(text(name))) return *value;
    refuse(name, "it is not a whole number", "write it in digits alone");
    return otherwise;
}

std::vector<double> Translator::numbers(std::string_view name) {
    const std::string all = text(name);
    std::vector<double> values;
    for (const std::string_view field : split(all)) values.push_back(real(name, field, 1));
    if (!values.empty()) return values;
    blockers_.emplace(0, source_ + " is missing; add it");
    return {1};
}

std::string Translator::word(std::string_view name, std::string_view choices, std::string_view absent) {
    const Fields known = split(choices);
    const std::string value = folded(text(name, known[0]));
    for (const std::string_view choice : known)
        if (folded(choice) == value) return std::string(choice);
    refuse(name, absent.empty() ? "it is not a value that the engine has" : fmt::format("the engine has no {}", absent),
           "use one of these: " + join({known.begin(), known.end()}, ", "));
    return std::string(known[0]);
}

double Translator::startTime() { return number("tinit", 0) + number("init-step", 0) * number("dt", 0.001); }

std::string Translator::describe(std::string_view name) {
    const std::string value = text(name, "its default");
    return Location{source_}.text() + " = " + value.substr(0, 200);
}

void Translator::note(std::string_view name, std::string_view why) {
    config.notes.push_back(fmt::format("{} is not carried over: {}", describe(name), why));
}

void Translator::replace(std::string_view name, std::string_view replacement, std::string_view remedy,
                         std::vector<std::string>& messages) {
    if (strict_)
        refuse(name, fmt::format("--strict forbids replacing it by {}", replacement), remedy);
    else
        messages.push_back(fmt::format("{} is REPLACED by {}", describe(name), replacement));
}

void Translator::omit(std::string_view name, std::string_view why) {
    if (strict_)
        refuse(name, why, "remove the option, or leave out --strict");
    else
        config.warnings.push_back(fmt::format("{} is not carried over: {}", describe(name), why));
}

void Translator::refuse(std::string_view name, std::string_view why, std::string_view remedy) {
    blockers_.emplace(locationOf(name).line,
                      fmt::format("{} cannot be carried over: {}; {}", describe(name), why, remedy));
}

Config Translator::finish() {
    std::vector<std::string> names[std::size(kHarmless)];
    for (const auto& [key, option] : mdp_.options) {
        if (used_.contains(key)) continue;
        const std::string& name = option.name;
        const auto holdsName = [&, &key = key](const OptionList& list) {
            return listed(list.names, name) || listed(list.names, key);
        };
        const OptionList* absent = std::ranges::find_if(kMustBeOff, holdsName);
        const OptionList* unwritten = std::ranges::find_if(kUnwritten, holdsName);
        const OptionList* harmless = std::ranges::find_if(kHarmless, holdsName);
        if (listed(ignored_, name) || listed(ignored_, key)) {
            names[std::size(kHarmless) - 1].push_back(name);
        } else if (absent != std::end(kMustBeOff)) {
            if (isOn(option.value))
                refuse(key, fmt::format("the engine has no {}", absent->about),
                       "remove the option, or run this stage in GROMACS");
        } else if (unwritten != std::end(kUnwritten)) {
            if (isOn(option.value)) omit(key, unwritten->about);
        } else if (harmless != std::end(kHarmless)) {
            names[harmless - kHarmless].push_back(name);
        } else if (listed("pull-coord#-groups", name)) {
            refuse(key, "the coordinate is beyond pull-ncoords", "raise pull-ncoords, or remove the coordinate");
        } else {  // it might hold physics
            blockers_.emplace(option.line, locationOf(key).say("unknown option '{}'; correct it or remove it", name));
        }
    }

    std::vector<std::string> lines = mdp_.blockers;
    for (const auto& [line, blocker] : blockers_) lines.push_back(blocker);
    for (const auto& [source, fault] : faultsOf(config)) {
        const auto blames = [&source = source](const std::string& line) { return line.starts_with(source); };
        if (std::ranges::none_of(lines, blames)) lines.push_back(fault);
    }
    if (!lines.empty()) throw InputError(join(lines, "\n       "));
    if (mdp_.fromTpr) {
        config.notes.push_back(Location{mdp_.file}.say(
            "its settings for the neighbour list, the constraint solver and the log are not carried over; the engine "
            "makes its own choices"));
        return std::move(config);
    }
    for (size_t kind = 0; kind < std::size(kHarmless); kind++)
        if (!names[kind].empty())
            config.notes.push_back(fmt::format("{}: not carried over, because {}: {}", mdp_.file, kHarmless[kind].about,
                                               join(names[kind], ", ")));
    return std::move(config);
}

}  // namespace tallymd::input
