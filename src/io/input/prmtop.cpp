// Amber topologies (prmtop), also those that CHAMBER writes for CHARMM force fields.
#include <algorithm>
#include <set>

#include "src/io/input/coordinates.h"
#include "src/io/input/limits.h"
#include "src/io/input/prmtop_file.h"
#include "src/io/input/topology.h"

namespace tallymd::input {
namespace {

constexpr double kKilocalorie = 4.184;

using Section = Prmtop::Section;

class AmberReader {
public:
    explicit AmberReader(const Path& path) : file_(path) {}

    Topology read() {
        file_.refuseUnlessZero("IPOL", "polarisability");
        if (file_.has("POLARIZABILITY") && file_.has("IPOL")) file_.section("POLARIZABILITY");  // unused, as IPOL is 0
        file_.refuseUnlessZero("LENNARD_JONES_CCOEF", "the 12-6-4 potential");
        molecule_.where = file_.place().text();
        readAtoms();
        topology_.lennardJones = readLennardJones("LENNARD_JONES_");
        readExclusions();
        readBonds();
        readAngles();
        readDihedrals();
        if (chamber_) readCharmmTerms();
        for (const char* prefix : {"", "CHARMM_"}) readMaps(prefix);
        makeWatersRigid();
        readBox();
        file_.refuseUnread();
        topology_.molecules.push_back(std::move(molecule_));
        topology_.blocks.push_back({0, 1});
        return std::move(topology_);
    }

private:
    enum Pointer {
        kAtoms = 0,
        kTypes = 1,
        kBondsH = 2,
        kAnglesH = 4,
        kDihedralsH = 6,
        kExcluded = 10,
        kResidues = 11,
        kBonds = 12,
        kAngles = 13,
        kDihedrals = 14,
        kBondTypes = 15,
        kAngleTypes = 16,
        kDihedralTypes = 17,
        kBoxKind = 27
    };
    size_t pointer(Pointer which) { return file_.integer("POINTERS", which, 0, kMostTerms); }

    void readAtoms() {
        for (const char* flag : {"TITLE", "CTITLE"})
            if (file_.has(flag)) topology_.title = join(file_.section(flag).words, " ");
        const size_t atoms = file_.integer("POINTERS", kAtoms, 1, kMostAtoms),
                     residues = file_.integer("POINTERS", kResidues, 1, atoms);
        topology_.types = int(file_.integer("POINTERS", kTypes, 1, kMostTypes));
        const auto &names = file_.words("ATOM_NAME", atoms), &labels = file_.words("RESIDUE_LABEL", residues);
        const auto &charges = file_.numbers("CHARGE", atoms), &masses = file_.numbers("MASS", atoms);
        const auto* elements = file_.has("ATOMIC_NUMBER") ? &file_.numbers("ATOMIC_NUMBER", atoms) : nullptr;
        const Section& types = file_.section("ATOM_TYPE_INDEX");
        file_.numbers("ATOM_TYPE_INDEX", atoms);
        // Charges are stored times the root of each program's Coulomb constant.
        const double unit = chamber_ ? std::sqrt(332.0716) : 18.2223;

        residueStart_.push_back(int32_t(file_.integer("RESIDUE_POINTER", 0, 1, 1) - 1));
        for (size_t residue = 0; residue < residues; residue++) {
            const size_t first = residueStart_.back();
            const size_t end =
                residue + 1 < residues ? file_.integer("RESIDUE_POINTER", residue + 1, first + 2, atoms) - 1 : atoms;
            residueStart_.push_back(int32_t(end));
            for (size_t atom = first; atom < end; atom++) {
                parts_.atoms.push_back({masses[atom], charges[atom] / unit,
                                        int32_t(Prmtop::checked(types, types.numbers[atom], 1, topology_.types) - 1),
                                        topology_.names(names[atom]), topology_.names(labels[residue]),
                                        int32_t(residue + 1)});
                molecule_.hydrogen.push_back(elements && (*elements)[atom] > 0 ? (*elements)[atom] == 1
                                                                               : namedLikeHydrogen(names[atom]));
            }
        }
    }

