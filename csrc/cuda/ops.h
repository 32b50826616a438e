// The mean-embedding kernels. Every array is contiguous, row-major, on the current device and passed by its address.
//
// A *table* has shape (classes + 1, columns + 1). Row c holds the weighted sum of class c's rows, then their count;
// the last row holds the plain sum of all rows, then their count.
//
// `type` says what the embedded rows and their gradient hold: 0 float32, 1 bfloat16, 2 float64. Weights, tables and
// distances are float64 if the rows are, and else float32. Labels are int64. Null weights mean 1.
// Each function queues one kernel on `stream`, and returns null or an error message.
#pragma once

#include <cstdint>

namespace sshda::cuda {

using Address = std::uintptr_t;
using Size = std::int64_t;

extern "C" {

// Adds the rows, split into `chunks` runs, to `tables`, which the caller has zeroed. If `deterministic`, there is one
// table for each chunk, so every sum has a fixed order. A label above classes - 1 makes the last row NaN.
const char* class_sums(Address z, Address labels, Address weights, Address tables, Size rows, Size columns,
                       Size classes, Size chunks, Size deterministic, Size type, Address stream);

const char* class_sums_backward(Address grad_table, Address z, Address labels, Address weights, Address grad_z,
                                Address grad_weights, Size rows, Size columns, Size classes, Size type, Address stream);

// The squared distance between the two tables' means, for each of their rows; 0 where either count is 0.
const char* mean_distances(Address a, Address b, Address distances, Size rows, Size columns, Size type, Address stream);

const char* mean_distances_backward(Address grad_distances, Address a, Address b, Address grad_a, Address grad_b,
                                    Size rows, Size columns, Size type, Address stream);
}

}  // namespace sshda::cuda
