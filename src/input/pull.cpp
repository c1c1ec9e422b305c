#include "src/input/pull.h"

#include <fmt/ranges.h>

#include <cmath>
#include <tuple>
#include <utility>

#include "src/model/groups.h"
#include "src/text/text.h"

namespace tallymd::input {
namespace {

constexpr const char* kEnds[] = {"first", "second"};

// A stored run of version 1.1 keeps that version's physics. It chose its own reference atoms, let a reference become
// negative, and took every replica's default start from system.coordinates.
bool isOfVersion1(const Settings& settings) { return settings.system.inputVersion == 1; }

// Along a direction only its own axes count, so the groups may drift or spread along the others.
PullCoordinate geometryOf(const Settings::PullSettings& given, const Settings& settings) {
    constexpr double kRounding = 1e-6;  // nm; a reference may be steered to exactly 0
    PullCoordinate coordinate{.type = given.type, .geometry = given.geometry, .periodic = given.periodic};
    if (given.geometry == PullGeometry::kDistance && !isOfVersion1(settings)) coordinate.leastReference = -kRounding;
    for (int d = 0; d < 3; d++) {
        if (given.direction) coordinate.direction[d] = (*given.direction)[d];
        const bool counts =
            given.direction ? coordinate.direction[d] != 0 : given.axes.find("xyz"[d]) != std::string::npos;
        coordinate.axes[d] = counts ? 1 : 0;
    }
    if (given.direction) {
        const auto [x, y, z] = *given.direction;
        for (int d = 0; d < 3; d++) coordinate.direction[d] /= std::hypot(x, y, z);
    }
    return coordinate;
}

// The config's weights, repeated for each copy that system.replicate makes.
std::vector<double> factorsOf(const Input& input, const Settings::PullSettings& given, int end, size_t atoms,
                              const Location& location) {
    const std::vector<double>& weights = given.weights[end];
    std::vector<double> factors;
    for (int copy = 0; copy < input.groups.copies; copy++)
        factors.insert(factors.end(), weights.begin(), weights.end());
    if (!factors.empty() && factors.size() != atoms)
        location.fail("{}_weights has {} numbers, but the group '{}' has {} atoms", kEnds[end], weights.size(),
                      given.groups[end], atoms / input.groups.copies);
    return factors;
}

AtomGroup groupOf(const Input& input, const Settings& settings, const Settings::PullSettings& given, int end, Vec3 axes,
                  const std::string& where) {
    const Location location{where};
    const std::string& name = given.groups[end];
    const std::vector<int32_t> atoms = input.groups.listed(name, where);
    AtomGroup group = makeGroup(input.system, name, atoms, axes, factorsOf(input, given, end, atoms.size(), location));
    if (group.atoms.empty()) location.fail("the group '{}' has no mass, or its weights add up to 0", name);

    const std::optional<int64_t> pbcAtom = given.pbcAtoms[end];
    if (isOfVersion1(settings)) {
        group.referenceAtom = middleAtom(group, input.state);
    } else if (pbcAtom > input.system.size()) {
        location.fail("{}_pbc_atom is {}, but the system has only {} atoms", kEnds[end], *pbcAtom, input.system.size());
    } else if (pbcAtom > 0) {
        group.referenceAtom = int32_t(*pbcAtom - 1);
    } else if (pbcAtom == -1 && atoms.size() > 1) {
        location.fail(
            "a pbcatom of -1 asks for cosine weighting of the group '{}', which the engine lacks. For the plain centre "
            "of mass, name an atom in the middle of the group, or remove the option.",
            name);
    }
    return group;
}

// Returns the group's index. Coordinates share a group that is the same in every way.
int32_t addGroup(Pull& pull, AtomGroup group, const State& state, const Location& location) {
    const auto definition = [](const AtomGroup& g) { return std::tie(g.name, g.axes, g.weights, g.referenceAtom); };
    for (int32_t known = 0; known < std::ssize(pull.groups); known++)
        if (definition(pull.groups[known]) == definition(group)) return known;
    const auto number = int32_t(pull.groups.size());
    pull.groups.push_back(std::move(group));
    if (!centreOf(pull, number, state))
        location.fail(
            "the group '{}' reaches half way across the box from its middle, so it has no one centre of mass. Pull a "
            "more compact group, or leave out the `axes` along which it is wide. If it has a middle, name an atom "
            "there as `first_pbc_atom` or `second_pbc_atom`.",
            pull.groups.back().name);
    return number;
}

// The centre is given in the box, and on the axes that count.
std::string describeCentre(const Input& input, int number) {
    const AtomGroup& group = input.system.pull.groups[number];
    const Lattice<double> box(input.state.box);
    const Vec3 middle = 0.5 * Vec3{box.a.x, box.b.y, box.c.z};
    const Vec3 centre =
        middle + box.nearest(centreOf(input.system.pull, number, input.state).value_or(Vec3{}) - middle);
    std::vector<std::string> parts;
    for (int d = 0; d < 3; d++)
        if (group.axes[d] != 0) parts.push_back(fmt::format("{} = {:.3f}", "xyz"[d], centre[d]));
    const std::string text = fmt::format("the centre of '{}' is at {} nm", group.name, fmt::join(parts, ", "));
    if (group.atoms.size() == 1) return fmt::format("{}, on {}", text, input.system.describe(group.anchor()));
    return fmt::format(
        "{}, from {} atoms with their images taken round {}", text, group.atoms.size(),
        group.referenceAtom ? input.system.describe(*group.referenceAtom) : "the middle of its molecules");
}

}  // namespace

void addPulling(Input& input, const Settings& settings) {
    Pull& pull = input.system.pull;
    for (const Settings::PullSettings& given : settings.pull) {
        const std::string name = fmt::format("pull.{}", pull.coordinates.size());
        const std::string where = Location{settings.file.native()}.say("{}", name);
        const Location location{where};
        PullCoordinate coordinate = geometryOf(given, settings);
        if (coordinate.periodic && settings.barostat.type != Barostat::kNone)
            location.fail(
                "a periodic direction needs a constant box, as in GROMACS; remove `periodic` or the barostat");
        for (int end = 0; end < 2; end++) {
            const size_t known = pull.groups.size();
            coordinate.groups[end] =
                addGroup(pull, groupOf(input, settings, given, end, coordinate.axes, where), input.state, location);
            if (pull.groups.size() > known)
                input.notes.push_back(fmt::format("{}: {}", name, describeCentre(input, coordinate.groups[end])));
        }
        const AtomGroup& first = pull.groups[coordinate.groups[0]];
        const AtomGroup& second = pull.groups[coordinate.groups[1]];
        if (first.atoms == second.atoms && first.weights == second.weights)
            location.fail("its two groups have the same atoms");
        const std::optional<double> value =
            valueOf(coordinate, pull, input.state, given.start ? *given.start + given.offset : 0);
        if (!value)
            location.fail(
                "'{}' and '{}' are nearly half a box apart in {}, where the nearest periodic image changes. Start with "
                "them closer, or use a larger box.",
                first.name, second.name, settings.system.coordinates.string());

        const bool umbrella = given.type == PullType::kUmbrella;
        const double start = umbrella ? given.start.value_or(*value) + given.offset : 0;
        pull.coordinates.push_back(coordinate);
        pull.biases.push_back({.start = start, .rate = given.rate, .forceConstant = given.forceConstant});
        std::string note = fmt::format("{}: from '{}' to '{}' is {:.4f} nm in {}", name, first.name, second.name,
                                       *value, settings.system.coordinates.string());
        if (settings.vary.contains(name + ".start"))
            note += "; `vary` gives the references";
        else if (umbrella && (given.start || !isOfVersion1(settings)))
            note += fmt::format("; a run from there has the reference {:.4f} nm at time 0", start);
        input.notes.push_back(note);
    }
}

void resolvePullStarts(Settings& settings, const Pull& pull, const State& start) {
    for (size_t k = 0; k < settings.pull.size(); k++) {
        Settings::PullSettings& given = settings.pull[k];
        if (given.type != PullType::kUmbrella || isOfVersion1(settings)) continue;
        if (!given.start) given.defaultStart = valueOf(pull.coordinates[k], pull, start, 0);
        const double reference = given.start.value_or(given.defaultStart.value_or(0)) + given.offset;
        if (reference < pull.coordinates[k].leastReference)
            Location{settings.file.native()}.fail(
                "pull.{}: the reference starts at {:.4g} nm, but a distance cannot be negative. For a coordinate with "
                "a sign, use `geometry: direction`.",
                k, reference);
    }
}

}  // namespace tallymd::input
