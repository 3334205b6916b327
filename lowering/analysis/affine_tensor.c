// Reads tensors of integers and pointers.
#include "lowering/analysis/affine_tensor.h"

#include "lowering/analysis/access.h"
#include "lowering/analysis/scalars.h"

// The ops that one reader will look at, which bounds both its time and its recursion.
enum { READER_BUDGET = 160 };

// Exact tensors stay within these, so that sums and differences of a few cannot overflow.
static const int64_t LARGEST_EXACT = (int64_t)1 << 60;
static const int64_t LARGEST_EXACT_STEP = (int64_t)1 << 32;

affine_reader_t affine_reader_before(map_t *analyses, MlirOperation op) {
  affine_reader_t reader = {ir_builder_before(analyses->arena, op),
                            ranges_in(analyses, mlirOperationGetBlock(op)),
                            .known = {analyses->arena}, .budget = READER_BUDGET};
  reader.guard = ir_bool(&reader.b, true);
  return reader;
}

bool affine_refuse(affine_reader_t *reader, MlirValue value, const char *objection) {
  if (!reader->objection) {
    reader->obstacle = value;
    reader->objection = objection;
  }
  return false;
}

// Adds `flag` to the guard. Fails, blaming `value`, if it is never true.
static bool assume(affine_reader_t *reader, MlirValue value, MlirValue flag) {
  if (ranges_prove_flag(reader->ranges, flag, true)) return true;
  if (ranges_prove_flag(reader->ranges, flag, false)) {
    return affine_refuse(reader, value, "is never regular across a whole block");
  }
  reader->guard = ir_and(&reader->b, reader->guard, flag);
  return true;
}

bool affine_is_uniform(const affine_t *affine) {
  for (int axis = 0; axis < affine->rank; ++axis) {
    if (!ir_equals_int(affine->steps[axis], 0)) return false;
  }
  return true;
}

static affine_t filled_with(ir_builder_t *b, MlirValue scalar, MlirType like) {
  affine_t affine = {.rank = ir_rank(like), .first = scalar};
  MlirValue zero = ir_zero(b, ir_int_type(b, ir_bits(ir_type(scalar))));
  for (int axis = 0; axis < affine.rank; ++axis) {
    affine.shape[axis] = ir_size(like, axis);
    affine.steps[axis] = zero;
  }
  return affine;
}

typedef MlirValue (*operator_t)(ir_builder_t *b, MlirValue x, MlirValue y);

static affine_t combined(ir_builder_t *b, operator_t on_first, operator_t on_steps, affine_t x,
                         const affine_t *y) {
  x.first = on_first(b, x.first, y->first);
  for (int axis = 0; axis < x.rank; ++axis)
    x.steps[axis] = on_steps(b, x.steps[axis], y->steps[axis]);
  return x;
}

affine_t affine_difference(ir_builder_t *b, const affine_t *x, const affine_t *y) {
  return combined(b, ir_sub, ir_sub, *x, y);
}

static affine_t scaled(ir_builder_t *b, affine_t affine, MlirValue factor) {
  affine.first = ir_mul(b, affine.first, factor);
  for (int axis = 0; axis < affine.rank; ++axis)
    affine.steps[axis] = ir_mul(b, affine.steps[axis], factor);
  return affine;
}

// A step is signed even between unsigned numbers.
static affine_t resized(ir_builder_t *b, affine_t affine, int bits, bool is_unsigned) {
  affine.first = (is_unsigned ? ir_resize_unsigned : ir_resize_signed)(b, affine.first, bits);
  for (int axis = 0; axis < affine.rank; ++axis) {
    affine.steps[axis] = ir_resize_signed(b, affine.steps[axis], bits);
  }
  return affine;
}

MlirValue affine_reach(ir_builder_t *b, const affine_t *affine, bool upwards) {
  MlirValue reach = ir_i64(b, 0);
  for (int axis = 0; axis < affine->rank; ++axis) {
    MlirValue span = ir_mul_int(b, affine->steps[axis], affine->shape[axis] - 1);
    int64_t known = 0;
    if (!ir_match_int(span, &known)) {
      reach = ir_add(b, reach, ir_binary_int(b, upwards ? OP_MAXSI : OP_MINSI, span, 0));
    } else if ((known > 0) == upwards) {
      reach = ir_add(b, reach, span);
    }
  }
  return reach;
}

// Assumes something that ordinary kernels make false in their last blocks.
static bool assume_away_from_edges(affine_reader_t *reader, MlirValue value, MlirValue flag) {
  MlirValue guard = reader->guard;
  bool is_possible = assume(reader, value, flag);
  reader->fails_at_edges |= !IR_SAME(guard, reader->guard);
  return is_possible;
}

