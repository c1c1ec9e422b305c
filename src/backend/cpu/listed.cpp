// Runs the formulas of kernels/physics/bonded.h and sites.h over their lists, a few hundred entries to a task.
#include "src/backend/cpu/listed.h"

#include <algorithm>
#include <utility>

#include "kernels/physics/bonded.h"
#include "kernels/physics/sites.h"

namespace tallymd::cpu {
namespace {

constexpr int kPerTask = 256;

Cmap single(const Cmap& t) { return t; }
BondOf<float> single(const Bond& t) { return {{t.atoms[0], t.atoms[1]}, t.form, float(t.length), float(t.k)}; }
AngleOf<float> single(const Angle& t) {
    return {{t.atoms[0], t.atoms[1], t.atoms[2]}, t.form, float(t.angle), float(t.k)};
}
DihedralOf<float> single(const Dihedral& t) {
    DihedralOf<float> result{{t.atoms[0], t.atoms[1], t.atoms[2], t.atoms[3]}, t.form};
    std::copy_n(t.p, std::size(t.p), result.p);
    return result;
}
OneFourOf<float> single(const OneFour& t) { return {{t.atoms[0], t.atoms[1]}, float(t.qq), float(t.c6), float(t.c12)}; }
PositionRestraintOf<float> single(const PositionRestraint& t) {
    return {{t.atoms[0]}, t.reference.as<float>(), t.k.as<float>()};
}
VirtualSiteOf<float> single(const VirtualSite& t) {
    return {{t.atoms[0], t.atoms[1], t.atoms[2], t.atoms[3]}, t.form, float(t.a), float(t.b), float(t.c)};
}

template <class Work>
void eachSite(const Team& team, const std::vector<VirtualSiteOf<float>>& sites, const Atoms& atoms, const Work& work) {
    team.each(int(sites.size() + kPerTask - 1) / kPerTask, [&](int task, int) {
        for (int k = task * kPerTask; k < std::min(int(sites.size()), (task + 1) * kPerTask); k++) {
            Float3 x[4];
            for (int i = 0; i < 4; i++) x[i] = atoms.position(sites[k].atoms[i]);
            work(task, sites[k].atoms, SiteFrame(sites[k], x, atoms.lattice));
        }
    });
}

}  // namespace

BondedTerms::BondedTerms(const System& system, const Plan& plan) {
    int kind = 0;
    const auto convert = [&](const auto& list) {
        std::vector<decltype(single(list[0]))> converted;
        converted.reserve(list.size());
        for (const auto& term : list) converted.push_back(single(term));
        const int size = int(list.size());
        for (int first = 0; first < size; first += kPerTask) {
            tasks_.push_back({kind, first, std::min(size, first + kPerTask)});
        }
        kind++;
        return converted;
    };
    terms_ = decltype(terms_){convert(system.cmaps),    convert(system.dihedrals), convert(system.angles),
                              convert(system.oneFours), convert(system.bonds),     convert(system.positionRestraints)};
    for (size_t map = 0; map < system.maps.size(); map++) {
        mapStart_.push_back(int32_t(mapCoefficients_.size()));
        mapSize_.push_back(system.maps[map].size);
        for (const double coefficient : plan.cmapCoefficients[map]) mapCoefficients_.push_back(float(coefficient));
    }
}

template <int Kind>
void BondedTerms::computeKind(const Task& task, const Atoms& atoms, Terms& forces, StepSums& sums) const {
    const auto& list = std::get<Kind>(terms_);
    using Listed = typename std::decay_t<decltype(list)>::value_type;
    constexpr int kAtoms = std::extent_v<decltype(Listed::atoms)>;
    forces.count = (task.last - task.first) * kAtoms;
    forces.makeRoom(forces.count);
    int32_t* slots = forces.places.data();
    Quad* values = forces.values.data();
    for (int k = task.first; k < task.last; k++, slots += kAtoms, values += kAtoms) {
        Float3 x[kAtoms];
        for (int i = 0; i < kAtoms; i++) {
            slots[i] = atoms.slotOf[list[k].atoms[i]];
            x[i] = atoms.x[slots[i]].xyz();
        }
        Interaction<kAtoms> result;
        if constexpr (std::is_same_v<Listed, Cmap>) {
            const CmapTables tables{mapCoefficients_.data(), mapStart_.data(), mapSize_.data()};
            result = evaluateTerm(list[k], x, atoms.lattice, tables);
        } else {
            result = evaluateTerm(list[k], x, atoms.lattice);
        }
        for (int i = 0; i < kAtoms; i++) values[i] = {result.force[i].x, result.force[i].y, result.force[i].z, 0};
        sums.energy.term[result.term] += result.energy;
        sums.energy.term[kCoulomb14] += result.coulomb14;
        sums.virial += result.virial.template as<double>();
    }
}

void BondedTerms::compute(int task, const Atoms& atoms, Terms& forces, StepSums& sums) const {
    static constexpr std::array kByKind{&BondedTerms::computeKind<0>, &BondedTerms::computeKind<1>,
                                        &BondedTerms::computeKind<2>, &BondedTerms::computeKind<3>,
                                        &BondedTerms::computeKind<4>, &BondedTerms::computeKind<5>};
    (this->*kByKind[tasks_[task].kind])(tasks_[task], atoms, forces, sums);
}

Sites::Sites(const System& system) {
    std::vector<size_t> firstFree(system.sites.empty() ? 0 : system.size());
    for (const VirtualSite& site : system.sites) {
        const size_t colour = std::max({firstFree[site.atoms[1]], firstFree[site.atoms[2]], firstFree[site.atoms[3]]});
        for (int i = 1; i < 4; i++) firstFree[site.atoms[i]] = colour + 1;
        growTo(colours_, colour + 1);
        colours_[colour].push_back(single(site));
    }
}

void Sites::place(const Team& team, Atoms& atoms) const {
    for (const auto& sites : colours_) {
        eachSite(team, sites, atoms, [&](int, const int32_t* members, const SiteFrame& frame) {
            atoms.x[atoms.slotOf[members[0]]].set(frame.position());
        });
    }
}

Vec3 Sites::passForces(const Team& team, Atoms& atoms) const {
    Vec3 virial;
    for (const auto& sites : colours_) {
        std::vector<Padded<Vec3>> parts(sites.size() / kPerTask + 1);
        eachSite(team, sites, atoms, [&](int task, const int32_t* members, const SiteFrame& frame) {
            const auto forceOn = [&](int i) -> Quad& { return atoms.force[atoms.slotOf[members[i]]]; };
            Float3 shares[3];
            parts[task] += frame.pass(std::exchange(forceOn(0), {}).xyz(), shares).as<double>();
            for (int i = 1; i < 4; i++) forceOn(i).set(forceOn(i).xyz() + shares[i - 1]);
        });
        for (const Vec3& part : parts) virial += part;
    }
    return virial;
}

}  // namespace tallymd::cpu
