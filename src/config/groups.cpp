// The keys of a selection, and the rule that it may not be empty.
#include <algorithm>

#include "src/config/members.h"
#include "src/config/yaml.h"

namespace tallymd::input {

std::vector<Key> selectionKeys(Settings::Selection& selection) {
    return {
        {.name = "atoms",
         .type = {.kind = Type::kRanges, .min = 1},
         .member = wordsOrUnset(selection.atoms),
         .help = "Atom numbers from 1, and ranges such as `1-129`.",
         .absent = "any"},
        {.name = "indices",
         .type = {.kind = Type::kRanges, .min = 0},
         .member = wordsOrUnset(selection.indices),
         .help = "The same, but counted from 0, as in Python.",
         .absent = "any"},
        {.name = "resids",
         .type = {.kind = Type::kRanges, .min = INT32_MIN},
         .member = wordsOrUnset(selection.resids),
         .help = "Residues by their numbers in the files, in every chain. `82` takes in 82A, and `82A` only that one.",
         .absent = "any"},
        {.name = "residues",
         .type = {.kind = Type::kRanges, .min = 1},
         .member = wordsOrUnset(selection.residues),
         .help = "Residues as they are counted from 1 through the whole system.",
         .absent = "any"},
        {.name = "names",
         .type = {Type::kWords},
         .member = wordsOrUnset(selection.names),
         .help = "Atom names.",
         .absent = "any"},
        {.name = "resnames",
         .type = {Type::kWords},
         .member = wordsOrUnset(selection.residueNames),
         .help = "Residue names.",
         .absent = "any"},
        {.name = "in",
         .type = {Type::kWords},
         .member = wordsOrUnset(selection.within),
         .help = "Other groups, of which at least one must hold the atom.",
         .absent = "any"},
        {.name = "not",
         .type = {Type::kWords},
         .member = wordsOrUnset(selection.leftOut),
         .help = "Other groups, whose atoms are left out.",
         .absent = "none"},
        {.name = "heavy",
         .type = {Type::kFlag},
         .member = member(selection.heavy),
         .help = "`true` leaves out hydrogens and virtual sites."},
    };
}

void checkGroups(Config& config, Settings& settings) {
    for (auto& [name, selection] : settings.groups) {
        const std::string prefix = "groups." + name + ".";
        const auto given = [&](std::string_view key) { return config.find(prefix + std::string(key)) != nullptr; };
        // The run.json of release 1.1 has all of these keys, with an empty list for each that the config left out.
        if (std::ranges::all_of(split("atoms residues names resnames heavy"), given)) continue;
        bool selects = selection.heavy;
        for (const Key& key : selectionKeys(selection)) {
            if (key.type.kind == Type::kFlag || !given(key.name)) continue;
            if (std::holds_alternative<std::monostate>(key.member.get()))
                config.locate(prefix + key.name).fail("{}{} has no value", prefix, key.name);
            selects = true;
        }
        if (!selects)
            config.locate("groups." + name)
                .fail("groups.{} is empty; give it a key such as resnames, or use the group system for every atom",
                      name);
    }
}

}  // namespace tallymd::input
