// Reads masks: conjunctions of comparisons between regular tensors.
#include "lowering/analysis/affine_tensor.h"
#include "lowering/analysis/logic.h"
#include "lowering/analysis/scalars.h"

static bool read_comparison(affine_reader_t *reader, MlirOperation op, bool truth, mask_t *mask) {
  ir_builder_t *b = &reader->b;
  affine_t low;
  affine_t high;
  if (!affine_read(reader, ir_operand(op, 0), &low)) return false;
  if (!affine_read(reader, ir_operand(op, 1), &high)) return false;
  if (affine_is_uniform(&low) && affine_is_uniform(&high)) {
    ir_int_predicate_t predicate = (ir_int_predicate_t)ir_int_attr(op, "predicate", IR_EQ);
    MlirValue flag = ir_cmpi(b, predicate, low.first, high.first);
    mask->flag = ir_and(b, mask->flag, literal_flag(b, (literal_t){flag, truth}));
    return true;
  }
  comparison_t comparison = comparison_of(op, truth);
  if (comparison.relation == RELATION_UNEQUAL) {
    return affine_refuse(reader, ir_result(op, 0), "leaves a hole in the block");
  }
  if (!affine_read_exact(reader, comparison.low, comparison.is_unsigned, &low)) return false;
  if (!affine_read_exact(reader, comparison.high, comparison.is_unsigned, &high)) return false;
  affine_t margin = affine_difference(b, &high, &low);
  if (comparison.relation == RELATION_BELOW) margin.first = ir_add_int(b, margin.first, -1);
  VEC_PUSH(b->arena, &mask->margins, margin);
  if (comparison.relation == RELATION_EQUAL) {
    VEC_PUSH(b->arena, &mask->margins, affine_difference(b, &low, &high));
  }
  return true;
}

static bool read_rearranged(affine_reader_t *reader, MlirOperation op, bool truth, mask_t *mask) {
  mask_t source;
  if (!affine_read_mask(reader, ir_operand(op, 0), truth, &source)) return false;
  mask->flag = ir_and(&reader->b, mask->flag, source.flag);
  for (int i = 0; i < source.margins.count; ++i) {
    if (!affine_rearrange(reader, op, &source.margins.at[i])) return false;
    VEC_PUSH(reader->b.arena, &mask->margins, source.margins.at[i]);
  }
  return true;
}

static bool read_literal(affine_reader_t *reader, literal_t literal, mask_t *mask) {
  ir_builder_t *b = &reader->b;
  MlirValue value = literal.value;
  MlirOperation op = ir_producer(value);
  MlirValue scalar = scalar_filling(b, value);
  if (IR_EXISTS(scalar)) {
    mask->flag = ir_and(b, mask->flag, literal_flag(b, (literal_t){scalar, literal.truth}));
    return true;
  }
  if (ir_rank(ir_type(value)) > AFFINE_MAX_RANK)
    return affine_refuse(reader, value, "has too many axes");
  if (--reader->budget < 0) return affine_refuse(reader, value, "takes too many steps to compute");
  if (ir_is(op, OP_CMPI)) return read_comparison(reader, op, literal.truth, mask);
  if (IR_IS_ANY(op, OP_TD_BROADCAST, OP_TD_RESHAPE, OP_TD_TRANSPOSE)) {
    return read_rearranged(reader, op, literal.truth, mask);
  }
  return affine_refuse(reader, value, "is not a conjunction of index comparisons");
}

bool affine_read_mask(affine_reader_t *reader, MlirValue value, bool truth, mask_t *out_mask) {
  *out_mask = (mask_t){ir_bool(&reader->b, true)};
  literals_t literals = literals_of(reader->b.arena, value, truth);
  for (int i = 0; i < literals.count; ++i) {
    if (!read_literal(reader, literals.at[i], out_mask)) return false;
  }
  return true;
}

MlirValue affine_all(affine_reader_t *reader, MlirValue value, bool truth) {
  ir_builder_t *b = &reader->b;
  mask_t mask;
  if (!affine_read_mask(reader, value, truth, &mask)) return IR_NO_VALUE;
  MlirValue all = mask.flag;
  for (int i = 0; i < mask.margins.count; ++i) {
    const affine_t *margin = &mask.margins.at[i];
    MlirValue least = ir_add(b, margin->first, affine_reach(b, margin, false));
    all = ir_and(b, all, ir_cmpi_int(b, IR_SGE, least, 0));
  }
  return ir_and(b, all, reader->guard);
}

static MlirValue tighter(ir_builder_t *b, op_t kind, bool has_bound, MlirValue bound,
                         MlirValue other) {
  return has_bound ? ir_binary(b, kind, bound, other) : other;
}

bool affine_narrow(ir_builder_t *b, const affine_t *margin, access_t *access) {
  if (affine_is_uniform(margin)) {
    access->enabled = ir_and(b, access->enabled, ir_cmpi_int(b, IR_SGE, margin->first, 0));
    return true;
  }
  int axis = 0;
  while (ir_equals_int(margin->steps[axis], 0)) ++axis;
  for (int later = axis + 1; later < margin->rank; ++later) {
    if (!ir_equals_int(margin->steps[later], 0)) return false;
  }
  int64_t step = 0;
  if (!ir_match_int(margin->steps[axis], &step)) return false;
  MlirValue slack = scalar_floor_divide(b, margin->first, step < 0 ? -step : step);
  if (step > 0) {
    access->lower[axis] = tighter(b, OP_MAXSI, access_checks_lower(access, axis),
                                  access->lower[axis], ir_sub(b, ir_i64(b, 0), slack));
  } else {
    access->upper[axis] = tighter(b, OP_MINSI, access_checks_upper(access, axis),
                                  access->upper[axis], ir_add_int(b, slack, 1));
  }
  return true;
}
