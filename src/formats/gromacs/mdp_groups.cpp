// What the group names of an .mdp file or a .tpr mean for the config as a whole.
#include <algorithm>

#include "src/formats/formats.h"
#include "src/formats/gromacs/translator.h"

namespace tallymd::input {

void translateGroups(Translator& mdp) {
    bool named = folded(mdp.text("pull", "no")) == "yes";
    for (const char* option : {"tc-grps", "comm-grps", "compressed-x-grps"}) named |= !mdp.isWholeSystem(option);
    if (named) mdp.set("system.group_names", "gromacs");

    // In GROMACS 2026 each of comm-grps has its own centre, and grompp takes no notice of the reference file's box.
    if (folded(mdp.text("refcoord-scaling")) != "com") return;
    mdp.set("system.restraint_box", "coordinates");
    if (mdp.isWholeSystem("comm-grps")) return;
    const std::string groups = mdp.text("comm-grps");
    const Fields names = split(groups);
    mdp.set("system.restraint_com_groups", names);
}

void translateTrajectoryGroups(Translator& mdp) {
    const std::string groups = mdp.text("compressed-x-grps", "system");
    if (lower(groups) == "system") return;
    const Fields names = split(groups);
    if (names.size() == 1) return mdp.set("output.trajectory_group", groups);
    std::string joined = fmt::format("{}{}", names[0], kAndOthers);
    std::ranges::replace(joined, '.', '_');  // a dot would part the config's keys
    mdp.set("groups", {{joined, {{"in", names}}}});
    mdp.set("output.trajectory_group", joined);
}

}  // namespace tallymd::input