    // A negative index points into the 10-12 tables, which water models fill with zeros.
    std::vector<LennardJones> readLennardJones(const std::string& prefix) {
        file_.refuseUnlessZero("HBOND_ACOEF", "10-12 hydrogen bonds");
        file_.refuseUnlessZero("HBOND_BCOEF", "10-12 hydrogen bonds");
        const size_t types = topology_.types, pairs = types * (types + 1) / 2;
        const auto &a = file_.numbers(prefix + "ACOEF", pairs), &b = file_.numbers(prefix + "BCOEF", pairs);
        const auto& indices = file_.numbers("NONBONDED_PARM_INDEX", types * types);
        const Section& section = file_.section("NONBONDED_PARM_INDEX");
        std::vector<LennardJones> table(indices.size());
        for (size_t i = 0; i < table.size(); i++) {
            if (indices[i] != indices[i % types * types + i / types])
                section.place.fail("NONBONDED_PARM_INDEX is not symmetric");
            if (indices[i] < 0) continue;
            const size_t index = Prmtop::checked(section, indices[i], 1, pairs) - 1;
            table[i] = {b[index] * (kKilocalorie * 1e-6), a[index] * (kKilocalorie * 1e-12)};
        }
        return table;
    }

    void readExclusions() {
        const Section &counts = file_.section("NUMBER_EXCLUDED_ATOMS"), &list = file_.section("EXCLUDED_ATOMS_LIST");
        file_.numbers("NUMBER_EXCLUDED_ATOMS", parts_.size());
        size_t at = 0;
        for (int32_t atom = 0; atom < parts_.size(); atom++)
            for (const size_t end = at + Prmtop::checked(counts, counts.numbers[atom], 0, list.numbers.size() - at);
                 at < end; at++)
                if (const auto other = int32_t(Prmtop::checked(list, list.numbers[at], 0, parts_.size())); other > 0)
                    molecule_.excluded.push_back({atom, other - 1});
    }

    // Calls add(atoms, type, stored) for each term of a list. Amber's own lists store an atom as three times its place,
    // with signs as flags; later additions count from 1.
    enum Numbering { kTimesThree, kFromOne };
    template <size_t N, class Add>
    void forEachTerm(const std::string& flag, size_t count, size_t types, Numbering numbering, Add add) {
        const auto& values = file_.numbers(flag, count * (N + 1));
        const Section& section = file_.section(flag);
        for (const double* stored = values.data(); stored != values.data() + values.size(); stored += N + 1) {
            std::array<int32_t, N> atoms{};
            for (size_t i = 0; i < N; i++) {
                const double place = numbering == kFromOne ? stored[i] - 1 : std::abs(stored[i]) / 3;
                atoms[i] = int32_t(Prmtop::checked(section, place, 0, parts_.size() - 1));
                if (std::count(atoms.begin(), atoms.begin() + i, atoms[i]) > 0)
                    section.place.fail("a term names atom {} twice", atoms[i] + 1);
            }
            add(atoms, size_t(Prmtop::checked(section, stored[N], 1, types) - 1), stored);
        }
    }

    // Amber's harmonic terms are k (x - x0)^2, without the half.
    static Bond bondOf(AtomPair atoms, BondForm form, double length, double k) {
        return {{atoms[0], atoms[1]}, form, length * kAngstrom, 2 * k * kKilocalorie / (kAngstrom * kAngstrom)};
    }

