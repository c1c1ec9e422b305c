// Lone atoms, waters and stars go through the vector kernel. Coupled constraints are relaxed one at a time.
#include "src/backend/cpu/motion.h"

#include <algorithm>
#include <span>

namespace tallymd::cpu {
namespace {

using Cause = Instability::Cause;

template <class T>
void add(StepSums& sums, const MotionSumsOf<T>& part) {
    sums.virial += part.virial.template as<double>();
    sums.kineticBefore += part.kineticBefore.template as<double>();
    sums.kineticAfter += part.kineticAfter.template as<double>();
    sums.momentum += part.momentum.template as<double>();
    sums.kineticExcess += part.kineticExcess;
}

// The atoms of one coupled group during a step, for leapFrog. SHAKE goes over the constraints until all hold.
struct CoupledAtoms {
    struct Moving {
        Float3 velocity, force, move, correction;
        float inverseMass;
        Kick<float> kick;
    };
    std::span<const ConstraintOf<float>> constraints;  // between indices in `moving`
    std::vector<Moving> moving;
    std::vector<Float3> bonds;  // by constraint, before the step

    template <class Visit>
    void forEach(const Visit& visit) {
        for (int k = 0; k < int(moving.size()); k++)
            visit(k, moving[k].velocity, moving[k].move, moving[k].inverseMass);
    }
    Float3 forceOn(int k) const { return moving[k].force; }
    Kick<float> kickOn(int k) const { return moving[k].kick; }

