// The slow fallback that can compute any op: loops on the scalar unit. Values without a buffer,
// such as tensors of addresses, are computed element by element where they are used.
#include "lowering/analysis/axes.h"
#include "lowering/ascend/bufferize/bufferize.h"

bool element_can_compute_on_demand(MlirOperation op) {
  MlirValue result = ir_result(op, 0);
  if (!ir_has(op, TRAIT_ELEMENTWISE | TRAIT_REARRANGES) || !ir_is_tensor(ir_type(result)))
    return false;
  return !ir_is_float(ir_type(result)) ||
         (ir_has(op, TRAIT_REARRANGES) && ir_use_count(result) == 1);
}

bool element_loop_is_user(const map_t *unstored, MlirOperation user, MlirValue value) {
  if (IR_IS_ANY(user, OP_TD_SCATTER, OP_TD_ATOMIC))  // Transfers take the values from a buffer.
    return !IR_SAME(value, ir_operand(user, 1)) || ir_bits(ir_type(value)) > 32;
  // One loop does a chain of rearrangements, whose steps may have short rows that waste UB.
  if (ir_has(ir_producer(value), TRAIT_REARRANGES) && vector_leaves_to_scalar_unit(user))
    return true;
  return map_get(unstored, user.ptr) || IR_IS_ANY(user, OP_TD_GATHER, OP_TD_ASSERT) ||
         (ir_has(user, TRAIT_ELEMENTWISE) && vector_leaves_to_scalar_unit(user));
}

bool element_note_if_unstored(arena_t *arena, map_t *unstored, MlirOperation op) {
  VEC_FOR_EACH(result, ir_results(arena, op)) {
    VEC_FOR_EACH(user, ir_users(arena, result))
      if (!element_loop_is_user(unstored, user, result)) return false;
  }
  map_set(unstored, op.ptr, op.ptr);
  return true;
}

nest_t nest_begin(ir_builder_t *b, MlirType tensor) {
  nest_t nest = {.rank = ir_rank(tensor)};
  for (int axis = 0; axis < nest.rank; ++axis) {
    nest.loops[axis] = count_to(b, ir_size(tensor, axis));
    nest.position.at[axis] = nest.loops[axis].index;
  }
  return nest;
}

void nest_end(ir_builder_t *b, const nest_t *nest) {
  for (int axis = nest->rank - 1; axis >= 0; --axis) count_end(b, nest->loops[axis]);
}

// The index in row-major order, with rows of `pitch` elements.
static MlirValue linear_index(ir_builder_t *b, MlirType tensor, const position_t *position,
                              int64_t pitch) {
  int columns = matrix_long_axis(tensor, ir_rank(tensor));
  MlirValue index = ir_i32(b, 0);
  for (int axis = 0; axis <= columns; ++axis) {
    if (ir_size(tensor, axis) == 1) continue;
    index = ir_mul_int(b, index, axis == columns ? pitch : ir_size(tensor, axis));
    index = ir_add(b, index, position->at[axis]);
  }
  return index;
}

MlirValue element_index(ir_builder_t *b, MlirType tensor, const position_t *position) {
  return linear_index(b, tensor, position, matrix_of(tensor).pitch);
}

MlirValue element_get(ir_builder_t *b, MlirValue buffer, MlirType tensor,
                      const position_t *position) {
  matrix_t matrix = matrix_of(tensor);
  MlirValue tile = view_matrix(b, buffer, matrix);
  MlirValue stored =
      IR_CREATE_VALUE(b, OP_TILE_GET, IR_VALUES(tile, element_index(b, tensor, position)),
                      IR_TYPES(matrix.element));
  if (ir_bits(tensor) == 1) return ir_cmpf(b, IR_F_OGT, stored, ir_zero(b, matrix.element));
  return ir_cast(b, OP_TD_PTR_CAST, stored, ir_element(tensor));
}

void element_set(ir_builder_t *b, MlirValue buffer, MlirType tensor, const position_t *position,
                 MlirValue scalar) {
  matrix_t matrix = matrix_of(tensor);
  scalar = ir_cast(b, ir_bits(tensor) == 1 ? OP_UITOFP : OP_TD_PTR_CAST, scalar, matrix.element);
  MlirValue tile = view_matrix(b, buffer, matrix);
  IR_CREATE(b, OP_TILE_SET, IR_VALUES(tile, element_index(b, tensor, position), scalar));
}

