// Says which builds of the core this processor can run. It is compiled for the baseline, so that it runs on all.
#include <pybind11/pybind11.h>

#if defined(_M_X64)
#include <intrin.h>
#endif

namespace {

// 0 for the baseline, 1 for AVX2, 2 for AVX-512.
int level() {
#if defined(__x86_64__)
    const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2");
    const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                        __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw");
#elif defined(_M_X64)
    int basic[4], extended[4];
    __cpuidex(basic, 1, 0);
    __cpuidex(extended, 7, 0);
    const auto has = [](unsigned long long bits, unsigned long long wanted) { return (bits & wanted) == wanted; };
    const auto saved = has(basic[2], 1u << 27) ? _xgetbv(0) : 0;  // the registers that the operating system saves
    const bool avx2 = has(saved, 0x6) && has(basic[2], 1u << 12) && has(extended[1], 1u << 5 | 1u << 8);
    const bool avx512 = has(saved, 0xe6) && has(extended[1], 1u << 16 | 1u << 17 | 1u << 30 | 1u << 31);
#else
    const bool avx2 = false, avx512 = false;
#endif
    return avx2 ? 1 + avx512 : 0;
}

}  // namespace

PYBIND11_MODULE(_cpu, module) { module.def("level", level); }
