// A System's virtual sites, in the forms of kernels/physics/sites.h.
#include <cmath>

#include "src/formats/openmm/reader.h"

namespace tallymd::input {
namespace {

constexpr double kWeightTolerance = 1e-6;

// A site that is fixed in a frame of two or three particles. The frame's origin and its x and y directions are weighted
// sums of their positions.
class LocalSite {
public:
    LocalSite(const Element& site, int32_t atom, int particles) : site_(site), atom_(atom) {
        if (site.has("p4")) refuse();
        const int count = site.has("p3") ? 3 : 2;
        for (int k = 0; k < 3; k++) {
            const char digit = char('1' + k);
            // With two particles, the second stands in for the third, with no weight.
            const auto weight = [&](char axis) { return k < count ? site.real({'w', axis, digit}) : 0; };
            parents_[k] = {.atom = k < count ? int32_t(site.integer({'p', digit}, 0, particles - 1)) : parents_[1].atom,
                           .origin = weight('o'),
                           .x = weight('x'),
                           .y = weight('y')};
        }
        position_ = {site.real("pos1"), site.real("pos2"), site.real("pos3")};
        for (int k = 1; k < 3; k++)
            if (parents_[k].origin == 1) std::swap(parents_[0], parents_[k]);
        if (count == 2) parents_[2].atom = parents_[1].atom;
        if (parents_[1].x == 0) std::swap(parents_[1], parents_[2]);
        const auto& [i, j, k] = parents_;
        if (std::abs(i.origin + j.origin + k.origin - 1) + std::abs(i.x + j.x + k.x) + std::abs(i.y + j.y + k.y) >
            kWeightTolerance)
            site.location().fail("the weights of the origin must add up to 1, and those of each direction to 0");
    }

    VirtualSite convert(const System& system, const std::vector<int32_t>& waterOf) const {
        const auto& [i, j, k] = parents_;
        VirtualSite site{.atoms = {atom_, i.atom, j.atom, k.atom}};
        const bool onAtom = j.origin == 0 && k.origin == 0;
        if (onAtom && position_.y == 0 && position_.z == 0 && j.x + k.x != 0) {
            site.form = SiteForm::kFixedDistance;
            site.a = j.x + k.x > 0 ? position_.x : -position_.x;
            site.b = k.x / (j.x + k.x);
            return site;
        }
        if (onAtom && position_.z == 0 && k.x == 0 && j.x != 0 && k.y != 0) {
            site.form = SiteForm::kFixedAngle;
            site.a = j.x > 0 ? position_.x : -position_.x;
            site.b = k.y > 0 ? position_.y : -position_.y;
            return site;
        }
        const int32_t water = waterOf[i.atom];
        if (water < 0 || waterOf[j.atom] != water || waterOf[k.atom] != water) refuse();
        if (i.atom != system.waters[water].atoms[0] || j.atom == k.atom) refuse();
        return onRigidWater(site, system.waters[water]);
    }

private:
    // In a rigid molecule, any point is a constant combination of the two bonds and their normal.
    VirtualSite onRigidWater(VirtualSite site, const RigidWater& water) const {
        const auto& [i, j, k] = parents_;
        const double halfBase = water.hh / 2;
        const double height = std::sqrt(water.oh * water.oh - halfBase * halfBase);
        const Vec3 u{halfBase, height, 0};
        const Vec3 v{-halfBase, height, 0};
        const auto unit = [](Vec3 vector) { return (1 / norm(vector)) * vector; };
        const Vec3 x = unit(j.x * u + k.x * v);
        const Vec3 z = unit(cross(x, j.y * u + k.y * v));
        const Vec3 point = j.origin * u + k.origin * v + position_.x * x + position_.y * cross(z, x) + position_.z * z;
        if (!std::isfinite(norm(point))) site_.location().fail("the site's x and y directions span no plane");
        site.form = SiteForm::kLinear;
        site.a = (point.y / height + point.x / halfBase) / 2;
        site.b = (point.y / height - point.x / halfBase) / 2;
        site.c = point.z / cross(u, v).z;
        return site;
    }

    [[noreturn]] void refuse() const {
        site_.location().fail(
            "this LocalCoordinatesSite is not supported: one must lie on its x axis or in the plane of two bonds, with "
            "its origin on one of at most three particles, or else belong to a rigid water");
    }

    struct Parent {
        int32_t atom;
        double origin, x, y;
    };
    Element site_;
    int32_t atom_;
    std::array<Parent, 3> parents_{};
    Vec3 position_;
};

VirtualSite linearSite(const Element& site, int32_t atom, int particles) {
    const bool ofTwo = site.tag() == "TwoParticleAverageSite";
    if (!ofTwo && site.tag() != "ThreeParticleAverageSite" && site.tag() != "OutOfPlaneSite")
        site.location().fail("{} is not supported", site.tag());
    const auto [i, j] = particlesOf<2>(site, particles);
    const int32_t k = ofTwo ? j : particlesOf<3>(site, particles)[2];
    VirtualSite linear{.atoms = {atom, i, j, k}, .form = SiteForm::kLinear};
    if (site.tag() == "OutOfPlaneSite") {
        linear.a = site.real("w12");
        linear.b = site.real("w13");
        linear.c = site.real("wc");
        return linear;
    }
    linear.a = site.real("w2");
    linear.b = ofTwo ? 0 : site.real("w3");
    if (std::abs(site.real("w1") + linear.a + linear.b - 1) > kWeightTolerance)
        site.location().fail("the weights of an average must add up to 1");
    return linear;
}

}  // namespace

void readSites(const Element& root, Molecule& molecule) {
    System& system = molecule.system;
    std::vector<int32_t> waterOf(system.size(), -1);
    for (size_t water = 0; water < system.waters.size(); water++)
        for (const int32_t atom : system.waters[water].atoms) waterOf[atom] = int32_t(water);
    int32_t atom = 0;
    for (const Element& particle : root.list("Particles")) {
        for (const Element& element : particle.children()) {
            const VirtualSite site = element.tag() == "LocalCoordinatesSite"
                                         ? LocalSite(element, atom, system.size()).convert(system, waterOf)
                                         : linearSite(element, atom, system.size());
            if (site.atoms[1] == atom || site.atoms[2] == atom || site.atoms[3] == atom)
                element.location().fail("a virtual site cannot be built from itself");
            system.sites.push_back(site);
        }
        atom++;
    }
}

}  // namespace tallymd::input