    void readBonds() {
        const size_t types = pointer(kBondTypes);
        const auto &k = file_.numbers("BOND_FORCE_CONSTANT", types), &length = file_.numbers("BOND_EQUIL_VALUE", types);
        for (const bool toHydrogen : {true, false})
            forEachTerm<2>(toHydrogen ? "BONDS_INC_HYDROGEN" : "BONDS_WITHOUT_HYDROGEN",
                           pointer(toHydrogen ? kBondsH : kBonds), types, kTimesThree,
                           [&](AtomPair atoms, size_t type, const double*) {
                               molecule_.chemicalBonds.push_back({atoms, int32_t(parts_.bonds.size()), toHydrogen});
                               parts_.bonds.push_back(bondOf(atoms, BondForm::kHarmonic, length[type], k[type]));
                           });
    }

    void readAngles() {
        const size_t types = pointer(kAngleTypes);
        const auto &k = file_.numbers("ANGLE_FORCE_CONSTANT", types),
                   &angle = file_.numbers("ANGLE_EQUIL_VALUE", types);
        const auto add = [&](std::array<int32_t, 3> a, size_t type, const double*) {
            parts_.angles.push_back(
                {{a[0], a[1], a[2]}, AngleForm::kHarmonic, angle[type], 2 * k[type] * kKilocalorie});
        };
        forEachTerm<3>("ANGLES_INC_HYDROGEN", pointer(kAnglesH), types, kTimesThree, add);
        forEachTerm<3>("ANGLES_WITHOUT_HYDROGEN", pointer(kAngles), types, kTimesThree, add);
    }

    void readDihedrals() {
        const size_t types = pointer(kDihedralTypes);
        const auto &k = file_.numbers("DIHEDRAL_FORCE_CONSTANT", types),
                   &phase = file_.numbers("DIHEDRAL_PHASE", types);
        const auto& periodicity = file_.numbers("DIHEDRAL_PERIODICITY", types);
        const Section& periodicities = file_.section("DIHEDRAL_PERIODICITY");
        const auto scales = [&](const char* flag, double absent) {
            return file_.has(flag) ? file_.numbers(flag, types) : std::vector(types, absent);
        };
        const auto scee = scales("SCEE_SCALE_FACTOR", chamber_ ? 1 : 1.2),
                   scnb = scales("SCNB_SCALE_FACTOR", chamber_ ? 1 : 2);
        const std::vector<LennardJones> table =
            chamber_ ? readLennardJones("LENNARD_JONES_14_") : topology_.lennardJones;
        std::set<AtomPair> paired;
        const auto add = [&](std::array<int32_t, 4> a, size_t type, const double* stored) {
            if (k[type] != 0) {
                const auto n =
                    double(Prmtop::checked(periodicities, std::abs(periodicity[type]), 0, kMostMultiplicity));
                parts_.dihedrals.push_back(
                    {{a[0], a[1], a[2], a[3]}, DihedralForm::kPeriodic, {phase[type], k[type] * kKilocalorie, n}});
            }
            if (stored[2] < 0 || stored[3] < 0 || !paired.insert({std::min(a[0], a[3]), std::max(a[0], a[3])}).second)
                return;
            if (scee[type] == 0 || scnb[type] == 0)
                file_.place().fail("dihedral type {} makes a 1-4 pair, but its SCEE or SCNB scale factor is 0",
                                   type + 1);
            const Atom &first = parts_.atoms[a[0]], &last = parts_.atoms[a[3]];
            const LennardJones lj = table[first.type * topology_.types + last.type];
            parts_.oneFours.push_back({{a[0], a[3]},
                                       kCoulomb * first.charge * last.charge / scee[type],
                                       lj.c6 / scnb[type],
                                       lj.c12 / scnb[type]});
        };
        forEachTerm<4>("DIHEDRALS_INC_HYDROGEN", pointer(kDihedralsH), types, kTimesThree, add);
        forEachTerm<4>("DIHEDRALS_WITHOUT_HYDROGEN", pointer(kDihedrals), types, kTimesThree, add);
    }

