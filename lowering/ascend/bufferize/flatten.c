// td-ascend-flatten: in UB each row of a tile takes whole 32-byte blocks. A tile with very short
// rows, as in a sort, a butterfly or an interleave, is then mostly gaps, and only the scalar unit
// can rearrange it. Where such a tile is made from tiles without gaps and leads back to one, this
// computes it as a single row. A rearrangement becomes a lookup in that row, as does any other that
// has no instruction.
//
//   %pairs = td.reshape %x : 512x2            %i = td.range : 512
//   %odd = td.slice %pairs at [0, 1]    =>    %odd = td.take %x[2 * %i + 1]
//
// Needs:    td-ascend-split-rows.
// Promises: addresses stay as they are. New ops inherit the ascend.strips mark.
#include "lowering/analysis/scalars.h"
#include "lowering/ascend/bufferize/bufferize.h"
#include "lowering/ascend/bufferize/vectorize.h"
#include "lowering/ascend/expansions.h"
#include "lowering/ascend/order.h"
#include "lowering/ascend/passes.h"

// The scalar unit is done sooner with fewer elements, and more leave no room for their indices.
enum { FEWEST_ELEMENTS = 256, MOST_ELEMENTS = ASCEND_SLOT_LIMIT / 4 };

static bool has_gaps(MlirValue value) {
  if (!ir_is_tensor(ir_type(value))) return false;
  matrix_t matrix = matrix_of(ir_type(value));
  return matrix.rows > 1 && matrix.columns < matrix.pitch;
}

// Rewriting one op.

static MlirValue flat(ir_builder_t *b, MlirValue tensor) {
  MlirOperation op = ir_producer(tensor);
  if (has_gaps(tensor) && ir_is(op, OP_TD_RESHAPE)) return flat(b, ir_operand(op, 0));
  ir_shape_t row = {1, {ir_element_count(ir_type(tensor))}};
  MlirValue scalar = scalar_filling(b, tensor);
  if (!IR_EXISTS(scalar)) return ir_reshape(b, tensor, row);
  return ir_splat(b, scalar, ir_tensor_type(row, ir_type(scalar)));
}

// For each element of `shape`, in order, the sum of its coordinates times `strides`.
static MlirValue indices_of(ir_builder_t *b, ir_shape_t shape, const int64_t *strides) {
  int64_t count = 1;
  for (int axis = 0; axis < shape.rank; ++axis) count *= shape.size[axis];
  MlirValue positions = ir_range(b, count);
  MlirValue sum = ir_zero(b, ir_type(positions));
  int64_t step = 1;
  for (int axis = shape.rank - 1; axis >= 0;) {
    int64_t stride = strides[axis];
    int64_t size = shape.size[axis--];
    // Axes that follow each other in the source too count as one.
    while (axis >= 0 && size > 1 && (shape.size[axis] == 1 || strides[axis] == size * stride))
      size *= shape.size[axis--];
    if (size > 1 && stride) {
      MlirValue term = positions;
      bool keeps_other_bits = step * size < count || min64(step, stride) > 1;
      if (keeps_other_bits) term = ir_binary_int(b, OP_ANDI, term, (size - 1) * step);
      if (stride < step) term = ir_binary_int(b, OP_SHRUI, term, __builtin_ctzll(step / stride));
      sum = ir_add(b, sum, ir_mul_int(b, term, max64(stride / step, 1)));
    }
    step *= size;
  }
  return sum;
}

// The product of the sizes after `axis`.
static int64_t stride_of(MlirType tensor, int axis) {
  int64_t stride = 1;
  while (++axis < ir_rank(tensor)) stride *= ir_size(tensor, axis);
  return stride;
}

