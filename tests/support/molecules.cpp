// The molecules of samples.h. Their parameters are made up, but of ordinary sizes.
#include <algorithm>

#include "tests/support/samples.h"

namespace tallymd::samples {
namespace {

enum Type { kBare, kOxygen, kCarbon, kHydrogen, kTypes };
constexpr double kDegree = kPi / 180, kOh = 0.09572, kHh = 0.15139;

// Appends a molecule whose atoms are numbered from 0.
class Builder {
public:
    Builder(Sample& sample, Vec3 origin)
        : system_(sample.system), x_(sample.state.positions), origin_(origin), first_(system_.size()) {}

    void atom(double mass, double charge, Type type, Vec3 offset = {}) {
        const int residue = first_ == 0 ? 1 : system_.atoms[first_ - 1].residueNumber + 1;
        system_.atoms.push_back({mass, charge, type, type, kTypes, residue});
        if (mass == 0) system_.atoms.back().kind = ParticleKind::kVirtualSite;
        x_.push_back(origin_ + offset);
    }

    void water(double oxygenCharge, double hydrogenCharge) {
        const double height = std::sqrt(kOh * kOh - kHh * kHh / 4);
        atom(16, oxygenCharge, kOxygen);
        for (const double side : {-1, 1}) atom(1.008, hydrogenCharge, kBare, {side * kHh / 2, height, 0});
        system_.waters.push_back({{at(0), at(1), at(2)}, kOh, kHh});
    }

    void site(double charge, SiteForm form, int k, double a, double b, double c) {
        system_.sites.push_back({{system_.size(), at(0), at(1), at(k)}, form, a, b, c});
        atom(0, charge, kBare);
    }

    void triangle() {
        atom(14, -0.4, kCarbon);
        atom(12, 0.3, kCarbon, {0.14, 0, 0});
        atom(3, 0.1, kHydrogen, {-0.04, 0.1, 0});
    }

    void constrain(int i, int j) { system_.constraints.push_back({{at(i), at(j)}, distance(i, j)}); }

    // Its rest length is a little off, so that there is a force.
    void bond(int i, int j, BondForm form = BondForm::kHarmonic) {
        const double k = form == BondForm::kHarmonic ? 2.5e5 : form == BondForm::kQuartic ? 6e6 : 2e4;
        system_.terms<Bond>().push_back({{at(i), at(j)}, form, 1.01 * distance(i, j), k});
    }

    void siteCarrier() {
        triangle();
        bond(0, 1);
        bond(0, 2);
        bond(1, 2);
        site(0.2, SiteForm::kLinear, 1, 0.4, 0, 0);
        site(-0.15, SiteForm::kLinear, 2, 0.2, 0.3, 3.0);
        site(0.1, SiteForm::kFixedDistance, 1, -0.04, 0, 0);
        site(-0.25, SiteForm::kFixedDistance, 2, 0.05, 0.4, 0);
        site(0.1, SiteForm::kFixedAngle, 2, -0.02, -0.04, 0);
        // A centre of five, in two entries, two of whose parents are sites.
        site(0, SiteForm::kLinear, 3, 0.3, 0.2, 0);
        system_.sites.push_back(
            {.atoms = {at(8), at(8), at(2), at(6)}, .form = SiteForm::kLinear, .a = 0.25, .b = 0.15});
        system_.atoms[at(8)].charge = 0.15;
        system_.atoms[at(1)].charge -= 0.15;
    }

