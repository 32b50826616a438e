// Stands in for csrc/cuda/runtime/launch.cuh, so that a C++ compiler can run the kernels' own source on the CPU.
// Each CUDA thread of a block is a coroutine. They take turns at every shuffle, which keeps a warp in step.
#pragma once

#include <ucontext.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#define __global__
#define __device__

struct dim3 {
    unsigned x, y, z;
    dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
};

inline dim3 threadIdx, blockIdx, gridDim;

namespace emulation {

constexpr std::size_t kThreads = 1024, kStack = 1 << 15, kShared = 48 << 10;
constexpr unsigned char kPoison = 0xff;  // a NaN in every type, so that reading unwritten shared memory shows

struct Thread {
    ucontext_t context;
    char stack[kStack];
    bool finished;
    int shuffles;
    double offered[2];  // by the parity of the shuffle, since a lane may be one ahead of its partner
};

inline Thread threads[kThreads];
inline ucontext_t scheduler;
inline unsigned current;
inline std::function<void()> body;
inline const char* fault;
alignas(8) inline unsigned char shared[2 * kShared];

inline void run_block(dim3 block) {
    const unsigned count = block.x * block.y;
    for (unsigned i = 0; i < count; ++i) {
        Thread& thread = threads[i];
        getcontext(&thread.context);
        thread.context.uc_stack = {thread.stack, 0, kStack};
        thread.context.uc_link = &scheduler;
        thread.finished = false;
        thread.shuffles = 0;
        makecontext(&thread.context, [] { body(), threads[current].finished = true; }, 0);
    }
    for (bool running = true; running;) {
        running = false;
        for (current = 0; current < count; ++current) {
            if (threads[current].finished) continue;
            threadIdx = dim3(current % block.x, current / block.x, 0);
            swapcontext(&scheduler, &threads[current].context);
            running = true;
        }
    }
}

}  // namespace emulation

template <class T>
T* shared_memory() {
    return reinterpret_cast<T*>(emulation::shared);
}

template <class T>
void atomicAdd(T* address, T value) {
    *address += value;
}

template <class T>
T __shfl_xor_sync(unsigned, T value, int distance) {
    using namespace emulation;
    Thread &self = threads[current], &partner = threads[current ^ distance];
    const int turn = self.shuffles++;
    self.offered[turn % 2] = value;
    swapcontext(&self.context, &scheduler);
    if (partner.shuffles <= turn) fault = "a lane missed a shuffle";
    return static_cast<T>(partner.offered[turn % 2]);
}

template <class... Parameters, class... Arguments>
const char* launch(void (*kernel)(Parameters...), dim3 grid, dim3 block, std::size_t shared_bytes, std::uintptr_t,
                   Arguments... arguments) {
    using namespace emulation;
    const bool is_empty = grid.x == 0 || grid.z == 0;
    if (is_empty || grid.y != 1 || grid.z > 65535 || block.x * block.y > kThreads || shared_bytes > kShared) {
        return "invalid configuration argument";
    }
    fault = nullptr;
    gridDim = grid;
    body = [&] { kernel(arguments...); };
    for (unsigned index = 0; index < grid.x * grid.z; ++index) {
        blockIdx = dim3(index % grid.x, 0, index / grid.x);
        std::fill(std::begin(shared), std::end(shared), kPoison);
        run_block(block);
        if (std::any_of(shared + shared_bytes, std::end(shared), [](unsigned char byte) { return byte != kPoison; })) {
            fault = "a write past the end of shared memory";
        }
    }
    return fault;
}
