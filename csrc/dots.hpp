// Products of packed rows, from which squared distances follow as ⟨x, x⟩ + ⟨y, y⟩ − 2⟨x, y⟩.
//
// Winograd's identity gets two terms of a dot product from one multiplication:
//
//     (x₀ + y₁)(x₁ + y₀) = x₀y₀ + x₁y₁ + x₀x₁ + y₀y₁.
//
// The last two terms cancel in a squared distance, and they are no larger than the squares that cancel there anyway.
// So a processor whose adders work beside its multipliers can take three columns in about the time of two.
#pragma once

#include <numeric>

#include "product.hpp"

namespace sshda {

// A panel holds kPanel rows column by column, and no strip of it straddles two.
template <class T> inline constexpr int kPanelStrip = std::gcd(kPanel<T>, kStrip);

// The leading columns that go three at a time. AMD's processors have such adders, and AVX-512 the registers to feed
// them.
inline Index folded_columns([[maybe_unused]] Index depth) {
#if defined(EIGEN_VECTORIZE_AVX512) && defined(__GNUC__)
    if (__builtin_cpu_is("amd")) return depth - depth % 3;
#endif
    return 0;
}

// sum + ⟨x, y⟩ over three columns.
template <class P> EIGEN_ALWAYS_INLINE P add_folded(P sum, const P (&x)[3], const P (&y)[3]) {
    return pmadd(padd(x[0], y[1]), padd(x[1], y[0]), pmadd(x[2], y[2], sum));
}

// Adds ⟨x, x⟩ of a panel's rows to `squares`, rounded exactly as in `panel_dots`, so that equal rows are at distance 0.
template <class T> void add_panel_squares(const T* panel, Index depth, T* squares) {
    constexpr Index width = kPanel<T>;
    const Index folded = folded_columns(depth);
    for (Index i = 0; i < width; i += kLanes<T>) {
        const auto column = [&](Index k) { return load(panel + k * width + i); };
        Packet<T> sum = broadcast(T(0));
        for (Index k = 0; k < folded; k += 3) {
            const Packet<T> x[] = {column(k), column(k + 1), column(k + 2)};
            sum = add_folded(sum, x, x);
        }
        for (Index k = folded; k < depth; ++k) sum = pmadd(column(k), column(k), sum);
        pstoreu(squares + i, padd(load(squares + i), sum));
    }
}

namespace detail {

template <int Rows, int Packets, class T>
EIGEN_DONT_INLINE void dots_in_registers(const T* a, const T* b, Index depth, T* tile, Update update) {
    constexpr Index width = kPanel<T>;
    const Index folded = folded_columns(depth);
    Sums<Rows, Packets, T> sums;
    for (Index k = 0; k < folded; k += 3, a += 3 * width, b += 3 * width) {
        Packet<T> y[Packets][3];
#pragma GCC unroll 9
        for (int j = 0; j < 3 * Packets; ++j) y[j / 3][j % 3] = load(b + j % 3 * width + j / 3 * kLanes<T>);
#pragma GCC unroll 8
        for (int i = 0; i < Rows; ++i) {
            const Packet<T> x[] = {broadcast(a[i]), broadcast(a[width + i]), broadcast(a[2 * width + i])};
#pragma GCC unroll 3
            for (int j = 0; j < Packets; ++j) sums.of[i][j] = add_folded(sums.of[i][j], x, y[j]);
        }
    }
    sums.add_product(depth - folded, {a, 1, width}, b, width);
    sums.store(tile, kTile, update);
}

template <int Packets, class T>
void dots_of_packets(const T* a, Index rows, const T* b, Index depth, T* tile, Update update) {
    if (rows == kPanelStrip<T>) return dots_in_registers<kPanelStrip<T>, Packets>(a, b, depth, tile, update);
    for (Index i = 0; i < rows; ++i) dots_in_registers<1, Packets>(a + i, b, depth, tile + i * kTile, update);
}

}  // namespace detail

// Updates the tile by ⟨x, y⟩, for at most kPanelStrip rows x of one panel, and the first `cols` rows y of another.
template <class T>
void panel_dots(const T* a, Index rows, const T* b, Index cols, Index depth, T* tile, Update update) {
    if (cols > 2 * kLanes<T>) detail::dots_of_packets<3>(a, rows, b, depth, tile, update);
    else if (cols > kLanes<T>) detail::dots_of_packets<2>(a, rows, b, depth, tile, update);
    else detail::dots_of_packets<1>(a, rows, b, depth, tile, update);
}

}  // namespace sshda
