#include "lowering/ascend/machine.h"

#include <string.h>

#include "lowering/ascend/order.h"

const memory_info_t ascend_memories[MEMORY_COUNT] = {
    [MEMORY_UB] = {"UB", INT64_C(192) * KIB, ASCEND_BLOCK_BYTES},
    [MEMORY_L1] = {"L1", INT64_C(512) * KIB, 512},
    [MEMORY_L0A] = {"L0A", INT64_C(64) * KIB, 512},
    [MEMORY_L0B] = {"L0B", INT64_C(64) * KIB, 512},
    [MEMORY_L0C] = {"L0C", INT64_C(128) * KIB, KIB},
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
    MlirAttribute mark = ir_attr(ir_producer(value), ASCEND_STRIPS);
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

const char *ascend_layout_of(MlirValue tile) {
  if (!mlirTypeIsAMemRef(ir_type(tile))) return "";
  MlirAttribute space = mlirMemRefTypeGetMemorySpace(ir_type(tile));
  return IR_EXISTS(space) && mlirAttributeIsAString(space) ? mlirStringAttrGetValue(space).data
                                                           : "";
}

memory_t ascend_memory_of(MlirValue buffer) {
  for (int memory = 0; memory < MEMORY_COUNT; ++memory)
    if (strcmp(ascend_layout_of(buffer), ascend_memories[memory].name) == 0) return memory;
  return MEMORY_UB;
}

int64_t ascend_buffer_bytes(MlirValue buffer) {
  return mlirShapedTypeGetDimSize(ir_type(buffer), 0);
}

bool ascend_is_instruction(MlirOperation op, const char *name) {
  return ir_is(op, OP_TILE_PTO) && strcmp(ir_string_attr(op, "instruction"), name) == 0;
}

static bool instruction_starts(MlirOperation op, const char *prefix) {
  return strncmp(ir_string_attr(op, "instruction"), prefix, strlen(prefix)) == 0;
}

static bool has_layout(MlirValue tile, const char *layout) {
  return strcmp(ascend_layout_of(tile), layout) == 0;
}

pipe_t ascend_pipe_of(MlirOperation op) {
  if (!ir_is(op, OP_TILE_PTO)) return PIPE_S;
  if (has_layout(ir_operand(op, 0), "global"))
    return has_layout(ir_operand(op, 1), "acc") ? PIPE_FIX : PIPE_MTE3;
  if (ascend_is_instruction(op, "TLOAD") || has_layout(ir_operand(op, 0), "nz")) return PIPE_MTE2;
  if (ascend_is_instruction(op, "TEXTRACT")) return PIPE_MTE1;
  return instruction_starts(op, "TMATMUL") ? PIPE_M : PIPE_V;
}

bool ascend_works_in_place(MlirOperation op) {
  // A column reduction has the type of its source only if that is one row, and copies it.
  return ascend_pipe_of(op) == PIPE_V && !ascend_is_instruction(op, "TTRANS") &&
         !ascend_is_instruction(op, "TCOLSUM") && !ascend_is_instruction(op, "TCOLMAX") &&
         !ascend_is_instruction(op, "TCOLMIN");
}

touches_t ascend_touches(arena_t *arena, MlirOperation op) {
  touches_t touches = {0};
  if (!IR_IS_ANY(op, OP_TILE_PTO, OP_TILE_GET, OP_TILE_SET)) return touches;
  for (int i = 0; i < ir_operand_count(op); ++i) {
    MlirOperation view = ir_producer_if(ir_operand(op, i), OP_TILE_VIEW);
    if (!IR_EXISTS(view)) continue;
    bool is_result = i == 0 && !ir_is(op, OP_TILE_GET);
    bool is_scratch = has_layout(ir_operand(op, i), "scratch");
    touch_t touch = {ir_operand(view, 0), ir_operand(op, i), .reads = !is_result && !is_scratch,
                     .writes = is_result || is_scratch};
    touch.overwrites =
        touch.writes && ascend_pipe_of(op) == PIPE_V && ir_equals_int(ir_operand(view, 1), 0);
    VEC_PUSH(arena, &touches, touch);
  }
  return touches;
}
