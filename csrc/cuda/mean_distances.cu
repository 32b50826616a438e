// From two tables of sums and counts to the squared distances between their means, and back.
#include "common.cuh"

namespace sshda::cuda {
namespace {

template <class W>
__global__ void mean_distances_kernel(const W* __restrict__ a, const W* __restrict__ b, W* __restrict__ distances,
                                      Size rows, Size columns) {
    const Size row = warp_row();
    if (row >= rows) return;
    const Size start = row * (columns + 1), count = start + columns;
    const W n = a[count], m = b[count];

    W sum = 0;
    if (n != 0 && m != 0) {
        for (Size i = start + threadIdx.x; i < count; i += kLanes) {
            const W difference = a[i] / n - b[i] / m;
            sum += difference * difference;
        }
    }
    sum = warp_sum(sum);
    if (threadIdx.x == 0) distances[row] = sum;
}

// With g = 2 grad (a/n - b/m): grad a = g/n, grad n = -<g, a/n>/n, and the opposite for b and m.
template <class W>
__global__ void mean_distances_backward_kernel(const W* __restrict__ grad_distances, const W* __restrict__ a,
                                               const W* __restrict__ b, W* __restrict__ grad_a, W* __restrict__ grad_b,
                                               Size rows, Size columns) {
    const Size row = warp_row();
    if (row >= rows) return;
    const Size start = row * (columns + 1), count = start + columns;
    const bool present = a[count] != 0 && b[count] != 0;
    const W n = present ? a[count] : W(1), m = present ? b[count] : W(1);

    W along_a = 0, along_b = 0;
    for (Size i = start + threadIdx.x; i < count; i += kLanes) {
        const W mean_a = a[i] / n, mean_b = b[i] / m;
        const W g = present ? 2 * grad_distances[row] * (mean_a - mean_b) : W(0);
        grad_a[i] = g / n;
        grad_b[i] = -g / m;
        along_a += g * mean_a;
        along_b += g * mean_b;
    }
    along_a = warp_sum(along_a);
    along_b = warp_sum(along_b);
    if (threadIdx.x == 0) {
        grad_a[count] = -along_a / n;
        grad_b[count] = along_b / m;
    }
}

}  // namespace

const char* mean_distances(Address a, Address b, Address distances, Size rows, Size columns, Size type,
                           Address stream) {
    return with_type(type, [&](auto zero) {
        using W = Wide<decltype(zero)>;
        return launch_warp_per_row(mean_distances_kernel<W>, rows, stream, at<const W>(a), at<const W>(b),
                                   at<W>(distances), rows, columns);
    });
}

const char* mean_distances_backward(Address grad_distances, Address a, Address b, Address grad_a, Address grad_b,
                                    Size rows, Size columns, Size type, Address stream) {
    return with_type(type, [&](auto zero) {
        using W = Wide<decltype(zero)>;
        return launch_warp_per_row(mean_distances_backward_kernel<W>, rows, stream, at<const W>(grad_distances),
                                   at<const W>(a), at<const W>(b), at<W>(grad_a), at<W>(grad_b), rows, columns);
    });
}

}  // namespace sshda::cuda
