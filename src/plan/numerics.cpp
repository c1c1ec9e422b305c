#include "src/plan/numerics.h"

#include <Eigen/LU>

#include "kernels/physics/vector.h"

namespace tallymd {

std::vector<double> solveLinear(const std::vector<double>& matrix, const std::vector<double>& b) {
    const auto size = Eigen::Index(std::lround(std::sqrt(matrix.size())));
    const Eigen::PartialPivLU<Eigen::MatrixXd> lu(Eigen::MatrixXd::Map(matrix.data(), size, size).transpose());
    std::vector<double> x(b.size());
    for (size_t first = 0; first < b.size(); first += size)
        Eigen::VectorXd::Map(&x[first], size) = lu.solve(Eigen::VectorXd::Map(&b[first], size));
    return x;
}

std::vector<double> fitPolynomial(const std::function<double(double)>& f, int terms) {
    std::vector<double> powers, values;
    for (int point = 0; point < terms; point++) {
        const double x = std::cos(kPi * (point + 0.5) / terms);
        values.push_back(f(x));
        for (int n = 0; n < terms; n++) powers.push_back(std::pow(x, n));
    }
    return solveLinear(powers, values);
}

}  // namespace tallymd
