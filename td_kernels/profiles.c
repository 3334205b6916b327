// The only place where the kernel library tells targets apart.
#include <string.h>

#include "base/numbers.h"
#include "base/targets.h"
#include "td_kernels/variant.h"

static const profile_t profiles[] = {
    {TARGET_CPU, .unmasked_rows = 256, .lacks_f16_dots = true, .min_rows = 1, .bf16_columns = 128,
     .sums_in_memory = true, .decode_tiles = {0, 256},
     .tiles = {[KERNEL_FORWARD] = {128, 64},
               [KERNEL_BACKWARD_QUERIES] = {128, 64},
               [KERNEL_BACKWARD_KEYS] = {64, 64},
               [KERNEL_APPEND] = {4},
               [KERNEL_MERGE] = {16, 64},
               [KERNEL_GEMM] = {128, 128, 128},
               [KERNEL_CONVERT] = {64, 64}}},
    {TARGET_AMD, .uses_alignment = true, .min_rows = 16, .skips_unit_scales = true,
     .decode_tiles = {0, 64},
     .tiles = {[KERNEL_FORWARD] = {128, 64},
               [KERNEL_BACKWARD_QUERIES] = {128, 32},
               [KERNEL_BACKWARD_KEYS] = {32, 128},
               [KERNEL_APPEND] = {16},
               [KERNEL_MERGE] = {16, 64},
               [KERNEL_GEMM] = {128, 128, 64},
               [KERNEL_CONVERT] = {64, 64}}},
    {TARGET_ASCEND, .uses_alignment = true, .min_rows = 16, .decode_tiles = {0, 256},
     .tiles = {[KERNEL_FORWARD] = {128, 256},
               [KERNEL_BACKWARD_QUERIES] = {128, 128},
               [KERNEL_BACKWARD_KEYS] = {128, 128},
               [KERNEL_APPEND] = {16},
               [KERNEL_MERGE] = {16, 128},
               [KERNEL_GEMM] = {128, 128, 128},
               [KERNEL_CONVERT] = {64, 64}}},
};

const profile_t *profile_find(const char *target) {
  for (int i = 0; i < COUNT_OF(profiles); ++i)
    if (strcmp(profiles[i].target, target) == 0) return &profiles[i];
  return NULL;
}
