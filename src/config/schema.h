// The description of a config key. schema.cpp lists them all; parsing, run.json, the resume check, `init`, the JSON
// Schema and the table in docs/config.md follow from that list.
#pragma once

#include <array>
#include <functional>
#include <map>
#include <variant>

#include "src/model/settings.h"
#include "src/text/text.h"

namespace tallymd::input {

using Words = std::vector<std::string>;
using Triple = std::array<int, 3>;
using Vector = std::array<double, 3>;
using Reals = std::vector<double>;
using Points = std::vector<std::array<double, 2>>;
using Series = std::map<std::string, std::vector<double>>;
// monostate means that the key is not set.
using Value = std::variant<std::monostate, int64_t, double, std::string, Words, Triple, Vector, Reals, Points, Series>;

struct Type {
    // With the alternative of Value that each one uses.
    enum Kind {
        kReal,     // double
        kInteger,  // int64_t
        kTriple,   // Triple
        kVector,   // Vector
        kReals,    // Reals, a list of any length
        kPoints,   // Points: [x, y] with x ascending and y in the range
        kSeries,   // Series: lists of numbers under the names of other keys
        kFlag,     // int64_t, 0 or 1
        kChoice,   // int64_t, an index into `choices`, which are in the order of the enumeration
        kName,     // std::string, one of `choices`
        kText,     // std::string
        kPath,     // std::string, resolved against the config's folder
        kWords,    // Words
        kRanges,   // Words, such as 7 or 1-129
        kPaths,    // Words, resolved likewise
        // Collections of like sections. The keys of each follow, as `restraints.0.group` or `groups.NAME.atoms`.
        kList,   // int64_t, how many there are
        kNamed,  // Words, their names
    } kind;
    double min = 0, max = 0;
    Words choices;
    bool orAuto = false;    // `auto` leaves it unset
    bool orRandom = false;  // `random` draws a value

    bool isCollection() const { return kind == kList || kind == kNamed; }
};

// The member of Settings that a key stands for.
struct Member {
    std::function<Value()> get;
    std::function<void(const Value&)> set;
};

// What must stay the same when a run is resumed.
enum class Affects {
    kNothing,
    kSystem,   // checked through the fingerprints of the system and its start
    kPhysics,  // checked by value
};

struct Key {
    std::string name;
    Type type;
    Member member;  // its initial value is the default
    Affects affects = Affects::kNothing;
    std::string_view unit;
    std::string_view help;     // `init` prints the first sentence
    std::string_view absent;   // for a key with no default value: what holds without it
    std::string_view example;  // for such a key, in YAML
    // For a section that may be written as one word: the word that giving it as a section implies, if any.
    std::string_view implied;
    bool parameter = false;  // a real number that may change during a run, and differ between replicas
    // For a key whose default has changed: the value, as typed or "unset", of a stored run whose checkpoint lacks the
    // key. Where the config is silent, a resumed run keeps that value or the checkpoint's. Without `before`, a
    // checkpoint that lacks the key stands for the default.
    std::string_view before;
};

constexpr std::string_view kRequired = "required";  // for Key::absent

// Every key, in the order of the documentation, bound to the members of `settings`.
std::vector<Key> keysOf(Settings& settings);

// The keys of the force providers, and the rules between them. src/forces/forces.cpp defines these two. `refuse` throws
// an InputError that names the key, and goes on with `why`.
using Refuse = std::function<void(const std::string& key, const std::string& why)>;
std::vector<Key> providerKeys(Settings& settings);
void checkProviderKeys(const Settings& settings, const Refuse& refuse);

// Those of `vary` and `exchange`.
std::vector<Key> samplingKeys(Settings& settings);

class Config;
// The rules between those. It takes the number of replicas from `vary` if the config gives none.
void checkSampling(Config& config, Settings& settings);

// The keys of one selection, and the rule that it may not be empty.
std::vector<Key> selectionKeys(Settings::Selection& selection);
void checkGroups(Config& config, Settings& settings);

// Whether other keys lie below `key`, which is an element of `keys`. They follow it directly.
bool isSection(const std::vector<Key>& keys, const Key& key);

// The defaults with every section present, and one in each collection.
Settings allSections();

// The key's value as it would be typed; empty if it is not set. Checkpoints store it, so the form must stay.
std::string yamlOf(const Key& key);
// The reverse. Messages name `source`.
void setFromYaml(const Key& key, const std::string& yaml, const std::string& source);

}  // namespace tallymd::input
