#include "lowering/analysis/runs.h"

#include "lowering/analysis/axes.h"

enum { MOST_OPS = 160 };

static MlirValue step_of(ir_builder_t *b, const runs_t *x) {
  MlirType type = ir_type(x->value);
  return IR_EXISTS(x->step) ? x->step : ir_zero(b, ir_with_int_element(type, ir_bits(type)));
}

void runs_shorten(runs_finder_t *f, runs_t *runs, MlirValue length) {
  if (!IR_EXISTS(length)) return;
  if (f->is_yes_or_no && ir_bits(ir_type(length)) > 1)
    length = ir_cmpi_int(f->b, IR_SGE, length, f->size);
  op_t least = f->is_yes_or_no ? OP_ANDI : OP_MINSI;
  runs->length = IR_EXISTS(runs->length) ? ir_binary(f->b, least, runs->length, length) : length;
}

static void end_unless(runs_finder_t *f, runs_t *runs, MlirValue holds) {
  if (f->is_yes_or_no) {
    runs_shorten(f, runs, holds);
    return;
  }
  MlirType type = ir_with_int_element(ir_type(holds), 64);
  MlirValue length = IR_EXISTS(runs->length) ? runs->length : ir_int(f->b, type, f->size);
  runs->length = ir_select(f->b, holds, length, ir_int(f->b, type, 1));
}

static MlirValue is_between(ir_builder_t *b, MlirValue x, int64_t low, int64_t high) {
  return ir_cmpi_int(b, IR_ULE, ir_add_int(b, x, -low), high - low);
}

// `x` as i64. Ends `runs` where `x` could wrap around or, if `is_natural`, be negative.
static runs_t exact(runs_finder_t *f, runs_t *runs, const runs_t *x, bool is_natural) {
  const int64_t largest = (int64_t)1 << 60;  // So that no sum or difference overflows.
  ir_builder_t *b = f->b;
  int bits = ir_bits(ir_type(x->value));
  runs_t wide = {ir_resize_signed(b, x->value, 64), ir_resize_signed(b, step_of(b, x), 64)};
  int64_t high = bits < 64 ? ((int64_t)1 << (bits - 1)) - 1 : largest;
  int64_t low = is_natural ? 0 : -high - 1;
  if (f->is_yes_or_no && bits == 32 && ir_equals_int(x->step, 1)) {
    // One narrow comparison does: taken as unsigned, a negative number is too large.
    ir_int_predicate_t at_most = is_natural ? IR_ULE : IR_SLE;
    end_unless(f, runs, ir_cmpi_int(b, at_most, x->value, high - (f->size - 1)));
    return wide;
  }
  if (is_natural || bits == 64) end_unless(f, runs, is_between(b, wide.value, low, high));
  if (!IR_EXISTS(x->step)) return wide;
  if (bits == 64) end_unless(f, runs, is_between(b, wide.step, INT32_MIN, INT32_MAX));
  MlirValue last = ir_add(b, wide.value, ir_mul_int(b, wide.step, f->size - 1));
  end_unless(f, runs, is_between(b, last, low, high));
  return wide;
}

// How many steps it takes to cover `distance`, which is positive.
static MlirValue steps_over(ir_builder_t *b, MlirValue distance, MlirValue step) {
  if (ir_equals_int(step, 1)) return distance;
  MlirValue positive = ir_binary_int(b, OP_MAXSI, step, 1);
  return ir_add_int(b, ir_binary(b, OP_DIVUI, ir_add_int(b, distance, -1), positive), 1);
}

// Ends `runs` where the quotient of `x` and `divisor` changes.
static void end_at_multiple(runs_finder_t *f, runs_t *runs, const runs_t *x, MlirValue divisor,
                            MlirValue remainder) {
  ir_builder_t *b = f->b;
  runs_t wide = exact(f, runs, x, true);
  MlirValue room = ir_resize_signed(b, ir_sub(b, divisor, remainder), 64);
  runs_shorten(f, runs, steps_over(b, room, wide.step));
  end_unless(f, runs,
             ir_and(b, ir_cmpi_int(b, IR_SGT, divisor, 0), ir_cmpi_int(b, IR_SGE, wide.step, 0)));
}

