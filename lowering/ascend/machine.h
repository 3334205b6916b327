// What is true of the Ascend 910B.
#ifndef TDKIT_LOWERING_ASCEND_MACHINE_H
#define TDKIT_LOWERING_ASCEND_MACHINE_H

#include "dialect/ir_build.h"

enum {
  KIB = 1024,
  ASCEND_VECTOR_CORES = 2,     // For each cube.
  ASCEND_BLOCK_BYTES = 32,     // Addresses and rows of tiles are multiples of this.
  ASCEND_REPEAT_BYTES = 256,   // What the vector unit handles in one step.
  ASCEND_FRACTAL_ROWS = 16,    // A fractal, the cube's smallest tile, is 16 rows of 32 bytes.
  ASCEND_PRODUCT_SIDE = 128,   // Of the largest tile of a product that is computed at once.
  ASCEND_MAX_FLAG_COUNT = 15,  // The most signals that a cross-core flag can hold.
  ASCEND_RINGS_EACH_WAY = 2,   // A ring takes two of the 11 cross-core flags, as does a barrier.
  ASCEND_MAILBOX = 4,          // The last ring: one slot, for scalars that the cube cannot compute.
  ASCEND_RINGS = 5,
  ASCEND_SPILL_AREA =
      ASCEND_RINGS,         // Reserved like a ring: a vector core's own part of the workspace.
  ASCEND_QUEUE_EVENTS = 7,  // A pair of pipes has 8 events. The last is for waits outside queues.
  ASCEND_SLOT_LIMIT = 32 * KIB,  // The largest buffer that rotates in UB, L0A or L0B.
  ASCEND_DEFAULT_COPIES = 2,
};

// How much speed is given up to save UB. First, arithmetic may work
// in place in a buffer that a load fills, which delays the next load. Then no buffers rotate at
// all. Last, rearrangements go to the scalar unit, which needs no tiles of indices.
typedef enum { THRIFT_NONE, THRIFT_COMPUTE_IN_LOADS, THRIFT_NO_QUEUES, THRIFT_NO_LOOKUPS } thrift_t;

static inline thrift_t ascend_thrift(MlirOperation function) {
  return (thrift_t)ir_int_attr(function, ASCEND_THRIFT, THRIFT_NONE);
}

static inline bool ascend_on_cube(MlirOperation op) { return ir_has_attr(op, ASCEND_CUBE); }
static inline bool ascend_has_rings(MlirOperation function) {
  return ir_has_attr(function, ASCEND_RING_DEPTH);
}
static inline bool ascend_is_ring_op(MlirOperation op) {
  return IR_IS_ANY(op, OP_TILE_RESERVE, OP_TILE_SEND, OP_TILE_RECEIVE, OP_TILE_FREE);
}

// Whether `pointer`, or a tile.global, lies in a ring or the mailbox and not in a user's tensor.
bool ascend_is_in_ring(MlirValue pointer);

// A tile.place: the number of the running "strip", "core" or "worker", or how many "workers" run.
MlirValue ascend_place(ir_builder_t *b, const char *what);

// The ASCEND_STRIPS of what makes or feeds `value`; null if it is the same for all strips.
MlirAttribute ascend_strips_of(arena_t *arena, MlirValue value);

// Both sides of a cube tile are padded to a multiple of this, so that it can also be transposed.
static inline int64_t ascend_granule(MlirType element) {
  return ir_bits(element) == 8 ? ASCEND_BLOCK_BYTES : ASCEND_FRACTAL_ROWS;
}

// The room for `tensor` on the cube, padded to the granule of the dot's `operand` type.
int64_t ascend_cube_bytes(MlirType tensor, MlirType operand);

typedef enum { MEMORY_UB, MEMORY_L1, MEMORY_L0A, MEMORY_L0B, MEMORY_L0C, MEMORY_COUNT } memory_t;

typedef struct {
  const char *name;
  int64_t bytes;
  int64_t alignment;
} memory_info_t;

extern const memory_info_t ascend_memories[MEMORY_COUNT];

// How the elements of a tile lie in its buffer.
typedef enum {
  LAYOUT_ROWS,     // Row-major.
  LAYOUT_COLUMN,   // One column of consecutive elements.
  LAYOUT_SCRATCH,  // Row-major, for an instruction's own temporary values.
  LAYOUT_NZ,       // Row-major fractals, in column-major order.
  LAYOUT_ZN,       // Column-major fractals, in row-major order.
  LAYOUT_LEFT,     // These three are the operands and the result of a matrix product.
  LAYOUT_RIGHT,
  LAYOUT_ACC,
  LAYOUT_GLOBAL,  // Rows in global memory.
  LAYOUT_NONE,    // Not a tile.
} layout_t;

typedef struct {
  const char *name;      // In the IR, as the memory space of the tile's type.
  const char *cxx_type;  // The template that declares such a tile.
  memory_t memory;
} layout_info_t;

extern const layout_info_t ascend_layouts[LAYOUT_NONE + 1];

// The units of a core, which run side by side, each from its own queue of instructions.
typedef enum {
  PIPE_S,     // The scalar unit, which also issues the instructions of all the others.
  PIPE_V,     // Vector arithmetic in UB.
  PIPE_M,     // Matrix products.
  PIPE_MTE1,  // From L1 to L0A and L0B.
  PIPE_MTE2,  // From global memory to UB or L1.
  PIPE_MTE3,  // From UB to global memory.
  PIPE_FIX,   // From L0C to global memory.
  PIPE_COUNT,
  PIPE_NONE = PIPE_S,  // In instructions.def: the core does not run this instruction.
} pipe_t;

extern const char *const ascend_pipe_names[PIPE_COUNT];

// Rotating buffers that one pipe fills and another drains.
typedef struct {
  const char *name;
  memory_t memory;
  pipe_t producer, consumer;
  int first_event, max_slots;  // One event a slot. L0A and L0B split those of one pair of pipes.
} queue_info_t;

enum { ASCEND_QUEUE_COUNT = 6 };
extern const queue_info_t ascend_queues[ASCEND_QUEUE_COUNT];

// The queue of a tile.acquire; NULL for any other op.
const queue_info_t *ascend_queue_of(MlirOperation acquire);

// Buffers and tiles.

MlirType ascend_buffer_type(const ir_builder_t *b, memory_t memory, int64_t bytes);
memory_t ascend_memory_of(MlirValue buffer);
int64_t ascend_buffer_bytes(MlirValue buffer);
layout_t ascend_layout_of(MlirValue tile);

// The views of `buffer`, and the ops that use them.
ir_ops_t ascend_buffer_users(arena_t *arena, MlirValue buffer);

#endif
