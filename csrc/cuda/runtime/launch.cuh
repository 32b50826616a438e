// All that the kernels ask of the CUDA runtime. The tests put a CPU emulation in this file's place.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>

// The block's dynamic shared memory.
template <class T>
__device__ T* shared_memory() {
    extern __shared__ __align__(8) unsigned char bytes[];
    return reinterpret_cast<T*>(bytes);
}

// Queues the kernel on the current device. Returns null, or the runtime's reason for refusing.
template <class... Parameters, class... Arguments>
const char* launch(void (*kernel)(Parameters...), dim3 grid, dim3 block, std::size_t shared_bytes,
                   std::uintptr_t stream, Arguments... arguments) {
    kernel<<<grid, block, shared_bytes, reinterpret_cast<cudaStream_t>(stream)>>>(arguments...);
    const cudaError_t status = cudaGetLastError();
    return status == cudaSuccess ? nullptr : cudaGetErrorString(status);
}
