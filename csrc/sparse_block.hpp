// A block of sparse rows, stored by column so that two blocks meet in one merge, whatever the width of the matrix.
#pragma once

#include <array>
#include <numeric>
#include <vector>

#include "input.hpp"

namespace sshda {

template <class T> class SparseBlock {
public:
    SparseBlock() = default;

    SparseBlock(const Input<T>& X, T scale) : squares_(Vector<double>::Zero(kTile)) {
        std::vector<Placed> placed;
        for (Index i = 0; i < X.rows; ++i) {
            const auto row = X.sparse_row(i) * scale;
            const std::int64_t* columns = X.columns + X.starts[X.id(i)];
            for (Index k = 0; k < row.size(); ++k) {
                placed.push_back({columns[k], {std::int32_t(i), row[k]}});
                squares_[i] += double(row[k]) * row[k];
            }
        }
        sort_by_column(placed, X.cols);
        entries_.reserve(placed.size());
        for (const auto& [column, entry] : placed) {
            if (columns_.empty() || columns_.back() != column) {
                columns_.push_back(column);
                starts_.push_back(entries_.size());
            }
            entries_.push_back(entry);
        }
        starts_.push_back(entries_.size());
    }

    double square(Index row) const { return squares_[row]; }

    // The products of this block's `rows` with the other's, in kTile columns.
    Matrix<double> dots(const SparseBlock& other, Index rows) const {
        Matrix<double> sums = Matrix<double>::Zero(rows, kTile);
        for (std::size_t p = 0, q = 0; p < columns_.size() && q < other.columns_.size();) {
            const std::int64_t left = columns_[p], right = other.columns_[q];
            if (left == right)
                for (Index i = starts_[p]; i < starts_[p + 1]; ++i) {
                    double* row = &sums(entries_[i].row, 0);
                    const double value = entries_[i].value;
                    for (Index j = other.starts_[q]; j < other.starts_[q + 1]; ++j)
                        row[other.entries_[j].row] += value * other.entries_[j].value;
                }
            p += left <= right;
            q += right <= left;
        }
        return sums;
    }

private:
    struct Entry {
        std::int32_t row;
        T value;
    };
    using Placed = std::pair<std::int64_t, Entry>;

    // A radix sort, since a comparison sort took longer than the products.
    static void sort_by_column(std::vector<Placed>& placed, Index width) {
        constexpr int kBits = 9;
        std::vector<Placed> sorted(placed.size());
        for (int shift = 0; shift < 63 && (width - 1) >> shift; shift += kBits) {
            const auto digit = [&](const Placed& each) { return each.first >> shift & ((1 << kBits) - 1); };
            std::array<Index, (1 << kBits) + 1> places{};
            for (const auto& each : placed) ++places[digit(each) + 1];
            std::partial_sum(places.begin(), places.end(), places.begin());
            for (const auto& each : placed) sorted[places[digit(each)]++] = each;
            placed.swap(sorted);
        }
    }

    std::vector<std::int64_t> columns_, starts_;
    std::vector<Entry> entries_;
    Vector<double> squares_;
};

}  // namespace sshda
