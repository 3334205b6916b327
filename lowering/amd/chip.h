// Everything that the passes know about a chip, and the options that they run with.
#ifndef TDKIT_LOWERING_AMD_CHIP_H
#define TDKIT_LOWERING_AMD_CHIP_H

#include "lowering/target.h"

enum {
  AMD_LANE_BITS = 6,  // Every chip with MFMA has waves of 64 lanes.
  AMD_LANES = 1 << AMD_LANE_BITS,
  AMD_MAX_THREAD_BITS = 10,
  AMD_VECTOR_BYTES = 16,  // The most that one lane loads or stores at once.
  AMD_REGISTER_BYTES = 4,
};

// What one buffer may span. Offsets from here on are past the end of any.
#define AMD_BUFFER_BYTES (INT64_C(1) << 31)

// D += A B on a square of `size` rows and columns. A lane gives `depth` elements of one row of A
// and of one column of B; lanes `size` apart give different steps of the sum. A lane gets runs of
// four rows of one column of D, and lanes `size` apart get successive runs.
typedef struct {
  const char *a, *b, *output;  // Element types.
  int size, depth;
  const char *intrinsic;
  const char *operand;  // The type in which the intrinsic takes `depth` inputs.
} amd_mfma_t;

enum { AMD_MFMA_RUN_BITS = 2 };

// An 8-bit float that the chip converts itself, two at a time.
typedef struct {
  const char *type;
  double largest;
  const char *widen_pair, *narrow_pair;  // Intrinsics, to and from f32.
} amd_fp8_t;

// LDS serves a wave in phases, and only the lanes of one phase can conflict. A phase is lane 0 and
// all that XORs of these reach. The list ends with 0.
typedef uint8_t amd_phase_t[AMD_LANE_BITS + 1];

typedef struct {
  const char *name;
  int chiplets;        // Workgroups are dealt to them in turn.
  int simds;           // In one compute unit.
  int waves_per_simd;  // At most.
  int registers;       // For each lane of a SIMD, shared by its waves.
  int register_granule;
  int lds_bytes;
  int lds_row_bytes;          // All the banks, once.
  amd_phase_t read_phase[3];  // For accesses of 4, 8 and 16 bytes.
  amd_phase_t write_phase[3];
  const amd_mfma_t *mfmas;  // This and the next end with an empty one.
  const amd_fp8_t *fp8s;
} amd_chip_t;

typedef struct {
  const amd_chip_t *chip;
  int waves, thread_bits;
  int stages, k_pack, waves_per_simd;  // The last is 0 unless asked for.
  int panel;
  bool by_chiplet, wide_offsets;
} amd_config_t;

extern const option_info_t amd_options[];

amd_config_t amd_config(const pass_t *pass);

// NULL if the chip has none for these types.
const amd_mfma_t *amd_find_mfma(const amd_chip_t *chip, arena_t *arena, MlirType a, MlirType b,
                                MlirType output, int size);
const amd_fp8_t *amd_find_fp8(const amd_chip_t *chip, arena_t *arena, MlirType type);

// Dots are computed transposed, so the right factor of `dot` is this instruction's A.
const amd_mfma_t *amd_mfma_for(const amd_chip_t *chip, arena_t *arena, MlirOperation dot, int size);

// Whether `op`, a td.atomic or a tile.write, adds 16-bit floats to memory. The chip does that only
// to an aligned pair, and a single one takes a loop of swaps.
bool amd_adds_in_pairs(MlirOperation op);

#endif
