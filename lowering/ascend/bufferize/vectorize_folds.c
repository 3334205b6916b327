// Reductions and scans with any elementwise region, as a few steps on whole tensors.
//
// The operands are seen as a matrix: a row for each position in the axes before the folded one, and
// along the row `length` slabs of `width` elements. A step combines two parts of each row. Parts
// must begin at multiples of 16 elements, so slabs of one element are widened by a transposition.
#include "lowering/ascend/bufferize/bufferize.h"
#include "lowering/ascend/bufferize/vectorize.h"

// A step takes several instructions, each of which waits some 30 cycles for the one before. The
// scalar unit is done sooner with fewer elements than these.
enum { FEWEST_REDUCED = 64, FEWEST_SCANNED = 256 };
enum { UNIT = MATRIX_ALIGNMENT };

typedef struct {
  ir_builder_t *b;
  MlirOperation op;
  ir_values_t values;
  int64_t rows, length, width;
} fold_t;

bool has_elementwise_region(MlirOperation fold) {
  IR_FOR_EACH_OP(op, ir_body(fold, 0)) {
    if (!ir_has(op, TRAIT_ELEMENTWISE) && !IR_IS_ANY(op, OP_CONSTANT, OP_TD_YIELD)) return false;
    if (ir_result_count(op) && ir_is_tensor(ir_type(ir_result(op, 0)))) return false;
  }
  return true;
}

ir_values_t vectorize_region(ir_builder_t *b, MlirOperation fold, ir_values_t first,
                             ir_values_t second) {
  MlirType like = ir_type(first.at[0]);
  map_t map = {b->arena};
  ir_map_all(&map, ir_arguments(b->arena, ir_body(fold, 0)),
             ir_values_join(b->arena, first, second));
  ir_values_t operands = {0};
  IR_FOR_EACH_OP(op, ir_body(fold, 0)) {
    operands = ir_mapped_operands(&map, op);
    for (int i = 0; i < operands.count; ++i)
      if (!ir_is_tensor(ir_type(operands.at[i])))
        operands.at[i] = ir_splat(b, operands.at[i], like);
    if (!ir_has(op, TRAIT_ELEMENTWISE)) continue;
    ir_values_t results = ir_results(b->arena, op);
    ir_types_t types = ir_types_of(b->arena, results);
    for (int i = 0; i < types.count; ++i) types.at[i] = ir_with_element(like, types.at[i]);
    MlirOperation whole = IR_CREATE(b, ir_kind(op), operands, types, ir_attrs_of(b->arena, op));
    ir_map_all(&map, results, ir_results(b->arena, whole));
  }
  return operands;
}

// Each of these does the same to all of `values`.

static ir_values_t reshaped(ir_builder_t *b, ir_values_t values, ir_shape_t shape) {
  ir_values_t results = {0};
  VEC_FOR_EACH(value, values) VEC_PUSH(b->arena, &results, ir_reshape(b, value, shape));
  return results;
}

static ir_values_t as_matrix(ir_builder_t *b, ir_values_t values, int64_t rows, int64_t columns) {
  return reshaped(b, values, (ir_shape_t){2, {rows, columns}});
}

static ir_values_t transposed(ir_builder_t *b, ir_values_t values, int64_t rows, int64_t columns) {
  MlirAttribute order = ir_i32_array_attr(b, 2, (int32_t[]){1, 0});
  ir_values_t results = {0};
  VEC_FOR_EACH(value, as_matrix(b, values, rows, columns)) {
    MlirType type = ir_tensor_type((ir_shape_t){2, {columns, rows}}, ir_element(ir_type(value)));
    VEC_PUSH(b->arena, &results,
             IR_CREATE_VALUE(b, OP_TD_TRANSPOSE, IR_VALUES(value), IR_TYPES(type),
                             IR_ATTRS({"order", order})));
  }
  return results;
}

static ir_values_t slabs(const fold_t *f, int64_t first, int64_t count) {
  ir_values_t results = {0};
  VEC_FOR_EACH(value, f->values)
    VEC_PUSH(f->b->arena, &results, ir_slice(f->b, value, 1, first * f->width, count * f->width));
  return results;
}

static ir_values_t joined(ir_builder_t *b, ir_values_t front, ir_values_t back) {
  ir_values_t results = {0};
  for (int i = 0; i < front.count; ++i)
    VEC_PUSH(b->arena, &results, ir_concat(b, front.at[i], back.at[i], 1));
  return results;
}

// The same fold of other operands, which are the rows of a matrix.
static ir_values_t fold_rows(const fold_t *f, ir_values_t matrices) {
  MlirOperation copy = ir_clone(f->b, f->op, &(map_t){f->b->arena});
  ir_set_attr(copy, "axis", ir_i32_attr(f->b, 1));
  for (int i = 0; i < matrices.count; ++i) {
    MlirType type = ir_type(matrices.at[i]);
    if (ir_is(copy, OP_TD_REDUCE))
      type = ir_tensor_type((ir_shape_t){1, {ir_size(type, 0)}}, ir_element(type));
    mlirOperationSetOperand(copy, i, matrices.at[i]);
    mlirValueSetType(ir_result(copy, i), type);
  }
  return ir_results(f->b->arena, copy);
}

