#include "lowering/amd/chip.h"

#include <string.h>

#include "lowering/analysis/access.h"
#include "lowering/analysis/dot.h"
#include "lowering/analysis/effects.h"
#include "lowering/analysis/pointer_access.h"

// What this chip's instructions mean by fp8 and bf8.
static const char FP8[] = "f8E4M3FNUZ";
static const char BF8[] = "f8E5M2FNUZ";

static const amd_mfma_t cdna3_mfmas[] = {
    {"f16", "f16", "f32", 32, 4, "llvm.amdgcn.mfma.f32.32x32x8f16", "vector<4xf16>"},
    {"f16", "f16", "f32", 16, 4, "llvm.amdgcn.mfma.f32.16x16x16f16", "vector<4xf16>"},
    {"bf16", "bf16", "f32", 32, 4, "llvm.amdgcn.mfma.f32.32x32x8bf16.1k", "vector<4xi16>"},
    {"bf16", "bf16", "f32", 16, 4, "llvm.amdgcn.mfma.f32.16x16x16bf16.1k", "vector<4xi16>"},
    {"f32", "f32", "f32", 32, 1, "llvm.amdgcn.mfma.f32.32x32x2f32", "f32"},
    {"f32", "f32", "f32", 16, 1, "llvm.amdgcn.mfma.f32.16x16x4f32", "f32"},
    {"i8", "i8", "i32", 32, 8, "llvm.amdgcn.mfma.i32.32x32x16.i8", "i64"},
    {"i8", "i8", "i32", 16, 8, "llvm.amdgcn.mfma.i32.16x16x32.i8", "i64"},
    {FP8, FP8, "f32", 32, 8, "llvm.amdgcn.mfma.f32.32x32x16.fp8.fp8", "i64"},
    {FP8, FP8, "f32", 16, 8, "llvm.amdgcn.mfma.f32.16x16x32.fp8.fp8", "i64"},
    {FP8, BF8, "f32", 32, 8, "llvm.amdgcn.mfma.f32.32x32x16.fp8.bf8", "i64"},
    {FP8, BF8, "f32", 16, 8, "llvm.amdgcn.mfma.f32.16x16x32.fp8.bf8", "i64"},
    {BF8, FP8, "f32", 32, 8, "llvm.amdgcn.mfma.f32.32x32x16.bf8.fp8", "i64"},
    {BF8, FP8, "f32", 16, 8, "llvm.amdgcn.mfma.f32.16x16x32.bf8.fp8", "i64"},
    {BF8, BF8, "f32", 32, 8, "llvm.amdgcn.mfma.f32.32x32x16.bf8.bf8", "i64"},
    {BF8, BF8, "f32", 16, 8, "llvm.amdgcn.mfma.f32.16x16x32.bf8.bf8", "i64"},
    {0},
};

static const amd_fp8_t cdna3_fp8s[] = {
    {FP8, 240, "llvm.amdgcn.cvt.pk.f32.fp8", "llvm.amdgcn.cvt.pk.fp8.f32"},
    {BF8, 57344, "llvm.amdgcn.cvt.pk.f32.bf8", "llvm.amdgcn.cvt.pk.bf8.f32"},
    {0},
};

static const amd_chip_t gfx942 = {
    .name = "gfx942",
    .chiplets = 8,
    .simds = 4,
    .waves_per_simd = 8,
    .registers = 512,
    .register_granule = 8,
    .lds_bytes = 64 * 1024,
    .lds_row_bytes = 128,
    .read_phase = {{1, 2, 4, 8, 16}, {1, 2, 4, 8}, {1, 2, 20}},
    .write_phase = {{1, 2, 4, 8, 16}, {1, 2, 4, 8}, {1, 2, 4}},
    .mfmas = cdna3_mfmas,
    .fp8s = cdna3_fp8s,
};

const option_info_t amd_options[] = {
    {"waves", "Waves in a workgroup, a power of two (Triton's num_warps; default 4)", 1, 16},
    {"stages", "1 loads tiles when needed, 2 an iteration ahead (num_stages; default 2)", 0, 16},
    {"k-pack", "MFMAs fed by one LDS read (default: as many as 16 bytes feed)", 1, 4},
    {"waves-per-eu", "Waves that must fit one SIMD (default: 2, or 1 to avoid spills)", 0, 8},
    {"chiplet-order", "1 gives neighbouring programs to the same chiplet's cache", 0, 1},
    {"panel", "Run programs in panels this many wide along x (default: whole rows)", 0, 65535},
    {"wide-offsets", "1 allows blocks that span 2 GiB or more, at the cost of speed", 0, 1},
    {"contract", "Whether a product and a sum may become one FMA", 0, 1},
    {0},
};

amd_config_t amd_config(const pass_t *pass) {
  const pass_settings_t *settings = pass->settings;
  int waves = (int)min64(max64(pass_int_option(settings, "waves", 4), 1), 16);
  return (amd_config_t){
      .chip = &gfx942,
      .waves = waves,
      .thread_bits = AMD_LANE_BITS + floor_log2(waves),
      .stages = (int)pass_int_option(settings, "stages", 2),
      .k_pack = (int)max64(pass_int_option(settings, "k-pack", 4), 1),
      .waves_per_simd = (int)pass_int_option(settings, "waves-per-eu", 0),
      .panel = (int)pass_int_option(settings, "panel", 0),
      .by_chiplet = pass_int_option(settings, "chiplet-order", 0) != 0,
      .wide_offsets = pass_int_option(settings, "wide-offsets", 0) != 0,
  };
}

const amd_mfma_t *amd_find_mfma(const amd_chip_t *chip, arena_t *arena, MlirType a, MlirType b,
                                MlirType output, int size) {
  const char *of_a = ir_type_text(arena, a);
  const char *of_b = ir_type_text(arena, b);
  const char *to = ir_type_text(arena, output);
  for (const amd_mfma_t *mfma = chip->mfmas; mfma->size; ++mfma)
    if (mfma->size == size && strcmp(mfma->a, of_a) == 0 && strcmp(mfma->b, of_b) == 0 &&
        strcmp(mfma->output, to) == 0)
      return mfma;
  return NULL;
}

const amd_mfma_t *amd_mfma_for(const amd_chip_t *chip, arena_t *arena, MlirOperation dot,
                               int size) {
  return amd_find_mfma(chip, arena, dot_element(dot, DOT_RHS), dot_element(dot, DOT_LHS),
                       dot_element(dot, DOT_ACC), size);
}

const amd_fp8_t *amd_find_fp8(const amd_chip_t *chip, arena_t *arena, MlirType type) {
  const char *name = ir_type_text(arena, type);
  for (const amd_fp8_t *fp8 = chip->fp8s; fp8->type; ++fp8)
    if (strcmp(fp8->type, name) == 0) return fp8;
  return NULL;
}

bool amd_adds_in_pairs(MlirOperation op) {
  if (!ir_is(op, OP_TD_ATOMIC) && !(is_access(op) && IR_EXISTS(access_of(op).combine)))
    return false;
  MlirType element = is_access(op) ? access_of(op).element : pointer_access_of(op).element;
  return ir_is_float(element) && ir_bits(element) == 16 &&
         strcmp(effect_atomic_kind(op), "add") == 0;
}
