// The Python face of ops.h. sshda/neural/cuda.py checks, allocates and passes the addresses.
#include <pybind11/pybind11.h>

#include "ops.h"

PYBIND11_MODULE(_cuda, module) {
    module.def("class_sums", &sshda::cuda::class_sums);
    module.def("class_sums_backward", &sshda::cuda::class_sums_backward);
    module.def("mean_distances", &sshda::cuda::mean_distances);
    module.def("mean_distances_backward", &sshda::cuda::mean_distances_backward);
}