    Float3 constrain(float velocityPerCorrection) {
        struct Progress {
            Float3 uncorrected, impulse;  // the bond after the moves alone, and what has been applied along it
        };
        std::vector<Progress> progress(bonds.size());
        for (size_t k = 0; k < bonds.size(); k++) {
            const auto& ends = constraints[k].atoms;
            progress[k].uncorrected = bonds[k] + (moving[ends[1]].move - moving[ends[0]].move);
        }
        bool converged = false;
        for (int sweep = 1; sweep <= kMaxSweeps && !converged; sweep++) {
            converged = true;
            for (size_t k = 0; k < bonds.size(); k++) {
                const auto& [ends, length] = constraints[k];
                Moving &i = moving[ends[0]], &j = moving[ends[1]];
                const Float3 moved = progress[k].uncorrected + (j.correction - i.correction);
                bool satisfied = false;
                const Float3 impulse =
                    relaxConstraint(length, i.inverseMass + j.inverseMass, bonds[k], moved, satisfied);
                i.correction = madd(-i.inverseMass, impulse, i.correction);
                j.correction = madd(j.inverseMass, impulse, j.correction);
                progress[k].impulse += impulse;
                converged &= satisfied;
                if (!satisfied && sweep == kMaxSweeps) i.correction.x = j.correction.x = NAN;
            }
        }
        for (Moving& atom : moving) {
            atom.velocity = madd(velocityPerCorrection, atom.correction, atom.velocity);
            atom.move += atom.correction;
            atom.correction = {};
        }
        Vec3 moment;
        for (size_t k = 0; k < bonds.size(); k++) moment += times(bonds[k], progress[k].impulse).as<double>();
        return moment.as<float>();
    }
};

}  // namespace

Motion::Motion(const Plan& plan, const Kernels& kernels, ThreadPool& pool, FaultLog& faults, Atoms& atoms)
    : plan_(plan),
      kernels_(kernels),
      pool_(pool),
      faults_(faults),
      atoms_(atoms),
      groups_(atoms.system, plan, ConstraintGroups::WaterSites::kApart),
      blocks_(atoms.blocks) {
    // Small groups are relaxed together, colour by colour, so that the processor can overlap their constraints.
    constexpr size_t kAtomsTogether = 48;
    std::vector<int32_t> index(plan.coupled.empty() ? 0 : atoms.size);
    for (auto next = plan.coupled.begin(); next != plan.coupled.end();) {
        Coupled& together = coupled_.emplace_back();
        std::vector<std::vector<ConstraintOf<float>>> colours;
        for (; next != plan.coupled.end() && together.atoms.size() < kAtomsTogether; ++next) {
            for (const int atom : next->atoms) {
                index[atom] = int32_t(together.atoms.size());
                together.atoms.push_back(atom);
            }
            growTo(colours, next->colours.size());
            for (size_t colour = 0; colour < next->colours.size(); colour++) {
                for (const Constraint& c : next->colours[colour])
                    colours[colour].push_back({{index[c.atoms[0]], index[c.atoms[1]]}, float(c.length)});
            }
        }
        for (const auto& colour : colours)
            together.constraints.insert(together.constraints.end(), colour.begin(), colour.end());
    }
}

void Motion::regroup() {
    pool_.forEach(atoms_.blocks, [&](int block, int) {
        BlockWork& work = blocks_[block];
        for (std::vector<GroupSlots>& groups : work.alike) groups.clear();
        for (int slot = atoms_.begin(block); slot < atoms_.end(block); slot++) {
            const auto& [members, shape] = groups_.ledBy[atoms_.atomOf[slot]];
            if (shape < 0 || atoms_.v[slot].w == 0) continue;
            GroupSlots group{.slots = {-1, -1, -1, -1}, .shape = shape};
            int size = 0;
            for (; size < ConstraintGroup::kSize && members[size] >= 0; size++)
                group.slots[size] = atoms_.slotOf[members[size]];
            work.alike[groups_.shapes[shape].form == GroupShape::kWater ? 0 : size].push_back(group);
        }
    });
}

void Motion::finishAtom(int slot, Float3 move, Float3 velocity) {
    Quad &x = atoms_.x[slot], &v = atoms_.v[slot];
    if (!isSaneMove(move)) {
        const Float3 force = atoms_.force[slot].xyz();
        const Float3 free = integrator_.freeMove(v.xyz(), force, v.w);
        faults_.report(integrator_.diagnose(v.xyz(), force, v.w), atoms_.atomOf[slot],
                       std::fabs(free.x) + std::fabs(free.y) + std::fabs(free.z));
    }
    x.set(x.xyz() + move);
    v.set(velocity);
}

void Motion::moveGroup(const GroupSlots& members, int64_t step, StepSums& sums) {
    ConstraintGroup group{.shape = groups_.shapes[members.shape]};
    for (int k = 0; k < ConstraintGroup::kSize && members.slots[k] >= 0; k++) {
        const int slot = members.slots[k];
        if (k > 0) group.bond[k - 1] = atoms_.lattice.nearest(atoms_.x[slot].xyz() - atoms_.x[members.slots[0]].xyz());
        group.velocity[k] = atoms_.v[slot].xyz();
        group.inverseMass[k] = atoms_.v[slot].w;
        group.force[k] = atoms_.force[slot].xyz();
        if (integrator_.langevin) group.kick[k] = integrator_.kick(step, atoms_.atomOf[slot]);
    }
    add(sums, group.advance(integrator_));
    for (int k = 0; k < ConstraintGroup::kSize && members.slots[k] >= 0; k++)
        finishAtom(members.slots[k], group.move[k], group.velocity[k]);
}

void Motion::moveCoupled(const Coupled& group, int64_t step, StepSums& sums) {
    CoupledAtoms coupled{.constraints = group.constraints};
    coupled.moving.reserve(group.atoms.size());
    coupled.bonds.reserve(group.constraints.size());
    for (const int atom : group.atoms) {
        const int slot = atoms_.slotOf[atom];
        coupled.moving.push_back({.velocity = atoms_.v[slot].xyz(),
                                  .force = atoms_.force[slot].xyz(),
                                  .inverseMass = atoms_.v[slot].w,
                                  .kick = integrator_.langevin ? integrator_.kick(step, atom) : Kick<float>{}});
    }
    for (const auto& [ends, length] : group.constraints) {
        const Float3 apart = atoms_.position(group.atoms[ends[1]]) - atoms_.position(group.atoms[ends[0]]);
        coupled.bonds.push_back(atoms_.lattice.nearest(apart));
    }
    sums.virial += leapFrog<float>(coupled, integrator_).as<double>();
    MotionSumsOf<double> part;
    for (size_t k = 0; k < group.atoms.size(); k++) {
        const CoupledAtoms::Moving& moved = coupled.moving[k];
        const int slot = atoms_.slotOf[group.atoms[k]];
        if (moved.inverseMass == 0) continue;
        part.add(1 / moved.inverseMass, atoms_.v[slot].xyz().as<double>(), moved.velocity.as<double>());
        finishAtom(slot, moved.move, moved.velocity);
    }
    add(sums, part);
}

StepSums Motion::advance(int64_t step) {
    integrator_ = Integrator(plan_.coupling);
    integrator_.subgroups = plan_.coupling.subgroups;
    if (plan_.coupling.groupCount > 1) integrator_.subgroupOf = plan_.subgroupOf.data();
    if (plan_.coupling.subgroupCount > 1 && plan_.schedule.needsKinetic(step)) velocityBefore_ = atoms_.v;
    const MotionArguments arguments{.atoms = atoms_.x.data(),
                                    .velocities = atoms_.v.data(),
                                    .forces = atoms_.force.data(),
                                    .atomOf = atoms_.atomOf.data(),
                                    .shapes = groups_.shapes.data(),
                                    .box = atoms_.box,
                                    .integrator = integrator_,
                                    .step = step};
    // Thousands of small groups take turns in a few tasks.
    const int coupledTasks = std::min(int(coupled_.size()), atoms_.blocks);
    std::vector<Padded<StepSums>> parts(coupledTasks + atoms_.blocks);
    pool_.forEach(int(parts.size()), [&](int task, int) {
        StepSums& sums = parts[task];
        if (task < coupledTasks) {
            for (size_t k = task; k < coupled_.size(); k += coupledTasks) moveCoupled(coupled_[k], step, sums);
            return;
        }
        for (const std::span<const GroupSlots> groups : blocks_[task - coupledTasks].alike) {
            if (groups.empty()) continue;
            MotionSums part;
            const int moved = kernels_.moveGroups(arguments, groups.data(), int(groups.size()), part);
            add(sums, part);
            // The rest go one at a time, which finds out what is wrong.
            for (const GroupSlots& group : groups.subspan(moved)) moveGroup(group, step, sums);
        }
    });
    StepSums total;
    for (const StepSums& part : parts) total += part;
    return total;
}

std::vector<SubgroupSums> Motion::sumSubgroups(const StepSums& whole) {
    if (plan_.coupling.subgroupCount == 1) return {whole.asSubgroup()};
    std::vector<std::array<MotionSumsOf<double>, kMaxGroups>> parts(atoms_.blocks);
    pool_.forEach(atoms_.blocks, [&](int block, int) {
        for (int slot = atoms_.begin(block); slot < atoms_.end(block); slot++)
            if (const Quad& v = atoms_.v[slot]; v.w != 0)
                parts[block][plan_.subgroupOf[atoms_.atomOf[slot]]].add(
                    1 / v.w, velocityBefore_[slot].xyz().as<double>(), v.xyz().as<double>());
    });
    std::vector<SubgroupSums> sums;
    for (int s = 0; s < plan_.coupling.subgroupCount; s++) {
        StepSums total;
        for (const auto& part : parts) add(total, part[s]);
        sums.push_back(total.asSubgroup());
    }
    return sums;
}

void Motion::scale(const Scaling& scaling) {
    atoms_.setBox(atoms_.box.scaled(scaling.position));
    pool_.forEach(atoms_.blocks, [&](int block, int) {
        for (int slot = atoms_.begin(block); slot < atoms_.end(block); slot++) {
            Quad &x = atoms_.x[slot], &v = atoms_.v[slot];
            const int atom = atoms_.atomOf[slot];
            if (v.w == 0 && atoms_.system.atoms[atom].isFrozen()) {
                x.set(scaling.ofFrozen(x.xyz(), atoms_.system.frozenPositions[atom].as<float>(), atoms_.lattice));
                continue;
            }
            const int s = plan_.subgroupOf[atom];
            x.set(times(scaling.position, x.xyz().as<double>()).as<float>());
            if (v.w != 0) v.set(times(scaling.velocity[s], v.xyz().as<double>() - scaling.drift[s]).as<float>());
        }
    });
}

}  // namespace tallymd::cpu
