// The three-dimensional transform as planes of constant a, then slices of constant b. Each is one thread's task under
// one FFTW plan, so no bit depends on the number of threads. Plans are estimated: timing could choose differently
// from one run to the next.
#include "src/backend/cpu/mesh.h"

#include <algorithm>

#include "src/model/errors.h"

namespace tallymd::cpu {
namespace {

int roundUp(int value, int unit) { return (value + unit - 1) / unit * unit; }
fftwf_complex* asComplex(float* values) { return reinterpret_cast<fftwf_complex*>(values); }

}  // namespace

MeshSolver::Array MeshSolver::zeros(size_t size) {
    Array array(fftwf_alloc_real(size));
    if (!array) throw std::bad_alloc();
    std::fill_n(array.get(), size, 0.0f);
    return array;
}

MeshSolver::MeshSolver(const Mesh& mesh, const Kernels& kernels, int threads) : kernels_(kernels) {
    const auto [na, nb, nc] = mesh.grid;
    tables_ = {mesh.screen.data(),
               int(mesh.screen.size()),
               mesh.screenSpacing,
               {mesh.deconvolution[0].data(), mesh.deconvolution[1].data(), mesh.deconvolution[2].data()},
               {na, nb, nc}};
    const int row = roundUp(nc + mesh.order - 1, 4);
    if (double(na) * (double(nb) * (row + 8) + 4 * Sums::kPage) > INT32_MAX) {
        throw ResourceError("the PME grid has more than 2^31 points, which is too many for the CPU back end");
    }
    shape_ = {.size = {na, nb, nc},
              .order = mesh.order,
              .row = row,
              .plane = 4 * wholePages(nb * row / 4),
              .spline = mesh.window.coefficients()};
    row_ = roundUp(nc / 2 + 1, 4);
    plane_ = roundUp(nb * row_, 16) + 8;  // an odd number of cache lines, so that a slice does not crowd one cache set
    slice_ = roundUp(na * row_, 16);
    spectrum_ = zeros(2 * size_t(na) * plane_);
    potential_ = zeros(size_t(na) * shape_.plane + 4);  // the gather reads whole Quads
    influence_ = zeros(size_t(nb) * slice_);
    for (int thread = 0; thread < threads; thread++) scratch_.push_back(zeros(std::max(shape_.plane, 2 * slice_)));

    float* const scratch = scratch_[0].get();
    fftwf_complex* const spectrum = asComplex(spectrum_.get());
    const fftwf_iodim planeIn[] = {{nb, row, row_}, {nc, 1, 1}}, planeOut[] = {{nb, row_, row}, {nc, 1, 1}};
    const fftwf_iodim sliceIn{na, plane_, row_}, sliceOut{na, row_, plane_}, columns{row_, 1, 1};
    planeForward_.reset(fftwf_plan_guru_dft_r2c(2, planeIn, 0, nullptr, scratch, spectrum, FFTW_ESTIMATE));
    planeBackward_.reset(fftwf_plan_guru_dft_c2r(2, planeOut, 0, nullptr, spectrum, potential_.get(), FFTW_ESTIMATE));
    sliceForward_.reset(
        fftwf_plan_guru_dft(1, &sliceIn, 1, &columns, spectrum, asComplex(scratch), FFTW_FORWARD, FFTW_ESTIMATE));
    sliceBackward_.reset(
        fftwf_plan_guru_dft(1, &sliceOut, 1, &columns, asComplex(scratch), spectrum, FFTW_BACKWARD, FFTW_ESTIMATE));
    if (!planeForward_ || !planeBackward_ || !sliceForward_ || !sliceBackward_) {
        throw ResourceError("FFTW could not plan the transforms of the PME grid");
    }
}

void MeshSolver::forwardPlane(int a, Sums& charges, float* scratch) {
    const int quads = shape_.plane / 4, nc = shape_.size[2];
    std::fill_n(scratch, shape_.plane, 0.0f);
    charges.collect(a * quads, (a + 1) * quads, reinterpret_cast<Quad*>(scratch));
    for (int b = 0; b < shape_.size[1]; b++) {
        float* const row = scratch + b * shape_.row;
        for (int c = shape_.order - 2; c >= 0; c--) row[c] += row[nc + c];
    }
    fftwf_execute_dft_r2c(planeForward_.get(), scratch, asComplex(spectrum_.get()) + size_t(a) * plane_);
}

void MeshSolver::solveSlice(int b, const Lattice<float>& box, bool newBox, float* scratch, StepSums* sums) {
    fftwf_complex *const slice = asComplex(spectrum_.get()) + b * row_, *const values = asComplex(scratch);
    float* const factors = influence_.get() + size_t(b) * slice_;
    fftwf_execute_dft(sliceForward_.get(), slice, values);
    const int nc = shape_.size[2];
    for (int a = 0; a < shape_.size[0] && (newBox || sums != nullptr); a++) {
        for (int c = 0; c <= nc / 2; c++) {
            const Influence point = influence(tables_, box, a, b, c);
            factors[a * row_ + c] = point.value;
            if (sums == nullptr) continue;
            // All but the first and the middle frequency along c stand for their mirror images too.
            const float* const q = values[a * row_ + c];
            const double weight = (c == 0 || 2 * c == nc ? 0.5 : 1.0) * (double(q[0]) * q[0] + double(q[1]) * q[1]);
            sums->energy.term[kCoulombTerm] += weight * point.value;
            sums->virial += weight * point.virial.as<double>();
        }
    }
    kernels_.solve(scratch, factors, slice_);
    fftwf_execute_dft(sliceBackward_.get(), values, slice);
}

void MeshSolver::backwardPlane(int a) {
    float* const plane = potential_.get() + size_t(a) * shape_.plane;
    fftwf_execute_dft_c2r(planeBackward_.get(), asComplex(spectrum_.get()) + size_t(a) * plane_, plane);
    for (int b = 0; b < shape_.size[1]; b++) {
        float* const row = plane + b * shape_.row;
        for (int c = 0; c < shape_.order - 1; c++) row[shape_.size[2] + c] = row[c];
    }
}

void MeshSolver::solve(ThreadPool& pool, Sums& charges, const Box& box, StepSums* sums) {
    const Lattice<float> lattice(box);
    const bool newBox = !(box == tabulatedBox_);
    std::vector<Padded<StepSums>> parts(sums != nullptr ? shape_.size[1] : 0);
    pool.forEach(shape_.size[0], [&](int a, int thread) { forwardPlane(a, charges, scratch_[thread].get()); });
    pool.forEach(shape_.size[1], [&](int b, int thread) {
        solveSlice(b, lattice, newBox, scratch_[thread].get(), sums != nullptr ? &parts[b] : nullptr);
    });
    pool.forEach(shape_.size[0], [&](int a, int) { backwardPlane(a); });
    tabulatedBox_ = box;
    for (const StepSums& part : parts) *sums += part;
}

}  // namespace tallymd::cpu
