// GROMACS and Amber topologies, and what is done to them: constraints, hydrogen masses and replication.
#include "src/input/fingerprint.h"
#include "tests/input/files.h"

namespace tallymd {
namespace {

constexpr double kDegree = kPi / 180;

double c6Of(double sigma, double epsilon) { return 4 * epsilon * std::pow(sigma, 6); }

std::vector<int> excludedFrom(const System& system, int atom) {
    return {system.exclusions.of(atom).begin(), system.exclusions.of(atom).end()};
}

template <class Term>
std::vector<int> atomsOf(const Term& term) {
    return {std::begin(term.atoms), std::end(term.atoms)};
}

class Gromacs : public Files {
protected:
    void change(const std::string& from, const std::string& to) const { edit("mixture.top", from, to); }
    System system(const Strings& overrides = {}) const { return read(overrides).system; }
    static const LennardJones& between(const System& s, int i, int j) {
        return s.pair(s.atoms[i].type, s.atoms[j].type);
    }
    // The force constants of the periodic terms on atoms 1 2 3 4.
    std::vector<double> torsion() const {
        std::vector<double> constants;
        const System s = system();
        for (const Dihedral& term : s.terms<Dihedral>())
            if (term.form == DihedralForm::kPeriodic && atomsOf(term) == std::vector{0, 1, 2, 3})
                constants.push_back(term.p[1]);
        return constants;
    }
};

TEST_F(Gromacs, ReadsEveryKindOfTerm) {
    const Input input = read();
    const System& s = input.system;
    EXPECT_EQ(input.warnings, Strings{});
    EXPECT_EQ(s.title, "A chain and a water");
    EXPECT_EQ(s.describe(7), "atom 8 (HW1 of SOL 3)");
    ASSERT_EQ(s.terms<Bond>().size(), 4);
    EXPECT_EQ(s.terms<Bond>()[2].form, BondForm::kQuartic);
    EXPECT_EQ(s.terms<Bond>()[3].form, BondForm::kUreyBradley);
    EXPECT_EQ(atomsOf(s.terms<Bond>()[3]), (std::vector{1, 3}));
    EXPECT_EQ(s.terms<Bond>()[3].k, 7000);
    EXPECT_EQ(s.terms<Angle>().at(0).form, AngleForm::kCosine);
    EXPECT_DOUBLE_EQ(s.terms<Angle>().at(1).angle, 110 * kDegree);
    EXPECT_EQ(s.constraints.at(0).length, 0.145);
    EXPECT_DOUBLE_EQ(s.terms<OneFour>().at(1).qq, kCoulomb * 0.5 * 0.1 * -0.2);
    EXPECT_EQ(s.maps.at(s.terms<Cmap>().at(0).map).energy.at(3), 4);
    EXPECT_EQ(s.terms<Dihedral>().back().form, DihedralForm::kRestraint);
    EXPECT_EQ(s.terms<Dihedral>().back().p[1], 100);
    EXPECT_DOUBLE_EQ(s.terms<Dihedral>().back().p[2], 10 * kDegree);
    EXPECT_EQ(s.terms<PositionRestraint>().at(0).k, (Vec3{1000, 500, 0}));
    EXPECT_EQ(atomsOf(s.waters.at(0)), (std::vector{6, 7, 8}));
    EXPECT_EQ(s.sites.at(0).form, SiteForm::kFixedDistance);
    EXPECT_EQ(atomsOf(s.sites.at(0)), (std::vector{5, 4, 3, 3}));
    EXPECT_EQ(atomsOf(s.sites.at(1)), (std::vector{9, 6, 7, 8}));
}

TEST_F(Gromacs, FourierDihedralKeepsItsEnergy) {
    const Dihedral term = system().terms<Dihedral>().at(2);
    for (const double phi : {0.3, 1.9, -2.6}) {
        double energy = 0;
        for (int n = 0; n < 6; n++) energy += term.p[n] * std::pow(std::cos(phi - kPi), n);
        EXPECT_NEAR(2 * energy,
                    (1 + cos(phi)) - 2 * (1 - cos(2 * phi)) + 3 * (1 + cos(3 * phi)) + 0.5 * (1 - cos(4 * phi)), 1e-12);
    }
}

TEST_F(Gromacs, VirtualSiteParametersFollowTheManual) {
    const auto site = [&](const char* line) {
        restore();
        change("4 1 2 3 1 0.128 0.128", line);
        const VirtualSite made = system().sites.at(1);
        return Vec3{made.a, made.b, made.c};
    };
    EXPECT_EQ(site("4 1 2 3 2 0.5 0.015"), (Vec3{0.015, 0.5, 0}));
    EXPECT_LT(norm(site("4 1 2 3 3 120 0.1") - Vec3{-0.05, 0.05 * std::sqrt(3), 0}), 1e-15);
    EXPECT_EQ(site("4 1 2 3 4 -0.3 -0.3 6.4"), (Vec3{-0.3, -0.3, 6.4}));
}

TEST_F(Gromacs, MacrosReplaceWholeWordsAndInlineParametersWin) {
    change("2 3 1\n", "#define C 7\n#define K -KK\n#define KK 3\n#define K2 K\n2 3 1 0.2 C\n2 3 6 0.3 K2\n#undef C\n");
    change("]\n4 5 1\n", "]\n4 5 1 GIVEN\n");
    const System s = system({"system.defines=[GIVEN=0.25]"});
    EXPECT_EQ(s.terms<Bond>().at(1).k, 7);
    EXPECT_EQ(s.terms<Bond>().at(2).k, -3);
    EXPECT_EQ(s.constraints.at(0).length, 0.25);
}

TEST_F(Gromacs, ConditionsNestInsideASection) {
    change("2 3 1\n",
           "#ifdef A\n #ifndef B\n2 3 1 0.1 1\n #else\n2 3 1 0.1 2\n #endif\n#else\n #ifdef B\n#undef B\n #endif\n"
           " #ifdef B\n#error never\n #else\n2 3 1 0.1 3\n #endif\n#endif ; A\n");
    EXPECT_EQ(system({"system.defines=[A]"}).terms<Bond>()[1].k, 1);
    EXPECT_EQ(system({"system.defines=-DA -DB"}).terms<Bond>()[1].k, 2);
    EXPECT_EQ(system({"system.defines=[B]"}).terms<Bond>()[1].k, 3);
    EXPECT_TRUE(mentions(read({"system.defines=[POSRE]"}).warnings.at(0), {"POSRE", "never uses"}));
}

TEST_F(Gromacs, TerseSyntaxAndBannersAreOrdinary) {
    change("; Made-up", "***** A banner\n* with 1 2 3\n; Made-up");
    change("[ angles ]\n1 2 3 2 109 450", "[ANGLES];c\n1 2 3 \\\n 2 109 \\  \n 451.0;comment");
    change("[ moleculetype ]\nSOL", "[ implicit_genborn_params ]\nCT 1 2 3\n[ molecule_type ]\nSOL");
    change("virtual_sites3", "dummies3");
    EXPECT_EQ(system().terms<Angle>().at(0).k, 451);
}

TEST_F(Gromacs, IncludesAreFoundBesideTheFileThenOnThePath) {
    change("C H 1 0.11 280000", "#include \"my.ff/outer.itp\"");
    write("inner.itp", "C H 1 0.11 1");
    EXPECT_TRUE(refused({"mixture.top:19: ", "my.ff/outer.itp", "looked in", folder, "/usr/share/gromacs/top"}));
    for (const char* root : {"path", "data/top", "prefix/share/gromacs/top"}) {
        write(fs::path(root) / "my.ff/outer.itp", "#include <inner.itp>");
        write(fs::path(root) / "my.ff/inner.itp", "C H 1 0.11 2");
    }
    EXPECT_EQ(system({"system.include_paths=[path]"}).terms<Bond>()[0].k, 2);
    write("prefix/bin/gmx", "");
    for (const auto& [variable, value] : {std::pair("GMXLIB", "path"), {"GMXDATA", "data"}, {"PATH", "prefix/bin"}}) {
        const std::string old = getenv(variable) ? getenv(variable) : "";
        setenv(variable, ("nowhere:" + (folder / value).string()).c_str(), 1);
        EXPECT_EQ(system().terms<Bond>()[0].k, 2) << variable;
        setenv(variable, old.c_str(), 1);
    }
    write("my.ff/outer.itp", "\n#include \"../mixture.top\"");
    EXPECT_TRUE(refused({"outer.itp:2: include cycle"}));
}

TEST_F(Gromacs, AtomTypesHaveSixToEightColumnsAndGiveDefaults) {
    change("H       1.008 0.0 A", "HX H 1.5 0.3 A 0.1 0.1\nH 1.008 0.0 A");
    change("1 H  1 CHN H1 1  0.1", "1 HX 1A CHN H1 1");
    const System s = system();
    EXPECT_EQ(s.atoms[0].mass, 1.5);
    EXPECT_EQ(s.atoms[0].charge, 0.3);
    EXPECT_EQ(s.atoms[0].residueNumber, 1);
    EXPECT_EQ(s.terms<Bond>()[0].length, 0.11);  // by its bonded type
    EXPECT_EQ(s.atoms[1].mass, 12.011);
    EXPECT_EQ(s.atoms[2].mass, 14.027);
}

TEST_F(Gromacs, DihedralTypesWithFewestWildcardsWinAndAdjacentLinesAdd) {
    EXPECT_EQ(torsion(), (std::vector{0.7, 0.2}));
    change("H C C C 9", "C C C H 9");
    EXPECT_EQ(torsion(), (std::vector{0.7, 0.2}));
    change("X X C N 4", "C C C H 9 0 0.7 3\nX X C N 4");  // an exact repeat
    EXPECT_EQ(torsion(), (std::vector{0.7, 0.2}));
    change("1 2 3 4 9\n", "1 2 3 4 9\n1 2 3 4 9\n");
    EXPECT_EQ(torsion(), (std::vector{0.7, 0.2, 0.7, 0.2}));

    restore();
    change("H C C C 9 0 0.7 3\nH C C C 9 180 0.2 1", "H X X C 9 0 5 3");
    EXPECT_EQ(torsion(), std::vector{0.6});  // the first among equals
    change("H X X C", "X C C H");
    EXPECT_EQ(torsion(), std::vector{5.0});
}

TEST_F(Gromacs, TwoNameDihedralTypesAreInnerAtomsButForImpropers) {
    change("2 3 4 5 5 1 -2 3 0.5\n1 3 2 4 2 35 300", "3 4 5 2 3\n1 3 2 5 2");
    change("C N 3 1", "H N 2 10 77\nC N 3 1");
    const System s = system();
    EXPECT_EQ(s.terms<Dihedral>().at(2).p[5], 6);
    EXPECT_EQ(s.terms<Dihedral>().at(3).p[1], 77);
}

// The orders are those that grompp 2026.3 gives.
TEST_F(Gromacs, ImpropersTakeLeapOrderOnlyWhereTheForceFieldAsks) {
    change("3 2 4 5 4\n", "3 2 4 5 4\n3 1 4 5 4\n5 4 1 2 4\n#undef _FF_AMBER_LEAP_ATOM_REORDERING\n3 1 4 5 4\n");
    const System s = system();
    EXPECT_EQ(atomsOf(s.terms<Dihedral>().at(4)), (std::vector{2, 1, 3, 4}));
    EXPECT_EQ(atomsOf(s.terms<Dihedral>().at(5)), (std::vector{0, 2, 3, 4}));
    EXPECT_EQ(atomsOf(s.terms<Dihedral>().at(6)), (std::vector{0, 1, 3, 4}));
    EXPECT_EQ(atomsOf(s.terms<Dihedral>().at(7)), (std::vector{2, 0, 3, 4}));
}

TEST_F(Gromacs, CorrectionMapsMayDependOnTheResidue) {
    change("H CT CT CT-CHN N 1", "H-* CT CT CT-END N 1 3 3 0 0 0 0 0 0 0 0 0\nH-* CT CT CT-CHN N-END 1");
    EXPECT_EQ(system().maps.at(0).energy.at(0), 1);
    change("CT-CHN", "CT-GLY");
    EXPECT_TRUE(refused({"no correction map in residue CHN"}));
}

TEST_F(Gromacs, CombinationRules) {
    EXPECT_DOUBLE_EQ(between(system(), 0, 1).c6, c6Of((0.25 + 0.34) / 2, std::sqrt(0.06 * 0.45)));
    change("1 2 yes", "1 3 yes");
    EXPECT_DOUBLE_EQ(between(system(), 0, 1).c6, c6Of(std::sqrt(0.25 * 0.34), std::sqrt(0.06 * 0.45)));
    change("1 3 yes", "1 1 yes");
    EXPECT_DOUBLE_EQ(between(system(), 0, 1).c6, std::sqrt(0.25 * 0.34));
    EXPECT_DOUBLE_EQ(between(system(), 4, 6).c12, 0.9);
    change("1 1 yes", "1 2 yes");
    change("A 0.25 0.06", "A -0.25 0.06");
    EXPECT_EQ(between(system(), 0, 1).c6, 0);
    EXPECT_DOUBLE_EQ(between(system(), 0, 1).c12,
                     c6Of((0.25 + 0.34) / 2, std::sqrt(0.06 * 0.45)) * std::pow((0.25 + 0.34) / 2, 6));
}

TEST_F(Gromacs, OneFourPairsComeFromPairsAloneAndOnlyGeneratedOnesAreScaled) {
    change("2 5 2 0.5 0.1 -0.2 0.3 0.2", "1 5\n2 5 1 0.3 0.2");
    const System s = system();
    ASSERT_EQ(s.terms<OneFour>().size(), 3);
    EXPECT_DOUBLE_EQ(s.terms<OneFour>()[0].c6, 0.5 * between(s, 0, 3).c6);
    EXPECT_DOUBLE_EQ(s.terms<OneFour>()[1].c6, c6Of(0.2, 0.1));
    EXPECT_DOUBLE_EQ(s.terms<OneFour>()[2].c6, c6Of(0.3, 0.2));
    EXPECT_DOUBLE_EQ(s.terms<OneFour>()[2].qq, kCoulomb * 0.8 * -0.1 * -0.35);
    change("2 yes", "2 no");
    EXPECT_TRUE(refused({"mixture.top:50: ", "pairtypes", "H CT"}));
}

TEST_F(Gromacs, NonbondParamsKeepEqualTypesApartAndReachGeneratedPairs) {
    change("A 0.32 0.70", "A 0.34 0.45");
    change("2 5 2 0.5 0.1 -0.2 0.3 0.2", "2 5 1");
    change("N OW 1 0.3 0.9", "");
    EXPECT_EQ(system().atoms[1].type, system().atoms[4].type);
    change("[ nonbond_params ]", "[ nonbond_params ]\nN CT 1 0.3 0.9");
    const System s = system();
    EXPECT_DOUBLE_EQ(between(s, 1, 4).c6, c6Of(0.3, 0.9));
    EXPECT_DOUBLE_EQ(between(s, 4, 4).c6, c6Of(0.34, 0.45));
    EXPECT_DOUBLE_EQ(s.terms<OneFour>()[1].c6, 0.5 * c6Of(0.3, 0.9));
}

TEST_F(Gromacs, ExclusionsFollowChemicalBondsForNrexcl) {
    EXPECT_EQ(excludedFrom(system(), 1), (std::vector{0, 2, 3, 4}));
    EXPECT_EQ(excludedFrom(system(), 9), (std::vector{6, 7, 8}));
    change("Chain 3", "Chain 2");
    EXPECT_EQ(excludedFrom(system(), 2), (std::vector{0, 1, 3, 4, 5}));
    EXPECT_EQ(excludedFrom(system(), 0), (std::vector{1, 2}));
    change("]\n4 5 1\n", "]\n4 5 2 0.145\n");
    change("1 2\n2 3 1", "1 2 6 0.1 10\n2 3 5");
    EXPECT_EQ(excludedFrom(system(), 2), (std::vector{1, 3, 5}));
    EXPECT_EQ(system({"constraints.bonds=all-bonds"}).terms<Bond>().at(0).k, 10);
}

TEST_F(Gromacs, UnusedMoleculeTypesMayHoldAnything) {
    change("#endif\n",
           "#endif\n#undef _FF_AMBER_LEAP_ATOM_REORDERING\n[ moleculetype ]\nOdd 1\n[ atoms ]\n1 N 1 ODD N 1\n[ "
           "polarization ]\n1 1 1 0.1\n");
    change("SOL 1\n", "odd 0\n[ molecules ]\nsol 1\n");
    EXPECT_EQ(system().size(), 10);
    change("odd 0", "odd 1");
    EXPECT_TRUE(refused({"mixture.top:78: [ polarization ] is not supported"}));
}

TEST_F(Gromacs, APairThatIsBondAndConstraintIsConstrainedOnce) {
    change("[ constraints ]", "[ constraints ]\n2 1 1 0.109\n[ constraints ]");
    const System s = system({"constraints.bonds=h-bonds"});
    ASSERT_EQ(s.constraints.size(), 2);
    EXPECT_EQ(s.constraints[0].length, 0.109);
    EXPECT_EQ(s.terms<Bond>().size(), 3);
    const System rigid = system({"constraints.bonds=all-bonds"});
    EXPECT_EQ(rigid.constraints.size(), 4);
    EXPECT_EQ(rigid.terms<Bond>().at(0).form, BondForm::kUreyBradley);
}

TEST_F(Gromacs, HydrogenIsKnownByNumberAndNameAndMassOnlyBreaksATie) {
    const auto constraints = [&] { return system({"constraints.bonds=h-bonds"}).constraints.size(); };
    change("CHN H1 1  0.1", "CHN 1HB 1 0.1 3.024");
    EXPECT_EQ(constraints(), 2);
    change("1HB 1 0.1 3.024", "CA 1 0.1 1.008");
    EXPECT_EQ(constraints(), 1);
    change("H       1.008", "H 1 1.008");
    EXPECT_EQ(constraints(), 2);
    change("CHN C2", "CHN HG");
    EXPECT_EQ(constraints(), 2);
    EXPECT_TRUE(mentions(read().warnings.at(1), {"atom 3 is named HG", "not taken as a hydrogen"}));
    change("CA 1 0.1 1.008", "H1 1 0.1 3.024");
    change("H 1 1.008", "H 2 1.008");
    EXPECT_EQ(constraints(), 2);
}

TEST_F(Gromacs, WaterWithUnequalHydrogensIsThreeConstraints) {
    change("HW2 1  0.52", "HW2 1 0.52 2.014");
    const System s = system();
    EXPECT_TRUE(s.waters.empty());
    EXPECT_EQ(s.constraints.at(3).length, 0.15139);
}

TEST_F(Gromacs, RepartitioningKeepsTheTotalMassAndRigidWater) {
    const System s = system({"system.hydrogen_mass=3.024"});
    EXPECT_EQ(s.atoms[0].mass, 3.024);
    EXPECT_DOUBLE_EQ(s.atoms[0].mass + s.atoms[1].mass, 1.008 + 12.011);
    EXPECT_EQ(s.atoms[7].mass, 1.008);
    change("C1 1 -0.1", "C1 1 -0.1 2.5");
    EXPECT_TRUE(refused({"hydrogen_mass", "atom 2 (C1)"}, {"system.hydrogen_mass=3.024"}));
}

TEST_F(Gromacs, ReplicationMakesMoleculesWholeAndMovesRestraints) {
    const Input one = read(), many = read({"system.replicate=[2, 1, 3]", "system.restraint_reference=mixture.gro"});
    ASSERT_EQ(many.system.size(), 60);
    EXPECT_NEAR(many.state.box.volume(), 6 * one.state.box.volume(), 1e-10);
    EXPECT_LE(std::abs(many.state.box.c.y), many.state.box.b.y / 2);
    EXPECT_EQ(many.state.velocities.at(53), one.state.velocities[3]);
    EXPECT_EQ(excludedFrom(many.system, 59), (std::vector{56, 57, 58}));
    EXPECT_EQ(many.system.describe(59), "atom 60 (MW of SOL 18)");
    const std::vector<Vec3>& x = many.state.positions;
    ASSERT_EQ(many.system.terms<Bond>().size(), 24);
    for (const Bond& bond : many.system.terms<Bond>()) EXPECT_LT(norm(x[bond.atoms[0]] - x[bond.atoms[1]]), 0.3);
    ASSERT_EQ(many.system.terms<PositionRestraint>().size(), 6);
    for (const PositionRestraint& restraint : many.system.terms<PositionRestraint>())
        EXPECT_LT(norm(many.state.box.cartesian(restraint.reference) - x[restraint.atoms[0]]), 1e-12);
    EXPECT_TRUE(refused({"system.replicate", "limit"}, {"system.replicate=[1000, 1000, 1000]"}));
}

TEST_F(Gromacs, CoordinatesOfAnEarlierReplicatedStageAreNotReplicatedAgain) {
    const std::string gro = text("mixture.gro");
    const size_t first = gro.find("    1CHN");
    const std::string atoms = gro.substr(first, gro.find("   3.00000") - first);
    write("mixture.gro", "Twice\n20\n" + atoms + atoms + "6 3 3\n");
    const Input input = read({"system.replicate=[2, 1, 1]"});
    EXPECT_EQ(input.system.size(), 20);
    EXPECT_EQ(input.system.waters.size(), 2);
    EXPECT_EQ(input.state.box.a.x, 6);
}

TEST_F(Gromacs, WhatGromppOverlooksGetsAWarningAndChangesNothing) {
    const std::string clean = systemFingerprint(system());
    const Fault slips[] = {{"109 450", "109 450 C-C", "'C-C' is neither"},
                           {"2 3 1\n", "2 3 1\n* a remark\n", "mixture.top:46: '*' is neither"},
                           {"109 450", "109 450 #fitted", "'#fitted'"},
                           {"109 450", "109 450*0.8", "in '450*0.8' nothing is multiplied"},
                           {"0.5 0.8\n", "0.5 0.8 amber\n", "'amber'"},
                           {"SOL 1\n", "SOL 1 molecule\n", "'molecule'"},
                           {"[ angles ]", "[ angles", "no closing bracket"},
                           {"#endif\n", "", "mixture.top:67: this condition has no #endif"},
                           {"H C C C 9 0 0.7 3\n", "H C C C 9 0 0.7 3\nH C C C 9 0 0.7 3\n", "counts once"}};
    for (const Fault& slip : slips) {
        change(slip.from, slip.to);
        const Input input = read();
        EXPECT_EQ(systemFingerprint(input.system), clean) << slip.to;
        ASSERT_EQ(input.warnings.size(), 1) << slip.to;
        EXPECT_TRUE(mentions(input.warnings[0], {slip.message}));
        restore();
    }
}

TEST_F(Gromacs, ReadsTheElasticNetworksOfMartinize) {
    change("2 3 1\n", "2 3 1\n#define RUBBER_FC 500.000000\n1 4 6 0.86 RUBBER_FC*1.000000\n");
    const Input input = read({"constraints.bonds=none"});
    EXPECT_TRUE(input.warnings.empty());
    const auto isElastic = [](const Bond& bond) { return bond.length == 0.86 && bond.k == 500; };
    EXPECT_EQ(std::ranges::count_if(input.system.terms<Bond>(), isElastic), 1);
}

TEST_F(Gromacs, ACommonWarningDoesNotBuryARareOne) {
    std::string remarks;
    for (int line = 0; line < 50; line++) remarks += "remark\n";
    change("2 3 1\n", remarks + "2 3 1\n");
    const Strings warnings = read({"system.defines=[UNUSED]"}).warnings;
    ASSERT_EQ(warnings.size(), 4);
    EXPECT_TRUE(mentions(warnings[2], {"and 47 more like it"}));
    EXPECT_TRUE(mentions(warnings[3], {"UNUSED"}));
}

TEST_F(Gromacs, WaterIsRigidOrFlexibleAsAsked) {
    EXPECT_TRUE(refused({"[ settles ] and no bonds"}, {"constraints.water=flexible"}));
    change("[ settles ]",
           "#ifdef FLEXIBLE\n[ bonds ]\n1 2 1 0.1 9\n1 3 1 0.1 9\n[ angles ]\n2 1 3 1 90 9\n#else\n[ settles ]");
    change("0.09572 0.15139", "0.09572 0.15139\n#endif");
    const System flexible = system({"constraints={water: flexible, bonds: h-bonds}"});
    EXPECT_TRUE(flexible.waters.empty());
    EXPECT_EQ(flexible.terms<Bond>().back().k, 9);
    const System rigid = system({"constraints.water=rigid", "system.defines=[FLEXIBLE]"});
    EXPECT_DOUBLE_EQ(rigid.waters.at(0).hh, 0.1 * std::sqrt(2));
    EXPECT_EQ(rigid.terms<Bond>().size(), system().terms<Bond>().size());
}

TEST_F(Gromacs, RefusesByNameWithFileAndLine) {
    expectRefusals(
        "mixture.top",
        {
            {"2 3 1\n", "2 3 4 0.1 1 2\n", "mixture.top:45: [ bonds ] function type 4 (cubic bond) is not supported"},
            {"2 3 1\n", "2 3 11\n", "mixture.top:45: '11' is not a function type"},
            {"2 3 1\n", "2 7 1\n", "mixture.top:45: an atom number in this molecule type must be from 1 to 6"},
            {"2 3 1\n", "2 2 1\n", "atom 2 is named twice"},
            {"2 3 1\n", "2 3 1 0.1\n", "takes 2 parameters, not 1"},
            {"2 3 1\n", "2 3 1 0,1 5\n", "decimal comma"},
            {"2 3 1\n", "2 3 1 nan 5\n", "'nan' is not a number"},
            {"2 3 1\n", "2 3 1 0.1 2d5\n", "'2d5' is not a number"},
            {"2 3 1\n", "2 3 1 0.1 kb\n", "'kb' is neither a number nor a defined macro"},
            {"2 3 1\n", "2 5 1 gb_99\n", "'gb_99' is neither a number nor a defined macro"},
            {"2 3 1\n", "2 3 1 C-C\n", "mixture.top:45: 'C-C' is neither"},
            {"H1 1  0.1", "H1 1 0.1 qtot 0.1", "'qtot' is neither"},
            {"[ system ]", "[ intermolecular_interactions ]\n1 7 6 1 1\n[ system ]", "expected a directive"},
            {"2 3 1\n", "2 5 1\n", "no harmonic bond for the types C N"},
            {"1 2 yes", "2 2 yes", "mixture.top:4: nbfunc 2"},
            {"0.5 0.8\n", "0.5 0.8 9\n", "repulsion power"},
            {"0.5 0.8\n", "0.5 0.8\n[ defaults ]\n1 1\n", "given twice"},
            {"C N 3 1", "X C C X 9 0 1 1\nC N 3 1", "must be adjacent"},
            {"0.0 V", "0.0 S", "shell particles"},
            {"2 1 1000 500 0", "2 2 9 1 1", "from 1 to 8, not 9"},
            {"[ cmap ]", "[ virtual_sites4 ]", "[ virtual_sites4 ] is not supported"},
            {"[ system ]", "[ intermolecular_interactions ]\n[ bonds ]\n1 7 1 1 1\n[ system ]", "bonds of type 6"},
            {"[ system ]", "[ intermolecular_interactions ]\n[ exclusions ]\n1 7\n[ system ]", "may hold only"},
            {"[ system ]", "[ intermolecular_interactions ]\n[ bonds ]\n1 11 6 1 1\n[ system ]", "from 1 to 10"},
            {"[ pairs ]", "[ pears ]", "mixture.top:49: [ pears ] is not supported"},
            {"1 0.128 0.128", "1", "without parameters"},
            {"6 5 4 2 -0.16", "", "atom 6 (LP) has no mass and is not a virtual site"},
            {"LP 1  0.05", "LP 1 0.05 1", "its mass must be 0"},
            {"]\n4 5 1\n", "]\n6 5 1 0.1\n", "holds a virtual site"},
            {"0.09572 0.15139", "0.09572 0.2", "no triangle"},
            {"3 CT 1", "4 CT 1", "numbered in order"},
            {"3 CT 1", "3 CX 1", "'CX' is not in [ atomtypes ]"},
            {"#ifndef FREE", "#if 1", "use #ifdef"},
            {"SOL 1\n", "WAT 1\n", "no [ moleculetype ] named WAT"},
            {"SOL 1\n", "SOL 2\n", "mixture.gro: has 10 atoms, but "},
            {"SOL 1\n", "SOL 2\n", "mixture.top has 14"},
        });
}

TEST_F(Gromacs, RefusesWhatIsPastTheLimits) {
    std::string doubling = "#define M0 1 1 1 1 1 1 1 1\n";
    for (int i = 1; i < 12; i++) {
        doubling += "#define M" + std::to_string(i);
        for (int copy = 0; copy < 8; copy++) doubling += " M" + std::to_string(i - 1);
        doubling += "\n";
    }
    doubling += "M11\n";
    for (int i = 0; i < 40; i++) {
        const std::string next = "#include \"" + std::to_string(i + 1) + "\"\n";
        write(std::to_string(i), i < 20 ? next : next + next);
    }
    write("40", "");
    expectRefusals("mixture.top", {{"SOL 1\n", "SOL 40000000\n", "more atoms than the limit"},
                                   {"SOL 1\n", "SOL 99999999999999999999\n", "must be from 0 to"},
                                   {"2 3 1\n", "#define A B\n#define B A\nA\n", "macros are nested"},
                                   {"2 3 1\n", doubling.c_str(), "macros expand the line"},
                                   {"2 3 1\n", "#include \"0\"\n", "includes are nested"},
                                   {"2 3 1\n", "#include \"20\"\n", "more includes than the limit"}});

    std::string star = "[ defaults ]\n1 1\n[ atomtypes ]\nA 1 0 A 0 0\n[ moleculetype ]\nStar 2\n[ atoms ]\n", bonds;
    for (int atom = 1; atom <= 2000; atom++) star += std::to_string(atom) + " A 1 R A\n";
    for (int atom = 2; atom <= 2000; atom++) bonds += "1 " + std::to_string(atom) + " 5\n";
    write("mixture.top", star + "[ bonds ]\n" + bonds + "[ molecules ]\nStar 1\n");
    EXPECT_TRUE(refused({"limit of 1024 exclusions"}));
}

class Amber : public Files {
protected:
    void SetUp() override {
        Files::SetUp();
        edit("md.yaml", "mixture.top", "chain.prmtop");
        edit("md.yaml", "mixture.gro", "chain.rst7");
    }
    void change(const std::string& from, const std::string& to) const { edit("chain.prmtop", from, to); }
    void add(const std::string& flag, const std::string& format, const std::string& values) const {
        write("chain.prmtop",
              text("chain.prmtop") + "%FLAG " + flag + "\n%COMMENT\n%FORMAT(" + format + ")\n" + values + "\n");
    }
};

TEST_F(Amber, ConvertsUnitsAndConventions) {
    const System s = read().system;
    EXPECT_EQ(s.title, "Made up");
    EXPECT_EQ(s.describe(8), "atom 9 (EPW of WAT 2)");
    EXPECT_NEAR(s.atoms[4].charge, -0.3, 1e-9);
    ASSERT_EQ(s.terms<Bond>().size(), 4);  // none of the water's
    EXPECT_DOUBLE_EQ(s.terms<Bond>()[0].length, 0.109);
    EXPECT_DOUBLE_EQ(s.terms<Bond>()[0].k, 2 * 340 * 418.4);
    EXPECT_DOUBLE_EQ(s.terms<Angle>().at(0).k, 2 * 50 * 4.184);
    EXPECT_EQ(s.terms<Dihedral>().at(3).p[0], 3.141594);
    EXPECT_EQ(atomsOf(s.terms<Dihedral>().at(3)), (std::vector{1, 4, 2, 3}));
    EXPECT_DOUBLE_EQ(s.pair(0, 0).c12, 4.184e-6);
    EXPECT_EQ(s.pair(0, 1).c12, 0);  // a negative index
    EXPECT_EQ(excludedFrom(s, 4), (std::vector{1, 2, 3}));
    EXPECT_DOUBLE_EQ(s.maps.at(0).energy.at(2), -11.25 * 4.184);
    EXPECT_EQ(atomsOf(s.terms<Cmap>().at(0)), (std::vector{0, 1, 2, 3, 4}));
    EXPECT_DOUBLE_EQ(s.waters.at(0).hh, 0.15136);
    EXPECT_NEAR(s.sites.at(0).a, 0.015 / (2 * std::sqrt(0.09572 * 0.09572 - 0.07568 * 0.07568)), 1e-12);
    EXPECT_EQ(read({"constraints.bonds=h-bonds"}).system.constraints.size(), 1);  // whatever the hydrogen's mass
}

TEST_F(Amber, ScalesEachOneFourPairOnceByItsTorsionType) {
    const System s = read().system;
    ASSERT_EQ(s.terms<OneFour>().size(), 2);
    EXPECT_NEAR(s.terms<OneFour>()[0].qq, kCoulomb * 0.01 / 1.25, 1e-8);
    EXPECT_DOUBLE_EQ(s.terms<OneFour>()[0].c6, s.pair(0, 0).c6 / 4);
    EXPECT_DOUBLE_EQ(s.terms<OneFour>()[1].c6, s.pair(0, 0).c6);
    change("SCEE_SCALE_FACTOR", "RADII");
    change("SCNB_SCALE_FACTOR", "SCREEN");
    EXPECT_NEAR(read().system.terms<OneFour>()[0].qq, kCoulomb * 0.01 / 1.2, 1e-8);
    EXPECT_DOUBLE_EQ(read().system.terms<OneFour>()[1].c6, s.pair(0, 0).c6 / 2);
}

TEST_F(Amber, ReadsCharmmSections) {
    add("CHARMM_UREY_BRADLEY_COUNT", "2I2", " 1 1");
    add("CHARMM_UREY_BRADLEY", "10I2", " 2 4 1");
    add("CHARMM_UREY_BRADLEY_FORCE_CONSTANT", "5E4.1", "10.0");
    add("CHARMM_UREY_BRADLEY_EQUIL_VALUE", "5E4.1", " 2.5");
    add("CHARMM_NUM_IMPROPERS", "10I2", " 1");
    add("CHARMM_IMPROPERS", "10I2", " 3 2 4 5 1");
    add("CHARMM_IMPROPER_FORCE_CONSTANT", "5E4.1", "20.0");
    add("CHARMM_IMPROPER_PHASE", "5E5.1", "180.0");
    add("LENNARD_JONES_14_ACOEF", "3E4.1", " 1.0 0.0 0.0");
    add("LENNARD_JONES_14_BCOEF", "3E4.1", " 8.0 0.0 0.0");
    change("%FLAG CMAP_", "%FLAG CHARMM_CMAP_");
    const System s = read().system;
    EXPECT_EQ(s.terms<Bond>().back().form, BondForm::kUreyBradley);
    EXPECT_DOUBLE_EQ(s.terms<Bond>().back().k, 20 * 418.4);
    EXPECT_EQ(s.terms<Dihedral>().back().form, DihedralForm::kHarmonic);
    EXPECT_DOUBLE_EQ(s.terms<Dihedral>().back().p[0], kPi);
    EXPECT_DOUBLE_EQ(s.terms<OneFour>()[1].c6, 8 * 4.184e-6);
    EXPECT_EQ(s.terms<Cmap>().size(), 1);
}

// The hydrogens' bond goes too, so that the shape must come from the angle. The weights are those of GROMACS's TIP5P.
TEST_F(Amber, FiveSiteWaterHasTetrahedralLonePairs) {
    write("chain.prmtop", "%FLAG POINTERS\n%FORMAT(18I1)\n512210000051200210\n");
    const char* sections[][3] = {{"ATOM_NAME", "5a3", "O  H1 H2 EP1EP2"},
                                 {"CHARGE", "5E1", "00000"},
                                 {"MASS", "5E2", "16 1 1 0 0"},
                                 {"ATOM_TYPE_INDEX", "5I1", "11111"},
                                 {"NUMBER_EXCLUDED_ATOMS", "5I1", "11111"},
                                 {"EXCLUDED_ATOMS_LIST", "5I1", "00000"},
                                 {"NONBONDED_PARM_INDEX", "5I1", "1"},
                                 {"RESIDUE_LABEL", "5a4", "WAT"},
                                 {"RESIDUE_POINTER", "5I1", "1"},
                                 {"LENNARD_JONES_ACOEF", "5E1", "0"},
                                 {"LENNARD_JONES_BCOEF", "5E1", "0"},
                                 {"BOND_FORCE_CONSTANT", "5E1", "11"},
                                 {"BOND_EQUIL_VALUE", "5E6.4", "0.95720.7000"},
                                 {"BONDS_INC_HYDROGEN", "6I1", "031061"},
                                 {"BONDS_WITHOUT_HYDROGEN", "6I2", " 0 9 2 012 2"},
                                 {"ANGLE_FORCE_CONSTANT", "5E1", "1"},
                                 {"ANGLE_EQUIL_VALUE", "5E8.6", "1.824218"},
                                 {"ANGLES_INC_HYDROGEN", "4I1", "3061"}};
    for (const auto& [flag, format, values] : sections) add(flag, format, values);
    for (const char* flag : {"ANGLES_WITHOUT_HYDROGEN", "DIHEDRAL_FORCE_CONSTANT", "DIHEDRAL_PHASE",
                             "DIHEDRAL_PERIODICITY", "DIHEDRALS_INC_HYDROGEN", "DIHEDRALS_WITHOUT_HYDROGEN"})
        add(flag, "1I1", "");
    write("chain.rst7", "\n5\n0 0 0 0 0 0\n0 0 0 0 0 0\n0 0 0\n30 30 30 90 90 90\n");
    EXPECT_TRUE(refused({"extra points outside rigid water", "constraints.water"}));
    const System s = read({"constraints.water=rigid"}).system;
    EXPECT_TRUE(s.terms<Bond>().empty() && s.terms<Angle>().empty());
    EXPECT_EQ(s.exclusions.of(3).size(), 4);  // though the file lists none
    EXPECT_NEAR(s.waters.at(0).hh, 0.15139, 1e-5);
    EXPECT_NEAR(s.sites.at(0).a, -0.344908, 1e-5);
    EXPECT_NEAR(s.sites.at(0).c, 6.44379, 1e-4);
    EXPECT_EQ(s.sites.at(1).c, -s.sites.at(0).c);
}

TEST_F(Amber, TheCoordinatesBoxBeatsTheTopologys) {
    EXPECT_DOUBLE_EQ(read().state.box.b.y, 3.2);
    edit("chain.rst7", "  30.0000000  32.0000000  34.0000000  90.0000000  90.0000000  90.0000000\n", "");
    const Input input = read();
    EXPECT_DOUBLE_EQ(input.state.box.b.y, 5);
    EXPECT_TRUE(mentions(input.warnings.at(0), {"has no box"}));
}

TEST_F(Amber, RefusesPhysicsThatItLacksAndDamage) {
    expectRefusals(
        "chain.prmtop",
        {
            {"HBOND_ACOEF\n%FORMAT(5E16.8)\n  0.0", "HBOND_ACOEF\n%FORMAT(5E16.8)\n  1.0", "10-12 hydrogen bonds"},
            {"IPOL\n%FORMAT(10I8)\n       0", "IPOL\n%FORMAT(10I8)\n       1", "polarisability"},
            {"%FLAG IPOL", "%FLAG LENNARD_JONES_CCOEF\n%FORMAT(5E4.1)\n 1.0\n%FLAG IPOL", "12-6-4"},
            {"%FLAG IPOL", "%FLAG AMOEBA_FORCEFIELD", "AMOEBA"},
            {"%FLAG IPOL", "%FLAG NEW_PHYSICS", "%FLAG NEW_PHYSICS is not supported"},
            {"%FLAG MASS", "%FLAG RADII", "%FLAG MASS is missing"},
            {"  1.40070000E+01", "  0.00000000E+00", "extra points outside rigid water"},
            {"       9       2       4", "40000000       2       4", "ATOM_NAME has 9 names, not 40000000"},
            {"      24       5", "      27       5", "from 0 to 8"},
            {"      24       5", "      24       6", "from 1 to 5"},
            {"%VERSION  VERSION_STAMP = V0001.000", "A title", "old topology format"},
        });
}

}  // namespace
}  // namespace tallymd
