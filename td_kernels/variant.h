// The contract between the kernels and their host code. A variant says all that is compiled into a
// kernel, so both sides derive the same parameters from it: each tensor that is present, as a
// pointer, its run-time strides and, for a capture, its sizes; then each scalar that is present.
#ifndef TDKIT_TD_KERNELS_VARIANT_H
#define TDKIT_TD_KERNELS_VARIANT_H

#include <tdkit/kernels.h>

// Stored kernels carry it. Raise it when a kernel's parameters or grid change meaning.
enum { VARIANT_VERSION = 1 };
// The compiler's library and the host's must agree on it. Raise it when a struct here changes.
enum { VARIANT_LAYOUT = 3 };

// clang-format off
#define VARIANT_KERNELS(X)                                                                     \
  X(FORWARD, forward) X(BACKWARD_QUERIES, backward_queries) X(BACKWARD_KEYS, backward_keys)    \
  X(APPEND, append) X(MERGE, merge) X(GEMM, gemm) X(CONVERT, convert) X(SURVEY, survey)

#define VARIANT_TENSORS(X)                                                                     \
  X(Q, q) X(K, k) X(V, v) X(A, a) X(B, b) X(PARTS, parts) X(PART_LSES, part_lses)              \
  X(OUT, out) X(LSE, lse) X(ROW_MAX, row_max) X(ROW_SUM, row_sum)                              \
  X(QUERY_OFFSETS, query_offsets) X(KEY_OFFSETS, key_offsets) X(KEY_LENGTHS, key_lengths)      \
  X(PAGE_TABLE, page_table) X(NEW_K, new_k) X(NEW_V, new_v) X(MASK, mask) X(BIAS, bias)        \
  X(DROPOUT_MASK, dropout_mask) X(ALIBI_SLOPES, alibi_slopes) X(D_OUT, d_out) X(D_LSE, d_lse)  \
  X(DELTA, delta) X(D_Q, d_q) X(D_K, d_k) X(D_V, d_v) X(D_BIAS, d_bias) X(RUNS, runs)       \
  X(D_Q_SUMS, d_q_sums) VARIANT_CAPTURES(X)

// They come last among the tensors.
#define VARIANT_CAPTURES(X)                                                                    \
  X(CAPTURE_0, capture0) X(CAPTURE_1, capture1) X(CAPTURE_2, capture2) X(CAPTURE_3, capture3)  \
  X(CAPTURE_4, capture4) X(CAPTURE_5, capture5) X(CAPTURE_6, capture6) X(CAPTURE_7, capture7)  \
  X(CAPTURE_8, capture8) X(CAPTURE_9, capture9) X(CAPTURE_10, capture10)                       \
  X(CAPTURE_11, capture11) X(CAPTURE_12, capture12) X(CAPTURE_13, capture13)                   \
  X(CAPTURE_14, capture14) X(CAPTURE_15, capture15)

// Run-time values. An option is on if its scalar is present. The integers come first. GROUP is the
// query heads for each KV head; BEHIND and AHEAD are the window's reach (visibility.c). BLOCK is
// the side of a block mask's blocks, along the axis that programs own (runs.h).
#define VARIANT_SCALARS(X)                                                                     \
  X(QUERIES, queries) X(KEYS, keys) X(HEADS, heads) X(GROUP, group) X(SPLITS, splits)          \
  X(ROWS, rows) X(COLUMNS, columns) X(DEPTH, depth) X(BEHIND, behind) X(AHEAD, ahead)          \
  X(SEED_LOW, seed_low) X(SEED_HIGH, seed_high) X(KEEP_BELOW, keep_below) X(BLOCK, block)      \
  X(SCALE, scale) X(SOFT_CAP, soft_cap) X(KEEP_SCALE, keep_scale)

// Compile-time values; 0 is "off". DECODE_ROWS gives a tile that many rows: queries of one head or,
// with HEADS_AS_ROWS, heads of one query. A page table without PAGE_SIZE has one page a sequence.
// SURVEYED says that the bias is zero in full blocks. With ONE_ROW, a survey's strip is one query.
#define VARIANT_CONSTANTS(X)                                                                   \
  X(HEAD_SIZE, head_size) X(VALUE_SIZE, value_size) X(CAUSAL, causal)                          \
  X(BOTTOM_RIGHT, bottom_right) X(WINDOW_BLOCK, window_block) X(PAGE_SIZE, page_size)          \
  X(DECODE_ROWS, decode_rows) X(HEADS_AS_ROWS, heads_as_rows) X(SURVEYED, surveyed)            \
  X(ONE_ROW, one_row)

#define VARIANT_KERNEL(id, name) KERNEL_##id,
#define VARIANT_TENSOR(id, name) TENSOR_##id,
#define VARIANT_SCALAR(id, name) SCALAR_##id,
#define VARIANT_CONSTANT(id, name) CONSTANT_##id,
typedef enum { VARIANT_KERNELS(VARIANT_KERNEL) KERNEL_COUNT } kernel_id_t;
typedef enum { VARIANT_TENSORS(VARIANT_TENSOR) TENSOR_COUNT } tensor_id_t;
typedef enum { VARIANT_SCALARS(VARIANT_SCALAR) SCALAR_COUNT } scalar_id_t;
typedef enum { VARIANT_CONSTANTS(VARIANT_CONSTANT) CONSTANT_COUNT } constant_id_t;
// clang-format on

