// Preconditioned conjugate gradients for (BK + σI) Z = R, all columns sharing each product with K.
//
// With K̃ = ΦΦᵀ and G̃ = K̃(BK̃ + σI)⁻¹, the first step is Z = (BK̃ + σI)⁻¹ R. It leaves the residual B(K̃ − K)Z, which
// is B times something known. From there on the unknown is u in Z += Bu, and the system (KB + σI) u = (K̃ − K)Z. Both
// it and its preconditioner (I − G̃B) / σ are self-adjoint in the inner product of B, which may be singular.
#pragma once

#include <utility>

#include "nystrom.hpp"

namespace sshda {

template <class T> class CgResolvent : public ExactResolvent<T> {
public:
    CgResolvent(std::shared_ptr<Kernel<T>> kernel, std::shared_ptr<const Penalty<T>> penalty,
                std::shared_ptr<const NystromResolvent<T>> preconditioner, Index max_steps)
        : ExactResolvent<T>(kernel, penalty), preconditioner_(std::move(preconditioner)), max_steps_(max_steps) {
        require(preconditioner_->size() == kernel->size(), "The kernel and its preconditioner differ in size.");
    }

private:
    using ExactResolvent<T>::kernel_;
    using ExactResolvent<T>::penalty_;

    Index max_steps() const override { return max_steps_; }

    Solution<T> correct(const Matrix<T>& R, const Columns& limits, Index& steps, const Workers& workers) override {
        const T sigma = T(penalty_->sigma);
        const auto B = [&](const Matrix<T>& V) { return product(penalty_->B, V, workers); };
        const auto G = [&](const Matrix<T>& V) { return preconditioner_->apply(V, workers).values; };
        const auto ratio = [](const Columns& a, const Columns& b) -> Vector<T> {
            return (b > 0).select(a / b, 0).cast<T>();
        };

        Matrix<T> r = G(R);
        Matrix<T> Z = (R - B(r)) / sigma;
        Matrix<T> F = kernel_->times(Z, workers);
        r -= F;
        Matrix<T> p = Matrix<T>::Zero(R.rows(), R.cols());
        Columns energy = Columns::Zero(R.cols());
        for (++steps; steps < max_steps_; ++steps) {
            const Matrix<T> Br = B(r);
            if (!(column_norms(Br) > 0.9 * limits).any()) break;
            const Matrix<T> s = (r - G(Br)) / sigma;
            const Columns previous = std::exchange(energy, column_dots(s, Br));
            p = s + p * ratio(energy, previous).asDiagonal();
            const Matrix<T> Bp = B(p), KBp = kernel_->times(Bp, workers), q = KBp + sigma * p;
            const Vector<T> length = ratio(energy, column_dots(q, Bp));
            Z += Bp * length.asDiagonal();
            F += KBp * length.asDiagonal();
            r -= q * length.asDiagonal();
        }
        return {std::move(Z), std::move(F)};
    }

    std::shared_ptr<const NystromResolvent<T>> preconditioner_;
    Index max_steps_;
};

}  // namespace sshda
