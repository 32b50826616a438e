// The one interface that KHDA's rounds see: Z = (BK + σI)⁻¹ V and F = K Z, for many right-hand sides at once.
#pragma once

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
        auto& [Z, F] = solution;
        const Columns scale = column_norms(V).max(1.0);
        const double rounding =
            4 * std::numeric_limits<T>::epsilon() * Vector<T>(penalty_->B.diagonal()).norm() / std::sqrt(size());
        Report report;
        for (double previous = std::numeric_limits<double>::infinity();; previous = report.residual) {
            const Matrix<T> R = V - product(penalty_->B, F, workers) - T(penalty_->sigma) * Z;
            const Columns norms = column_norms(R), allowed = (tolerance * scale).max(rounding * column_norms(F));
            std::vector<Index> open;
            for (Index j = 0; j < V.cols(); ++j)
                if (!(norms[j] <= allowed[j])) open.push_back(j);
            report.residual = (norms / scale).template maxCoeff<Eigen::PropagateNaN>();
            report.converged = open.empty();
            if (open.empty() || !(report.residual < previous / 2) || report.steps >= max_steps()) return report;

            const Index count = open.size();
            Matrix<T> part = Matrix<T>::Zero(size(), padded<T>(count));
            Columns limits = Columns::Ones(part.cols());
            part.leftCols(count) = R(Eigen::indexing::all, open);
            limits.head(count) = allowed(open);
            const Solution<T> change = correct(part, limits, report.steps, workers);
            Z(Eigen::indexing::all, open) += change.coefficients.leftCols(count);
            F(Eigen::indexing::all, open) += change.values.leftCols(count);
        }
    }

protected:
    // Solves for R, aiming at residuals within `limits`, and adds its products with the kernel to `steps`.
    virtual Solution<T> correct(const Matrix<T>& R, const Columns& limits, Index& steps, const Workers& workers) = 0;
    virtual Index max_steps() const { return std::numeric_limits<Index>::max(); }

    std::shared_ptr<Kernel<T>> kernel_;
    std::shared_ptr<const Penalty<T>> penalty_;
};

}  // namespace sshda