    // Five carbons and an oxygen, with 3, 2, 2, 2, 1 and 1 hydrogens.
    void chain(Molecule kind) {
        atom(12, -0.3, kCarbon);
        atom(12, -0.2, kCarbon, {0.153, 0, 0});
        atom(12, -0.1, kCarbon, {0.204, 0.144, 0});
        parent_ = {-1, 0, 1};
        grow(0, 1, 2, 170, 12, -0.2, kCarbon);
        grow(1, 2, 3, 70, 12, 0.1, kCarbon);
        grow(2, 3, 4, -160, 16, -0.6, kOxygen);
        for (const double turn : {60, 180, -60}) grow(2, 1, 0, turn, 1.008, 0.1, kHydrogen);
        for (const double turn : {-120, 120}) {
            grow(3, 2, 1, 170 + turn, 1.008, 0.1, kHydrogen);
            grow(0, 1, 2, 170 + turn, 1.008, 0.1, kHydrogen);
            grow(1, 2, 3, 70 + turn, 1.008, 0.1, kHydrogen);
        }
        grow(2, 3, 4, -40, 1.008, 0, kHydrogen);
        grow(3, 4, 5, 175, 1.008, 0.4, kBare);
        for (int i = 1; i < size(); i++) {
            if (kind == Molecule::kRigidChain || (kind == Molecule::kStarChain && i > 5))
                constrain(i, parent_[i]);
            else
                bond(parent_[i], i, i % 3 == 0 ? BondForm::kQuartic : BondForm::kHarmonic);
        }
        addChainTerms();
    }

    // Atoms up to three bonds apart exclude each other; so do all those of a molecule that is not a chain.
    void finish() {
        for (int i = 0; i < size(); i++) {
            for (int j = 0; j < size(); j++)
                if (j != i && (parent_.empty() || path(i, j).size() <= 4)) system_.exclusions.partners.push_back(at(j));
            system_.exclusions.start.push_back(int(system_.exclusions.partners.size()));
        }
    }

private:
    int at(int i) const { return first_ + i; }
    int size() const { return system_.size() - first_; }
    double distance(int i, int j) const { return norm(x_[at(i)] - x_[at(j)]); }

    // Bonds a new atom to c, at the tetrahedral angle with b and this dihedral with a.
    void grow(int a, int b, int c, double degrees, double mass, double charge, Type type) {
        const auto unit = [](Vec3 v) { return 1 / norm(v) * v; };
        const Vec3 axis = unit(x_[at(c)] - x_[at(b)]), normal = unit(cross(x_[at(b)] - x_[at(a)], axis));
        const Vec3 side = std::cos(degrees * kDegree) * cross(normal, axis) + std::sin(degrees * kDegree) * normal;
        atom(mass, charge, type, x_[at(c)] - origin_ + (mass < 2 ? 0.109 : 0.153) * unit(axis + std::sqrt(8.0) * side));
        parent_.push_back(c);
    }

    // The atoms from i to j along the bonds.
    std::vector<int> path(int i, int j) const {
        std::vector<int> head, tail;
        while (i != j) {
            int& later = i > j ? i : j;
            (i > j ? head : tail).push_back(at(later));
            later = parent_[later];
        }
        head.push_back(at(i));
        head.insert(head.end(), tail.rbegin(), tail.rend());
        return head;
    }

    void addChainTerms() {
        for (int i = 0; i < size(); i++)
            for (int j = 0; j < i; j++) {
                const std::vector<int> p = path(i, j);
                if (p.size() == 3)
                    system_.terms<Angle>().push_back({{p[0], p[1], p[2]}, AngleForm(i % 2), 111 * kDegree, 350});
                if (p.size() != 4) continue;
                const double qq = kCoulomb * system_.atoms[p[0]].charge * system_.atoms[p[3]].charge;
                system_.terms<OneFour>().push_back({{p[0], p[3]}, 0.8 * qq, 1e-4, 5e-8});
                system_.terms<Dihedral>().push_back(
                    {{p[0], p[1], p[2], p[3]}, DihedralForm::kPeriodic, {0.3 * j, 0.7, double(1 + i % 3)}});
            }
        bond(1, 3, BondForm::kUreyBradley);
        system_.terms<Angle>().push_back(
            {.atoms = {at(0), at(2), at(3)}, .form = AngleForm::kRestricted, .angle = 130 * kDegree, .k = 25});
        system_.terms<MorseBond>().push_back(
            {.atoms = {at(2), at(4)}, .length = 0.9 * distance(2, 4), .depth = 20, .steepness = 15});
        const auto dihedral = [&](int i, DihedralForm form, std::array<double, 6> p) {
            system_.terms<Dihedral>().push_back({{at(i), at(i + 1), at(i + 2), at(i + 3)}, form, {}});
            std::ranges::copy(p, system_.terms<Dihedral>().back().p);
        };
        dihedral(1, DihedralForm::kRyckaertBellemans, {9.3, 12.2, -13.1, -3.1, 26.2, -31.5});
        dihedral(0, DihedralForm::kHarmonic, {-175 * kDegree, 100});  // across the seam from 170 degrees
        dihedral(2, DihedralForm::kRestraint, {170 * kDegree, 80, 10 * kDegree});
        dihedral(1, DihedralForm::kRestraint, {60 * kDegree, 80, 40 * kDegree});  // within its slack
        for (const int i : {0, 1})
            system_.terms<Cmap>().push_back({{at(i), at(i + 1), at(i + 2), at(i + 3), at(i + 4)}, i});
    }

