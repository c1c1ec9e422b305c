#include "src/plan/splitting.h"

#include <algorithm>
#include <array>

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

// The bump is a polynomial in 1 - t^2 with no constant term, so the pair force falls to zero at the radius. Its weights
// minimise the mesh's force error in water at order 4; benchmarks/fit_splitting.py derives them for two ratios of
// spacing to radius. The error is then 0.6 of a prolate spheroidal bump's, at the force jump of Ewald's Gaussian.
Splitting Splitting::polynomial(double radius, double spacing) {
    constexpr double kFineRatio = 0.12, kCoarseRatio = 0.16;
    constexpr std::array<double, kFewTerms + 1> kFine = {0, 0.0027, 0.0185, 0.1546, 0.3383, 0.4859};
    constexpr std::array<double, kFewTerms + 1> kCoarse = {0, 0.0077, 0.0229, 0.2629, 0.2025, 0.504};
    const double coarseness = std::clamp((spacing / radius - kFineRatio) / (kCoarseRatio - kFineRatio), 0.0, 1.0);
    const auto inSquare = [&](double t2) {
        return std::lerp(polynomialAt(kFine, 1 - t2), polynomialAt(kCoarse, 1 - t2), coarseness);
    };
    std::vector<double> series = fitPolynomial(inSquare, kFewTerms + 1);
    for (size_t n = 0; n < series.size(); n++) series[n] /= double(2 * n + 1);
    const double area = polynomialAt(series, 1);
    for (double& coefficient : series) coefficient /= area;
    return {Kind::kPolynomial, radius, 0, series};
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
    const Vec3 transform = integrate(wave, 0, 1, 2 + int(x / 5));
    return {transform.x, radius * transform.y};
}

// Minus half the integral of the short part over all space.
double Splitting::background() const {
    if (kind == Kind::kReactionField) return 0;
    if (kind == Kind::kGaussian) return -kPi / (2 * beta * beta);
    return -2 * kPi * integrate([&](double r) { return r - r * r * smooth(r); }, 0, radius, 4);
}

}  // namespace tallymd
