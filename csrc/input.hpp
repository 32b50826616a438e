// The caller's rows, read in place, and the frame in which distances between them are computed.
#pragma once

#include <cmath>

#include "product.hpp"

namespace sshda {

// A dense matrix in any layout, or a CSR matrix; optionally, only the rows listed in `taken`.
template <class T> struct Input {
    Index rows = 0, cols = 0;
    Strided<T> values{};
    const std::int64_t* starts = nullptr;  // null if dense
    const std::int64_t* columns = nullptr;
    const std::int64_t* taken = nullptr;
    Index first = 0;

    bool is_sparse() const { return starts != nullptr; }
    Index id(Index i) const { return taken ? taken[first + i] : first + i; }

    Input slice(Index start, Index size) const {
        Input part = *this;
        part.first += start;
        part.rows = size;
        return part;
    }

    auto dense_row(Index i) const {
        using Row = Eigen::Map<const Eigen::Array<T, Eigen::Dynamic, 1>, 0, Eigen::InnerStride<>>;
        return Row(values.at(id(i), 0).data, cols, Eigen::InnerStride<>(values.col_step));
    }

    auto sparse_row(Index i) const {
        return Eigen::Map<const Eigen::Array<T, Eigen::Dynamic, 1>>(values.data + starts[id(i)],
                                                                    starts[id(i) + 1] - starts[id(i)]);
    }
};

// Rows become (x − center) × scale. Without the centre, |x|² + |y|² − 2 x·y loses every digit for data far from the
// origin; without the scale, a power of two, squares overflow or vanish in extreme units.
template <class T> struct Frame {
    using Array = Eigen::Array<T, Eigen::Dynamic, 1>;

    Array center;  // empty for sparse rows, whose products are summed in double instead
    T scale = 1;
    double center_length = 0;

    explicit Frame(const Input<T>& X) {
        T largest = 0;
        for (Index i = 0; i < X.rows && (i < 3 || largest == 0); ++i)
            if (!X.is_sparse()) largest = std::max(largest, X.dense_row(i).abs().maxCoeff());
            else if (X.sparse_row(i).size()) largest = std::max(largest, X.sparse_row(i).abs().maxCoeff());
        if (!X.is_sparse()) {
            // A median of medians of nine rows: near the middle, and unlike the mean not dragged away by an outlier.
            const auto median = [](const Array& a, const Array& b, const Array& c) -> Array {
                return a.min(b).max(a.max(b).min(c));
            };
            const auto row = [&](Index k) -> Array { return X.dense_row((2 * k + 1) * X.rows / 18); };
            center =
                median(median(row(0), row(3), row(6)), median(row(1), row(4), row(7)), median(row(2), row(5), row(8)));
            if (const T typical = center.abs().maxCoeff(); typical > 0) largest = typical;
        }
        if (std::isnormal(largest)) scale = std::ldexp(T(1), -std::ilogb(largest));
        center_length = (center * scale).template cast<double>().matrix().norm();
    }
};

}  // namespace sshda