// The element of `value` at `position`. `known` holds those already computed at this position.
static MlirValue evaluate(bufferizer_t *z, MlirValue value, const position_t *position,
                          map_t *known);

MlirValue element_of(bufferizer_t *z, MlirValue value, const position_t *position) {
  return evaluate(z, value, position, &(map_t){z->arena});
}

static ir_values_t operand_elements(bufferizer_t *z, MlirOperation op, const position_t *position,
                                    map_t *known) {
  ir_values_t elements = ir_operands(z->arena, op);
  for (int i = 0; i < elements.count; ++i)
    elements.at[i] = evaluate(z, elements.at[i], position, known);
  return elements;
}

// Where in its source the element of a reshape lies.
static position_t position_before_reshape(ir_builder_t *b, MlirOperation op,
                                          const position_t *position) {
  MlirType from = ir_type(ir_operand(op, 0));
  MlirType to = ir_type(ir_result(op, 0));
  position_t source;
  MlirValue rest = linear_index(b, to, position, matrix_of(to).columns);
  for (int axis = ir_rank(from) - 1; axis >= 0; --axis) {
    int kept = axes_to_result(op, 0, axis);
    int64_t size = ir_size(from, axis);
    if (size == 1) {
      source.at[axis] = ir_i32(b, 0);
      continue;
    }
    source.at[axis] = kept != NO_AXIS ? position->at[kept] : ir_binary_int(b, OP_REMUI, rest, size);
    rest = ir_binary_int(b, OP_DIVUI, rest, size);
  }
  return source;
}

static position_t source_position(bufferizer_t *z, MlirOperation op, const position_t *position) {
  ir_builder_t *b = z->b;
  if (ir_is(op, OP_TD_RESHAPE)) return position_before_reshape(b, op, position);
  MlirType from = ir_type(ir_operand(op, 0));
  position_t source = *position;
  for (int axis = 0; axis < ir_rank(from); ++axis) {
    if (ir_is(op, OP_TD_TRANSPOSE))
      source.at[ir_array_at(ir_attr(op, "order"), axis)] = position->at[axis];
    if (ir_is(op, OP_TD_SLICE))
      source.at[axis] =
          ir_add_int(b, position->at[axis], ir_array_at(ir_attr(op, "offsets"), axis));
    if (ir_is(op, OP_TD_BROADCAST) && ir_size(from, axis) == 1) source.at[axis] = ir_i32(b, 0);
  }
  if (ir_is(op, OP_TD_TAKE)) {  // An index out of range must not leave the buffer.
    int axis = (int)ir_int_attr(op, "axis", 0);
    MlirValue index = ir_resize_unsigned(b, element_of(z, ir_operand(op, 1), position), 32);
    source.at[axis] = ir_binary_int(b, OP_MINUI, index, ir_size(from, axis) - 1);
  }
  return source;
}

static MlirValue concatenated_element(bufferizer_t *z, MlirOperation op, position_t position) {
  ir_builder_t *b = z->b;
  int axis = (int)ir_int_attr(op, "axis", 0);
  int64_t split = ir_size(ir_type(ir_operand(op, 0)), axis);
  MlirOperation branch = ir_if_begin(b, ir_cmpi_int(b, IR_SLT, position.at[axis], split));
  ir_else(b, &branch, IR_VALUES(element_of(z, ir_operand(op, 0), &position)));
  position.at[axis] = ir_add_int(b, position.at[axis], -split);
  return ir_if_end(b, branch, IR_VALUES(element_of(z, ir_operand(op, 1), &position))).at[0];
}

