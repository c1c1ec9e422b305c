// GROMACS's index files: a name in brackets, then the numbers of the group's atoms.
#include <algorithm>
#include <utility>

#include "src/io/input/limits.h"
#include "src/io/input/selection.h"

namespace tallymd::input {
namespace {

void addGroup(NamedGroups& groups, const std::string& name, std::vector<int32_t> atoms, const Location& location,
              Warnings& warnings) {
    // make_ndx itself writes some groups twice.
    const auto [first, added] = groups.try_emplace(name, atoms);
    if (!added && first->second != atoms)
        warnings.add(location, "an earlier group is also named {}; as in grompp, that one is used", name);
}

}  // namespace

NamedGroups readIndex(const Path& path, int32_t atoms, Warnings& warnings) {
    NamedGroups groups;
    std::string name;
    std::vector<int32_t> members;
    Location header;
    int64_t entries = 0;
    for (LineReader reader(path); reader.next();) {
        const Location location{path.native(), reader.location().line};
        const std::string_view line = trim(reader.line().substr(0, reader.line().find(';')));
        if (line.starts_with('[')) {
            if (!name.empty()) addGroup(groups, name, std::exchange(members, {}), header, warnings);
            name = columns(line, 1, line.find(']') - 1);
            if (name.empty() || !line.ends_with(']')) location.fail("expected a group's name alone, as in [ Protein ]");
            if (groups.size() >= kMaxGroups) location.fail("an index file is limited to {} groups", kMaxGroups);
            header = location;
            continue;
        }
        for (const std::string_view field : split(line)) {
            if (name.empty()) location.fail("expected a group's name, as in [ Protein ], before '{}'", field);
            if (++entries > kMaxTerms) location.fail("an index file is limited to {} entries", kMaxTerms);
            members.push_back(int32_t(location.integer(field, 1, atoms, "an atom number of this topology") - 1));
        }
    }
    if (name.empty()) Location{path.native()}.fail("holds no group");
    addGroup(groups, name, std::move(members), header, warnings);
    return groups;
}

}  // namespace tallymd::input
