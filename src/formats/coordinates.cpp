#include "src/formats/coordinates.h"

#include <algorithm>
#include <fstream>

#include "src/formats/checkpoint.h"
#include "src/formats/gromacs/tpr.h"
#include "src/formats/openmm/openmm.h"
#include "src/text/limits.h"
#include "src/topology/names.h"

namespace tallymd::input {
namespace {

constexpr const char* kCoordinateFormats = "a .gro, .tpr, .pdb, .inpcrd, .rst7, .ncrst, .xml or .ckpt file";

struct ForeignFormat {
    std::string_view name, extensions;
    std::string_view start;  // of the file, for those that share an extension with a format that is read
};
constexpr ForeignFormat kForeignFormats[] = {
    {.name = "a GROMACS checkpoint", .extensions = ".cpt"},
    {.name = "a trajectory", .extensions = ".xtc .trr .tng .dcd .mdcrd .h5"},
    {.name = "a GROMOS-96 structure", .extensions = ".g96"},
    {.name = "a PDBx/mmCIF structure", .extensions = ".cif .mmcif .pdbx", .start = "data_"},
    {.name = "an OpenMM checkpoint", .extensions = ".chk", .start = "OpenMM Binary Checkpoint"},
    {.name = "a CHARMM coordinate file", .extensions = ".cor", .start = "*"},
    {.name = "a CHARMM restart", .extensions = ".res", .start = "REST "},
    {.name = "a CHARMM structure file (PSF)", .extensions = ".psf", .start = "PSF"},
    {.name = "a NAMD restart", .extensions = ".coor .vel .xsc"},
    {.name = "a molecule file", .extensions = ".mol2 .sdf .mol .xyz .pqr"},
    {.name = "an OpenFF force field", .extensions = ".offxml"},
    {.name = "a Desmond structure", .extensions = ".dms .cms .mae"},
    {.name = "an Amber topology", .extensions = "", .start = "%VERSION"}};

// Empty for a pipe, which cannot be read twice.
std::string firstBytes(const Path& path) {
    std::error_code error;
    if (!is_regular_file(path, error)) return "";
    std::string start(32, '\0');
    start.resize(std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start)).gcount());
    return start;
}

bool isNetcdf(std::string_view start) {
    return (start.starts_with("CDF") && start.size() > 3 && start[3] < '\t') || start.starts_with("\x89HDF");
}

Coordinates coordinatesOfCheckpoint(const Path& path) {
    Checkpoint checkpoint = readCheckpoint(path);
    Coordinates result{.positions = std::move(checkpoint.state.positions),
                       .velocities = std::move(checkpoint.state.velocities),
                       .box = reduced(checkpoint.state.box, Location{path.native()}),
                       .namesUnknown = !checkpoint.metadata.contains(kNamesKey),
                       .images = Coordinates::Images::kAny};
    decodeNames(checkpoint.metadata.text(kNamesKey), Location{path.native()}, result);
    return result;
}

// An Amber restart starts with any title, so the other formats are only tried once it has failed.
Coordinates readRestartOrNameFormat(const Path& path, std::string_view start) {
    LineReader reader(path);
    try {
        return readAmberRestart(reader);
    } catch (const InputError&) {
        for (const ForeignFormat& format : kForeignFormats)
            if (!format.start.empty() && start.starts_with(format.start))
                Location{path.native()}.fail("is {}, which is not read; coordinates must be {}", format.name,
                                             kCoordinateFormats);
        throw;
    }
}

}  // namespace

Vec3 vectorOf(const Location& location, const std::string_view* fields, double unit) {
    const Vec3 v = unit * Vec3{location.real(fields[0]), location.real(fields[1]), location.real(fields[2])};
    if (norm(v) > kMaxLength) location.fail("a value is beyond the limit of {} nm", kMaxLength);
    return v;
}

