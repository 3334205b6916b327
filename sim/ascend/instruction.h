// What a kernel may ask of the model. The C++ header turns each PTO-ISA call into one of these
// plain descriptions; every rule and all behaviour live on the C side.
#ifndef SIM_ASCEND_INSTRUCTION_H
#define SIM_ASCEND_INSTRUCTION_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
#define NPU_API extern "C" __attribute__((visibility("default")))
#else
#define NPU_API __attribute__((visibility("default")))
#endif

typedef enum {
  NPU_F32,
  NPU_F16,
  NPU_BF16,
  NPU_I8,
  NPU_U8,
  NPU_I16,
  NPU_U16,
  NPU_I32,
  NPU_U32,
  NPU_I64,
  NPU_U64,
} npu_type_t;

typedef enum { NPU_UB, NPU_L1, NPU_L0A, NPU_L0B, NPU_L0C, NPU_GM } npu_memory_t;

// The last three are made of fractals. The first letter is the order of the fractals and the
// second the order inside one: Z runs along rows, N down columns.
typedef enum { NPU_ROW_MAJOR, NPU_COL_MAJOR, NPU_NZ, NPU_ZN, NPU_ZZ } npu_layout_t;

typedef enum {
  NPU_PIPE_S,
  NPU_PIPE_V,
  NPU_PIPE_M,
  NPU_PIPE_MTE1,
  NPU_PIPE_MTE2,
  NPU_PIPE_MTE3,
  NPU_PIPE_FIX,
  NPU_PIPE_ALL,
} npu_pipe_t;

typedef enum { NPU_PAD_NONE, NPU_PAD_ZERO, NPU_PAD_MAX, NPU_PAD_MIN } npu_pad_t;
typedef enum { NPU_EQ, NPU_NE, NPU_LT, NPU_LE, NPU_GT, NPU_GE } npu_comparison_t;
typedef enum {
  NPU_NEAREST_EVEN,
  NPU_NEAREST_AWAY,
  NPU_DOWNWARD,
  NPU_UPWARD,
  NPU_TOWARD_ZERO,
} npu_rounding_t;

// How an instruction walks its operands...
typedef enum {
  NPU_LOAD,
  NPU_STORE,
  NPU_MOVE,
  NPU_EXTRACT,
  NPU_FILL_PAD,
  NPU_FILL,
  NPU_MATMUL,
  NPU_ELEMENTWISE,
  NPU_CONVERT,
  NPU_IOTA,
  NPU_ROW_EXPAND,
  NPU_COL_EXPAND,
  NPU_ROW_REDUCE,
  NPU_COL_REDUCE,
  NPU_COMPARE,
  NPU_SELECT,
  NPU_TRANSPOSE,
  NPU_GATHER,
} npu_form_t;

// ...and what it computes from them.
typedef enum {
  NPU_COPY,
  NPU_ADD,
  NPU_SUB,
  NPU_MUL,
  NPU_DIV,
  NPU_MAX,
  NPU_MIN,
  NPU_AND,
  NPU_OR,
  NPU_XOR,
  NPU_SHL,
  NPU_SHR,
  NPU_NOT,
  NPU_ABS,
  NPU_EXP,
  NPU_LOG,
  NPU_SQRT,
  NPU_RSQRT,
} npu_arith_t;

typedef struct {
  const char *file;
  int line;
} npu_site_t;

typedef struct {
  npu_memory_t memory;
  npu_type_t type;
  npu_layout_t layout;
  npu_pad_t pad;
  int rows, cols;
  int valid_rows, valid_cols;
  bool is_static;   // Its C++ type says that it is all valid. The vendor's fast paths need that.
  int64_t address;  // Negative until assigned.
  uint32_t written_by;  // The last event that wrote through this very object, or 0.
  bool must_fit_whole;  // Only with a constant address. Else unused rows may pass the memory's end.
} npu_tile_t;

// A window of global memory. Strides count elements.
typedef struct {
  void *data;
  npu_type_t type;
  npu_layout_t layout;
  int64_t shape[5], stride[5];
} npu_view_t;

typedef struct {
  const char *name;
  npu_site_t site;
  npu_form_t form;
  npu_arith_t arith;
  npu_tile_t *dst, *a, *b;  // An absent source of a binary form stands for `scalar`.
  npu_tile_t *scratch;
  double scalar;
  int mode;           // A comparison, a rounding or an iota's step.
  npu_tile_t *extra;  // The mask of a select; the incoming accumulator of a matmul.
  const npu_view_t *view;
  int row, col;  // Where an extract starts.
  bool wraps;    // A conversion to integers keeps the low bits instead of saturating.
} npu_instruction_t;

typedef struct {
  int block, block_count;
  int subblock, subblock_count;
} npu_position_t;

// One launch: the kernel as compiled for each kind of core, closed over its arguments.
typedef struct {
  void (*cube)(void *);
  void (*vector)(void *);
  void *arguments;
  uint32_t block_count;
  bool is_first_revision;  // It is revision 1 of tdkit's output, to which two newer rules do not
                           // apply.
  const char *name;
} npu_kernel_t;

// Runs the kernel at once. A finding is kept for the stream's next synchronisation.
NPU_API void npu_launch(const npu_kernel_t *kernel, void *stream);

// For running kernels only. None of these returns after a finding.
NPU_API npu_position_t npu_position(void);
NPU_API void npu_execute(const npu_instruction_t *instruction);
NPU_API void *npu_tile_element(npu_tile_t *tile, int64_t index, bool writes, npu_site_t site);
NPU_API void npu_global_element(const void *address, int size, bool writes, npu_site_t site);
// TD_KEEP and TD_DROP: between the two, any write to the tile's bytes is a finding.
NPU_API void npu_keep(const npu_tile_t *tile, npu_site_t site);
NPU_API void npu_drop(const npu_tile_t *tile, npu_site_t site);
NPU_API void npu_set_flag(npu_pipe_t from, npu_pipe_t to, int id, npu_site_t site);
NPU_API void npu_wait_flag(npu_pipe_t from, npu_pipe_t to, int id, npu_site_t site);
NPU_API void npu_barrier(npu_pipe_t pipe, npu_site_t site);
NPU_API void npu_set_control_address(uint64_t address, npu_site_t site);
NPU_API void npu_signal_cores(npu_pipe_t pipe, uint64_t message, npu_site_t site);
NPU_API void npu_wait_cores(int id, npu_site_t site);

NPU_API double npu_decode(npu_type_t type, const void *element);
NPU_API void npu_encode(npu_type_t type, void *element, double value);

#endif  // SIM_ASCEND_INSTRUCTION_H