// Ends `runs` where `excess < 0` changes.
static void end_at_sign(runs_finder_t *f, runs_t *runs, MlirValue excess, MlirValue step) {
  ir_builder_t *b = f->b;
  MlirValue is_below = ir_cmpi_int(b, IR_SLT, excess, 0);
  MlirValue rises = ir_cmpi_int(b, IR_SGT, step, 0);
  MlirValue zero = ir_zero(b, ir_type(excess));
  MlirValue distance = ir_select(b, is_below, ir_sub(b, zero, excess), ir_add_int(b, excess, 1));
  MlirValue length = steps_over(b, distance, ir_select(b, rises, step, ir_sub(b, zero, step)));
  MlirValue approaches = ir_cmpi(b, IR_EQ, is_below, rises);
  runs_shorten(f, runs, ir_select(b, approaches, length, ir_int(b, ir_type(excess), f->size)));
}

// Ends `runs` where the outcome of comparing x[0] with x[1] changes.
static void end_at_crossing(runs_finder_t *f, runs_t *runs, const runs_t *x, int64_t predicate) {
  ir_builder_t *b = f->b;
  runs_t left = exact(f, runs, &x[0], predicate >= IR_ULT);
  runs_t right = exact(f, runs, &x[1], predicate >= IR_ULT);
  MlirValue excess = ir_sub(b, left.value, right.value);
  MlirValue step = ir_sub(b, left.step, right.step);
  bool splits_below =
      predicate == IR_SLT || predicate == IR_SGE || predicate == IR_ULT || predicate == IR_UGE;
  if (splits_below || predicate <= IR_NE) end_at_sign(f, runs, excess, step);
  if (!splits_below) end_at_sign(f, runs, ir_add_int(b, excess, -1), step);
}

// x >> k and x & (2^k - 1) are a quotient and a remainder. Null for other such ops.
static MlirValue power_of_two_divisor(ir_builder_t *b, MlirOperation op) {
  MlirType type = ir_type(ir_result(op, 0));
  int64_t number = 0;
  if (!ir_match_int(ir_operand(op, 1), &number) || number < 0 || number >= INT32_MAX)
    return IR_NO_VALUE;
  if (ir_is(op, OP_ANDI))
    return is_power_of_two(number + 1) ? ir_int(b, type, number + 1) : IR_NO_VALUE;
  return number < ir_bits(type) - 1 ? ir_int(b, type, (int64_t)1 << number) : IR_NO_VALUE;
}

static bool follow_division(runs_finder_t *f, MlirOperation op, const runs_t *x, runs_t *runs) {
  bool by_bits = !ir_has(op, TRAIT_DIVISION);
  MlirValue divisor = by_bits ? power_of_two_divisor(f->b, op) : x[1].value;
  if (!IR_EXISTS(divisor) || IR_EXISTS(x[1].step)) return false;
  int64_t number = 0;
  f->period = ir_match_int(divisor, &number) && number > 0
                  ? min64(f->period, largest_power_of_two_in(number))
                  : 0;
  // The op's own signedness lets LLVM share one division between them.
  op_t remainder = IR_IS_ANY(op, OP_DIVSI, OP_REMSI) ? OP_REMSI : OP_REMUI;
  end_at_multiple(f, runs, &x[0], divisor, ir_binary(f->b, remainder, x[0].value, divisor));
  if (IR_IS_ANY(op, OP_REMSI, OP_REMUI, OP_ANDI)) runs->step = x[0].step;
  return true;
}

static MlirValue chosen_step(ir_builder_t *b, MlirValue takes_first, const runs_t *x) {
  return ir_select(b, takes_first, step_of(b, &x[0]), step_of(b, &x[1]));
}