Numbers::Numbers(std::string_view line, size_t first, size_t width, size_t maxCount) {
    aligned = line.find('\t') >= std::min(line.size(), first + maxCount * width);
    for (size_t at = first; fields.size() < maxCount && !columns(line, at, line.npos).empty(); at += width) {
        fields.push_back(columns(line, at, width));
        aligned &= at + width <= line.size() && line[at + width - 1] != ' ' && fields.back().find(' ') == line.npos &&
                   std::count(fields.back().begin(), fields.back().end(), '.') == 1;
    }
    if (aligned && !fields.empty()) return;
    aligned = false;
    fields = split(line);
    const auto isDecimal = [](std::string_view field) { return field.find_first_of(".,") != field.npos; };
    if (first == 0) return;
    // Up to four labels come first, and the last is the atom's number. Anything else stands in place of a number.
    const auto numbers = std::find_if_not(fields.rbegin(), fields.rend(), isDecimal).base();
    const bool labelled = numbers == fields.begin() ||
                          (numbers - fields.begin() <= 4 && toInteger(numbers[-1].substr(numbers[-1].size() - 1)));
    fields.erase(fields.begin(), labelled ? numbers : fields.end());
}

void Coordinates::addName(std::string_view name, Residue residue, std::string_view number) {
    if (residues.empty() || residues.back().label != residue.label || residue.startsChain) {
        residue.first = int32_t(names.size());
        residue.number = int32_t(toInteger(number).value_or(residues.empty() ? 1 : residues.back().number + 1));
        residues.push_back(std::move(residue));
    }
    name.copy(names.emplace_back().data(), nameWidth);
}

bool holdsXml(const Path& path) {
    if (firstBytes(path).empty() || isNetcdf(firstBytes(path))) return false;
    const std::string extension = extensionOf(path);
    if (extension == ".xml") return true;
    if (extension == ".gro" || extension == ".ckpt" || isTpr(path)) return false;
    LineReader reader(path);
    return reader.next() && (reader.line().starts_with("<?xml") || reader.line().starts_with("<State"));
}

void refuseForeignFormat(const Path& path) {
    for (const ForeignFormat& format : kForeignFormats)
        if (std::ranges::count(split(format.extensions), extensionOf(path)) > 0)
            Location{path.native()}.fail(
                "is {}, which is not read. A topology must be a .top, .tpr, .prmtop or .xml file, and coordinates {}",
                format.name, kCoordinateFormats);
}

Coordinates readCoordinates(const Path& path) {
    const std::string extension = extensionOf(path);
    const std::string start = firstBytes(path);
    if (isNetcdf(start)) return readNetcdfRestart(path);
    if (isTpr(path)) return readTpr(path).coordinates;
    if (extension == ".ckpt") return coordinatesOfCheckpoint(path);
    if (isOpenmm(path) || holdsXml(path)) return readOpenmmState(path);
    if (std::ranges::count(split(".inpcrd .rst7 .ncrst .rst .restrt .crd .nc"), extension) > 0)
        return readRestartOrNameFormat(path, start);
    LineReader reader(path);
    if (extension == ".gro") return readGro(reader);
    if (extension == ".pdb" || extension == ".ent") return readPdb(reader);
    refuseForeignFormat(path);
    Location{path.native()}.fail("coordinates must be {}", kCoordinateFormats);
}

Box boxFromCell(Vec3 lengths, Vec3 angles, const Location& location) {
    const auto cosine = [](double degrees) { return degrees == 90 ? 0 : std::cos(degrees * kDegree); };
    const double sinGamma = std::sin(angles.z * kDegree);
    const double cx = cosine(angles.y), cy = (cosine(angles.x) - cx * cosine(angles.z)) / sinGamma;
    return reduced({{lengths.x, 0, 0},
                    lengths.y * Vec3{cosine(angles.z), sinGamma, 0},
                    lengths.z * Vec3{cx, cy, std::sqrt(1 - cx * cx - cy * cy)}},
                   location);
}

Box reduced(Box box, const Location& location) {
    for (const double height : {box.a.x, box.b.y, box.c.z})
        if (!(height >= 1 / kMaxLength && height <= kMaxLength))
            location.fail("the box must have a volume, and no edge above {} nm", kMaxLength);
    // A tilt of one half, to rounding, stays as written: the PME grid lies along the vectors.
    constexpr double kMaxTilt = 0.501;
    const auto reduce = [](Vec3& vector, Vec3 by, int d) {
        if (std::abs(vector[d]) > kMaxTilt * by[d]) vector -= std::round(vector[d] / by[d]) * by;
    };
    reduce(box.c, box.b, 1);
    reduce(box.c, box.a, 0);
    reduce(box.b, box.a, 0);
    return box;
}

}  // namespace tallymd::input
