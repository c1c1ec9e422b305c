#include "src/plan/splitting.h"

#include "kernels/physics/pair.h"
#include "src/plan/numerics.h"

namespace tallymd {
namespace {

// The bump p(t) of a splitting with this series.
double bump(const std::vector<double>& series, double t) {
    double sum = 0;
    for (size_t n = series.size(); n-- > 0;) sum = sum * t * t + double(2 * n + 1) * series[n];
    return sum;
}

}  // namespace

Splitting Splitting::reactionField(double radius, double epsilon) {
    const double k = epsilon == 0 ? 0.5 : (epsilon - 1) / (2 * epsilon + 1);
    return {Kind::kReactionField, radius, 0, {1 + k, -k}};
}

Splitting Splitting::gaussian(double radius, double tolerance) {
    const double reach = leastWhere([&](double x) { return std::erfc(x) <= tolerance; }, 0, 30, 60);
    return {Kind::kGaussian, radius, reach / radius};
}

// The zeroth prolate spheroidal function, by inverse iteration on its differential operator in Legendre polynomials.
// The series is cut where the kernels' short polynomial ends, so that they evaluate this splitting exactly.
Splitting Splitting::prolate(double radius) {
    constexpr int kSize = kFewTerms + 1;
    constexpr double c2 = 12 * 12;
    std::vector<double> matrix(kSize * kSize), weights(kSize);
    for (int n = 0; n < kSize; n++) {
        const double k = 2 * n;
        matrix[n * kSize + n] = k * (k + 1) + c2 * (2 * k * (k + 1) - 1) / ((2 * k + 3) * (2 * k - 1));
        if (n + 1 < kSize) matrix[n * kSize + n + 1] = c2 * (k + 2) * (k + 1) / ((2 * k + 3) * (2 * k + 5));
        if (n > 0) matrix[n * kSize + n - 1] = c2 * k * (k - 1) / ((2 * k - 3) * (2 * k - 1));
    }
    weights[0] = 1;
    for (int iteration = 0; iteration < 30; iteration++) weights = solveLinear(matrix, weights);
    Splitting splitting{Kind::kProlate, radius, 0, std::vector<double>(kSize)};
    for (int n = 0; n < kSize; n++) {
        double coefficient = weights[n] / weights[0];
        for (int j = 1; j <= n; j++) coefficient *= -(2.0 * j - 1) / (2 * j);
        for (int j = 0; j <= n; j++) {
            splitting.series[j] += coefficient / (2 * j + 1);
            coefficient *= -2.0 * (n - j) * (2 * n + 2 * j + 1) / ((2 * j + 1) * (2 * j + 2));
        }
    }
    return splitting;
}

double Splitting::smooth(double r) const {
    if (kind == Kind::kGaussian) return beta * r < 1e-8 ? 2 * beta / std::sqrt(kPi) : std::erf(beta * r) / r;
    return r > radius ? 1 / r : polynomialAt(series, r * r / (radius * radius)) / radius;
}

double Splitting::smoothForce(double r) const {
    if (kind == Kind::kGaussian) {
        const double x2 = beta * beta * r * r, peak = 2 * beta / std::sqrt(kPi);
        if (x2 > 1e-3) return (peak * std::exp(-x2) - smooth(r)) / (r * r);
        return -2 * peak * beta * beta * (1.0 / 3 - x2 * (1.0 / 5 - x2 * (1.0 / 14 - x2 / 54)));
    }
    if (r > radius) return -1 / (r * r * r);
    double sum = 0;
    for (size_t n = series.size(); n-- > 1;) sum = sum * r * r / (radius * radius) + double(2 * n) * series[n];
    return sum / (radius * radius * radius);
}

Splitting::Screen Splitting::screen(double k) const {
    if (kind == Kind::kGaussian) {
        const double value = std::exp(-k * k / (4 * beta * beta));
        return {value, -k / (2 * beta * beta) * value};
    }
    const double x = k * radius;
    const auto wave = [&](double t) { return bump(series, t) * Vec3{std::cos(x * t), -t * std::sin(x * t)}; };
    const Vec3 transform = integrate(wave, 0, 1, 3 + int(x / 5));
    return {transform.x, radius * transform.y};
}

// Minus half the integral of the short part over all space.
double Splitting::background() const {
    if (kind == Kind::kReactionField) return 0;
    if (kind == Kind::kGaussian) return -kPi / (2 * beta * beta);
    return -2 * kPi * integrate([&](double r) { return r - r * r * smooth(r); }, 0, radius, 4);
}

}  // namespace tallymd