// Sets the step of an elementwise op of which at least one operand, in `x`, has a step.
static bool follow_arithmetic(runs_finder_t *f, MlirOperation op, const runs_t *x, runs_t *runs) {
  ir_builder_t *b = f->b;
  int bits = ir_bits(ir_type(runs->value));
  int varying = !IR_EXISTS(x[0].step);
  switch (ir_kind(op)) {
    case OP_ADDI:
    case OP_SUBI:
      runs->step = (ir_is(op, OP_ADDI) ? ir_add : ir_sub)(b, step_of(b, &x[0]), step_of(b, &x[1]));
      return true;
    case OP_MULI:
      runs->step = ir_mul(b, x[varying].step, x[!varying].value);
      return !IR_EXISTS(x[!varying].step);
    case OP_SHLI:
      runs->step = ir_binary(b, OP_SHLI, step_of(b, &x[0]), x[1].value);
      return !IR_EXISTS(x[1].step) && IR_EXISTS(ir_constant_of(x[1].value));
    case OP_TD_ADD_PTR:
      runs->step = x[0].step;
      if (!IR_EXISTS(x[1].step)) return true;
      // An offset as wide as the pointer wraps around with it, so it needs no test.
      bool is_wide = f->is_yes_or_no && ir_bits(ir_type(x[1].value)) == 64;
      runs->step =
          ir_add(b, step_of(b, &x[0]), is_wide ? x[1].step : exact(f, runs, &x[1], false).step);
      return true;
    case OP_TD_PTR_CAST:
      runs->step = x[0].step;
      return ir_pointee_bytes(ir_type(x[0].value)) == ir_pointee_bytes(ir_type(runs->value));
    case OP_EXTSI:
    case OP_EXTUI:
      runs->step = ir_resize_signed(b, exact(f, runs, x, ir_is(op, OP_EXTUI)).step, bits);
      return true;
    case OP_TRUNCI: runs->step = ir_resize_signed(b, x[0].step, bits); return bits > 1;
    case OP_CMPI: end_at_crossing(f, runs, x, ir_int_attr(op, "predicate", IR_EQ)); return true;
    case OP_SELECT: runs->step = chosen_step(b, x[0].value, &x[1]); return true;
    case OP_MINSI:
    case OP_MAXSI:
      end_at_crossing(f, runs, x, IR_SLT);
      runs->step = chosen_step(
          b, ir_cmpi(b, ir_is(op, OP_MINSI) ? IR_SLT : IR_SGE, x[0].value, x[1].value), x);
      return true;
    default:
      return IR_IS_ANY(op, OP_DIVSI, OP_DIVUI, OP_REMSI, OP_REMUI, OP_SHRSI, OP_SHRUI, OP_ANDI) &&
             follow_division(f, op, x, runs);
  }
}

// The view `op` of another tile of its operand's shape.
static MlirValue viewed(ir_builder_t *b, MlirOperation op, MlirValue tile) {
  if (!IR_EXISTS(tile)) return tile;
  MlirType type = ir_with_element(ir_type(ir_result(op, 0)), ir_element(ir_type(tile)));
  if (IR_EXISTS(ir_constant_of(tile))) return ir_constant(b, type, ir_constant_of(tile));
  return IR_CREATE_VALUE(b, ir_kind(op), IR_VALUES(tile), IR_TYPES(type),
                         ir_attrs_of(b->arena, op));
}

// What is loaded stays the same while its address and mask do, as an embedding's index does.
static bool follow_gather(runs_finder_t *f, MlirOperation gather, runs_t *runs) {
  for (int i = 0; i < ir_operand_count(gather); ++i) {
    MlirOperation marked = ir_producer_if(ir_operand(gather, i), OP_TILE_RUNS);
    MlirValue operand =
        IR_EXISTS(marked) ? ir_operand(marked, RUNS_POINTERS) : ir_operand(gather, i);
    runs_t x;
    if (!runs_find(f, operand, runs->axis, &x) || IR_EXISTS(x.step)) return false;
    runs_shorten(f, runs, x.length);
  }
  return !ir_has_attr(gather, ACCESS_VOLATILE);
}

