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
          keys_(Matrix<T>::Constant(rows, count, kNone)),
          ids_(Matrix<std::int64_t>::Constant(rows, count, -1)),
          worst_(Vector<T>::Constant(round_up(rows, kTile), kNone)) {}

    Index size() const { return ids_.rows(); }
    Index count() const { return ids_.cols(); }

    // Nearest first; −1 where too few rows were offered.
    const Matrix<std::int64_t>& ids() const { return ids_; }

    // Cosine similarities, or distances in a frame of this scale.
    Matrix<T> values(T scale) const {
        if (metric_ == Metric::cosine) return (1 - keys_.array() / 2).max(T(-1)).min(T(1));
        return keys_.array().sqrt() / scale;
    }

    // Offers b's rows to a's, and with `BothWays`, for which b's ids must be consecutive, a's rows to b's.
    template <bool BothWays> void offer(const T* tile, const RowBlock<T>& a, const RowBlock<T>& b, bool skip_self) {
        const Index cols = b.size();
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

    void insert(Index row, Index id, T key) {
        T* keys = &keys_(row, 0);
        std::int64_t* ids = &ids_(row, 0);
        Index at = count() - 1;
        for (; at > 0 && key < keys[at - 1]; --at) {
            keys[at] = keys[at - 1];
            ids[at] = ids[at - 1];
        }
        keys[at] = key;
        ids[at] = id;
        worst_[row] = keys[count() - 1];
    }

    Metric metric_;
    Matrix<T> keys_;
    Matrix<std::int64_t> ids_;
    Vector<T> worst_;
};

}  // namespace sshda
