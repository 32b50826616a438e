// The Cholesky factorisation S = L Lᵀ of a matrix in tiles, and solves with it.
#pragma once

#include <Eigen/Cholesky>

#include "product.hpp"
#include "tiles.hpp"

namespace sshda {

struct Breakdown : std::runtime_error {
    Breakdown() : std::runtime_error("The system is too ill-conditioned for a Cholesky factorisation.") {}
};

template <class T> class TiledCholesky {
public:
    explicit TiledCholesky(Index n) : n_(n), blocks_(block_count(n)), tiles_(tile_count(blocks_)) {}

    // For the caller to fill with the transpose of block (I, J) of S, I ≥ J, padded. It becomes the transpose of L's
    // block, or on the diagonal its inverse, so that every step is a `multiply`.
    T* tile(Index I, Index J) const { return tiles_(I, J); }

    void factor(const Workers& workers) {
        std::vector<std::pair<Index, Index>> order;
        for (Index J = 0; J < blocks_; ++J)
            for (Index I = J; I < blocks_; ++I) order.emplace_back(I, J);
        const Workers team = workers.for_work(double(n_) * n_ * n_ / 6);
        const Scratch<T> spare(team, kTileArea);
        Progress done(blocks_);  // the finished tiles of each block row
        team.run(order.size(), [&](Index task, Index worker) {
            const auto [I, J] = order[task];
            const Index rows = height(J), cols = padded<T>(height(I));
            const Progress::Step step{done, I};
            for (Index k = 0; k < J; ++k) {
                done.wait(I, k + 1);
                done.wait(J, k + 1);
                for (Index j = 0; j < cols; j += kPanel<T>) {
                    const Index width = std::min(kPanel<T>, cols - j),
                                upper = I == J ? std::min(rows, j + width) : rows;
                    multiply(upper, width, kTile, j ? transposed(J, k).cached() : transposed(J, k), tile(I, k) + j,
                             kTile, tile(I, J) + j, kTile, Update::subtract);
                }
            }
            if (I == J) return invert_factor(TileMap<T>(tile(J, J), rows, rows));
            done.wait(J, J + 1);
            for (Index i = 0; i < rows; i += kPanel<T>) {  // the factor is a triangle
                const Index size = std::min(kPanel<T>, rows - i);
                multiply(size, cols, i + size, plain(J, J).at(i, 0), tile(I, J), kTile, spare[worker] + i * kTile,
                         kTile);
            }
            TileMap<T>(tile(I, J), rows, cols) = TileMap<T>(spare[worker], rows, cols);
        });
    }

    // S⁻¹ V, for a padded V. Each block starts on the earlier ones as soon as they are done.
    Matrix<T> solve(Matrix<T> V, const Workers& workers) const {
        const Index cols = V.cols();
        const Workers team = workers.for_work(0.5 * n_ * n_ * cols);
        Matrix<T> Y(n_, cols);
        const auto sweep = [&](Matrix<T>& from, Matrix<T>& to, bool forward) {
            const auto block = [&](Index turn) { return forward ? turn : blocks_ - 1 - turn; };
            Progress done(blocks_);
            team.run(blocks_, [&](Index turn, Index) {
                const Index I = block(turn);
                const Progress::Step step{done, I};
                T* rest = &from(I * kTile, 0);
                for (Index earlier = 0; earlier < turn; ++earlier) {
                    const Index J = block(earlier);
                    done.wait(J, 1);
                    multiply(height(I), cols, height(J), forward ? transposed(I, J) : plain(J, I), &to(J * kTile, 0),
                             cols, rest, cols, Update::subtract);
                }
                multiply(height(I), cols, height(I), forward ? plain(I, I) : transposed(I, I), rest, cols,
                         &to(I * kTile, 0), cols);
            });
        };
        sweep(V, Y, true);
        sweep(Y, V, false);
        return V;
    }

private:
    Index height(Index block) const { return block_size(n_, block); }
    Strided<T> plain(Index I, Index J) const { return {tile(I, J), kTile, 1}; }
    Strided<T> transposed(Index I, Index J) const { return plain(I, J).transposed(); }

    static void invert_factor(TileMap<T> S) {
        using Square = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>;
        const Eigen::LLT<Square> llt(S.transpose());
        if (llt.info() != Eigen::Success) throw Breakdown();
        Square inverse = Square::Identity(S.rows(), S.cols());
        for (Index j = 0; j < S.cols(); j += kPanel<T>) {  // the inverse is triangular too
            const Index rest = S.cols() - j;
            const auto corner = llt.matrixLLT().bottomRightCorner(rest, rest);
            corner.template triangularView<Eigen::Lower>().solveInPlace(
                inverse.block(j, j, rest, std::min(rest, kPanel<T>)));
        }
        S = inverse;
    }

    Index n_, blocks_;
    TileStore<T> tiles_;
};

}  // namespace sshda
