#include "src/config/yaml.h"

#include <yaml-cpp/depthguard.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "src/text/limits.h"

namespace tallymd::input {
namespace {

// The file, with each indenting tab, which YAML forbids, as wide as the first indent that is made of spaces.
std::string readYaml(const Path& file) {
    std::vector<std::string> lines;
    size_t bytes = 0, tab = 0;
    bool begun = false, ended = false;
    for (LineReader reader(file); reader.next();) {
        const std::string_view line = reader.line(), content = trim(line);
        if ((bytes += line.size() + 1) > kMaxConfigSize)
            reader.location().fail("a config is limited to {} KiB", kMaxConfigSize / 1024);
        const bool separator = line.starts_with("---") || line.starts_with("...");
        ended |= begun && separator;
        if (!separator && !content.empty() && content[0] != '#' && content[0] != '%') {
            if (ended) reader.location().fail("a config is one YAML document, and a second one starts here");
            if (tab == 0) tab = std::min<size_t>(line.find_first_not_of(' '), 8);
            begun = true;
        }
        lines.emplace_back(line);
    }
    std::string text;
    for (const std::string& line : lines) {
        const std::string_view content = trim(line);
        for (size_t i = 0; !content.empty() && &line[i] != content.data(); i++)
            text.append(line[i] == '\t' && tab > 0 ? tab : 1, ' ');
        text.append(content) += '\n';
    }
    return text;
}

size_t editDistance(std::string_view a, std::string_view b) {
    std::vector<size_t> row(b.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const char c : a) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= b.size(); j++)
            diagonal = std::exchange(row[j], std::min({row[j] + 1, row[j - 1] + 1, diagonal + (c != b[j - 1])}));
    }
    return row.back();
}

// Whether a value is written as `null`, which leaves its key out. A key with nothing after it is not.
enum class Null { kNo, kYes };

std::string_view lastPart(std::string_view key) { return key.substr(key.rfind('.') + 1); }

}  // namespace

// Enters one YAML text, the file's or an override's, into a Config.
struct Flattener {
    Config& config;
    std::string_view source;
    const std::string& text;
    bool overriding;

    Location locationOf(const YAML::Mark& mark) const { return {source, overriding ? 0 : mark.line + 1}; }

    YAML::Node parse() const {
        try {
            return YAML::Load(text);
        } catch (const YAML::DeepRecursion& error) {
            locationOf(error.mark).fail("the YAML is nested too deeply");
        } catch (const YAML::Exception& error) {
            const size_t at = std::min<size_t>(error.mark.pos, text.size());
            const size_t start = at == 0 ? 0 : text.rfind('\n', at - 1) + 1;
            locationOf(error.mark)
                .fail("not valid YAML ({}) in '{}'", error.msg, columns(text, start, text.find('\n', start) - start));
        }
    }

    // yaml-cpp gives `key: null` and a bare `key:` the same node.
    bool saysNull(const YAML::Node& key) const {
        const size_t colon = text.find(':', key.Mark().pos);
        const std::string value = lower(colon == text.npos ? "" : columns(text, colon + 1, 80));
        return value.starts_with('~') || value.starts_with("null");
    }

    // YAML reads [298,15, 310,15] as four numbers. A list of plain numbers without any blanks, such as [64,64,64], is
    // meant as it reads, unless a number starts with 0 or every other temperature looks like decimals.
    void refuseDecimalCommas(const std::string& key, const YAML::Node& list, const Location& location) const {
        std::vector<std::vector<std::string>> runs;  // of whole numbers with only a comma between them
        bool spaced = false;
        for (const YAML::Node& item : list) {
            const size_t at = item.Mark().pos;
            const bool joined = at >= 2 && at <= text.size() && text[at - 1] == ',' && text[at - 2] != ' ';
            const bool whole = toInteger(item.Scalar()).has_value();
            if (!joined || !whole || runs.empty()) runs.emplace_back();
            if (whole) runs.back().push_back(item.Scalar());
            spaced |= !joined && at != size_t(list[0].Mark().pos);
        }
        const bool pairs = spaced && std::ranges::all_of(runs, [](const auto& run) { return run.size() <= 2; });
        for (const auto& run : runs)
            for (size_t i = 1; i < run.size(); i++) {
                const bool decimals = key.ends_with("temperature") && run[i - 1].size() > 2 && run[i].size() <= 2;
                if (pairs || decimals || (run[i].size() > 1 && run[i][0] == '0'))
                    location.fail(
                        "{} holds {},{}: write a decimal point, not a decimal comma, and no thousands separator. If "
                        "these are two numbers, put a blank after the comma",
                        key, run[i - 1], run[i]);
            }
    }

    void addMap(const std::string& prefix, const YAML::Node& map) {
        for (const auto& entry : map) {
            const Location location = locationOf(entry.first.Mark());
            if (!entry.first.IsScalar()) location.fail("expected a key");
            const std::string& name = entry.first.Scalar();
            if (entry.second.IsNull() && toReal(name))
                location.fail("'{}' stands alone after a comma: write a decimal point, not a decimal comma", name);
            add(prefix + name, entry.second, location,
                entry.second.IsNull() && saysNull(entry.first) ? Null::kYes : Null::kNo);
        }
    }

