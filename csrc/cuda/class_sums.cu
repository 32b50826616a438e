// Weighted class sums, class counts and the overall sum in one pass over the rows; and their gradient in another.
#include <cmath>

#include "common.cuh"

namespace sshda::cuda {
namespace {

constexpr int kColumns = 64;  // threads in a block
constexpr int kClasses = 64;  // whose sums a block keeps in shared memory: 16 KiB in float32
constexpr int kAhead = 8;     // rows that a thread loads before it adds any, to hide the memory's latency

// A thread owns one column of one chunk of rows, so a warp reads neighbouring addresses and no thread waits for
// another. The counts are the sums of a further column of ones.
//
// With few classes, the thread sums them in its own column of shared memory and adds them to the table once. With many,
// it adds each row straight to the table, where threads then rarely meet. If `deterministic`, they never do, since each
// chunk has a table of its own, and one thread's additions to an address keep their order.
template <class T>
__global__ void class_sums_kernel(const T* __restrict__ z, const Size* __restrict__ labels,
                                  const Wide<T>* __restrict__ weights, Wide<T>* tables, Size rows, Size columns,
                                  Size classes, bool deterministic) {
    using W = Wide<T>;
    const Size width = columns + 1, column_blocks = (width + kColumns - 1) / kColumns;
    const Size column = blockIdx.x % column_blocks * kColumns + threadIdx.x;
    if (column >= width) return;
    const bool counts = column == columns, buffered = classes <= kClasses;

    const Size chunk = blockIdx.x / column_blocks, chunks = gridDim.x / column_blocks;
    const Size begin = rows * chunk / chunks, end = rows * (chunk + 1) / chunks;
    W* const table = tables + (deterministic ? chunk * (classes + 1) * width : 0) + column;
    W* const buffer = shared_memory<W>() + threadIdx.x;
    const auto write = [&](Size row, W sum) {
        if (sum != 0) atomicAdd(table + row * width, sum);
    };

    if (buffered) {
        for (Size c = 0; c < classes; ++c) buffer[c * kColumns] = 0;
    }
    W total = 0;
    for (Size start = begin; start < end; start += kAhead) {
        Size label[kAhead];
        W value[kAhead], weight[kAhead];
#pragma unroll
        for (int k = 0; k < kAhead; ++k) {
            const Size row = start + k;
            const bool needed = row < end;
            label[k] = needed ? labels[row] : -1;
            value[k] = !needed ? W(0) : counts ? W(1) : static_cast<W>(z[row * columns + column]);
            weight[k] = needed && weights && !counts ? weights[row] : W(1);
        }
#pragma unroll
        for (int k = 0; k < kAhead; ++k) {
            total += label[k] < classes ? value[k] : W(NAN);
            if (label[k] < 0 || label[k] >= classes) continue;
            if (buffered) {
                buffer[label[k] * kColumns] += weight[k] * value[k];
            } else {
                write(label[k], weight[k] * value[k]);
            }
        }
    }
    if (buffered) {
        for (Size c = 0; c < classes; ++c) write(c, buffer[c * kColumns]);
    }
    write(classes, total);
}

// grad z_i = w_i G[c_i] + G[classes], and grad w_i = <z_i, G[c_i]>.
template <class T>
__global__ void class_sums_backward_kernel(const Wide<T>* __restrict__ grad_table, const T* __restrict__ z,
                                           const Size* __restrict__ labels, const Wide<T>* __restrict__ weights,
                                           T* __restrict__ grad_z, Wide<T>* __restrict__ grad_weights, Size rows,
                                           Size columns, Size classes) {
    using W = Wide<T>;
    const Size row = warp_row(), width = columns + 1;
    if (row >= rows) return;
    const Size label = labels[row];
    const bool in_class = label >= 0 && label < classes;
    const W weight = weights && in_class ? weights[row] : W(1);

    W product = 0;
#pragma unroll 4
    for (Size column = threadIdx.x; column < columns; column += kLanes) {
        const W grad = in_class ? grad_table[label * width + column] : W(0);
        grad_z[row * columns + column] = static_cast<T>(weight * grad + grad_table[classes * width + column]);
        if (weights && in_class) product += grad * static_cast<W>(z[row * columns + column]);
    }
    product = warp_sum(product);
    if (weights && threadIdx.x == 0) grad_weights[row] = product;
}

}  // namespace

const char* class_sums(Address z, Address labels, Address weights, Address tables, Size rows, Size columns,
                       Size classes, Size chunks, Size deterministic, Size type, Address stream) {
    return with_type(type, [&](auto zero) {
        using T = decltype(zero);
        using W = Wide<T>;
        const dim3 grid(static_cast<unsigned>(chunks) * blocks_for(columns + 1, kColumns));
        const std::size_t shared = classes <= kClasses ? classes * kColumns * sizeof(W) : 0;
        return launch(class_sums_kernel<T>, grid, dim3(kColumns), shared, stream, at<const T>(z),
                      at<const Size>(labels), at<const W>(weights), at<W>(tables), rows, columns, classes,
                      deterministic != 0);
    });
}

const char* class_sums_backward(Address grad_table, Address z, Address labels, Address weights, Address grad_z,
                                Address grad_weights, Size rows, Size columns, Size classes, Size type,
                                Address stream) {
    return with_type(type, [&](auto zero) {
        using T = decltype(zero);
        using W = Wide<T>;
        return launch_warp_per_row(class_sums_backward_kernel<T>, rows, stream, at<const W>(grad_table), at<const T>(z),
                                   at<const Size>(labels), at<const W>(weights), at<T>(grad_z), at<W>(grad_weights),
                                   rows, columns, classes);
    });
}

}  // namespace sshda::cuda
