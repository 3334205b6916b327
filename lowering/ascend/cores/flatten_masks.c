// td-ascend-flatten-masks: the vector unit cannot compare integers, so a causal or a sliding mask
// takes a dozen passes over the tile. But each of its rows is one run of columns. This computes the
// ends of the runs as vectors, and leaves one subtraction and one comparison of small floats.
//
//   %visible = %columns <= %rows && %columns < %n       %last = min(%rows, %n - 1) - %first_column
//   arith.select %visible, %x, %y                  =>   arith.select (range - %last <= 0), %x, %y
//
// Needs:    td-ascend-legalize, which would widen the f16.
// Promises: the same results. If an index might wrap around, the old select runs when it does.
#include "lowering/analysis/affine_tensor.h"
#include "lowering/ascend/passes.h"

enum { ROWS, COLUMNS };

// With these limits every number below is an integer or a half that f32 holds exactly.
enum { MAX_REACH = 1 << 19, FAR = 2 * MAX_REACH, F16_INTEGERS = 2048 };

// The steps of a margin, if they are constants and a row's true elements are at one end of it.
static bool read_steps(const affine_t *margin, int64_t out_steps[2]) {
  for (int axis = 0; axis < 2; ++axis) {
    if (!ir_match_int(margin->steps[axis], &out_steps[axis]) || margin->shape[axis] > MAX_REACH / 2)
      return false;
  }
  int64_t steepest = MAX_REACH / 2 / margin->shape[ROWS];
  return out_steps[ROWS] >= -steepest && out_steps[ROWS] <= steepest && out_steps[COLUMNS] >= -1 &&
         out_steps[COLUMNS] <= 1;
}

static bool has_diagonal(const mask_t *mask) {
  bool found = false;
  VEC_FOR_EACH(margin, mask->margins) {
    int64_t steps[2];
    if (!read_steps(&margin, steps)) return false;
    found |= steps[ROWS] && steps[COLUMNS];
  }
  return found;
}

// The margin in the first column of each row, as f32. The row is all false if it is below -columns.
static MlirValue first_column(ir_builder_t *b, const affine_t *margin, int64_t step,
                              MlirValue enabled) {
  MlirValue first = ir_clamp(b, margin->first, ir_i64(b, -FAR), ir_i64(b, FAR));
  first = ir_resize_signed(b, ir_select(b, enabled, first, ir_i64(b, -FAR)), 32);
  MlirType line = ir_tensor_type((ir_shape_t){1, {margin->shape[ROWS]}}, ir_f32_type(b));
  MlirValue start = ir_splat(b, ir_convert(b, first, ir_f32_type(b)), line);
  if (step == 0) return start;
  MlirValue rise = ir_convert(b, ir_range(b, margin->shape[ROWS]), ir_f32_type(b));
  return ir_add(b, step == 1 ? rise : ir_mul(b, rise, ir_float(b, line, (double)step)), start);
}

static MlirValue least_of(ir_builder_t *b, MlirValue so_far, MlirValue x) {
  return IR_EXISTS(so_far) ? ir_binary(b, OP_MINIMUMF, so_far, x) : x;
}

// Compares the number of each column with each row's `end`, in f16 if it can, which takes half as
// long. An end that f16 rounds is beyond all the columns, and stays so.
static MlirValue compare(ir_builder_t *b, ir_float_predicate_t predicate, MlirValue columns,
                         MlirValue ends, MlirType type) {
  MlirType element =
      ir_size(type, COLUMNS) <= F16_INTEGERS ? mlirF16TypeGet(b->context) : ir_f32_type(b);
  MlirType tile = ir_with_element(type, element);
  columns = ir_spread(b, ir_convert(b, columns, element), COLUMNS, tile);
  ends = ir_spread(b, ir_convert(b, ends, element), ROWS, tile);
  return ir_cmpf(b, predicate, ir_sub(b, columns, ends), ir_zero(b, tile));
}