static bool has_small_steps(affine_reader_t *reader, const affine_t *affine) {
  for (int axis = 0; axis < affine->rank; ++axis) {
    linear_t step = ranges_expression(reader->ranges, affine->steps[axis]);
    interval_t range = ranges_interval(reader->ranges, &step);
    if (range.min < -LARGEST_EXACT_STEP || range.max > LARGEST_EXACT_STEP) return false;
  }
  return true;
}

bool affine_read_exact(affine_reader_t *reader, MlirValue value, bool is_unsigned,
                       affine_t *out_affine) {
  ir_builder_t *b = &reader->b;
  if (!affine_read(reader, value, out_affine)) return false;
  int bits = ir_bits(ir_type(value));
  *out_affine = resized(b, *out_affine, 64, is_unsigned);
  if (bits <= 32 && affine_is_uniform(out_affine)) return true;
  if (!has_small_steps(reader, out_affine)) {
    return affine_refuse(reader, value, "has a step that may exceed 32 bits");
  }
  int64_t count = bits < 60 ? (int64_t)1 << (is_unsigned ? bits : bits - 1) : LARGEST_EXACT;
  MlirValue low =
      ir_sub(b, ir_i64(b, is_unsigned ? 0 : -count), affine_reach(b, out_affine, false));
  MlirValue high = ir_sub(b, ir_i64(b, count - 1), affine_reach(b, out_affine, true));
  return assume(reader, value, ir_cmpi(b, IR_SGE, out_affine->first, low)) &&
         assume(reader, value, ir_cmpi(b, IR_SLE, out_affine->first, high));
}

// Each new axis must subdivide an old one. Merging two would need their steps to line up.
static bool reshape(affine_reader_t *reader, MlirValue value, const affine_t *old,
                    affine_t *affine) {
  int source = old->rank;
  int64_t used = 1;  // How much of axis `source` the later new axes span, and
  int64_t size = 1;  // how long it is.
  for (int axis = affine->rank - 1; axis >= 0; --axis) {
    if (affine->shape[axis] == 1) continue;
    for (; used == size; used = 1) size = old->shape[--source];
    if (size % (used * affine->shape[axis]) != 0)
      return affine_refuse(reader, value, "merges axes");
    affine->steps[axis] = ir_mul_int(&reader->b, old->steps[source], used);
    used *= affine->shape[axis];
  }
  return true;
}

bool affine_rearrange(affine_reader_t *reader, MlirOperation op, affine_t *affine) {
  MlirValue value = ir_result(op, 0);
  affine_t old = *affine;
  *affine = filled_with(&reader->b, old.first, ir_type(value));
  if (ir_is(op, OP_TD_RESHAPE)) return reshape(reader, value, &old, affine);
  for (int axis = 0; axis < affine->rank; ++axis) {
    int64_t from = ir_is(op, OP_TD_TRANSPOSE) ? ir_array_at(ir_attr(op, "order"), axis) : axis;
    affine->steps[axis] = old.steps[from];
  }
  return true;
}

static bool read_product(affine_reader_t *reader, MlirOperation op, affine_t x, affine_t y,
                         affine_t *out_affine) {
  ir_builder_t *b = &reader->b;
  if (ir_is(op, OP_SHLI) && affine_is_uniform(&y)) {
    y.first = ir_binary(b, OP_SHLI, ir_int(b, ir_type(y.first), 1), y.first);
  } else if (ir_is(op, OP_SHLI) || !(affine_is_uniform(&x) || affine_is_uniform(&y))) {
    return affine_refuse(reader, ir_result(op, 0), "multiplies two varying tensors");
  }
  *out_affine = affine_is_uniform(&y) ? scaled(b, x, y.first) : scaled(b, y, x.first);
  return true;
}