// A table that is not one repeated value becomes a chain of selects.
static MlirValue constant_element(ir_builder_t *b, MlirValue tensor, const position_t *position) {
  MlirType type = ir_type(tensor);
  if (IR_EXISTS(ir_constant_of(tensor)))
    return ir_constant(b, ir_element(type), ir_constant_of(tensor));
  MlirAttribute table = ir_attr(ir_producer(tensor), "value");
  MlirValue index = linear_index(b, type, position, matrix_of(type).columns);
  MlirValue element = ir_zero(b, ir_element(type));
  for (int64_t i = 0; i < ir_element_count(type); ++i) {
    uint64_t at[IR_MAX_RANK];
    for (int64_t axis = ir_rank(type) - 1, rest = i; axis >= 0; rest /= ir_size(type, (int)axis--))
      at[axis] = (uint64_t)(rest % ir_size(type, (int)axis));
    MlirValue entry =
        ir_constant(b, ir_element(type), mlirElementsAttrGetValue(table, ir_rank(type), at));
    element = ir_select(b, ir_cmpi_int(b, IR_EQ, index, i), entry, element);
  }
  return element;
}

static MlirValue make_element(bufferizer_t *z, MlirValue value, const position_t *position,
                              map_t *known) {
  MlirOperation op = ir_producer(value);
  if (ir_is(op, OP_CONSTANT)) return constant_element(z->b, value, position);
  if (ir_is(op, OP_TD_SPLAT)) return ir_operand(op, 0);
  if (ir_is(op, OP_TD_RANGE)) return position->at[0];
  if (ir_is(op, OP_TD_CONCAT)) return concatenated_element(z, op, *position);
  if (!ir_has(op, TRAIT_ELEMENTWISE) && !ir_is(op, OP_TD_GATHER)) {
    position_t source = source_position(z, op, position);
    return element_of(z, ir_operand(op, 0), &source);
  }
  ir_values_t operands = operand_elements(z, op, position, known);
  ir_types_t types = ir_types_of(z->arena, ir_results(z->arena, op));
  for (int i = 0; i < types.count; ++i) types.at[i] = ir_element(types.at[i]);
  MlirOperation scalar = IR_CREATE(z->b, ir_kind(op), operands, types, ir_attrs_of(z->arena, op));
  ir_remove_attr(scalar, ASCEND_STRIPS);
  return ir_result(scalar, ir_position(value));
}

static MlirValue evaluate(bufferizer_t *z, MlirValue value, const position_t *position,
                          map_t *known) {
  if (!ir_is_tensor(ir_type(value)) || map_get(known, value.ptr)) return ir_mapped(known, value);
  MlirValue element =
      map_get(&z->buffers, value.ptr)
          ? element_get(z->b, ir_mapped(&z->buffers, value), ir_type(value), position)
          : make_element(z, value, position, known);
  ir_map(known, value, element);
  return element;
}

MlirValue element_first(bufferizer_t *z, MlirValue value) {
  position_t origin;
  for (int axis = 0; axis < ir_rank(ir_type(value)); ++axis) origin.at[axis] = ir_i32(z->b, 0);
  return element_of(z, value, &origin);
}

MlirValue element_compute_all(bufferizer_t *z, MlirValue result) {
  MlirValue buffer = pto_buffer_for(z, ir_type(result));
  nest_t nest = nest_begin(z->b, ir_type(result));
  element_set(z->b, buffer, ir_type(result), &nest.position, element_of(z, result, &nest.position));
  nest_end(z->b, &nest);
  return buffer;
}

// Reductions and scans.

static void set_results(bufferizer_t *z, MlirOperation op, const position_t *position,
                        ir_values_t elements) {
  for (int i = 0; i < elements.count; ++i) {
    MlirValue result = ir_result(op, i);
    if (ir_is_tensor(ir_type(result))) {
      element_set(z->b, ir_mapped(&z->buffers, result), ir_type(result), position, elements.at[i]);
    } else {
      mlirValueReplaceAllUsesOfWith(result, elements.at[i]);
    }
  }
}