    System& system_;
    std::vector<Vec3>& x_;
    Vec3 origin_;
    int first_;
    std::vector<int> parent_;  // in a chain, the earlier atom that each is bonded to
};

}  // namespace

Sample emptySample(const Box& box) {
    Sample sample;
    sample.state.box = box;
    sample.settings.nonbonded.cutoff = 0.75;
    sample.settings.dynamics.timestep = 0.001;
    sample.settings.output.energyInterval = 1;

    System& system = sample.system;
    system.title = "sample";
    system.names = {"X", "O", "C", "H", "MOL"};
    system.types = kTypes;
    constexpr double kSigma[kTypes] = {0, 0.315, 0.33, 0.22}, kEpsilon[kTypes] = {0, 0.636, 0.4, 0.066};
    for (int a = 0; a < kTypes; a++)
        for (int b = 0; b < kTypes; b++) {
            const double offRule = a * b == kOxygen * kCarbon ? 1.3 : 1;  // so that no mixing rule gives the table
            const double depth = 4 * offRule * std::sqrt(kEpsilon[a] * kEpsilon[b]),
                         sigma = (kSigma[a] + kSigma[b]) / 2;
            system.lennardJones.push_back({depth * std::pow(sigma, 6), depth * std::pow(sigma, 12)});
        }
    for (const int size : {24, 12}) {
        CorrectionMap& map = system.maps.emplace_back(CorrectionMap{size, {}});
        for (int i = 0; i < size; i++)
            for (int j = 0; j < size; j++) {
                const double phi = 2 * kPi * i / size - kPi, psi = 2 * kPi * j / size - kPi;
                map.energy.push_back(4 * std::sin(phi + 1) * std::cos(2 * psi) + 2 * std::sin(psi - phi));
            }
    }
    return sample;
}

void Sample::add(Molecule molecule, Vec3 position) {
    Builder builder(*this, position);
    switch (molecule) {
        case Molecule::kArgon: builder.atom(39.9, 0, kCarbon); break;
        case Molecule::kCation: builder.atom(23, 1, kOxygen); break;
        case Molecule::kAnion: builder.atom(35.5, -1, kCarbon); break;
        case Molecule::kWater: builder.water(-0.834, 0.417); break;
        case Molecule::kFourSiteWater:
            builder.water(0, 0.52);
            builder.site(-1.04, SiteForm::kLinear, 2, 0.128, 0.128, 0);
            break;
        case Molecule::kRigidTriangle:
            builder.triangle();
            builder.constrain(0, 1);
            builder.constrain(2, 0);
            builder.constrain(1, 2);
            break;
        case Molecule::kSiteCarrier: builder.siteCarrier(); break;
        default: builder.chain(molecule);
    }
    builder.finish();
    if (!state.velocities.empty()) state.velocities.resize(state.positions.size());
}

}  // namespace tallymd::samples