// Regular where the whole block has one quotient, as in all but the last block of `rows % m`.
static bool read_division(affine_reader_t *reader, MlirOperation op, affine_t *out_affine) {
  ir_builder_t *b = &reader->b;
  MlirValue value = ir_result(op, 0);
  affine_t x;
  affine_t y;
  if (!affine_read_exact(reader, ir_operand(op, 0), false, &x)) return false;
  if (!affine_read_exact(reader, ir_operand(op, 1), false, &y)) return false;
  if (!affine_is_uniform(&y)) return affine_refuse(reader, value, "divides by a varying tensor");
  if (!assume(reader, value, ir_cmpi_int(b, IR_SGE, x.first, 0))) return false;
  if (!assume(reader, value, ir_cmpi_int(b, IR_SGT, y.first, 0))) return false;
  int bits = ir_bits(ir_type(value));
  int64_t known = 0;
  MlirValue dividend = ir_resize_signed(b, x.first, bits);
  MlirValue divisor = ir_resize_signed(b, y.first, bits);
  if (!ir_match_int(divisor, &known)) divisor = ir_binary_int(b, OP_MAXSI, divisor, 1);
  x.first = ir_resize_signed(b, ir_binary(b, OP_REMUI, dividend, divisor), 64);
  MlirValue least = ir_add(b, x.first, affine_reach(b, &x, false));
  MlirValue greatest = ir_add(b, x.first, affine_reach(b, &x, true));
  if (!assume_away_from_edges(reader, value, ir_cmpi_int(b, IR_SGE, least, 0))) return false;
  if (!assume_away_from_edges(reader, value, ir_cmpi(b, IR_SLT, greatest, y.first))) return false;
  *out_affine = IR_IS_ANY(op, OP_REMSI, OP_REMUI)
                    ? resized(b, x, bits, false)
                    : filled_with(b, ir_binary(b, OP_DIVUI, dividend, divisor), ir_type(value));
  return true;
}

// Regular where the limit cuts nothing off, as in all but the last block of `min(rows, m - 1)`.
static bool read_clamp(affine_reader_t *reader, MlirOperation op, affine_t *out_affine) {
  ir_builder_t *b = &reader->b;
  MlirValue value = ir_result(op, 0);
  affine_t sides[2];
  for (int i = 0; i < 2; ++i) {
    if (!affine_read_exact(reader, ir_operand(op, i), false, &sides[i])) return false;
  }
  int kept = affine_is_uniform(&sides[0]);
  bool is_minimum = ir_is(op, OP_MINSI);
  affine_t excess = affine_difference(b, &sides[kept], &sides[1 - kept]);
  MlirValue worst = ir_add(b, excess.first, affine_reach(b, &excess, is_minimum));
  return assume_away_from_edges(reader, value,
                                ir_cmpi_int(b, is_minimum ? IR_SLE : IR_SGE, worst, 0)) &&
         affine_read(reader, ir_operand(op, kept), out_affine);
}

static bool read_binary(affine_reader_t *reader, MlirOperation op, affine_t *out_affine) {
  ir_builder_t *b = &reader->b;
  MlirValue value = ir_result(op, 0);
  affine_t x;
  affine_t y;
  if (!affine_read(reader, ir_operand(op, 0), &x)) return false;
  if (!affine_read(reader, ir_operand(op, 1), &y)) return false;
  if (IR_IS_ANY(op, OP_MULI, OP_SHLI)) return read_product(reader, op, x, y, out_affine);
  if (IR_IS_ANY(op, OP_ADDI, OP_SUBI)) {
    operator_t apply = ir_is(op, OP_ADDI) ? ir_add : ir_sub;
    *out_affine = combined(b, apply, apply, x, &y);
    return true;
  }
  if (IR_IS_ANY(op, OP_DIVSI, OP_DIVUI, OP_REMSI, OP_REMUI)) {
    return read_division(reader, op, out_affine);
  }
  if (affine_is_uniform(&x) && affine_is_uniform(&y)) {
    *out_affine = filled_with(b, ir_binary(b, ir_kind(op), x.first, y.first), ir_type(value));
    return true;
  }
  if (IR_IS_ANY(op, OP_MINSI, OP_MAXSI)) return read_clamp(reader, op, out_affine);
  return affine_refuse(reader, value, "is not affine");
}

static bool read_resized(affine_reader_t *reader, MlirValue source, int bits, bool is_unsigned,
                         affine_t *out_affine) {
  bool widens = bits > ir_bits(ir_type(source));
  if (widens ? !affine_read_exact(reader, source, is_unsigned, out_affine)
             : !affine_read(reader, source, out_affine)) {
    return false;
  }
  *out_affine = resized(&reader->b, *out_affine, bits, false);
  return true;
}

static bool read_pointer_sum(affine_reader_t *reader, MlirOperation op, affine_t *out_affine) {
  affine_t offsets;
  if (!affine_read(reader, ir_operand(op, 0), out_affine)) return false;
  if (!read_resized(reader, ir_operand(op, 1), 64, false, &offsets)) return false;
  *out_affine = combined(&reader->b, access_advance, ir_add, *out_affine, &offsets);
  return true;
}

