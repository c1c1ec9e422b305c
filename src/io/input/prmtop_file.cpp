#include "src/io/input/prmtop_file.h"

#include <algorithm>
#include <tuple>

namespace tallymd::input {
namespace {

// Sections that carry no physics for a periodic run, or that repeat what others say.
const Fields kIgnored = split(
    "SOLTY HBCUT AMBER_ATOM_TYPE TREE_CHAIN_CLASSIFICATION JOIN_ARRAY IROTAT SOLVENT_POINTERS ATOMS_PER_MOLECULE "
    "RADIUS_SET RADII SCREEN RESIDUE_NUMBER RESIDUE_CHAINID RESIDUE_ICODE ATOM_ELEMENT ATOM_OCCUPANCY ATOM_BFACTOR "
    "ATOM_NUMBER ATOM_ALTLOC FORCE_FIELD_TYPE CHARMM_NUM_IMPR_TYPES");

// Sections that announce physics which is not implemented, by the start of their names.
constexpr std::pair<std::string_view, std::string_view> kRefused[] = {{"AMOEBA", "AMOEBA"},
                                                                      {"LES_", "locally enhanced sampling"},
                                                                      {"CAP_INFO", "a solvent cap"},
                                                                      {"PERT_", "a perturbed topology"},
                                                                      {"POL_GAUSS", "polarisable Gaussian multipoles"},
                                                                      {"VIRTUAL_SITE", "custom extra-point frames"}};

// (10I8), (5E16.8), (20a4) or (8(F9.5)): values a line, whether they are text, and their width.
std::tuple<size_t, bool, size_t> parseFormat(std::string format, const Place& place) {
    std::erase_if(format, [](char c) { return c == '(' || c == ')' || c == ' ' || c == '\t'; });
    const size_t letter = format.find_first_of("aief");
    if (letter == format.npos) place.fail("expected a format such as (10I8)");
    const std::string count = format.substr(0, letter),
                      width = format.substr(letter + 1, format.find('.', letter) - letter - 1);
    return {count.empty() ? 1 : place.integer(count, 1, 1000, "the format's count"), format[letter] == 'a',
            place.integer(width, 1, 1000, "the format's width")};
}

void readValues(Prmtop::Section& section, std::string_view line, size_t perLine, bool text, size_t width,
                const Place& place) {
    line = line.substr(0, line.find_last_not_of(" \t") + 1);
    Fields fields;
    if (line.find('\t') != line.npos)
        fields = split(line);
    else
        for (size_t at = 0; at < line.size() && (!text || fields.size() < perLine); at += width)
            fields.push_back(columns(line, at, width));
    for (const std::string_view field : fields)
        text ? void(section.words.emplace_back(field)) : section.numbers.push_back(place.real(field));
}

}  // namespace

Prmtop::Prmtop(const Path& path) : name_(path.string()) {
    Section* section = nullptr;
    size_t width = 0, perLine = 0;
    bool flagged = false, text = false, title = false;
    for (LineReader reader(path); reader.next();) {
        const std::string_view line = reader.line();
        const Place place{name_, reader.place().line};
        if (line.starts_with("%FLAG")) {
            const std::string flag(trim(line.substr(5)));
            for (const auto& [start, what] : kRefused)
                if (flag.starts_with(start)) place.fail("%FLAG {} ({}) is not supported", flag, what);
            if (has(flag)) place.fail("%FLAG {} is duplicated", flag);
            const bool ignored = std::find(kIgnored.begin(), kIgnored.end(), flag) != kIgnored.end();
            section = ignored ? nullptr : &(sections_[flag] = {place});
            if (!ignored) unread_.insert(flag);
            width = 0;
            title = flag == "TITLE" || flag == "CTITLE";
            flagged = true;
        } else if (line.starts_with("%FORMAT")) {
            if (section) std::tie(perLine, text, width) = parseFormat(lower(line.substr(7)), place);
        } else if (!line.starts_with('%') && !trim(line).empty()) {
            if (!flagged) place.fail("expected %FLAG; Amber's old topology format is not supported");
            if (section && width == 0) place.fail("expected %FORMAT");
            if (section && title)
                section->words.emplace_back(trim(line));
            else if (section)
                readValues(*section, line, perLine, text, width, place);
        }
    }
}

const Prmtop::Section& Prmtop::section(const std::string& flag) {
    if (!has(flag)) place().fail("%FLAG {} is missing; is the file cut short?", flag);
    unread_.erase(flag);
    return sections_.at(flag);
}

const std::vector<double>& Prmtop::numbers(const std::string& flag, size_t count) {
    const Section& found = section(flag);
    if (found.numbers.size() != count) found.place.fail("{} has {} numbers, not {}", flag, found.numbers.size(), count);
    return found.numbers;
}

const std::vector<std::string>& Prmtop::words(const std::string& flag, size_t count) {
    const Section& found = section(flag);
    if (found.words.size() != count) found.place.fail("{} has {} names, not {}", flag, found.words.size(), count);
    return found.words;
}

int64_t Prmtop::integer(const std::string& flag, size_t at, int64_t least, int64_t most) {
    const Section& found = section(flag);
    if (at >= found.numbers.size()) found.place.fail("{} has too few numbers", flag);
    return checked(found, found.numbers[at], least, most);
}

int64_t Prmtop::checked(const Section& section, double value, int64_t least, int64_t most) {
    if (!(value >= double(least) && value <= double(most)) || value != std::floor(value))
        section.place.fail("this section holds {}, where a whole number from {} to {} belongs", value, least, most);
    return int64_t(value);
}

void Prmtop::refuseUnlessZero(const std::string& flag, std::string_view what) {
    if (!has(flag)) return;
    const Section& found = section(flag);
    if (std::any_of(found.numbers.begin(), found.numbers.end(), [](double value) { return value != 0; }))
        found.place.fail("%FLAG {} ({}) is not supported", flag, what);
}

void Prmtop::refuseUnread() const {
    for (const std::string& flag : unread_) sections_.at(flag).place.fail("%FLAG {} is not supported", flag);
}

}  // namespace tallymd::input
