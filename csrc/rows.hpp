// Rows laid out once so that any tile of their squared distances is cheap.
#pragma once

#include <algorithm>
#include <limits>

#include "dots.hpp"
#include "sparse_block.hpp"

namespace sshda {

template <class T> class Rows {
public:
    Rows(const Input<T>& X, const Frame<T>& frame, const Workers& workers = {})
        : rows_(X.rows),
          cols_(X.cols),
          squares_(Vector<T>::Zero(round_up(rows_, kTile))),
          lengths_(squares_),
          inverse_lengths_(squares_),
          blocks_(X.is_sparse() ? block_count(rows_) : 0),
          panels_(X.is_sparse() ? 0 : round_up(rows_, kPanel<T>) * cols_) {
        const double work = X.is_sparse() ? 3e4 * rows_ : 32.0 * rows_ * cols_;
        workers.for_work(work).run_blocks(rows_, [&](Index first, Index size, Index) {
            if (X.is_sparse()) return pack_sparse(X, frame, first, size);
            for (Index i = first; i < first + size; i += kPanel<T>)
                pack_dense(X, frame, i, std::min(kPanel<T>, rows_ - i));
        });
    }

    Index size() const { return rows_; }
    Index width() const { return cols_; }
    bool is_sparse() const { return !blocks_.empty(); }

    // The work of one distance, in multiply-adds, with what is usually done to it afterwards.
    double pair_work() const { return 64.0 + (is_sparse() ? 256 : cols_); }

    // Each row's distance from the origin, less the centre's so that differences keep their digits, and its inverse.
    const T* lengths(Index block) const { return &lengths_[block * kTile]; }
    const T* inverse_lengths(Index block) const { return &inverse_lengths_[block * kTile]; }

    // tile(i, j) = the squared distance between row i of block I and row j of `other`'s block J, in their common frame.
    // Equal rows give exactly 0. Columns are written up to a whole number of packets.
    void distances(Index I, const Rows& other, Index J, T* tile) const {
        if (is_sparse()) sparse_distances(I, other, J, tile);
        else dense_distances(I, other, J, tile);
    }

private:
    T* panel(Index row) const { return panels_.data() + row * cols_; }

    void pack_dense(const Input<T>& X, const Frame<T>& frame, Index first, Index size) {
        constexpr Index width = kPanel<T>;
        Eigen::Array<T, width, kTile, Eigen::RowMajor> centered;
        if (size < width) centered.bottomRows(width - size).setZero();
        Eigen::Array<double, width, 1> length_squares = Eigen::Array<double, width, 1>::Zero();
        for (Index k = 0; k < cols_; k += kTile) {
            const Index depth = std::min(kTile, cols_ - k);
            const T* center = &frame.center[k];
            for (Index i = 0; i < size; ++i) {
                const T* from = X.values.at(X.id(first + i), k).data;
                for (Index j = 0; j < depth; ++j)
                    centered(i, j) = (from[j * X.values.col_step] - center[j]) * frame.scale;
            }
            T* to = panel(first) + k * width;
            transpose(centered.data(), kTile, width, depth, to, width);
            add_panel_squares(to, depth, &squares_[first]);
            for (Index j = 0; j < depth; ++j, to += width) {
                const double shift = center[j] * frame.scale;
                for (Index i = 0; i < width; ++i) length_squares[i] += (to[i] + shift) * (to[i] + shift);
            }
        }
        for (Index i = 0; i < size; ++i) set_length(first + i, std::sqrt(length_squares[i]), frame);
    }

    void pack_sparse(const Input<T>& X, const Frame<T>& frame, Index first, Index size) {
        const auto& block = blocks_[first / kTile] = SparseBlock<T>(X.slice(first, size), frame.scale);
        for (Index i = 0; i < size; ++i) set_length(first + i, std::sqrt(block.square(i)), frame);
    }

    void set_length(Index row, double length, const Frame<T>& frame) {
        lengths_[row] = T(length - frame.center_length);
        inverse_lengths_[row] = length > 0 ? T(1 / length) : std::numeric_limits<T>::quiet_NaN();
    }

    void dense_distances(Index I, const Rows& other, Index J, T* tile) const {
        constexpr Index width = kPanel<T>;
        const Index rows = block_size(rows_, I), cols = padded<T>(block_size(other.rows_, J));
        constexpr Index strip = kPanelStrip<T>;
        const bool is_diagonal = this == &other && I == J;
        for (Index k = 0; k < cols_; k += kTile) {
            const Index depth = std::min(kTile, cols_ - k), next = (k + depth) * width;
            const Index ahead = std::min(kTile, cols_ - k - depth) * width * strip / kTile;
            for (Index j = 0; j < cols; j += width)
                for (Index i = is_diagonal ? j : 0; i < rows; i += strip) {
                    // The next columns of both operands arrive a little with each strip.
                    const T *left = panel(I * kTile + i / width * width), *right = other.panel(J * kTile + j);
                    prefetch(left, next + (j + i % width) / strip * ahead, ahead);
                    prefetch(right, next + i / strip * ahead, ahead);
                    panel_dots(left + k * width + i % width, std::min(strip, rows - i), right + k * width, cols - j,
                               depth, tile + i * kTile + j, k ? Update::add : Update::assign);
                }
        }
        if (is_diagonal)
            for (Index i = width; i < rows; i += width) {
                const Index size = std::min(width, rows - i);
                transpose(tile + i * kTile, kTile, size, i, tile + i, kTile);
                TileMap<T>(tile + i + size, i, padded<T>(size) - size).setZero();
            }
        const T* other_squares = &other.squares_[J * kTile];
        for (Index i = 0; i < rows; ++i) {
            const T square = squares_[I * kTile + i];
            T* row = tile + i * kTile;
            for (Index j = 0; j < cols; ++j) row[j] = not_negative(square + other_squares[j] - 2 * row[j]);
        }
    }

    void sparse_distances(Index I, const Rows& other, Index J, T* tile) const {
        const SparseBlock<T>&a = blocks_[I], &b = other.blocks_[J];
        const Index rows = block_size(rows_, I), cols = padded<T>(block_size(other.rows_, J));
        const Matrix<double> dots = a.dots(b, rows);
        for (Index i = 0; i < rows; ++i)
            for (Index j = 0; j < cols; ++j) {
                const double squares = a.square(i) + b.square(j), distance = squares - 2 * dots(i, j);
                tile[i * kTile + j] = distance < 1e-14 * squares ? 0 : not_negative(T(distance));
            }
    }

    // Rounding can give less than 0, and a row beyond the range of T gives NaN.
    static T not_negative(T distance) {
        const T finite = distance < std::numeric_limits<T>::max() ? distance : std::numeric_limits<T>::max();
        return finite > 0 ? finite : 0;
    }

    Index rows_, cols_;
    Vector<T> squares_, lengths_, inverse_lengths_;
    std::vector<SparseBlock<T>> blocks_;
    Buffer<T> panels_;
};

// Turns a tile of squared distances into exp(−gamma d²). Values that could make subnormal products become 0.
template <class T> void exponentiate(T* tile, Index rows, Index cols, double gamma) {
    const Packet<T> factor = broadcast(T(-std::min<double>(gamma, std::numeric_limits<T>::max())));
    const Packet<T> floor = broadcast(T(sizeof(T) == 4 ? -60 : -600));
    for (Index i = 0; i < rows; ++i)
        for (T* at = tile + i * kTile; at < tile + i * kTile + cols; at += kLanes<T>) {
            using namespace Eigen::internal;
            const Packet<T> power = pmul(load(at), factor);
            pstoreu(at, pand(pexp(pmax(power, floor)), pcmp_lt(floor, power)));
        }
}

template <class T> double gamma_for(double bandwidth, const Frame<T>& frame) {
    return 0.5 / std::pow(bandwidth * frame.scale, 2);
}

}  // namespace sshda
