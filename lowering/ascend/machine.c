#include "lowering/ascend/machine.h"

#include <string.h>

#include "lowering/analysis/flow.h"

const memory_info_t ascend_memories[MEMORY_COUNT] = {
    [MEMORY_UB] = {"UB", INT64_C(192) * KIB, ASCEND_BLOCK_BYTES},
    [MEMORY_L1] = {"L1", INT64_C(512) * KIB, 512},
    [MEMORY_L0A] = {"L0A", INT64_C(64) * KIB, 512},
    [MEMORY_L0B] = {"L0B", INT64_C(64) * KIB, 512},
    [MEMORY_L0C] = {"L0C", INT64_C(128) * KIB, KIB},
};

const layout_info_t ascend_layouts[LAYOUT_NONE + 1] = {
    [LAYOUT_ROWS] = {"rows", "Rows", MEMORY_UB},
    [LAYOUT_COLUMN] = {"column", "Column", MEMORY_UB},
    [LAYOUT_SCRATCH] = {"scratch", "Rows", MEMORY_UB},
    [LAYOUT_NZ] = {"nz", "Nz", MEMORY_L1},
    [LAYOUT_ZN] = {"zn", "Zn", MEMORY_L1},
    [LAYOUT_LEFT] = {"left", "TileLeft", MEMORY_L0A},
    [LAYOUT_RIGHT] = {"right", "TileRight", MEMORY_L0B},
    [LAYOUT_ACC] = {"acc", "TileAcc", MEMORY_L0C},
    [LAYOUT_GLOBAL] = {"global"},
};

const char *const ascend_pipe_names[PIPE_COUNT] = {"S", "V", "M", "MTE1", "MTE2", "MTE3", "FIX"};

const queue_info_t ascend_queues[ASCEND_QUEUE_COUNT] = {
    {"loads", MEMORY_UB, PIPE_MTE2, PIPE_V, 0, ASCEND_QUEUE_EVENTS},
    {"stores", MEMORY_UB, PIPE_V, PIPE_MTE3, 0, ASCEND_QUEUE_EVENTS},
    {"operands", MEMORY_L1, PIPE_MTE2, PIPE_MTE1, 0, ASCEND_QUEUE_EVENTS},
    {"lefts", MEMORY_L0A, PIPE_MTE1, PIPE_M, 0, 3},
    {"rights", MEMORY_L0B, PIPE_MTE1, PIPE_M, 3, 3},
    {"products", MEMORY_L0C, PIPE_M, PIPE_FIX, 0, ASCEND_QUEUE_EVENTS},
};

const queue_info_t *ascend_queue_of(MlirOperation acquire) {
  if (!ir_is(acquire, OP_TILE_ACQUIRE)) return NULL;
  for (int i = 0; i < ASCEND_QUEUE_COUNT; ++i)
    if (strcmp(ir_string_attr(acquire, "queue"), ascend_queues[i].name) == 0)
      return &ascend_queues[i];
  return NULL;
}

MlirAttribute ascend_strips_of(arena_t *arena, MlirValue value) {
  for (;;) {
    MlirOperation op = ir_producer(value);
    MlirAttribute mark = ir_attr(op, ir_is(op, OP_TILE_RESTRIP) ? "strips" : ASCEND_STRIPS);
    ir_values_t sources = flow_sources(arena, value);
    if (IR_EXISTS(mark) || !sources.count) return mark;
    value = sources.at[0];
  }
}

bool ascend_is_in_ring(MlirValue pointer) {
  while (IR_IS_ANY(ir_producer(pointer), OP_TD_ADD_PTR, OP_TD_PTR_CAST, OP_TILE_GLOBAL))
    pointer = ir_operand(ir_producer(pointer), 0);
  return ascend_is_ring_op(ir_producer(pointer));
}

MlirValue ascend_place(ir_builder_t *b, const char *what) {
  return IR_CREATE_VALUE(b, OP_TILE_PLACE, IR_NONE, IR_TYPES(ir_int_type(b, 32)),
                         IR_ATTRS({"what", ir_text_attr(b, what)}));
}

int64_t ascend_cube_bytes(MlirType tensor, MlirType operand) {
  int rank = ir_rank(tensor);
  int64_t granule = ascend_granule(operand);
  return ir_size(tensor, rank - 3) * round_up(ir_size(tensor, rank - 2), granule) *
         round_up(ir_size(tensor, rank - 1), granule) * ir_element_bytes(tensor);
}

MlirType ascend_buffer_type(const ir_builder_t *b, memory_t memory, int64_t bytes) {
  return mlirMemRefTypeContiguousGet(ir_int_type(b, 8), 1, &bytes,
                                     ir_text_attr(b, ascend_memories[memory].name));
}

static const char *memory_space(MlirValue value) {
  if (!mlirTypeIsAMemRef(ir_type(value))) return "";
  MlirAttribute space = mlirMemRefTypeGetMemorySpace(ir_type(value));
  return IR_EXISTS(space) && mlirAttributeIsAString(space) ? mlirStringAttrGetValue(space).data
                                                           : "";
}

layout_t ascend_layout_of(MlirValue tile) {
  const char *name = memory_space(tile);
  for (int layout = 0; layout < LAYOUT_NONE; ++layout)
    if (strcmp(name, ascend_layouts[layout].name) == 0) return layout;
  return LAYOUT_NONE;
}

memory_t ascend_memory_of(MlirValue buffer) {
  for (int memory = 0; memory < MEMORY_COUNT; ++memory)
    if (strcmp(memory_space(buffer), ascend_memories[memory].name) == 0) return memory;
  return MEMORY_UB;
}

int64_t ascend_buffer_bytes(MlirValue buffer) {
  return mlirShapedTypeGetDimSize(ir_type(buffer), 0);
}

ir_ops_t ascend_buffer_users(arena_t *arena, MlirValue buffer) {
  ir_ops_t users = ir_users(arena, buffer);
  for (int i = 0; i < users.count; ++i) {
    if (!ir_is(users.at[i], OP_TILE_VIEW)) continue;
    IR_FOR_EACH_USE(use, ir_result(users.at[i], 0))
    VEC_PUSH(arena, &users, mlirOpOperandGetOwner(use));
  }
  return users;
}