static bool follow_op(runs_finder_t *f, MlirOperation op, runs_t *runs) {
  enum { MOST_OPERANDS = 3 };
  ir_builder_t *b = f->b;
  if (ir_is(op, OP_TD_RANGE)) {
    runs->step = ir_int(b, ir_type(runs->value), 1);
    return true;
  }
  if (ir_is(op, OP_TD_GATHER)) return follow_gather(f, op, runs);
  if (ir_result_count(op) != 1 || !(ir_has(op, TRAIT_ELEMENTWISE) || axes_is_view(op)))
    return false;
  if (ir_operand_count(op) > MOST_OPERANDS) return false;  // td.libm may have any number.
  runs_t x[MOST_OPERANDS] = {0};
  bool varies = false;
  for (int i = 0; i < ir_operand_count(op); ++i) {
    if (!runs_find(f, ir_operand(op, i), axes_to_operand(op, i, runs->axis), &x[i])) return false;
    varies |= IR_EXISTS(x[i].step);
  }
  if (axes_is_view(op)) {
    runs->step = viewed(b, op, x[0].step);
    runs->length = viewed(b, op, x[0].length);
    return true;
  }
  for (int i = 0; i < ir_operand_count(op); ++i) runs_shorten(f, runs, x[i].length);
  return !varies || follow_arithmetic(f, op, x, runs);
}

bool runs_find(runs_finder_t *f, MlirValue tile, int axis, runs_t *out_runs) {
  *out_runs = (runs_t){tile, .axis = axis};
  if (axis == NO_AXIS || IR_EXISTS(ir_constant_of(tile))) return true;
  runs_t *known = MAP_RECORD(&f->known, tile.ptr, runs_t);
  if (!IR_EXISTS(known->value) || known->axis != axis) {
    if (--f->budget < 0 || !follow_op(f, ir_producer(tile), out_runs)) return false;
    if (IR_EXISTS(out_runs->step) && ir_equals_int(out_runs->step, 0)) out_runs->step = IR_NO_VALUE;
    *known = *out_runs;
  }
  *out_runs = *known;
  return true;
}

runs_finder_t runs_finder(ir_builder_t *b, MlirValue tile, int axis) {
  return (runs_finder_t){b, ir_size(ir_type(tile), axis), {b->arena}, MOST_OPS, INT64_C(1) << 30};
}

// The last stride of a descriptor from the host is nearly always 1.
static bool is_last_stride(MlirValue step) {
  while (axes_is_view(ir_producer(step))) step = ir_operand(ir_producer(step), 0);
  int position = ir_parameter_position(step);
  if (position < 0) return false;
  MlirOperation function = mlirBlockGetParentOperation(ir_defining_block(step));
  return IR_EXISTS(ir_parameter_attr(function, position, ACCESS_LAST_STRIDE));
}

bool runs_find_contiguous(runs_finder_t *f, MlirValue pointers, int axis, runs_t *out_runs) {
  if (!runs_find(f, pointers, axis, out_runs) || !IR_EXISTS(out_runs->step)) return false;
  if (!is_last_stride(out_runs->step)) return ir_equals_int(out_runs->step, 1);
  end_unless(f, out_runs, ir_cmpi_int(f->b, IR_EQ, out_runs->step, 1));
  return true;
}

bool runs_are_contiguous(arena_t *arena, MlirOperation access, int axis, int64_t *out_period) {
  if (ir_has_attr(access, ACCESS_GUARDED) && !ir_has_attr(access, ACCESS_AT_EDGES)) return false;
  ir_builder_t b = ir_builder_before(arena, access);
  MlirOperation first = ir_producer(ir_bool(&b, false));
  runs_finder_t f = runs_finder(&b, ir_operand(access, 0), axis);
  bool is_found = runs_find_contiguous(&f, ir_operand(access, 0), axis, &(runs_t){0});
  runs_erase_unused(&b, first);
  *out_period = f.period;
  return is_found;
}

void runs_erase_unused(ir_builder_t *b, MlirOperation first) {
  ir_ops_t ops = {0};
  for (MlirOperation op = first; !IR_SAME(op, b->before); op = mlirOperationGetNextInBlock(op))
    VEC_PUSH(b->arena, &ops, op);
  for (int i = ops.count - 1; i >= 0; --i)
    if (ir_is_unused(ops.at[i])) mlirOperationDestroy(ops.at[i]);
}