// The rows, whose slabs have one element, become one row with an element of each in every slab.
static void turn(fold_t *f) {
  ir_values_t turned = transposed(f->b, f->values, f->rows, f->length);
  f->values = as_matrix(f->b, turned, 1, f->rows * f->length);
  f->width = f->rows;
  f->rows = 1;
}

// Reductions.

static bool can_halve(const fold_t *f) {
  if (f->width > 1) return f->length > 1;
  return f->length % (2 * UNIT) == 0 && f->rows * f->length >= FEWEST_REDUCED;
}

static bool can_turn(const fold_t *f) { return f->width == 1 && f->rows % UNIT == 0; }

static void halve(fold_t *f) {
  int64_t half = f->length / 2;
  ir_values_t front = slabs(f, 0, half);
  ir_values_t totals = vectorize_region(f->b, f->op, front, slabs(f, half, half));
  f->values = f->length % 2 ? joined(f->b, totals, slabs(f, 2 * half, 1)) : totals;
  f->length -= half;
}

static ir_values_t reduce(fold_t *f) {
  if (can_turn(f)) turn(f);
  while (can_halve(f)) halve(f);
  return f->length > 1 ? fold_rows(f, f->values) : f->values;
}

// Scans.

static bool is_reverse(const fold_t *f) { return ir_has_attr(f->op, "reverse"); }

// Each step doubles the count of slabs that a total covers.
static void scan_slabs(fold_t *f) {
  for (int64_t reach = 1; reach < f->length; reach *= 2) {
    int64_t count = f->length - reach;
    ir_values_t left = slabs(f, 0, count);
    ir_values_t right = slabs(f, reach, count);
    if (is_reverse(f)) {
      ir_values_t totals = vectorize_region(f->b, f->op, right, left);
      f->values = joined(f->b, totals, slabs(f, count, reach));
    } else {
      ir_values_t totals = vectorize_region(f->b, f->op, left, right);
      f->values = joined(f->b, slabs(f, 0, reach), totals);
    }
  }
}

// `f` holds the scanned chunks of rows, side by side in its slabs. This adds to each chunk the
// total of those before it in its row, which has `chunks`.
static void add_earlier_chunks(fold_t *f, int64_t chunks) {
  ir_builder_t *b = f->b;
  ir_values_t totals = slabs(f, is_reverse(f) ? 0 : f->length - 1, 1);
  totals = fold_rows(f, as_matrix(b, totals, f->width / chunks, chunks));
  MlirValue own = ir_range(b, f->width);
  MlirValue earlier = ir_add_int(b, own, is_reverse(f) ? 1 : -1);
  ir_values_t local = as_matrix(b, f->values, f->length, f->width);
  MlirType like = ir_type(local.at[0]);
  ir_values_t before = {0};
  VEC_FOR_EACH(total, reshaped(b, totals, ir_shape(ir_type(own))))
    VEC_PUSH(b->arena, &before, ir_spread(b, ir_take(b, total, earlier, 0), 1, like));
  MlirValue is_first = ir_cmpi_int(b, IR_EQ, ir_binary_int(b, OP_REMUI, own, chunks),
                                   is_reverse(f) ? chunks - 1 : 0);
  is_first = ir_spread(b, is_first, 1, like);
  f->values = ir_select_each(b, is_first, local, vectorize_region(b, f->op, before, local));
}

static ir_values_t scan(fold_t *f) {
  if (f->width > 1) {
    scan_slabs(f);
    return f->values;
  }
  int64_t chunks = can_turn(f) ? 1 : f->length / UNIT;
  f->rows *= chunks;
  f->length /= chunks;
  turn(f);
  scan_slabs(f);
  if (chunks > 1) add_earlier_chunks(f, chunks);
  return transposed(f->b, f->values, f->length, f->width);
}

static bool is_worth_it(const fold_t *f) {
  int64_t count = f->rows * f->length * f->width;
  if (f->length == 1) return false;
  if (ir_is(f->op, OP_TD_SCAN))
    return count >= FEWEST_SCANNED && (f->width > 1 || count % (UNIT * UNIT) == 0);
  return count >= FEWEST_REDUCED && !vector_unit_reduces(f->op) && (can_halve(f) || can_turn(f));
}

ir_values_t vectorize_fold(ir_builder_t *b, MlirOperation fold) {
  MlirType type = ir_type(ir_operand(fold, 0));
  int axis = (int)ir_int_attr(fold, "axis", 0);
  fold_t f = {b, fold, ir_operands(b->arena, fold), 1, ir_size(type, axis), 1};
  for (int other = 0; other < ir_rank(type); ++other) {
    if (other < axis) f.rows *= ir_size(type, other);
    if (other > axis) f.width *= ir_size(type, other);
  }
  VEC_FOR_EACH(value, f.values)
    if (!matrix_is_dense_words(ir_type(value))) return IR_NONE;
  if (!has_elementwise_region(fold) || !is_worth_it(&f)) return IR_NONE;
  f.values = as_matrix(b, f.values, f.rows, f.length * f.width);
  ir_values_t results = ir_is(fold, OP_TD_SCAN) ? scan(&f) : reduce(&f);
  return reshaped(b, results, ir_shape(ir_type(ir_result(fold, 0))));
}
