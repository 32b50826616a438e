// The direct solver. S = BKB + σB is symmetric, and (BK + σI)⁻¹ = B S⁻¹.
//
// A component of the graph with no labelled row makes B and S singular. Summing the system over such a component gives
// the mean of Z on it outright, as mean(V) / σ. What remains is consistent, so S may be grounded at one of the
// component's rows without changing the solution.
#pragma once

#include "factor.hpp"
#include "resolvent.hpp"

namespace sshda {

template <class T> class CholeskyResolvent : public ExactResolvent<T> {
public:
    CholeskyResolvent(std::shared_ptr<Kernel<T>> kernel, std::shared_ptr<const Penalty<T>> penalty,
                      const Workers& workers)
        : ExactResolvent<T>(kernel, penalty), S_(kernel->size()), components_(penalty->unlabeled_components()) {
        form(workers);
        for (const auto& rows : components_) {
            T& pivot = entry(rows[0], rows[0]);
            pivot = pivot > 0 ? 2 * pivot : 1;
        }
        S_.factor(workers);
    }

private:
    using ExactResolvent<T>::kernel_;
    using ExactResolvent<T>::penalty_;

    T& entry(Index i, Index j) const { return S_.tile(i / kTile, j / kTile)[j % kTile * kTile + i % kTile]; }

    // Two sparse products, a group of block rows at a time, so that BK takes at most a quarter of a large kernel.
    void form(const Workers& workers) {
        const Sparse<T>& B = penalty_->B;
        const Index n = B.rows(), blocks = block_count(n), strip = n * kTile;
        const Index group = std::min(blocks, std::max(blocks / 4, (Index(1) << 22) / strip + 1));
        const Workers team = workers.for_work(8.0 * B.nonZeros() * n);
        const Buffer<T> KB(group * strip);
        const Scratch<T> spare(team, strip + kTileArea);
        for (Index first = 0; first < blocks; first += group) {
            const Index last = std::min(first + group, blocks);
            team.run(blocks, [&](Index J, Index worker) {
                T *K = spare[worker], *tile = K + strip;
                kernel_->write_strip(J, K);
                for (Index I = first; I < last; ++I) {
                    const Index rows = block_size(n, I), cols = block_size(n, J);
                    T* to = KB.data() + (I - first) * strip + J * kTileArea;
                    multiply_sparse(B, I * kTile, rows, padded<T>(cols), K, kTile, tile, kTile);
                    transpose(tile, kTile, rows, cols, to, kTile);
                    TileMap<T>(to + rows, cols, padded<T>(rows) - rows).setZero();
                }
            });
            team.run(last - first, [&](Index task, Index) {
                const Index I = last - 1 - task;
                for (Index J = 0; J <= I; ++J)
                    multiply_sparse(B, J * kTile, block_size(n, J), padded<T>(block_size(n, I)),
                                    KB.data() + (I - first) * strip, kTile, S_.tile(I, J), kTile);
            });
        }
        for (Index i = 0; i < n; ++i)
            for (typename Sparse<T>::InnerIterator edge(B, i); edge && edge.col() / kTile <= i / kTile; ++edge)
                entry(i, edge.col()) += T(penalty_->sigma) * edge.value();
    }

    Solution<T> correct(const Matrix<T>& R, const Columns&, Index& steps, const Workers& workers) override {
        const Sparse<T>& B = penalty_->B;
        const T sigma = T(penalty_->sigma);
        Matrix<T> Z;
        if (components_.empty()) {
            Z = product(B, S_.solve(R, workers), workers);
        } else {
            Z.setZero(R.rows(), R.cols());
            for (const auto& rows : components_)
                Z(rows, Eigen::indexing::all).rowwise() = (R(rows, Eigen::indexing::all).colwise().mean() / sigma).eval();
            Z +=
                product(B, S_.solve(R - product(B, kernel_->times(Z, workers), workers) - sigma * Z, workers), workers);
            ++steps;
        }
        ++steps;
        Matrix<T> F = kernel_->times(Z, workers);
        return {std::move(Z), std::move(F)};
    }

    TiledCholesky<T> S_;
    std::vector<std::vector<Index>> components_;
};

}  // namespace sshda