// A scan also stores the total after each step.
ir_values_t element_fold(bufferizer_t *z, MlirOperation op, position_t position) {
  ir_builder_t *b = z->b;
  MlirType type = ir_type(ir_operand(op, 0));
  int axis = (int)ir_int_attr(op, "axis", 0);
  int64_t size = ir_size(type, axis);
  bool reverse = ir_has_attr(op, "reverse");
  for (int later = ir_rank(type) - 1; later > axis; --later)
    position.at[later] = position.at[later - 1];
  position.at[axis] = ir_i32(b, reverse ? size - 1 : 0);
  ir_values_t totals = operand_elements(z, op, &position, &(map_t){z->arena});
  if (ir_is(op, OP_TD_SCAN)) set_results(z, op, &position, totals);

  MlirValue one = ir_i32(b, 1);
  ir_loop_t loop = ir_for_begin(b, one, ir_i32(b, size), one, totals);
  position.at[axis] = reverse ? ir_sub(b, position.at[axis], loop.index) : loop.index;
  ir_values_t arguments = ir_arguments(z->arena, ir_body(op, 0));
  map_t map = {z->arena};
  ir_map_all(&map, (ir_values_t){arguments.at, totals.count}, loop.carried);
  ir_map_all(&map, ir_values_from(arguments, totals.count),
             operand_elements(z, op, &position, &(map_t){z->arena}));
  totals = ir_clone_body(b, ir_body(op, 0), &map);
  if (ir_is(op, OP_TD_SCAN)) set_results(z, op, &position, totals);
  return ir_for_end(b, loop, totals);
}

static void fold_lines(bufferizer_t *z, MlirOperation op) {
  for (int i = 0; i < ir_result_count(op); ++i) {
    MlirValue result = ir_result(op, i);
    if (ir_is_tensor(ir_type(result)))
      ir_map(&z->buffers, result, pto_buffer_for(z, ir_type(result)));
  }
  ir_shape_t lines = ir_shape(ir_type(ir_operand(op, 0)));
  --lines.rank;
  for (int axis = (int)ir_int_attr(op, "axis", 0); axis < lines.rank; ++axis)
    lines.size[axis] = lines.size[axis + 1];
  nest_t nest = nest_begin(z->b, ir_tensor_type(lines, ir_f32_type(z->b)));
  ir_values_t totals = element_fold(z, op, nest.position);
  if (ir_is(op, OP_TD_REDUCE)) set_results(z, op, &nest.position, totals);
  nest_end(z->b, &nest);
}

// Effects.

static void count_into(ir_builder_t *b, MlirValue bins, MlirType type, MlirValue bin) {
  MlirValue wide = ir_resize_unsigned(b, bin, 64);
  MlirOperation branch = ir_if_begin(b, ir_cmpi_int(b, IR_ULT, wide, ir_element_count(type)));
  position_t position = {{ir_resize_unsigned(b, bin, 32)}};
  element_set(b, bins, type, &position, ir_add_int(b, element_get(b, bins, type, &position), 1));
  ir_if_end(b, branch, IR_NONE);
}

static void act_on_element(bufferizer_t *z, MlirOperation op, ir_values_t elements) {
  ir_builder_t *b = z->b;
  if (ir_is(op, OP_TD_ASSERT)) {
    ir_assert(b, elements.at[0], ir_string_attr(op, "message"));
    return;
  }
  int mask = ir_is(op, OP_TD_HISTOGRAM) ? 1 : 2;
  MlirValue wanted = elements.count > mask ? elements.at[mask] : ir_bool(b, true);
  for (branch_t branch = branch_on(wanted); branch_next(b, &branch);) {
    if (!branch.holds) continue;
    if (ir_is(op, OP_TD_HISTOGRAM)) {
      MlirValue bins = ir_result(op, 0);
      count_into(b, ir_mapped(&z->buffers, bins), ir_type(bins), elements.at[0]);
    } else {
      element_store(z, elements.at[0], elements.at[1], ir_is(op, OP_TD_ATOMIC));
    }
  }
}

void bufferize_by_element(bufferizer_t *z, MlirOperation op) {
  if (IR_IS_ANY(op, OP_TD_REDUCE, OP_TD_SCAN)) {
    fold_lines(z, op);
    return;
  }
  if (ir_is(op, OP_TD_HISTOGRAM)) {
    MlirValue bins = ir_result(op, 0);
    ir_map(&z->buffers, bins, vector_buffer_of(z, ir_zero(z->b, ir_type(bins))));
  }
  nest_t nest = nest_begin(z->b, ir_type(ir_operand(op, 0)));
  act_on_element(z, op, operand_elements(z, op, &nest.position, &(map_t){z->arena}));
  nest_end(z->b, &nest);
}