    void readCharmmTerms() {
        const size_t types = file_.integer("CHARMM_UREY_BRADLEY_COUNT", 1, 0, kMostTerms);
        const auto &k = file_.numbers("CHARMM_UREY_BRADLEY_FORCE_CONSTANT", types),
                   &length = file_.numbers("CHARMM_UREY_BRADLEY_EQUIL_VALUE", types);
        forEachTerm<2>("CHARMM_UREY_BRADLEY", file_.integer("CHARMM_UREY_BRADLEY_COUNT", 0, 0, kMostTerms), types,
                       kFromOne, [&](AtomPair atoms, size_t type, const double*) {
                           parts_.bonds.push_back(bondOf(atoms, BondForm::kUreyBradley, length[type], k[type]));
                       });

        const auto& stiffness = file_.section("CHARMM_IMPROPER_FORCE_CONSTANT").numbers;
        const auto& phase = file_.numbers("CHARMM_IMPROPER_PHASE", stiffness.size());
        // Writers have used both degrees and radians here; CHARMM's own phases are 0 and 180 degrees.
        const bool degrees =
            std::any_of(phase.begin(), phase.end(), [](double value) { return std::abs(value) > 2 * kPi; });
        forEachTerm<4>("CHARMM_IMPROPERS", file_.integer("CHARMM_NUM_IMPROPERS", 0, 0, kMostTerms), phase.size(),
                       kFromOne, [&](std::array<int32_t, 4> a, size_t type, const double*) {
                           parts_.dihedrals.push_back(
                               {{a[0], a[1], a[2], a[3]},
                                DihedralForm::kHarmonic,
                                {phase[type] * (degrees ? kDegree : 1), 2 * stiffness[type] * kKilocalorie}});
                       });
    }

    void readMaps(const std::string& prefix) {
        if (!file_.has(prefix + "CMAP_COUNT")) return;
        const size_t types = file_.integer(prefix + "CMAP_COUNT", 1, 0, kMostTypes), first = topology_.maps.size();
        file_.numbers(prefix + "CMAP_RESOLUTION", types);
        for (size_t type = 0; type < types; type++) {
            const auto size = int(file_.integer(prefix + "CMAP_RESOLUTION", type, 3, kMostMapSize));
            topology_.maps.push_back(
                {size, file_.numbers(fmt::format("{}CMAP_PARAMETER_{:02}", prefix, type + 1), size * size)});
            for (double& energy : topology_.maps.back().energy) energy *= kKilocalorie;
        }
        forEachTerm<5>(prefix + "CMAP_INDEX", file_.integer(prefix + "CMAP_COUNT", 0, 0, kMostTerms), types, kFromOne,
                       [&](std::array<int32_t, 5> a, size_t type, const double*) {
                           parts_.cmaps.push_back({{a[0], a[1], a[2], a[3], a[4]}, int32_t(first + type)});
                       });
    }

