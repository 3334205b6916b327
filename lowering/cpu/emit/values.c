// Gets one vector of a tile into a register, by loading it or by evaluating its expression.
#include <string.h>

#include "lowering/cpu/emit/emitter.h"
#include "lowering/numerics/narrow_floats.h"

typedef struct {
  int evaluation;
  point_t point;
  ir_values_t results;
} recent_t;

MlirValue emit_splat(emitter_t *e, MlirValue x, int lanes) {
  if (lanes == 1 || ir_rank(ir_type(x))) return x;
  return ir_splat(e->b, x, ir_vector_type(lanes, ir_type(x)));
}

MlirValue emit_lane_numbers(emitter_t *e, int bits, int lanes, int64_t step) {
  MlirType element = ir_int_type(e->b, bits);
  if (lanes == 1) return ir_zero(e->b, element);
  MlirAttribute numbers[MAX_LANES];
  for (int lane = 0; lane < lanes; ++lane) numbers[lane] = mlirIntegerAttrGet(element, lane * step);
  MlirType type = ir_vector_type(lanes, element);
  return IR_CREATE_VALUE(e->b, OP_CONSTANT, IR_NONE, IR_TYPES(type),
                         IR_ATTRS({"value", mlirDenseElementsAttrGet(type, lanes, numbers)}));
}

MlirValue emit_constant(emitter_t *e, MlirAttribute scalar) {
  MlirType type = mlirAttributeGetType(scalar);
  if (narrow_is(type)) return ir_int(e->b, register_type(e, type, 1), narrow_constant_bits(scalar));
  return ir_constant(e->b, type, scalar);
}

static MlirValue range_at(emitter_t *e, const point_t *point) {
  MlirValue first = ir_resize_signed(e->b, index_value(e, point->at[0]), 32);
  return ir_add(e->b, emit_splat(e, first, point->lanes),
                emit_lane_numbers(e, 32, point->lanes, point->lane_gap + 1));
}

static MlirValue evaluate(emitter_t *e, MlirValue value, const point_t *point);

static ir_values_t elementwise_at(emitter_t *e, MlirOperation op, const point_t *point) {
  ir_values_t operands = ir_operands(e->b->arena, op);
  for (int i = 0; i < operands.count; ++i) operands.at[i] = evaluate(e, operands.at[i], point);
  return emit_elementwise(e, op, operands);
}

static void prefetch_element(emitter_t *e, MlirOperation op, const point_t *point) {
  MlirValue address = llvm_pointer_from(e->b, scalar_of(e, ir_operand(op, 1)));
  for (int axis = 0; axis < ir_rank(ir_type(ir_result(op, 0))); ++axis) {
    MlirValue stride = scalar_of(e, ir_operand(op, 2 + axis));
    address = llvm_advance(e->b, address, ir_mul(e->b, index_value(e, point->at[axis]), stride));
  }
  prefetch_address(e->b, address);
}

// A scalar where all lanes are equal.
static MlirValue evaluate(emitter_t *e, MlirValue value, const point_t *point) {
  if (!ir_is_tensor(ir_type(value))) return scalar_of(e, value);
  if (buffer_of(e, value)) return buffer_load(e, buffer_of(e, value), point);

  MlirOperation op = ir_producer(value);
  if (ir_is(op, OP_CONSTANT)) return emit_constant(e, ir_constant_of(value));
  if (ir_is(op, OP_TD_RANGE)) return range_at(e, point);
  if (ir_is(op, OP_CPU_PREFETCH_ALONG) && point->lanes > 1) prefetch_element(e, op, point);
  if (IR_IS_ANY(op, OP_CPU_IN_CHUNKS, OP_CPU_PREFETCH_ALONG, OP_CPU_UNIFORM_FROM, OP_TILE_LIVE,
                OP_TILE_RUNS))
    return evaluate(e, ir_operand(op, 0), point);
  if (!ir_has(op, TRAIT_ELEMENTWISE)) {
    point_t source = point_in_operand(op, 0, point);
    return evaluate(e, ir_operand(op, 0), &source);
  }

  recent_t *recent = MAP_RECORD(&e->recent, op.ptr, recent_t);
  if (recent->evaluation != e->evaluation || memcmp(&recent->point, point, sizeof *point) != 0)
    *recent = (recent_t){e->evaluation, *point, elementwise_at(e, op, point)};
  return recent->results.at[ir_position(value)];
}

ir_values_t emit_values(emitter_t *e, ir_values_t values, const point_t *point) {
  ++e->evaluation;
  ir_values_t registers = {0};
  VEC_FOR_EACH(value, values) {
    MlirValue x = emit_splat(e, evaluate(e, value, point), point->lanes);
    VEC_PUSH(e->b->arena, &registers, x);
  }
  return registers;
}

MlirValue emit_value(emitter_t *e, MlirValue value, const point_t *point) {
  return emit_values(e, IR_VALUES(value), point).at[0];
}

void keep_results(emitter_t *e, MlirOperation op, const point_t *point, ir_values_t registers) {
  for (int i = 0; i < ir_result_count(op); ++i) {
    MlirValue result = ir_result(op, i);
    if (ir_is_tensor(ir_type(result)))
      buffer_store(e, buffer_for(e, result), point, registers.at[i]);
    else
      ir_map(&e->scalars, result, registers.at[i]);
  }
}
