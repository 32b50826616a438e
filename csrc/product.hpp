// Matrix products on operands that are used where they lie.
//
// A BLAS repacks both operands in every call, which costs as much as the arithmetic when the operands are tiles or a
// few right-hand sides. Here the right operand and the result are row-major and padded to whole packets instead.
#pragma once

#include "parallel.hpp"
#include "simd.hpp"

namespace sshda {

// The sums of kStrip × kPanel results fill the vector registers.
inline constexpr int kStrip = kLanes<float> >= 16 ? 8 : 4;
inline constexpr int kPanelPackets = 3;
template <class T> inline constexpr Index kPanel = kPanelPackets * kLanes<T>;

template <class T> constexpr Index padded(Index cols) { return round_up(cols, kLanes<T>); }

template <class T> Matrix<T> pad(const View<T>& matrix) {
    Matrix<T> result = Matrix<T>::Zero(matrix.rows(), padded<T>(matrix.cols()));
    result.leftCols(matrix.cols()) = matrix;
    return result;
}

// The left operand, in any layout.
template <class T> struct Strided {
    const T* data;
    Index row_step, col_step;
    bool is_cached = false;

    Strided at(Index row, Index col) const {
        return {data + row * row_step + col * col_step, row_step, col_step, is_cached};
    }
    Strided transposed() const { return {data, col_step, row_step, is_cached}; }
    Strided cached() const { return {data, row_step, col_step, true}; }
};

enum class Update { assign, add, subtract };

namespace detail {

// A block of results, held in registers.
template <int Rows, int Packets, class T> struct Sums {
    Packet<T> of[Rows][Packets];

    EIGEN_ALWAYS_INLINE Sums() {
#pragma GCC unroll 24
        for (int k = 0; k < Rows * Packets; ++k) of[k / Packets][k % Packets] = broadcast(T(0));
    }

    EIGEN_ALWAYS_INLINE void add_product(Index depth, Strided<T> a, const T* b, Index b_stride) {
        for (const T* column = a.data; depth > 0; --depth, column += a.col_step, b += b_stride) {
            Packet<T> row[Packets];
#pragma GCC unroll 3
            for (int j = 0; j < Packets; ++j) row[j] = load(b + j * kLanes<T>);
#pragma GCC unroll 8
            for (int i = 0; i < Rows; ++i) {
                const Packet<T> factor = broadcast(column[i * a.row_step]);
#pragma GCC unroll 3
                for (int j = 0; j < Packets; ++j) of[i][j] = pmadd(factor, row[j], of[i][j]);
            }
        }
    }

    EIGEN_ALWAYS_INLINE void store(T* c, Index c_stride, Update update) const {
#pragma GCC unroll 8
        for (int i = 0; i < Rows; ++i)
#pragma GCC unroll 3
            for (int j = 0; j < Packets; ++j) {
                T* to = c + i * c_stride + j * kLanes<T>;
                if (update == Update::assign) pstoreu(to, of[i][j]);
                else pstoreu(to, update == Update::add ? padd(load(to), of[i][j]) : psub(load(to), of[i][j]));
            }
    }
};

template <int Rows, int Packets, class T>
EIGEN_ALWAYS_INLINE void multiply_registers(Index depth, Strided<T> a, const T* b, Index b_stride, T* c, Index c_stride,
                                            Update update) {
    Sums<Rows, Packets, T> sums;
    sums.add_product(depth, a, b, b_stride);
    sums.store(c, c_stride, update);
}

template <int Packets, class T>
EIGEN_DONT_INLINE void multiply_panel(Index rows, Index depth, Strided<T> a, const T* b, Index b_stride, T* c,
                                      Index c_stride, Update update, bool streams) {
    constexpr int strip = Packets == 1 ? 8 : kStrip;  // fewer than eight sums would wait on each other
    Index i = 0;
    for (; i + strip <= rows; i += strip) {
        // With few columns, `a` streams from memory, in an order that the processor does not foresee.
        if (streams && a.col_step == 1)
            for (Index row = i + strip; row < i + 2 * strip; ++row) prefetch(a.data, row * a.row_step, depth);
        else if (streams && i * sizeof(T) % 64 == 0)
            for (Index k = 0; k < depth; ++k) prefetch(a.data, k * a.col_step + i + 64 / sizeof(T), 1);
        multiply_registers<strip, Packets>(depth, a.at(i, 0), b, b_stride, c + i * c_stride, c_stride, update);
    }
    for (; i < rows; ++i)
        multiply_registers<1, Packets>(depth, a.at(i, 0), b, b_stride, c + i * c_stride, c_stride, update);
}

}  // namespace detail

// c (rows × cols) is updated by a (rows × depth) times b (depth × cols). `cols` is a whole number of packets. Each
// result is summed in the same order whatever the shapes, so a row's result does not depend on the rows beside it.
template <class T>
void multiply(Index rows, Index cols, Index depth, Strided<T> a, const T* b, Index b_stride, T* c, Index c_stride,
              Update update = Update::assign) {
    for (Index k = 0; k < depth; k += kTile) {
        for (Index j = 0; j < cols;) {
            const Index left = (cols - j) / kLanes<T>;
            const Index packets = left == 4 ? 2 : std::min<Index>(left, kPanelPackets);
            const auto panel = packets == 3   ? detail::multiply_panel<3, T>
                               : packets == 2 ? detail::multiply_panel<2, T>
                                              : detail::multiply_panel<1, T>;
            panel(rows, std::min(kTile, depth - k), a.at(0, k), b + k * b_stride + j, b_stride, c + j, c_stride, update,
                  j == 0 && !a.is_cached);
            j += packets * kLanes<T>;
        }
        if (update == Update::assign) update = Update::add;
    }
}

// a b, where b is padded.
template <class T> Matrix<T> product(Strided<T> a, Index rows, const Matrix<T>& b, const Workers& workers) {
    Matrix<T> c(rows, b.cols());
    workers.for_work(double(rows) * b.size()).run_blocks(rows, [&](Index first, Index size, Index) {
        multiply(size, b.cols(), b.rows(), a.at(first, 0), b.data(), b.cols(), &c(first, 0), c.cols());
    });
    return c;
}

template <class T> Strided<T> strided(const View<T>& a) { return {a.data(), a.outerStride(), 1}; }

// The sum, over blocks of `n` rows, of the (rows × cols) terms that add_term(first, size, sum, worker) adds to `sum`.
// Long sums are kept in double.
template <class T, class AddTerm>
Matrix<double> sum_over_blocks(Index n, Index rows, Index cols, const Workers& workers, AddTerm add_term) {
    constexpr Index kRun = 4 * kTile;
    Matrix<double> total = Matrix<double>::Zero(rows, cols);
    const Scratch<T> sums(workers, rows * cols);
    Progress progress(1);
    workers.run((n + kRun - 1) / kRun, [&](Index run, Index worker) {
        const Progress::Step step{progress, 0};
        Eigen::Map<Matrix<T>> sum(sums[worker], rows, cols);
        sum.setZero();
        for (Index first = run * kRun; first < std::min(n, (run + 1) * kRun); first += kTile)
            add_term(first, std::min(kTile, n - first), sum.data(), worker);
        progress.wait(0, run);
        total += sum.template cast<double>();
    });
    return total;
}

// Rows first … first + size of the sparse `a`, times b, whose `cols` are a whole number of packets.
template <class T>
void multiply_sparse(const Sparse<T>& a, Index first, Index size, Index cols, const T* b, Index b_stride, T* c,
                     Index c_stride) {
    const auto span = [&]<int Packets>(Index i, Index j) {
        Packet<T> sums[Packets];
        for (auto& sum : sums) sum = broadcast(T(0));
        for (Index k = a.outerIndexPtr()[first + i]; k < a.outerIndexPtr()[first + i + 1]; ++k) {
            const Packet<T> factor = broadcast(a.valuePtr()[k]);
            const T* row = b + a.innerIndexPtr()[k] * b_stride + j;
            for (int p = 0; p < Packets; ++p) sums[p] = pmadd(factor, load(row + p * kLanes<T>), sums[p]);
        }
        for (int p = 0; p < Packets; ++p) pstoreu(c + i * c_stride + j + p * kLanes<T>, sums[p]);
        return Packets * kLanes<T>;
    };
    for (Index i = 0; i < size; ++i)
        for (Index j = 0; j < cols;)
            j += cols - j >= 6 * kLanes<T> ? span.template operator()<6>(i, j) : span.template operator()<1>(i, j);
}

template <class T> Matrix<T> product(const Sparse<T>& a, const Matrix<T>& b, const Workers& workers) {
    Matrix<T> c(a.rows(), b.cols());
    workers.for_work(8.0 * a.nonZeros() * b.cols()).run_blocks(a.rows(), [&](Index first, Index size, Index) {
        multiply_sparse(a, first, size, b.cols(), b.data(), b.cols(), &c(first, 0), c.cols());
    });
    return c;
}

}  // namespace sshda
