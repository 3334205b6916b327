#include "lowering/cpu/machine.h"

#include <string.h>

#define SSE4                                                                            \
  (CPU_FEATURE(X86_64) | CPU_FEATURE(SSE3) | CPU_FEATURE(SSSE3) | CPU_FEATURE(SSE4_1) | \
   CPU_FEATURE(SSE4_2) | CPU_FEATURE(POPCNT) | CPU_FEATURE(CX16))
#define AVX2                                                                            \
  (SSE4 | CPU_FEATURE(AVX) | CPU_FEATURE(AVX2) | CPU_FEATURE(FMA) | CPU_FEATURE(F16C) | \
   CPU_FEATURE(BMI) | CPU_FEATURE(BMI2) | CPU_FEATURE(LZCNT))
#define AVX512                                                                   \
  (AVX2 | CPU_FEATURE(AVX512F) | CPU_FEATURE(AVX512DQ) | CPU_FEATURE(AVX512BW) | \
   CPU_FEATURE(AVX512VL))
#define ARM (CPU_FEATURE(AARCH64) | CPU_FEATURE(NEON))

typedef struct {
  const char *name;
  cpu_features_t features;
  int lanes, registers, panel;
} level_t;

// Best first. Code is built for a whole level, so an artifact runs on every CPU that reaches it.
static const level_t LEVELS[] = {
    {"avx512bf16", AVX512 | CPU_FEATURE(AVX512VNNI) | CPU_FEATURE(AVX512BF16), 16, 32, 32},
    {"avx512vnni", AVX512 | CPU_FEATURE(AVX512VNNI), 16, 32, 32},
    {"avx512", AVX512, 16, 32, 32},
    {"avx2", AVX2, 8, 16, 16},
    {"sse4", SSE4, 4, 16, 16},
    {"sse2", CPU_FEATURE(X86_64), 4, 16, 16},
    {"neon-bf16", ARM | CPU_FEATURE(DOTPROD) | CPU_FEATURE(BF16), 4, 32, 16},
    {"neon-dotprod", ARM | CPU_FEATURE(DOTPROD), 4, 32, 16},
    {"neon", ARM, 4, 32, 16},
};

static const level_t *find_level(const char *name) {
  bool is_host = strcmp(name, "host") == 0;
  cpu_features_t host = cpu_features_of_host();
  for (const level_t *level = LEVELS; level < LEVELS + COUNT_OF(LEVELS); ++level)
    if (is_host ? (level->features & ~host) == 0 : strcmp(name, level->name) == 0) return level;
  return NULL;
}

static bool refuse_name(pass_t *pass, MlirOperation where, const char *name) {
  const char *known = "host";
  for (int i = 0; i < COUNT_OF(LEVELS); ++i)
    known = arena_format(pass->arena, "%s, %s", known, LEVELS[i].name);
  return pass_error(pass, where, "cannot compile for cpu=%s; the choices are %s", name, known);
}

// The bf16 instructions have a setting of their own, because they flush subnormal numbers.
static cpu_features_t allowed_for_dots(const pass_settings_t *settings) {
  const cpu_features_t bf16 = CPU_FEATURE(AVX512BF16) | CPU_FEATURE(BF16);
  return (settings->optimise ? ~bf16 : 0) |
         (pass_int_option(settings, "bf16-dot", settings->optimise) ? bf16 : 0);
}

bool cpu_machine_of(pass_t *pass, MlirOperation where, cpu_machine_t *out_machine) {
  const pass_settings_t *settings = pass->settings;
  const char *name = pass_option(settings, "cpu", "host");
  const level_t *level = find_level(name);
  if (!level) return refuse_name(pass, where, name);

  int lanes = (int)pass_int_option(settings, "lanes", level->lanes);
  if (!is_power_of_two(lanes))
    return pass_error(pass, where, "lanes=%d is not a power of two", lanes);

  cpu_features_t features = level->features;
  bool is_arm = features & CPU_FEATURE(AARCH64);
  bool has_own_lanes = lanes == level->lanes;
  *out_machine = (cpu_machine_t){
      .triple = is_arm ? "aarch64-unknown-linux-gnu" : "x86_64-unknown-linux-gnu",
      .llvm_cpu = is_arm ? "generic" : "x86-64",
      .features = features,
      .lanes = lanes,
      .registers = (int)pass_int_option(settings, "registers", level->registers),
      .panel = (int)pass_int_option(settings, "panel", max64(level->panel, lanes)),
      .atomic_bytes = is_arm || (features & CPU_FEATURE(CX16)) ? 16 : 8,
      .has_fma = is_arm || (features & CPU_FEATURE(FMA)),
      .has_rounding = is_arm || (features & CPU_FEATURE(SSE4_1)),
      .has_f16_conversions = is_arm || (features & CPU_FEATURE(F16C)),
      .has_avx512 = has_own_lanes && (features & CPU_FEATURE(AVX512F)),
      .dot_features = has_own_lanes ? features & allowed_for_dots(settings) : 0,
  };
  return true;
}
