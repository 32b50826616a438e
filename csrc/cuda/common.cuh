// Number types, and the layout in which one warp serves one row.
#pragma once

#include <cstdint>
#include <cstring>
#include <launch.cuh>
#include <type_traits>

#include "ops.h"

namespace sshda::cuda {

// The upper half of a float32.
struct BFloat16 {
    std::uint16_t bits;

    BFloat16() = default;

    __device__ explicit BFloat16(float value) {
        std::uint32_t wide;
        memcpy(&wide, &value, sizeof wide);
        const std::uint32_t nearest_even = wide + 0x7fff + ((wide >> 16) & 1);
        bits = static_cast<std::uint16_t>(value == value ? nearest_even >> 16 : 0x7fc0);
    }

    __device__ explicit operator float() const {
        const std::uint32_t wide = static_cast<std::uint32_t>(bits) << 16;
        float value;
        memcpy(&value, &wide, sizeof value);
        return value;
    }
};

// The type in which rows of T are summed.
template <class T>
using Wide = std::conditional_t<std::is_same_v<T, double>, double, float>;

// Calls `function` with a value of the type that the code `type` names.
template <class Function>
const char* with_type(Size type, Function function) {
    return type == 0 ? function(float{}) : type == 1 ? function(BFloat16{}) : function(double{});
}

template <class T>
T* at(Address address) {
    return reinterpret_cast<T*>(address);
}

inline unsigned blocks_for(Size items, Size per_block) {
    return static_cast<unsigned>((items + per_block - 1) / per_block);
}

constexpr int kLanes = 32;
constexpr int kWarps = 4;

// Runs a kernel in which warp `warp_row()` serves that row, and threadIdx.x is the lane.
template <class Kernel, class... Arguments>
const char* launch_warp_per_row(Kernel kernel, Size rows, Address stream, Arguments... arguments) {
    if (rows == 0) return nullptr;
    return launch(kernel, dim3(blocks_for(rows, kWarps)), dim3(kLanes, kWarps), 0, stream, arguments...);
}

__device__ inline Size warp_row() { return static_cast<Size>(blockIdx.x) * kWarps + threadIdx.y; }

// The sum over all 32 lanes, in a fixed order. Every lane must call it.
template <class T>
__device__ T warp_sum(T value) {
    for (int distance = kLanes / 2; distance > 0; distance /= 2) value += __shfl_xor_sync(0xffffffffu, value, distance);
    return value;
}

}  // namespace sshda::cuda