// Triton reads booleans through such a cast. Steps count elements, so their size must not change.
static bool read_pointer_cast(affine_reader_t *reader, MlirOperation op, affine_t *out_affine) {
  MlirValue value = ir_result(op, 0);
  if (ir_pointee_bytes(ir_type(value)) != ir_pointee_bytes(ir_type(ir_operand(op, 0)))) {
    return affine_refuse(reader, value, "is cast to another size");
  }
  if (!affine_read(reader, ir_operand(op, 0), out_affine)) return false;
  out_affine->first =
      ir_cast(&reader->b, OP_TD_PTR_CAST, out_affine->first, ir_element(ir_type(value)));
  return true;
}

// A scalar chooses between two regular tensors. A mask leaves one regular where it is all true, as
// in all but the last block of `where(rows < m, rows, 0)`.
static bool read_select(affine_reader_t *reader, MlirOperation op, affine_t *out_affine) {
  ir_builder_t *b = &reader->b;
  MlirValue choice = scalar_filling(b, ir_operand(op, 0));
  if (!affine_read(reader, ir_operand(op, 1), out_affine)) return false;
  if (!IR_EXISTS(choice)) {
    MlirValue all = affine_all(reader, ir_operand(op, 0), true);
    return IR_EXISTS(all) && assume_away_from_edges(reader, ir_result(op, 0), all);
  }
  affine_t other;
  if (!affine_read(reader, ir_operand(op, 2), &other)) return false;
  out_affine->first = ir_select(b, choice, out_affine->first, other.first);
  for (int axis = 0; axis < other.rank; ++axis) {
    int64_t step = 0;
    if (ir_match_int(other.steps[axis], &step) && ir_equals_int(out_affine->steps[axis], step))
      continue;
    out_affine->steps[axis] = ir_select(b, choice, out_affine->steps[axis], other.steps[axis]);
  }
  return true;
}

static bool read_op(affine_reader_t *reader, MlirValue value, affine_t *out_affine) {
  ir_builder_t *b = &reader->b;
  MlirOperation op = ir_producer(value);
  if (ir_is(op, OP_TD_RANGE)) {
    *out_affine = filled_with(b, ir_i32(b, 0), ir_type(value));
    out_affine->steps[0] = ir_i32(b, out_affine->shape[0] > 1);
    return true;
  }
  if (IR_IS_ANY(op, OP_TD_BROADCAST, OP_TD_RESHAPE, OP_TD_TRANSPOSE)) {
    return affine_read(reader, ir_operand(op, 0), out_affine) &&
           affine_rearrange(reader, op, out_affine);
  }
  if (ir_has(op, TRAIT_RESIZES)) {
    return read_resized(reader, ir_operand(op, 0), ir_bits(ir_type(value)), ir_is(op, OP_EXTUI),
                        out_affine);
  }
  if (ir_is(op, OP_TD_ADD_PTR)) return read_pointer_sum(reader, op, out_affine);
  if (ir_is(op, OP_TD_PTR_CAST)) return read_pointer_cast(reader, op, out_affine);
  if (ir_is(op, OP_SELECT)) return read_select(reader, op, out_affine);
  if (ir_has(op, TRAIT_ARITH) && ir_operand_count(op) == 2 && ir_result_count(op) == 1 &&
      !IR_IS_ANY(op, OP_CEILDIVSI, OP_CEILDIVUI, OP_FLOORDIVSI)) {
    return read_binary(reader, op, out_affine);
  }
  if (ir_has(op, TRAIT_LOADS)) return affine_refuse(reader, value, "is loaded from memory");
  bool is_carried = !IR_EXISTS(op) || ir_has(op, TRAIT_FLOW);
  return affine_refuse(reader, value,
                       is_carried ? "comes out of a loop or branch" : "is not affine");
}

bool affine_read(affine_reader_t *reader, MlirValue value, affine_t *out_affine) {
  const affine_t *known = map_get(&reader->known, value.ptr);
  if (known) {
    *out_affine = *known;
    return true;
  }
  MlirType type = ir_type(value);
  if (ir_bits(type) == 1) return affine_refuse(reader, value, "computes with a mask");
  if (ir_rank(type) > AFFINE_MAX_RANK) return affine_refuse(reader, value, "has too many axes");
  if (--reader->budget < 0) return affine_refuse(reader, value, "takes too many steps to compute");
  MlirValue scalar = scalar_filling(&reader->b, value);
  if (IR_EXISTS(scalar)) {
    *out_affine = filled_with(&reader->b, scalar, type);
  } else if (!read_op(reader, value, out_affine)) {
    return false;
  }
  *MAP_RECORD(&reader->known, value.ptr, affine_t) = *out_affine;
  return true;
}
