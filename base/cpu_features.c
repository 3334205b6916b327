#include "base/cpu_features.h"

#include "base/text.h"

#ifdef __x86_64__
#include <cpuid.h>
#elif defined(__aarch64__)
#include <sys/auxv.h>
#endif

static const char *const feature_names[] = {
#define FEATURE_NAME(identifier, name) name,
    CPU_FEATURES(FEATURE_NAME)
#undef FEATURE_NAME
};

#define FEATURE_IF(condition, identifier) ((condition) ? CPU_FEATURE(identifier) : 0)

#ifdef __x86_64__
static bool has_cpuid_bit(unsigned leaf, unsigned bit) {
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  return __get_cpuid(leaf, &eax, &ebx, &ecx, &edx) && (ecx & bit);
}

// The builtin also asks whether the operating system saves the wide registers.
#define SUPPORTED(identifier, name) FEATURE_IF(__builtin_cpu_supports(name), identifier)

cpu_features_t cpu_features_of_host(void) {
  __builtin_cpu_init();
  return CPU_FEATURE(X86_64) | SUPPORTED(SSE3, "sse3") | SUPPORTED(SSSE3, "ssse3") |
         SUPPORTED(SSE4_1, "sse4.1") | SUPPORTED(SSE4_2, "sse4.2") | SUPPORTED(POPCNT, "popcnt") |
         SUPPORTED(AVX, "avx") | SUPPORTED(FMA, "fma") | SUPPORTED(BMI, "bmi") |
         SUPPORTED(BMI2, "bmi2") | SUPPORTED(AVX2, "avx2") | SUPPORTED(AVX512F, "avx512f") |
         SUPPORTED(AVX512DQ, "avx512dq") | SUPPORTED(AVX512BW, "avx512bw") |
         SUPPORTED(AVX512VL, "avx512vl") | SUPPORTED(AVX512VNNI, "avx512vnni") |
         SUPPORTED(AVX512BF16, "avx512bf16") | FEATURE_IF(has_cpuid_bit(1, bit_CMPXCHG16B), CX16) |
         FEATURE_IF(has_cpuid_bit(0x80000001, bit_LZCNT), LZCNT) |
         FEATURE_IF(__builtin_cpu_supports("avx") && has_cpuid_bit(1, bit_F16C), F16C);
}
#elif defined(__aarch64__)
cpu_features_t cpu_features_of_host(void) {
  unsigned long first = getauxval(AT_HWCAP), second = getauxval(AT_HWCAP2);
  return CPU_FEATURE(AARCH64) | FEATURE_IF(first & HWCAP_ASIMD, NEON) |
         FEATURE_IF(first & HWCAP_ATOMICS, LSE) | FEATURE_IF(first & HWCAP_ASIMDHP, FULLFP16) |
         FEATURE_IF(first & HWCAP_ASIMDDP, DOTPROD) | FEATURE_IF(second & HWCAP2_BF16, BF16);
}
#else
#error "tdkit runs on x86-64 and AArch64"
#endif

cpu_features_text_t cpu_features_format(cpu_features_t features, const char *prefix) {
  cpu_features_text_t list = {""};
  for (int feature = 0; feature < CPU_FEATURE_COUNT; ++feature) {
    if (!((features >> feature) & 1)) continue;
    STRING_APPEND(list.text, "%s%s%s", *list.text ? "," : "", prefix, feature_names[feature]);
  }
  return list;
}
