// The pull options of an .mdp file or a .tpr, as the config's list of pull coordinates.
#include <fmt/ranges.h>

#include "src/io/input/config/yaml.h"
#include "src/io/input/gromacs/translator.h"

namespace tallymd::input {
namespace {

constexpr int kMaxCoordinates = 100;

// `option` is the one that holds the group's number.
std::string groupName(Translator& mdp, const std::string& option, double number) {
    if (number == 0) {
        mdp.refuse(option, "the engine pulls between two groups, not from a fixed point",
                   "name a second group, which may be restrained");
        return "";
    }
    const std::string prefix = fmt::format("pull-group{}-", number);
    if (mdp.has(prefix + "weights"))
        mdp.refuse(prefix + "weights", "the engine weighs a group's atoms by their masses", "remove the option");
    if (!mdp.has(prefix + "name"))
        mdp.refuse(option, fmt::format("there is no {}name", prefix), "add it, or correct the number");
    return mdp.text(prefix + "name");
}

std::string axesOf(Translator& mdp, const std::string& option) {
    const std::string value = lower(mdp.text(option, "y y y"));
    const Fields flags = split(value);
    std::string axes;
    bool understood = flags.size() == 3;
    for (size_t d = 0; d < 3 && understood; d++) {
        if (flags[d].starts_with('y')) axes += "xyz"[d];
        understood = flags[d].starts_with('y') || flags[d].starts_with('n');
    }
    if (!understood || axes.empty()) mdp.refuse(option, "it is not understood", "give three of Y and N, with a Y");
    return axes;
}

std::string coordinate(Translator& mdp, const std::string& prefix) {
    const std::string type = mdp.word(prefix + "type", "umbrella constant-force", "such kind of pulling");
    const std::string geometry =
        mdp.word(prefix + "geometry", "distance direction direction-periodic", "such pull geometry");
    if (geometry == "direction-periodic")
        mdp.substitute(prefix + "geometry", "direction, which stops the run if the distance nears half the box",
                       "use direction");

    std::vector<std::string> groups;
    if (mdp.has(prefix + "groups"))
        for (const double number : mdp.numbers(prefix + "groups"))
            groups.push_back(groupName(mdp, prefix + "groups", number));
    if (groups.size() < 2) mdp.refuse(prefix + "groups", "a coordinate needs two groups", "give their numbers");

    std::string text = fmt::format("groups: {}, type: {}, geometry: {}, axes: {}", yamlList(groups), type,
                                   geometry == "distance" ? "distance" : "direction", axesOf(mdp, prefix + "dim"));
    if (geometry != "distance") text += fmt::format(", direction: [{}]", fmt::join(mdp.numbers(prefix + "vec"), ", "));
    text += fmt::format(", force_constant: {:.15g}", mdp.number(prefix + "k", 0));
    if (type == "constant-force") return text;

    const double rate = mdp.number(prefix + "rate", 0);
    const double reference = mdp.number(prefix + "init", 0) + rate * mdp.startTime();
    const bool relative = mdp.word(prefix + "start", "no yes") == "yes";
    return text + fmt::format(", {}: {:.15g}, rate: {:.15g}", relative ? "offset" : "start", reference, rate);
}

}  // namespace

void translatePull(Translator& mdp) {
    if (mdp.word("pull", "no yes") == "no") {
        mdp.ignore("pull-*");
        return;
    }
    const double count = mdp.number("pull-ncoords", 1);
    if (count < 1 || count > kMaxCoordinates) {
        mdp.refuse("pull-ncoords", "it is out of range", fmt::format("give from 1 to {}", kMaxCoordinates));
        return;
    }
    std::string list;
    for (int n = 1; n <= count; n++) list += "\n  - {" + coordinate(mdp, fmt::format("pull-coord{}-", n)) + "}";
    mdp.text("pull-ngroups");
    mdp.text("pull");
    mdp.set("pull", list);

    const char* interval = mdp.number("pull-nstxout", 50) > 0 ? "pull-nstxout" : "pull-nstfout";
    if (const double steps = mdp.number(interval, 50); steps > 0)
        mdp.set("output.pull_interval", steps);
    else
        mdp.note(interval, "pull.csv is always written");
}

}  // namespace tallymd::input
