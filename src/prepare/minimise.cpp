// Limited-memory BFGS (Nocedal 1980) on the surface that the constraints allow: forces are projected onto it, and each
// trial point is moved back onto it. A step that raises the energy or fails is tried again, shorter.
#include <algorithm>
#include <deque>

#include "src/prepare/prepare.h"
#include "src/prepare/untangle.h"

namespace tallymd {
namespace {

using Field = std::vector<Vec3>;

constexpr size_t kMemory = 5;              // steps
constexpr double kLongestMove = 0.02;      // nm; each atom is limited by itself, so a clash holds no other atom back
constexpr double kFirstCompliance = 2e-6;  // nm^2 mol/kJ, about that of a bond
constexpr double kEnergyNoise = 1e-6;      // relative, in single precision
constexpr int kPatience = 50;              // steps without a lower energy or a lower largest force

double inner(const Field& a, const Field& b) {
    double sum = 0;
    for (size_t i = 0; i < a.size(); i++) sum += dot(a[i], b[i]);
    return sum;
}

void addTo(Field& sum, double factor, const Field& term) {
    for (size_t i = 0; i < sum.size(); i++) sum[i] += factor * term[i];
}

Field difference(Field a, const Field& b) {
    addTo(a, -1, b);
    return a;
}

struct Point {
    Field positions, forces;
    double potential;
};

// The inverse Hessian, as the last few steps have shown it.
class Compliance {
public:
    void learn(const Point& from, const Point& to) {
        Lesson lesson{difference(to.positions, from.positions), difference(from.forces, to.forces), 0};
        lesson.work = inner(lesson.move, lesson.relief);
        if (!(lesson.work > 0)) return forget();
        scale_ = lesson.work / inner(lesson.relief, lesson.relief);
        lessons_.push_front(std::move(lesson));
        if (lessons_.size() > kMemory) lessons_.pop_back();
    }

    void forget() {
        lessons_.clear();
        scale_ = std::max(scale_, kFirstCompliance);
    }

    Field moveFor(Field forces) const {
        double share[kMemory];
        for (size_t n = 0; n < lessons_.size(); n++) {
            share[n] = inner(lessons_[n].move, forces) / lessons_[n].work;
            addTo(forces, -share[n], lessons_[n].relief);
        }
        Field move(forces.size());
        addTo(move, scale_, forces);
        for (size_t n = lessons_.size(); n-- > 0;)
            addTo(move, share[n] - inner(lessons_[n].relief, move) / lessons_[n].work, lessons_[n].move);
        return move;
    }

private:
    struct Lesson {
        Field move, relief;  // the step, and by how much the forces fell
        double work;
    };
    std::deque<Lesson> lessons_;  // newest first
    double scale_ = kFirstCompliance;
};

// Where the energies differ by no more than rounding, the mean force along the step decides.
bool isLower(const Point& trial, const Point& best) {
    if (std::abs(trial.potential - best.potential) > kEnergyNoise * std::abs(best.potential))
        return trial.potential < best.potential;
    const Field move = difference(trial.positions, best.positions);
    return inner(move, trial.forces) + inner(move, best.forces) > 0;
}

void describePoint(const Point& point, Minimisation& report) {
    const auto largest = std::ranges::max_element(point.forces, {}, [](Vec3 force) { return norm2(force); });
    report.potential = point.potential;
    report.maxForce = norm(*largest);
    report.maxForceAtom = int(largest - point.forces.begin());
}

}  // namespace

Minimisation minimise(const System& system, Backend& backend, const Settings::Minimize& goal, State& state,
                      const MinimiserProgress& progress) {
    using enum Minimisation::Outcome;
    const Shake shake(system, Shake::Masses::kEqual);
    State probe{state.step, state.box, state.positions};
    const auto visit = [&](Field positions) {
        shake.restore(probe.box, positions);
        probe.positions = positions;
        backend.load(probe);
        Evaluation result = backend.evaluate();
        shake.project(probe.box, positions, result.forces);
        return Point{std::move(positions), std::move(result.forces), result.energy.potential()};
    };
    const auto tryMove = [&](const Point& from, Field move, double reach) -> std::optional<Point> {
        for (size_t i = 0; i < move.size(); i++)
            move[i] = from.positions[i] + reach / std::max(1.0, norm(move[i]) / kLongestMove) * move[i];
        try {
            return visit(std::move(move));
        } catch (const Instability&) {
            return std::nullopt;
        }
    };

    shake.restore(probe.box, probe.positions);
    untangle(system, shake, probe);
    Point best = visit(probe.positions);
    Minimisation report{.initialPotential = best.potential};
    describePoint(best, report);

    Compliance compliance;
    double reach = 1, lowestPotential = report.potential, lowestForce = report.maxForce;
    for (int64_t lastGain = 0; report.outcome == kRunning;) {
        if (report.maxForce < goal.maxForce) {
            report.outcome = kConverged;
        } else if (report.steps >= goal.maxSteps) {
            report.outcome = kOutOfSteps;
        } else if (report.steps - lastGain >= kPatience) {
            report.outcome = kStalled;
        } else {
            std::optional<Point> trial = tryMove(best, compliance.moveFor(best.forces), reach);
            report.steps++;
            if (trial && isLower(*trial, best)) {
                compliance.learn(best, *trial);
                best = std::move(*trial);
                reach = std::min(1.0, 4 * reach);
                describePoint(best, report);
            } else {
                if (reach < 1) compliance.forget();
                reach /= 4;
            }
            if (report.potential < lowestPotential || report.maxForce < lowestForce) lastGain = report.steps;
            lowestPotential = std::min(lowestPotential, report.potential);
            lowestForce = std::min(lowestForce, report.maxForce);
            if (progress && !progress(report)) report.outcome = kStopped;
        }
    }

    probe.positions = best.positions;
    backend.load(probe);
    state.positions = backend.save().positions;
    state.lastSearch = {};
    return report;
}

}  // namespace tallymd