typedef enum { RULE_SCORE, RULE_MASK, RULE_COUNT } rule_id_t;
enum { MAX_CAPTURES = TENSOR_COUNT - TENSOR_CAPTURE_0 };

extern const char *const variant_rule_names[RULE_COUNT];
extern const char *const variant_kernel_names[KERNEL_COUNT];
extern const char *const variant_tensor_names[TENSOR_COUNT];
extern const char *const variant_scalar_names[SCALAR_COUNT];

static inline bool scalar_is_real(scalar_id_t scalar) { return scalar >= SCALAR_SCALE; }

// The axes of attention's tensors.
enum { AXIS_BATCH, AXIS_HEAD, AXIS_TOKEN, AXIS_LAST };

enum { NO_AXIS = -1, ALIGNMENT_BYTES = 16, NZ_GROUP_BYTES = 32 };

// A weight is kept if a random number of this many bits is less than KEEP_BELOW.
enum { DROPOUT_BITS = 24 };

// RUNS is i32 [sequences, heads, blocks, ...]. Each block's list has the positions where its live
// part begins and ends, and a count of pairs. A pair is a full run and the partial run right after
// it, as three positions: begin, middle and end. Either may be empty.
enum { RUNS_BEGIN, RUNS_END, RUNS_PAIR_COUNT, RUNS_FIRST_PAIR, RUNS_PAIR_SIZE = 3 };

// What a dense mask and bias do to one score.
typedef enum {
  LEVEL_HIDDEN,
  LEVEL_FAINT,   // They add the lowest finite number, which is how Transformers hides a key.
  LEVEL_OTHER,   // They add NaN, or at most half of that number.
  LEVEL_BRIGHT,  // They add more.
  LEVEL_PLAIN,   // They change nothing.
} level_t;

// A survey's output is f32 [sequences, heads, strips of queries, ...]. Each strip has the least of
// its queries' highest levels, and then the lowest and the highest level in each block of keys.
enum { SURVEY_ROWS = 16, SURVEY_BLOCK = 128 };
enum { SURVEY_DIMMEST_QUERY, SURVEY_FIRST_BLOCK };

typedef struct {
  uint64_t hash;     // Of the text; 0 if the rule is absent.
  const char *text;  // The caller's, so a loaded kernel's variant has only the hash.
} rule_text_t;

// What a kernel knows of a tensor.
typedef struct {
  uint8_t rank;  // 0 if it is absent.
  uint8_t dtype;
  int8_t unit_axis;  // The axis whose stride is the constant 1, not a parameter; or NO_AXIS.
  bool is_aligned;   // The address and the other strides, to ALIGNMENT_BYTES.
  bool is_nz;
} tensor_form_t;

// Start from all zeros.
typedef struct {
  int32_t kernel;
  int32_t constants[CONSTANT_COUNT];
  tensor_form_t tensors[TENSOR_COUNT];
  bool has_scalar[SCALAR_COUNT];
  rule_text_t rules[RULE_COUNT];
} variant_t;

bool variant_equal(const variant_t *a, const variant_t *b);

// One line that tells it from every other variant, for stored kernels and for messages.
typedef struct {
  char text[2048];
} variant_text_t;
variant_text_t variant_text(const variant_t *variant);

// The sizes of a kernel's tiles. In attention, rows count queries and columns count keys.
typedef struct {
  int32_t rows, columns, depth;
  char settings[116];  // For the target's compiler: "key=value", separated by spaces.
} tiles_t;

// What suits a target, whatever the kernel.
typedef struct {
  const char *target;
  bool uses_alignment;
  bool lacks_f16_dots;  // f16 dots run in f32, so rounding an operand to f16 would only lose.
  int32_t min_rows;
  // If not 0, the rows of the forward tile without a causal mask. With one, tall tiles waste work
  // above the diagonal.
  int32_t unmasked_rows;
  int32_t bf16_columns;  // If not 0, those of the forward tile in bf16, whose dots take less time.
  bool sums_in_memory;   // Whether the backward pass may be one kernel; see backward.c.
  bool skips_unit_scales;  // Scaling an accumulator by 1 is free, so the softmax is lazy.
  tiles_t tiles[KERNEL_COUNT];
  tiles_t decode_tiles;  // Its rows follow from the variant.
} profile_t;

const profile_t *profile_find(const char *target);  // NULL if there is none.

// The side of a tile that holds `size`. Every target is at its best on multiples of 16.
static inline int32_t tile_side(int32_t size) { return (size + 15) / 16 * 16; }

// How host code reaches the kernels' source and the compiler without linking either.
struct td_kernel_compiler_t {
  int32_t version;             // VARIANT_LAYOUT
  uint64_t (*identity)(void);  // Differs between builds of the compiler; 0 if unknown.
  // The caller frees what these two return.
  td_status_t (*write_ir)(const profile_t *profile, const variant_t *variant, const tiles_t *tiles,
                          void **out_ir, td_error_t *error);
  td_status_t (*compile)(const char *ir, const char *target, tiles_t tiles, void **out_artifact,
                         size_t *out_size, td_error_t *error);
};

#endif  // TDKIT_TD_KERNELS_VARIANT_H
