// Eigen's packets, which are as wide as the instruction set that this module is compiled for.
#pragma once

#include <bit>

#include "types.hpp"

namespace sshda {

template <class T> using Packet = typename Eigen::internal::packet_traits<T>::type;
template <class T> inline constexpr Index kLanes = Eigen::internal::packet_traits<T>::size;

using Eigen::internal::padd;
using Eigen::internal::pmadd;
using Eigen::internal::pmul;
using Eigen::internal::pstoreu;
using Eigen::internal::psub;

template <class T> EIGEN_ALWAYS_INLINE Packet<T> load(const T* from) {
    return Eigen::internal::ploadu<Packet<T>>(from);
}
template <class T> EIGEN_ALWAYS_INLINE Packet<T> broadcast(T value) { return Eigen::internal::pset1<Packet<T>>(value); }

// Asks for `count` values, which need not exist, to be brought to the level 2 cache.
template <class T>
EIGEN_ALWAYS_INLINE void prefetch([[maybe_unused]] const T* from, [[maybe_unused]] Index offset,
                                  [[maybe_unused]] Index count) {
#ifdef __GNUC__
    const auto first = reinterpret_cast<std::uintptr_t>(from) + offset * sizeof(T);
    for (std::size_t byte = 0; byte < count * sizeof(T); byte += 64)
        __builtin_prefetch(reinterpret_cast<const void*>(first + byte), 0, 2);
#endif
}

// One bit for each lane in which a < b. A NaN is not less than anything.
template <class T> EIGEN_ALWAYS_INLINE unsigned less(Packet<T> a, Packet<T> b) {
    [[maybe_unused]] constexpr bool is_float = std::is_same_v<T, float>;
#if defined(EIGEN_VECTORIZE_AVX512)
    if constexpr (is_float) return _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ);
    else return _mm512_cmp_pd_mask(a, b, _CMP_LT_OQ);
#elif defined(EIGEN_VECTORIZE_AVX)
    if constexpr (is_float) return _mm256_movemask_ps(_mm256_cmp_ps(a, b, _CMP_LT_OQ));
    else return _mm256_movemask_pd(_mm256_cmp_pd(a, b, _CMP_LT_OQ));
#else
    T left[kLanes<T>], right[kLanes<T>];
    pstoreu(left, a);
    pstoreu(right, b);
    unsigned bits = 0;
    for (Index lane = 0; lane < kLanes<T>; ++lane) bits |= unsigned(left[lane] < right[lane]) << lane;
    return bits;
#endif
}

// The bits of the lanes that hold data, when `remaining` values are left.
template <class T> constexpr unsigned lanes_within(Index remaining) {
    return (1u << std::min(remaining, kLanes<T>)) - 1;
}

template <class Visit> EIGEN_ALWAYS_INLINE void for_each_bit(unsigned bits, Visit visit) {
    for (; bits; bits &= bits - 1) visit(Index(std::countr_zero(bits)));
}

// to(j, i) = from(i, j), for i < rows and j < cols.
template <class T> void transpose(const T* from, Index from_stride, Index rows, Index cols, T* to, Index to_stride) {
    constexpr Index lanes = kLanes<T>;
    for (Index i = 0; i < rows; i += lanes)
        for (Index j = 0; j < cols; j += lanes) {
            if (i + lanes <= rows && j + lanes <= cols) {
                Eigen::internal::PacketBlock<Packet<T>, lanes> square;
                for (Index k = 0; k < lanes; ++k) square.packet[k] = load(from + (i + k) * from_stride + j);
                Eigen::internal::ptranspose(square);
                for (Index k = 0; k < lanes; ++k) pstoreu(to + (j + k) * to_stride + i, square.packet[k]);
            } else {
                for (Index a = i; a < std::min(i + lanes, rows); ++a)
                    for (Index b = j; b < std::min(j + lanes, cols); ++b)
                        to[b * to_stride + a] = from[a * from_stride + b];
            }
        }
}

}  // namespace sshda
