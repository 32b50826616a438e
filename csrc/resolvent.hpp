// The one interface that KHDA's rounds see: Z = (BK + σI)⁻¹ V and F = K Z, for many right-hand sides at once.
#pragma once

#include <array>
#include <utility>

#include "graph.hpp"
#include "kernel.hpp"

namespace sshda {

template <class T> struct Solution {
    Matrix<T> coefficients, values;  // Z and F
};

struct Report {
    Index steps = 0;      // products with the kernel
    double residual = 0;  // of the worst column, relative to its right-hand side
    bool converged = true;
};

template <class T> class Resolvent {
public:
    virtual ~Resolvent() = default;
    virtual Index size() const = 0;
    virtual Index basis_size() const { return size(); }  // the rows of Z

    // Improves `solution`, which may start as zero or as the solution for a similar V. All three are padded.
    virtual Report solve(const Matrix<T>& V, Solution<T>& solution, double tolerance, const Workers& workers) = 0;
};

using Columns = Eigen::Array<double, 1, Eigen::Dynamic>;

template <class T> Columns column_dots(const Matrix<T>& a, const Matrix<T>& b) {
    Columns sums = Columns::Zero(a.cols());
    for (Index i = 0; i < a.rows(); ++i) {
        const T *left = &a(i, 0), *right = &b(i, 0);
        for (Index j = 0; j < a.cols(); ++j) sums[j] += double(left[j]) * right[j];
    }
    return sums;
}

template <class T> Columns column_norms(const Matrix<T>& a) { return column_dots(a, a).sqrt(); }

// Solves with the true kernel, by correcting the columns whose residual is too large until none is. A warm start is
// free, since F gives the residual without a product with K.
template <class T> class ExactResolvent : public Resolvent<T> {
public:
    ExactResolvent(std::shared_ptr<Kernel<T>> kernel, std::shared_ptr<const Penalty<T>> penalty)
        : kernel_(std::move(kernel)), penalty_(std::move(penalty)) {
        require(kernel_->size() == penalty_->B.rows(), "The kernel and the graph differ in size.");
    }

    Index size() const override { return kernel_->size(); }

    Report solve(const Matrix<T>& V, Solution<T>& solution, double tolerance, const Workers& workers) override {
        const double rounding =
            4 * std::numeric_limits<T>::epsilon() * Vector<T>(penalty_->B.diagonal()).norm() / std::sqrt(size());
        const Workers team = workers.for_work(128.0 * V.size());
        Matrix<T> R(size(), V.cols());
        Report report;
        for (double previous = std::numeric_limits<double>::infinity();; previous = report.residual) {
            const auto [scale, norms, values] = residuals(V, solution, R, team);
            const Columns allowed = (tolerance * scale).max(rounding * values);
            std::vector<Index> open;
            for (Index j = 0; j < V.cols(); ++j)
                if (!(norms[j] <= allowed[j])) open.push_back(j);
            report.residual = (norms / scale).template maxCoeff<Eigen::PropagateNaN>();
            report.converged = open.empty();
            if (open.empty() || !(report.residual < previous / 2) || report.steps >= max_steps()) return report;

            const Index count = open.size();
            Matrix<T> part(size(), padded<T>(count));
            team.run_blocks(size(), [&](Index first, Index rows, Index) {
                for (Index i = first; i < first + rows; ++i)
                    for (Index j = 0; j < part.cols(); ++j) part(i, j) = j < count ? R(i, open[j]) : 0;
            });
            Columns limits = Columns::Ones(part.cols());
            limits.head(count) = allowed(open);
            const Solution<T> change = correct(part, limits, report.steps, workers);
            team.run_blocks(size(), [&](Index first, Index rows, Index) {
                for (Index i = first; i < first + rows; ++i)
                    for (Index j = 0; j < count; ++j) {
                        solution.coefficients(i, open[j]) += change.coefficients(i, j);
                        solution.values(i, open[j]) += change.values(i, j);
                    }
            });
        }
    }

protected:
    // Solves for R, aiming at residuals within `limits`, and adds its products with the kernel to `steps`.
    virtual Solution<T> correct(const Matrix<T>& R, const Columns& limits, Index& steps, const Workers& workers) = 0;
    virtual Index max_steps() const { return std::numeric_limits<Index>::max(); }

    std::shared_ptr<Kernel<T>> kernel_;
    std::shared_ptr<const Penalty<T>> penalty_;

private:
    // Writes R = V − BF − σZ, and gives the column norms of V (at least 1), of R and of F, all in one pass.
    std::array<Columns, 3> residuals(const Matrix<T>& V, const Solution<T>& solution, Matrix<T>& R,
                                     const Workers& workers) const {
        const Matrix<T>&Z = solution.coefficients, &F = solution.values;
        const Index cols = V.cols();
        const T sigma = T(penalty_->sigma);
        const Matrix<double> squares =
            sum_over_blocks<double>(size(), 3, cols, workers, [&](Index first, Index rows, double* sums, Index) {
                multiply_sparse(penalty_->B, first, rows, cols, F.data(), cols, &R(first, 0), cols);
                for (Index i = first; i < first + rows; ++i) {
                    R.row(i) = V.row(i) - R.row(i) - sigma * Z.row(i);
                    double* sum = sums;
                    for (const T* row : {&V(i, 0), &std::as_const(R)(i, 0), &F(i, 0)}) {
                        for (Index j = 0; j < cols; ++j) sum[j] += double(row[j]) * row[j];
                        sum += cols;
                    }
                }
            });
        const auto norms = squares.array().sqrt();
        return {norms.row(0).max(1.0), norms.row(1), norms.row(2)};
    }
};

}  // namespace sshda