static MlirValue look_up(ir_builder_t *b, MlirOperation op) {
  MlirType from = ir_type(ir_operand(op, 0));
  int64_t strides[IR_MAX_RANK] = {0};
  int64_t first = 0;
  for (int axis = 0; axis < ir_rank(from); ++axis) {
    int source = ir_is(op, OP_TD_TRANSPOSE) ? (int)ir_array_at(ir_attr(op, "order"), axis) : axis;
    if (ir_size(from, source) > 1) strides[axis] = stride_of(from, source);
    if (ir_is(op, OP_TD_SLICE)) first += ir_array_at(ir_attr(op, "offsets"), axis) * strides[axis];
  }
  MlirValue table = flat(b, ir_operand(op, 0));
  MlirValue indices = indices_of(b, ir_shape(ir_type(ir_result(op, 0))), strides);
  return ir_take(b, table, ir_add_int(b, indices, first), 0);
}

// Both operands have one shape, since all sizes are powers of two.
static MlirValue interleave(ir_builder_t *b, MlirOperation concat) {
  MlirType half = ir_type(ir_operand(concat, 0));
  int64_t count = ir_element_count(half);
  int64_t run = stride_of(half, (int)ir_int_attr(concat, "axis", 0) - 1);
  MlirValue front = flat(b, ir_operand(concat, 0));
  MlirValue table = ir_concat(b, front, flat(b, ir_operand(concat, 1)), 0);
  ir_shape_t runs = {3, {count / run, 2, run}};
  return ir_take(b, table, indices_of(b, runs, (int64_t[]){run, count, 1}), 0);
}

static ir_values_t take_each(ir_builder_t *b, ir_values_t tables, MlirValue indices) {
  ir_values_t results = {0};
  VEC_FOR_EACH(table, tables) VEC_PUSH(b->arena, &results, ir_take(b, table, indices, 0));
  return results;
}

static ir_values_t reduce_by_halves(ir_builder_t *b, MlirOperation reduce, ir_values_t values) {
  MlirType type = ir_type(ir_operand(reduce, 0));
  int axis = (int)ir_int_attr(reduce, "axis", 0);
  int64_t run = stride_of(type, axis - 1);
  int64_t runs = ir_element_count(type) / run;
  for (; run > stride_of(type, axis); run /= 2) {
    MlirValue indices = indices_of(b, (ir_shape_t){2, {runs, run / 2}}, (int64_t[]){run, 1});
    ir_values_t front = take_each(b, values, indices);
    ir_values_t back = take_each(b, values, ir_add_int(b, indices, run / 2));
    values = vectorize_region(b, reduce, front, back);
  }
  return values;
}

static ir_values_t flat_results(ir_builder_t *b, MlirOperation op) {
  if (ir_is(op, OP_TD_CONCAT)) return ascend_one_result(b->arena, interleave(b, op));
  if (IR_IS_ANY(op, OP_TD_BROADCAST, OP_TD_SLICE, OP_TD_TRANSPOSE))
    return ascend_one_result(b->arena, look_up(b, op));
  ir_values_t rows = ir_operands(b->arena, op);
  for (int i = 0; i < rows.count; ++i) rows.at[i] = flat(b, rows.at[i]);
  if (ir_is(op, OP_TD_RESHAPE)) return rows;
  if (ir_is(op, OP_TD_REDUCE)) return reduce_by_halves(b, op, rows);
  MlirType type = ir_with_element(ir_type(rows.at[0]), ir_element(ir_type(ir_result(op, 0))));
  return ir_results(b->arena, ir_repeat(b, op, rows, IR_TYPES(type)));
}

static ir_values_t flattened(ir_builder_t *b, MlirOperation op) {
  ir_values_t results = flat_results(b, op);
  for (int i = 0; i < results.count; ++i)
    results.at[i] = ir_reshape(b, results.at[i], ir_shape(ir_type(ir_result(op, i))));
  return results;
}

// Choosing the ops.

static bool has_suitable_size(MlirValue value) {
  int64_t count = ir_element_count(ir_type(value));
  return count <= MOST_ELEMENTS && (count & (count - 1)) == 0;
}