    // A residue of an oxygen, two hydrogens and up to two extra points is rigid water if it is named WAT or HOH, or if
    // a bond joins its hydrogens. Its shape comes from its own terms, which are then dropped.
    void makeWatersRigid() {
        struct Shape {
            double oh = 0, hh = 0, om = 0, angle = 0;
            bool rigid = false;
        };
        std::vector<Shape> shapes(residueStart_.size());
        const auto residueOf = [&](int atom) { return parts_.atoms[atom].residueNumber - 1; };
        for (const Bond& bond : parts_.bonds) {
            const auto [i, j] = bond.atoms;
            if (bond.form != BondForm::kHarmonic || residueOf(i) != residueOf(j)) continue;
            const int hydrogens = molecule_.hydrogen[i] + molecule_.hydrogen[j];
            const bool extra = parts_.atoms[i].mass == 0 || parts_.atoms[j].mass == 0;
            Shape& shape = shapes[residueOf(i)];
            if (extra ? hydrogens == 0 : hydrogens > 0)
                (extra ? shape.om : hydrogens == 2 ? shape.hh : shape.oh) = bond.length;
        }
        for (const Angle& angle : parts_.angles)
            if (molecule_.hydrogen[angle.atoms[0]] && molecule_.hydrogen[angle.atoms[2]])
                shapes[residueOf(angle.atoms[1])].angle = angle.angle;

        for (size_t residue = 0; residue + 1 < residueStart_.size(); residue++) {
            std::vector<int32_t> heavy, light, extra;
            for (int32_t atom = residueStart_[residue]; atom < residueStart_[residue + 1]; atom++)
                (parts_.atoms[atom].mass == 0 ? extra : molecule_.hydrogen[atom] ? light : heavy).push_back(atom);
            Shape& shape = shapes[residue];
            const std::string& name = topology_.names.all()[parts_.atoms[residueStart_[residue]].residueName];
            shape.rigid = heavy.size() == 1 && light.size() == 2 && extra.size() <= 2 &&
                          (shape.hh > 0 || name == "WAT" || name == "HOH");
            if (!extra.empty() && !(shape.rigid && shape.om > 0))
                file_.section("MASS").place.fail(
                    "atom {} in residue {} {} has no mass; extra points outside water are not supported", extra[0] + 1,
                    name, residue + 1);
            if (!shape.rigid) continue;
            if (shape.hh == 0) shape.hh = 2 * shape.oh * std::sin(shape.angle / 2);
            parts_.waters.push_back({{heavy[0], light[0], light[1]}, shape.oh, shape.hh});

            // One extra point lies on the bisector; two are TIP5P's tetrahedral lone pairs.
            constexpr double kHalfTetrahedral = 54.735 * kDegree;
            const double height = std::sqrt(shape.oh * shape.oh - shape.hh * shape.hh / 4);
            const double along = (extra.size() == 1 ? 1 : -std::cos(kHalfTetrahedral)) * shape.om / (2 * height);
            const double across = extra.size() == 1 ? 0 : std::sin(kHalfTetrahedral) * shape.om / (height * shape.hh);
            for (const int32_t site : extra)
                parts_.sites.push_back({{site, heavy[0], light[0], light[1]},
                                        SiteForm::kLinear,
                                        along,
                                        along,
                                        site == extra[0] ? across : -across});
        }

        const auto inWater = [&](const auto& term) {
            const int residue = residueOf(term.atoms[0]);
            return shapes[residue].rigid && std::all_of(std::begin(term.atoms), std::end(term.atoms),
                                                        [&](int atom) { return residueOf(atom) == residue; });
        };
        std::erase_if(parts_.angles, inWater);
        std::erase_if(parts_.bonds, inWater);
        std::erase_if(molecule_.chemicalBonds, inWater);
        for (size_t bond = 0; bond < molecule_.chemicalBonds.size(); bond++)
            molecule_.chemicalBonds[bond].term = int32_t(bond);
    }

    // One angle and three lengths. In a truncated octahedron, kind 2, the angle stands for all three.
    void readBox() {
        if (!file_.has("BOX_DIMENSIONS")) return;
        const auto& cell = file_.numbers("BOX_DIMENSIONS", 4);
        const bool octahedron = pointer(kBoxKind) == 2;
        if (cell[1] > 0 && (octahedron || cell[0] == 90))
            topology_.box = boxFromCell(kAngstrom * Vec3{cell[1], cell[2], cell[3]}, {cell[0], cell[0], cell[0]},
                                        file_.section("BOX_DIMENSIONS").place);
    }

    Prmtop file_;
    const bool chamber_ = file_.has("CHARMM_UREY_BRADLEY_COUNT");
    Topology topology_;
    Molecule molecule_;
    System& parts_ = molecule_.parts;
    std::vector<int32_t> residueStart_;
};

}  // namespace

Topology readPrmtop(const Path& path) { return AmberReader(path).read(); }

}  // namespace tallymd::input
