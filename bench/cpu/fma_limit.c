// A loop of nothing but multiply-adds, on the widest vectors that the CPU has: the limit against
// which kernels are measured.
#include <stdint.h>

enum { CHAINS = 12 };  // Enough to hide the latency, and few enough for 16 registers.

// Runs `steps` steps and returns the floating-point operations that it did.
#define DEFINE_LOOP(name, lanes)                                                  \
  static double name(int64_t steps) {                                             \
    typedef float vector_t __attribute__((vector_size((lanes) * sizeof(float)))); \
    volatile float seed = 0.5F;                                                   \
    vector_t factor = (vector_t){0} + seed;                                       \
    vector_t sums[CHAINS];                                                        \
    for (int i = 0; i < CHAINS; ++i) sums[i] = factor + seed;                     \
    for (int64_t step = 0; step < steps; ++step) {                                \
      _Pragma("GCC unroll 12") for (int i = 0; i < CHAINS; ++i) {                 \
        sums[i] = sums[i] * factor + factor;                                      \
      }                                                                           \
    }                                                                             \
    for (int i = 0; i < CHAINS; ++i)                                              \
      for (int lane = 0; lane < (lanes); ++lane) seed = sums[i][lane];            \
    return 2.0 * (lanes) * CHAINS * (double)steps;                                \
  }

DEFINE_LOOP(run_4_lanes, 4)
#ifdef __x86_64__
__attribute__((target("avx2,fma"))) DEFINE_LOOP(run_8_lanes, 8) __attribute__((target("avx512f")))
DEFINE_LOOP(run_16_lanes, 16)
#endif

    __attribute__((visibility("default"))) double fma_loop(int64_t steps) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f")) return run_16_lanes(steps);
  if (__builtin_cpu_supports("fma")) return run_8_lanes(steps);
#endif
  return run_4_lanes(steps);
}
