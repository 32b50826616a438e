// Each row's nearest rows so far, updated from tiles of squared distances.
#pragma once

#include "rows.hpp"

namespace sshda {

enum class Metric { cosine, euclidean };

// A block of rows, and the number by which each is known.
template <class T> struct RowBlock {
    const Rows<T>& rows;
    Index block;
    const Input<T>& input;  // which `rows` was packed from

    Index size() const { return block_size(rows.size(), block); }
    Index id(Index i) const { return input.id(block * kTile + i); }
};

template <class T> class Neighbors {
public:
    Neighbors(Index rows, Index count, Metric metric)
        : metric_(metric),
          count_(count),
          keys_(Matrix<T>::Constant(rows, 1 + padded<T>(count), kNone)),
          ids_(Matrix<T>::Constant(rows, keys_.cols(), std::bit_cast<T>(Id(-1)))),
          worst_(Vector<T>::Constant(round_up(rows, kTile), kNone)) {
        require(rows <= std::numeric_limits<Id>::max(), "Too many rows for float32.");
        keys_.col(0).setConstant(-kNone);
    }

    Index size() const { return ids_.rows(); }

    // Nearest first; −1 where too few rows were offered.
    Matrix<std::int64_t> ids() const {
        return ids_.middleCols(1, count_).unaryExpr([](T bits) { return std::int64_t(std::bit_cast<Id>(bits)); });
    }

    // Cosine similarities, or distances in a frame of this scale.
    Matrix<T> values(T scale) const {
        const auto keys = keys_.middleCols(1, count_).array();
        if (metric_ == Metric::cosine) return (1 - keys / 2).max(T(-1)).min(T(1));
        return keys.sqrt() / scale;
    }

    // Tiles from frames of several scales can be compared, once each one's is given as a multiple of a common scale.
    void expect_scale(double relative) { rescaling_ = T(1 / (relative * relative)); }

    // Offers b's rows to a's, and with `BothWays`, for which b's ids must be consecutive, a's rows to b's.
    template <bool BothWays> void offer(const T* tile, const RowBlock<T>& a, const RowBlock<T>& b, bool skip_self) {
        const Index cols = b.size();
        const Packet<T> rescaling = broadcast(rescaling_);
        const T *lengths = b.rows.lengths(b.block), *inverses = b.rows.inverse_lengths(b.block);
        const T* column_worst = BothWays ? &worst_[b.id(0)] : nullptr;
        for (Index i = 0; i < a.size(); ++i) {
            const Index row = a.id(i);
            const Packet<T> length = broadcast(a.rows.lengths(a.block)[i]);
            const Packet<T> inverse = broadcast(a.rows.inverse_lengths(a.block)[i]);
            for (Index j = 0; j < cols; j += kLanes<T>) {
                Packet<T> key = load(tile + i * kTile + j);
                if (metric_ == Metric::cosine) {
                    // 2 − 2 cos = (d² − (|x| − |y|)²) / (|x| |y|). A zero row gives NaN, and has cosine 0 with any row.
                    const Packet<T> gap = psub(length, load(lengths + j));
                    key = pmul(psub(key, pmul(gap, gap)), pmul(inverse, load(inverses + j)));
                    key = Eigen::internal::pselect(Eigen::internal::pcmp_eq(key, key), key, broadcast(T(2)));
                } else {
                    key = pmul(key, rescaling);
                }
                const unsigned within = lanes_within<T>(cols - j);
                const unsigned for_row = less<T>(key, broadcast(worst_[row])) & within;
                const unsigned for_columns = BothWays ? less<T>(key, load(column_worst + j)) & within : 0;
                if (!(for_row | for_columns)) continue;
                T keys[kLanes<T>];
                pstoreu(keys, key);
                for_each_bit(for_row, [&](Index lane) {
                    const Index other = b.id(j + lane);
                    if (keys[lane] < worst_[row] && !(skip_self && other == row)) insert(row, other, keys[lane]);
                });
                for_each_bit(for_columns, [&](Index lane) { insert(b.id(j + lane), row, keys[lane]); });
            }
        }
    }

private:
    static constexpr T kNone = std::numeric_limits<T>::infinity();

    using Id = std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>;

    // A branch here would be mispredicted every time. Instead each place keeps its entry, takes the one before it, or
    // takes the new one.
    void insert(Index row, Index id, T key) {
        using namespace Eigen::internal;
        const Packet<T> new_key = broadcast(key), new_id = broadcast(std::bit_cast<T>(Id(id)));
        worst_[row] = std::max(key, keys_(row, count_ - 1));
        for (Index at = keys_.cols() - kLanes<T>; at > 0; at -= kLanes<T>) {
            T *keys = &keys_(row, at), *ids = &ids_(row, at);
            const Packet<T> moves = pcmp_lt(new_key, load(keys)), follows = pcmp_lt(new_key, load(keys - 1));
            pstoreu(keys, pselect(moves, pselect(follows, load(keys - 1), new_key), load(keys)));
            pstoreu(ids, pselect(moves, pselect(follows, load(ids - 1), new_id), load(ids)));
        }
    }

    Metric metric_;
    Index count_;
    T rescaling_ = 1;
    Matrix<T> keys_, ids_;  // sorted, after a sentinel; the ids' bits travel in lanes of T
    Vector<T> worst_;
};

}  // namespace sshda