static MlirValue build_mask(ir_builder_t *b, const mask_t *mask, MlirType type) {
  MlirValue last = IR_NO_VALUE;    // Of each row's true columns,
  MlirValue before = IR_NO_VALUE;  // and minus the first of them.
  VEC_FOR_EACH(margin, mask->margins) {
    int64_t steps[2];
    read_steps(&margin, steps);
    MlirValue slack = first_column(b, &margin, steps[ROWS], mask->flag);
    // A margin that is the same along a row shows all of it or none.
    if (steps[COLUMNS] == 0) {
      slack = ir_binary(b, OP_MINIMUMF, slack, ir_float_like(b, slack, 0));
      slack = ir_binary(b, OP_MAXIMUMF, slack, ir_float_like(b, slack, -1));
      slack = ir_add(b, ir_mul(b, slack, ir_float_like(b, slack, FAR)),
                     ir_float_like(b, slack, MAX_REACH));
    }
    if (steps[COLUMNS] > 0) before = least_of(b, before, slack);
    if (steps[COLUMNS] <= 0) last = least_of(b, last, slack);
  }
  MlirValue columns = ir_convert(b, ir_range(b, ir_size(type, COLUMNS)), ir_f32_type(b));
  if (!IR_EXISTS(last))
    return compare(b, IR_F_OGE, columns, ir_mul(b, before, ir_float_like(b, before, -1)), type);
  if (!IR_EXISTS(before)) return compare(b, IR_F_OLE, columns, last, type);
  // A run with two ends lies within half its length of its middle.
  MlirType tile = ir_with_element(type, ir_f32_type(b));
  MlirValue half = ir_float_like(b, last, 0.5);
  MlirValue middle = ir_spread(b, ir_mul(b, ir_sub(b, last, before), half), ROWS, tile);
  MlirValue distance =
      ir_unary(b, OP_ABSF, ir_sub(b, ir_spread(b, columns, COLUMNS, tile), middle));
  MlirValue reach = ir_spread(b, ir_mul(b, ir_add(b, last, before), half), ROWS, tile);
  return ir_cmpf(b, IR_F_OLE, ir_sub(b, distance, reach), ir_zero(b, tile));
}

// Repeats the comparisons that make `mask`, so that only the seldom-run arm pays for them.
static MlirValue recompute(ir_builder_t *b, MlirValue mask, map_t *map) {
  MlirOperation op = ir_producer(mask);
  if (!ir_is_tensor(ir_type(mask)) || ir_is_float(ir_type(mask)) || !ir_has(op, TRAIT_CHEAP) ||
      map_get(map, mask.ptr))
    return ir_mapped(map, mask);
  for (int i = 0; i < ir_operand_count(op); ++i) recompute(b, ir_operand(op, i), map);
  ir_clone(b, op, map);
  return ir_mapped(map, mask);
}

// `truth` is the value that the select's condition has in one run of each row.
static MlirValue flatten(map_t *analyses, MlirOperation select, bool truth) {
  MlirValue condition = ir_operand(select, 0);
  affine_reader_t reader = affine_reader_before(analyses, select);
  mask_t mask;
  if (!affine_read_mask(&reader, condition, truth, &mask) || !has_diagonal(&mask) ||
      reader.fails_at_edges)
    return IR_NO_VALUE;
  ir_builder_t *b = &reader.b;
  bool is_guarded = !ir_equals_int(reader.guard, 1);
  MlirOperation branch = is_guarded ? ir_if_begin(b, reader.guard) : IR_NO_OP;
  MlirValue chosen = ir_select(b, build_mask(b, &mask, ir_type(condition)),
                               ir_operand(select, 2 - truth), ir_operand(select, 1 + truth));
  if (!is_guarded) return chosen;
  ir_else(b, &branch, IR_VALUES(chosen));
  chosen = ir_select(b, recompute(b, condition, &(map_t){b->arena}), ir_operand(select, 1),
                     ir_operand(select, 2));
  return ir_if_end(b, branch, IR_VALUES(chosen)).at[0];
}

static bool flatten_masks(pass_t *pass, MlirOperation function) {
  map_t analyses = {pass->arena};
  VEC_FOR_EACH(select, ir_collect(pass->arena, function, OP_SELECT)) {
    if (ir_rank(ir_type(ir_operand(select, 0))) != 2 ||
        !ir_is_float(ir_type(ir_result(select, 0))) || ir_bits(ir_type(ir_result(select, 0))) < 16)
      continue;
    MlirValue flat = flatten(&analyses, select, true);
    if (!IR_EXISTS(flat)) flat = flatten(&analyses, select, false);
    // The analysis remembers ops, so the old select is left for a later pass to remove.
    if (IR_EXISTS(flat)) mlirValueReplaceAllUsesOfWith(ir_result(select, 0), flat);
  }
  return true;
}

const pass_info_t pass_ascend_flatten_masks = {
    "td-ascend-flatten-masks", "Test masks with a diagonal by the ends of each row's run",
    .on_function = flatten_masks};
