// The system for a kernel of low rank, K ≈ ΦΦᵀ: a solver in its own right, and the preconditioner of the exact one.
#pragma once

#include <Eigen/Cholesky>

#include "resolvent.hpp"

namespace sshda {

// F = Φw with w = (ΦᵀBΦ + σI)⁻¹ ΦᵀV. Its coefficients are w.
template <class T> class NystromResolvent : public Resolvent<T> {
public:
    // `features` is Φ, padded. It is not copied, and must outlive this.
    NystromResolvent(const View<T>& features, const Penalty<T>& penalty, const Workers& workers)
        : features_(strided<T>(features)), n_(features.rows()), rank_(features.cols()) {
        require(n_ == penalty.B.rows() && rank_ == padded<T>(rank_),
                "The features must be padded, with a row for each row.");
        const Workers team = workers.for_work(double(n_) * rank_ * rank_ / 2);
        const Scratch<T> spare(team, kTile * rank_);
        Matrix<double> system =
            sum_over_blocks<T>(n_, rank_, rank_, team, [&](Index first, Index size, T* sum, Index worker) {
                multiply_sparse(penalty.B, first, size, rank_, features_.data, features_.row_step, spare[worker],
                                rank_);
                for (Index j = 0; j < rank_; j += kPanel<T>)  // the lower triangle
                    multiply(rank_ - j, std::min(kPanel<T>, rank_ - j), size, features_.at(first, j).transposed(),
                             spare[worker] + j, rank_, sum + j * rank_ + j, rank_, Update::add);
            });
        // Rounding in T can leave ΦᵀBΦ indefinite by more than a tiny σ.
        const double rounding = std::numeric_limits<T>::epsilon() * system.trace();
        system.diagonal().array() += penalty.sigma;
        for (double shift = rounding; factor_.compute(system).info() != Eigen::Success; shift *= 10) {
            require(shift > 0 && std::isfinite(shift), "The features are not finite.");
            system.diagonal().array() += shift;
        }
    }

    Index size() const override { return n_; }
    Index basis_size() const override { return rank_; }

    Solution<T> apply(const Matrix<T>& V, const Workers& workers) const {
        const Index cols = V.cols();
        const Matrix<double> projected = sum_over_blocks<T>(
            n_, rank_, cols, workers.for_work(double(n_) * rank_ * cols), [&](Index first, Index size, T* sum, Index) {
                multiply(rank_, cols, size, features_.at(first, 0).transposed(), &V(first, 0), cols, sum, cols,
                         Update::add);
            });
        Matrix<T> weights = factor_.solve(projected).template cast<T>();
        Matrix<T> values = product(features_, n_, weights, workers);
        return {std::move(weights), std::move(values)};
    }

    Report solve(const Matrix<T>& V, Solution<T>& solution, double, const Workers& workers) override {
        solution = apply(V, workers);
        return {};
    }

private:
    Strided<T> features_;
    Index n_, rank_;
    Eigen::LLT<Matrix<double>> factor_;
};

}  // namespace sshda
