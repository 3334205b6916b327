// The instruction-set features that generated code may use. The compiler gives LLVM exactly these,
// on top of the architecture's baseline, so the runtime can tell whether a CPU runs an artifact.
#ifndef TDKIT_BASE_CPU_FEATURES_H
#define TDKIT_BASE_CPU_FEATURES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// X(identifier, LLVM's name). Artifacts store positions in this list, so only append to it.
// clang-format off
#define CPU_FEATURES(X)                                                                      \
  X(X86_64, "x86_64") X(AARCH64, "aarch64")                                                  \
  X(SSE3, "sse3") X(SSSE3, "ssse3") X(SSE4_1, "sse4.1") X(SSE4_2, "sse4.2")                  \
  X(POPCNT, "popcnt") X(AVX, "avx") X(F16C, "f16c") X(FMA, "fma") X(BMI, "bmi")              \
  X(BMI2, "bmi2") X(LZCNT, "lzcnt") X(AVX2, "avx2") X(AVX512F, "avx512f")                    \
  X(AVX512DQ, "avx512dq") X(AVX512BW, "avx512bw") X(AVX512VL, "avx512vl")                    \
  X(AVX512VNNI, "avx512vnni") X(AVX512BF16, "avx512bf16")                                    \
  X(NEON, "neon") X(LSE, "lse") X(FULLFP16, "fullfp16") X(DOTPROD, "dotprod") X(BF16, "bf16") \
  X(CX16, "cx16")
// clang-format on

typedef enum cpu_feature_t {
#define CPU_FEATURE_INDEX(identifier, name) CPU_FEATURE_##identifier,
  CPU_FEATURES(CPU_FEATURE_INDEX)
#undef CPU_FEATURE_INDEX
      CPU_FEATURE_COUNT
} cpu_feature_t;

// A set of features. The architecture, X86_64 or AARCH64, is a member like any other.
typedef uint64_t cpu_features_t;
#define CPU_FEATURE(identifier) ((cpu_features_t)1 << CPU_FEATURE_##identifier)
#define CPU_ARCHITECTURES (CPU_FEATURE(X86_64) | CPU_FEATURE(AARCH64))

// What this CPU and its operating system support.
cpu_features_t cpu_features_of_host(void);

// Lists `features` with commas, each name after `prefix`. LLVM's "+avx2,+fma" is
// cpu_features_format(features & ~CPU_ARCHITECTURES, "+").
typedef struct cpu_features_text_t {
  char text[320];
} cpu_features_text_t;
cpu_features_text_t cpu_features_format(cpu_features_t features, const char *prefix);

#endif  // TDKIT_BASE_CPU_FEATURES_H