    void add(const std::string& key, const YAML::Node& node, Location location, Null null) {
        constexpr size_t kMaxKeys = 100000, kMaxKeyLength = 100;  // aliases can multiply a short text
        constexpr int kMaxDepth = 4;
        if (key.size() > kMaxKeyLength || std::count(key.begin(), key.end(), '.') >= kMaxDepth)
            location.fail("unknown key '{}'", key);
        if (const auto [first, added] = config.written_.emplace(key, location); !added)
            location.fail("the key '{}' is duplicated; it is also given at {}", key, first->second.text());
        if (config.written_.size() > kMaxKeys) location.fail("a config is limited to {} keys", kMaxKeys);
        if (null == Null::kYes) return;

        using Entry = Config::Entry;
        for (size_t dot = key.find('.'); dot != key.npos; dot = key.find('.', dot + 1))
            config.entries_.emplace(key.substr(0, dot),
                                    Entry{.kind = Entry::kSection, .location = location, .overridden = overriding});
        Entry& entry = config.entries_[key] = {.kind = Entry::kBlank, .location = location, .overridden = overriding};
        const auto addItem = [&](const YAML::Node& item) {
            if (!item.IsScalar()) location.fail("{} must be a list of plain values", key);
            if ((itemBytes += item.Scalar().size() + 1) > kMaxConfigSize) location.fail("{} is too long", key);
            entry.items.push_back(item.Scalar());
        };
        if (node.IsMap()) {
            entry.kind = Entry::kSection;
            addMap(key + ".", node);
        } else if (node.IsSequence() && node.size() > 0 && (node[0].IsMap() || node[0].IsSequence())) {
            entry.kind = Entry::kSection;
            for (size_t i = 0; i < node.size(); i++)
                add(fmt::format("{}.{}", key, i), node[i], locationOf(node[i].Mark()), Null::kNo);
        } else if (node.IsSequence()) {
            entry.kind = Entry::kList;
            for (const auto& item : node) addItem(item);
            if (!key.starts_with("groups.")) refuseDecimalCommas(key, node, location);
        } else if (node.IsScalar()) {
            entry.kind = Entry::kScalar;
            addItem(node);
        }
    }

    size_t itemBytes = 0;
};

Config::Config(const Path& file) : Config(readYaml(file), file.string()) {}

Config::Config(const std::string& text, std::string name) : file_(std::move(name)) {
    Flattener whole{.config = *this, .source = file_, .text = text, .overriding = false};
    const YAML::Node root = whole.parse();
    if (!root.IsMap()) Location{file_, 1}.fail("expected a YAML config, with sections such as 'system:'");
    whole.addMap("", root);
}

void Config::set(const std::string& key, const std::string& yaml, const std::string& source) {
    const Location location{*sources_.insert(source).first};
    const auto replaced = [&](const auto& entry) { return entry.first == key || entry.first.starts_with(key + "."); };
    std::erase_if(entries_, replaced);
    std::erase_if(written_, replaced);
    Flattener one{.config = *this, .source = location.file, .text = yaml, .overriding = true};
    const YAML::Node node = one.parse();
    one.add(key, node, location, node.IsNull() && !trim(yaml).empty() ? Null::kYes : Null::kNo);
}

bool Config::settles(const std::string& key) const {
    for (size_t dot = key.find('.'); dot != key.npos; dot = key.find('.', dot + 1)) {
        const std::string above = key.substr(0, dot);
        if (written_.contains(above) && !entries_.contains(above)) return true;
    }
    return written_.contains(key);
}

const Config::Entry* Config::find(const std::string& key) {
    known_.insert(key);
    const auto found = entries_.find(key);
    return found == entries_.end() ? nullptr : &found->second;
}

std::vector<std::string> Config::namesBelow(const std::string& key) const {
    std::vector<std::string> names;
    for (const auto& entry : entries_)
        if (entry.first.starts_with(key + ".") && entry.first.find('.', key.size() + 1) == key.npos)
            names.push_back(entry.first.substr(key.size() + 1));
    return names;
}

std::vector<std::string> Config::keysBelow(const std::string& key) const {
    std::vector<std::string> keys;
    for (const auto& entry : entries_)
        if (entry.first.starts_with(key + ".")) keys.push_back(entry.first);
    return keys;
}

Location Config::locate(const std::string& key) const {
    const auto found = entries_.find(key);
    return found == entries_.end() ? Location{file_} : found->second.location;
}

void Config::refuseUnknownKeys() const {
    for (const auto& [key, location] : written_) {
        if (known_.contains(key)) continue;
        // A right name in the wrong section is nearer than most misspellings.
        const std::string unknown = lower(key);
        const auto distance = [&](const std::string& known) {
            const size_t whole = editDistance(unknown, known);
            return std::pair(std::min(whole, editDistance(lastPart(unknown), lastPart(known)) + 1), whole);
        };
        const auto nearer = [&](const std::string& a, const std::string& b) { return distance(a) < distance(b); };
        location.fail("unknown key '{}'; the nearest known key is '{}'", key,
                      *std::min_element(known_.begin(), known_.end(), nearer));
    }
}

// Not by YAML::Emitter, which replaces bytes that are not UTF-8, as a file's name may hold.
std::string yamlString(const std::string& text) {
    std::string quoted = "\"";
    for (size_t at = 0; at < text.size(); at++) {
        const auto byte = static_cast<unsigned char>(text[at]);
        if (text.compare(at, 2, "\xC2\xA0") == 0) {  // a no-break space, which LineReader would make a plain one
            quoted += "\\u00a0";
            at++;
        } else if (byte < ' ' || byte == 0x7f) {
            quoted += fmt::format("\\x{:02x}", byte);
        } else {
            if (byte == '"' || byte == '\\') quoted += '\\';
            quoted += text[at];
        }
    }
    return quoted + '"';
}

std::string yamlList(const std::vector<std::string>& items) {
    std::vector<std::string> quoted(items.size());
    std::ranges::transform(items, quoted.begin(), yamlString);
    return "[" + join(quoted, ", ") + "]";
}

}  // namespace tallymd::input