// `possible` has the earlier ops for which this holds.
static bool can_flatten(const map_t *possible, MlirOperation op) {
  bool is_known = (ir_has(op, TRAIT_ELEMENTWISE | TRAIT_REARRANGES) && !ir_is(op, OP_TD_TAKE) &&
                   ir_result_count(op) == 1) ||
                  (ir_is(op, OP_TD_REDUCE) && has_elementwise_region(op));
  if (!is_known || !ir_is_tensor(ir_type(ir_result(op, 0))) || !has_suitable_size(ir_result(op, 0)))
    return false;
  for (int i = 0; i < ir_operand_count(op); ++i) {
    MlirValue operand = ir_operand(op, i);
    MlirOperation source = ir_producer(operand);
    bool is_splat = ir_is(source, OP_TD_SPLAT) || IR_EXISTS(ir_constant_of(operand));
    bool is_flat = !has_gaps(operand) || is_splat || map_get(possible, source.ptr);
    if (!ir_is_tensor(ir_type(operand)) || !has_suitable_size(operand) || !is_flat) return false;
  }
  return true;
}

// Whether `op` gives a tile without gaps, but needs one with gaps or is slow.
static bool is_worth_it(MlirOperation op) {
  MlirValue source = ir_operand(op, 0);
  MlirValue result = ir_result(op, 0);
  int64_t count = max64(ir_element_count(ir_type(source)), ir_element_count(ir_type(result)));
  if (has_gaps(result) || count < FEWEST_ELEMENTS) return false;
  if (has_gaps(source)) return true;
  return ir_has(op, TRAIT_REARRANGES) && vector_leaves_to_scalar_unit(op) &&
         matrix_has_words(matrix_of(ir_type(result)));
}

// `addresses` has the later ops for which this holds.
static bool is_only_an_address(arena_t *arena, const map_t *addresses, MlirOperation op) {
  if (!element_can_compute_on_demand(op)) return false;
  MlirValue result = ir_result(op, 0);
  VEC_FOR_EACH(user, ir_users(arena, result)) {
    bool is_access = IR_IS_ANY(user, OP_TD_GATHER, OP_TD_SCATTER, OP_TD_ATOMIC);
    if (is_access ? !element_loop_is_user(addresses, user, result) : !map_get(addresses, user.ptr))
      return false;
  }
  return true;
}

static map_t choose(arena_t *arena, ir_ops_t ops) {
  map_t possible = {arena};
  VEC_FOR_EACH(op, ops)
    if (can_flatten(&possible, op)) map_set(&possible, op.ptr, op.ptr);
  map_t addresses = {arena};
  map_t chosen = {arena};
  for (int i = ops.count - 1; i >= 0; --i) {
    MlirOperation op = ops.at[i];
    if (is_only_an_address(arena, &addresses, op)) map_set(&addresses, op.ptr, op.ptr);
    if (!map_get(&possible, op.ptr) || map_get(&addresses, op.ptr)) continue;
    if (is_worth_it(op)) map_set(&chosen, op.ptr, op.ptr);
    if (!map_get(&chosen, op.ptr)) continue;
    VEC_FOR_EACH(operand, ir_operands(arena, op)) {
      MlirOperation source = ir_producer(operand);
      if (has_gaps(operand) && map_get(&possible, source.ptr))
        map_set(&chosen, source.ptr, source.ptr);
    }
  }
  return chosen;
}

static bool flatten(pass_t *pass, MlirOperation function) {
  if (ascend_on_cube(function) || ascend_thrift(function) == THRIFT_NO_LOOKUPS) return true;
  ir_ops_t ops = ir_collect(pass->arena, function, OP_ANY);
  map_t chosen = choose(pass->arena, ops);
  if (!chosen.count) return true;
  VEC_FOR_EACH(op, ops) {
    if (map_get(&chosen, op.ptr))
      ir_replace_uses(ir_results(pass->arena, op),
                      ascend_rewrite(pass->arena, op, flattened).results);
  }
  order_remove_dead(pass->arena, function);
  return true;
}

const pass_info_t pass_ascend_flatten = {
    "td-ascend-flatten", "Compute tiles with short rows as one row", .on_function = flatten};
