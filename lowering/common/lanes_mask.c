// Reads masks: conjunctions of comparisons between regular tensors.
#include "lowering/common/lanes.h"
#include "lowering/common/logic.h"
#include "lowering/common/scalars.h"

static bool read_comparison(lanes_reader_t *reader, MlirOperation op, bool truth, mask_t *mask) {
  ir_builder_t *b = &reader->b;
  lanes_t low;
  lanes_t high;
  if (!lanes_read(reader, ir_operand(op, 0), &low)) return false;
  if (!lanes_read(reader, ir_operand(op, 1), &high)) return false;
  if (lanes_is_uniform(&low) && lanes_is_uniform(&high)) {
    ir_int_predicate_t predicate = (ir_int_predicate_t)ir_int_attr(op, "predicate", IR_EQ);
    MlirValue flag = ir_cmpi(b, predicate, low.first, high.first);
    mask->flag = ir_and(b, mask->flag, literal_flag(b, (literal_t){flag, truth}));
    return true;
  }
  comparison_t comparison = comparison_of(op, truth);
  if (comparison.relation == RELATION_UNEQUAL) {
    return lanes_refuse(reader, ir_result(op, 0), "leaves a hole in the block");
  }
  if (!lanes_read_exact(reader, comparison.low, comparison.is_unsigned, &low)) return false;
  if (!lanes_read_exact(reader, comparison.high, comparison.is_unsigned, &high)) return false;
  lanes_t margin = lanes_difference(b, &high, &low);
  if (comparison.relation == RELATION_BELOW) margin.first = ir_add_int(b, margin.first, -1);
  VEC_PUSH(b->arena, &mask->margins, margin);
  if (comparison.relation == RELATION_EQUAL) {
    VEC_PUSH(b->arena, &mask->margins, lanes_difference(b, &low, &high));
  }
  return true;
}

static bool read_rearranged(lanes_reader_t *reader, MlirOperation op, bool truth, mask_t *mask) {
  mask_t source;
  if (!lanes_read_mask(reader, ir_operand(op, 0), truth, &source)) return false;
  mask->flag = ir_and(&reader->b, mask->flag, source.flag);
  for (int i = 0; i < source.margins.count; ++i) {
    if (!lanes_rearrange(reader, op, &source.margins.at[i])) return false;
    VEC_PUSH(reader->b.arena, &mask->margins, source.margins.at[i]);
  }
  return true;
}

static bool read_literal(lanes_reader_t *reader, literal_t literal, mask_t *mask) {
  ir_builder_t *b = &reader->b;
  MlirValue value = literal.value;
  MlirOperation op = ir_producer(value);
  MlirValue scalar = scalar_filling(b, value);
  if (IR_EXISTS(scalar)) {
    mask->flag = ir_and(b, mask->flag, literal_flag(b, (literal_t){scalar, literal.truth}));
    return true;
  }
  if (ir_rank(ir_type(value)) > LANES_MAX_RANK)
    return lanes_refuse(reader, value, "has too many axes");
  if (--reader->budget < 0) return lanes_refuse(reader, value, "takes too many steps to compute");
  if (ir_is(op, "arith.cmpi")) return read_comparison(reader, op, literal.truth, mask);
  if (IR_IS_ANY(op, "td.broadcast", "td.reshape", "td.transpose")) {
    return read_rearranged(reader, op, literal.truth, mask);
  }
  return lanes_refuse(reader, value, "is not a conjunction of index comparisons");
}

bool lanes_read_mask(lanes_reader_t *reader, MlirValue value, bool truth, mask_t *out_mask) {
  *out_mask = (mask_t){ir_bool(&reader->b, true)};
  literals_t literals = literals_of(reader->b.arena, value, truth);
  for (int i = 0; i < literals.count; ++i) {
    if (!read_literal(reader, literals.at[i], out_mask)) return false;
  }
  return true;
}

MlirValue lanes_all(lanes_reader_t *reader, MlirValue value, bool truth) {
  ir_builder_t *b = &reader->b;
  mask_t mask;
  if (!lanes_read_mask(reader, value, truth, &mask)) return IR_NO_VALUE;
  MlirValue all = mask.flag;
  for (int i = 0; i < mask.margins.count; ++i) {
    const lanes_t *margin = &mask.margins.at[i];
    MlirValue least = ir_add(b, margin->first, lanes_reach(b, margin, false));
    all = ir_and(b, all, ir_cmpi_int(b, IR_SGE, least, 0));
  }
  return ir_and(b, all, reader->guard);
}
