// The core against plain Eigen, with no Python, so that it can run on another processor under an emulator.
#include <cstdio>
#include <cstdlib>

#include "cg.hpp"
#include "cholesky.hpp"

using namespace sshda;

namespace {

void expect(const char* what, double error, double tolerance) {
    std::printf("%-22s %.1e\n", what, error);
    if (!(error <= tolerance)) std::exit(1);
}

template <class T> void check(double tolerance) {
    constexpr Index n = 411, width = 37, count = 5;  // which fill neither the last tile nor the last packet
    const Workers workers{2};
    const Matrix<T> X = Matrix<T>::Random(n, width).array() + 3;
    Matrix<T> distances(n, n);
    std::vector<T> pairs;
    for (Index i = 0; i < n; ++i) {
        distances.row(i) = (X.rowwise() - X.row(i)).rowwise().norm().transpose();
        pairs.insert(pairs.end(), &distances(i, 0), &distances(i, i));
    }
    std::sort(pairs.begin(), pairs.end());

    const auto kernel = std::make_shared<Kernel<T>>(Input<T>{n, width, strided<T>(X)}, 6, workers);
    const Neighbors<T> found = kernel->survey(count, Metric::euclidean, workers);
    Matrix<T> sorted = distances;
    for (Index i = 0; i < n; ++i) std::sort(&sorted(i, 0), &sorted(i, 0) + n);
    expect("neighbours", (found.values(kernel->scale()) - sorted.middleCols(1, count)).cwiseAbs().maxCoeff(), tolerance);

    const double median = kernel->median(workers);
    expect("median", std::abs(median - pairs[pairs.size() / 2]), tolerance);

    kernel->set_bandwidth(median, workers);
    const Matrix<T> K = (-(distances / T(median)).array().square() / 2).exp();
    const Matrix<T> V = Matrix<T>::Random(n, padded<T>(3));
    expect("product with K", (kernel->times(V, workers) - K * V).norm() / V.norm(), tolerance);

    const Ids labels = Ids::NullaryExpr(n, [](Index i) { return i < 20 ? i % 2 : -1; });
    const Sparse<T> W = affinity<T>(found.ids(), Matrix<T>::Ones(n, count));
    const auto penalty = std::make_shared<const Penalty<T>>(W, labels, Vector<double>::Constant(2, 0.05), 1, true, 0.01);
    const auto residual = [&](Resolvent<T>&& resolvent) {
        Solution<T> solution{0 * V, 0 * V};
        resolvent.solve(V, solution, tolerance / 10, workers);
        const Matrix<T>& Z = solution.coefficients;
        return (penalty->B * Matrix<T>(K * Z) + T(0.01) * Z - V).norm() / V.norm();
    };
    expect("Cholesky", residual(CholeskyResolvent<T>(kernel, penalty, workers)), 10 * tolerance);
    const Matrix<T> features = K.leftCols(padded<T>(16)) / 4;
    const auto nystrom = std::make_shared<const NystromResolvent<T>>(features, *penalty, workers);
    expect("conjugate gradients", residual(CgResolvent<T>(kernel, penalty, nystrom, 500)), 10 * tolerance);
}

}  // namespace

int main() {
    check<float>(1e-4);
    check<double>(1e-10);
}
