// cpu.dot. A block of the result stays in registers while each step multiplies a few vectors of one
// factor by a few single elements of the other. Neither factor is transposed for this.
#include "lowering/analysis/dot.h"

#include "lowering/analysis/scalars.h"
#include "lowering/cpu/emit/dot.h"

static const int32_t BIASES = (int32_t)0x80808080;  // 128 in each byte; see DOT_BIASED.

// The element of a factor that goes into the result at `at` with this term.
static point_t point_in_factor(const dot_t *dot, int operand, point_t at, index_t term) {
  int contracted = ir_rank(dot->result->type) - (operand == DOT_LHS ? 1 : 2);
  at.at[contracted] = term;
  if (at.lane_axis != contracted) return at;
  at.lane_axis = NO_AXIS;
  at.lanes = 1;
  return at;
}

static MlirValue load_factor(emitter_t *e, const dot_t *dot, int operand, const point_t *at,
                             index_t term) {
  MlirValue factor = ir_operand(dot->op, operand);
  point_t point = point_in_factor(dot, operand, *at, term);
  int64_t terms = dot->instruction->terms;
  if (terms == 1) return emit_splat(e, emit_value(e, factor, &point), dot->lanes);

  MlirValue address = buffer_address(e, buffer_of(e, factor), &point);
  MlirValue packed =
      emit_splat(e, memory_load(e, address, ir_int_type(e->b, 32), point.lanes), dot->lanes);
  if (operand != dot->element_factor || dot->instruction->form != DOT_BIASED) return packed;
  return ir_binary_int(e->b, OP_XORI, packed, BIASES);
}

// Registers hold narrow floats, and packed terms, as integers.
static MlirValue as_terms(emitter_t *e, const dot_t *dot, MlirValue factor) {
  MlirType type =
      ir_vector_type((int64_t)dot->instruction->terms * dot->lanes, dot_element(dot->op, DOT_LHS));
  return IR_CREATE_VALUE(e->b, OP_LLVM_BITCAST, IR_VALUES(factor), IR_TYPES(type));
}

MlirValue dot_multiply_add(emitter_t *e, const dot_t *dot, MlirValue x, MlirValue y,
                           MlirValue sum) {
  const char *intrinsic = dot_instruction_intrinsic(dot->instruction, dot->lanes);
  if (intrinsic) {
    x = as_terms(e, dot, x);
    y = as_terms(e, dot, y);
    if (dot->instruction->form != DOT_PRODUCT)
      return llvm_intrinsic(e->b, intrinsic, IR_VALUES(sum, x, y), ir_type(sum));
    return ir_add(e->b, sum, llvm_intrinsic(e->b, intrinsic, IR_VALUES(x, y), ir_type(sum)));
  }
  if (ir_is_float(ir_type(sum))) return llvm_mul_add(e->b, x, y, sum);
  return ir_add(e->b, sum, ir_mul(e->b, x, y));
}

static point_t accumulator_point(const dot_t *dot, const point_t *corner, int row, int vector) {
  return point_moved(point_moved(*corner, dot->row_axis, row), dot->lane_axis,
                     (int64_t)vector * dot->lanes);
}

static void emit_step(emitter_t *e, const dot_t *dot, const point_t *corner, blocking_t block,
                      index_t term, MlirValue *sums) {
  MlirValue vectors[DOT_MAX_VECTORS];
  for (int vector = 0; vector < block.vectors; ++vector) {
    point_t at = accumulator_point(dot, corner, 0, vector);
    vectors[vector] = load_factor(e, dot, dot->vector_factor, &at, term);
  }
  for (int row = 0; row < block.rows; ++row) {
    point_t at = accumulator_point(dot, corner, row, 0);
    MlirValue element = load_factor(e, dot, dot->element_factor, &at, term);
    for (int vector = 0; vector < block.vectors; ++vector, ++sums)
      *sums = dot_multiply_add(e, dot, element, vectors[vector], *sums);
  }
}

// Prefetching keeps pace with the iterations of all register blocks, of which `done` are over.
static void prefetch_in_iteration(emitter_t *e, const dot_t *dot, MlirValue done, MlirValue term) {
  int64_t blocks =
      ir_element_count(dot->result->type) / dot->lanes / dot->block.rows / dot->block.vectors;
  MlirType lhs = ir_type(ir_operand(dot->op, DOT_LHS));
  int64_t iterations = ir_size(lhs, ir_rank(lhs) - 1) / dot->unroll;
  MlirValue iteration = ir_binary_int(e->b, OP_DIVUI, term, dot->unroll);
  MlirValue share = ir_add(e->b, ir_mul_int(e->b, done, iterations), iteration);
  prefetch_share(e, dot->prefetch, share, blocks * iterations);
}

// The accumulator is added last, so that a long loop of dots is summed in two levels and loses
// fewer digits.
void dot_finish(emitter_t *e, const dot_t *dot, const point_t *at, MlirValue sum) {
  MlirValue accumulator = ir_operand(dot->op, DOT_ACC);
  if (!scalar_is_zero(accumulator)) {
    sum = ir_add(e->b, emit_value(e, accumulator, at), sum);
    if (ir_is_float(ir_type(sum))) ir_allow_contraction(e->b, sum);
  }
  buffer_store(e, dot->result, at, sum);
}

static ir_loop_t begin_terms(emitter_t *e, const dot_t *dot, int count, int64_t step) {
  ir_values_t sums = {0};
  MlirValue zero = ir_zero(e->b, register_type(e, dot->result->type, dot->lanes));
  for (int i = 0; i < count; ++i)
    VEC_PUSH(e->b->arena, &sums,
             dot->initial.count ? dot->initial.at[i % dot->initial.count] : zero);
  return ir_for_begin(e->b, scalar_of(e, ir_operand(dot->op, DOT_TERM_FROM)),
                      scalar_of(e, ir_operand(dot->op, DOT_TERM_TO)), ir_i64(e->b, step), sums);
}

// What cancels the bias of DOT_BIASED in each of `count` vectors. It is the same for every row.
static ir_values_t corrections(emitter_t *e, const dot_t *dot, const point_t *corner, int count) {
  ir_loop_t loop = begin_terms(e, dot, count, dot->instruction->terms);
  MlirValue biases = ir_int(e->b, ir_type(loop.carried.at[0]), BIASES);
  for (int vector = 0; vector < count; ++vector) {
    point_t at = accumulator_point(dot, corner, 0, vector);
    MlirValue y = load_factor(e, dot, dot->vector_factor, &at, (index_t){loop.index});
    loop.carried.at[vector] = dot_multiply_add(e, dot, biases, y, loop.carried.at[vector]);
  }
  ir_values_t sums = ir_for_end(e->b, loop, loop.carried);
  for (int vector = 0; vector < count; ++vector)
    sums.at[vector] = ir_mul_int(e->b, sums.at[vector], -1);
  return sums;
}

static void emit_register_block(emitter_t *e, const dot_t *dot, const point_t *corner,
                                blocking_t block) {
  int count = block.rows * block.vectors;
  MlirValue done = IR_EXISTS(dot->prefetch) ? prefetch_count_block(e, dot->prefetch) : IR_NO_VALUE;
  ir_loop_t loop = begin_terms(e, dot, count, dot->unroll);
  if (IR_EXISTS(done)) prefetch_in_iteration(e, dot, done, loop.index);
  for (int term = 0; term < dot->unroll; term += dot->instruction->terms)
    emit_step(e, dot, corner, block, (index_t){loop.index, term}, loop.carried.at);
  ir_values_t sums = ir_for_end(e->b, loop, loop.carried);
  for (int i = 0; i < count; ++i) {
    point_t at = accumulator_point(dot, corner, i / block.vectors, i % block.vectors);
    dot_finish(e, dot, &at, sums.at[i]);
  }
}

MlirValue dot_range_end(emitter_t *e, const dot_t *dot, int axis) {
  bool is_columns = axis == ir_rank(dot->result->type) - 1;
  return scalar_of(e, ir_operand(dot->op, is_columns ? DOT_COLUMN_TO : DOT_ROW_TO));
}

static MlirValue is_wanted(emitter_t *e, const dot_t *dot, const point_t *corner, blocking_t block,
                           int axis) {
  ir_builder_t *b = e->b;
  int64_t size = axis == dot->row_axis ? block.rows : block.vectors * dot->lanes;
  bool is_columns = axis == ir_rank(dot->result->type) - 1;
  MlirValue from = scalar_of(e, ir_operand(dot->op, is_columns ? DOT_COLUMN_FROM : DOT_ROW_FROM));
  MlirValue to = dot_range_end(e, dot, axis);
  MlirValue first = index_value(e, corner->at[axis]);
  MlirValue wanted = ir_bool(b, true);
  if (!ir_equals_int(to, ir_size(dot->result->type, axis))) wanted = ir_cmpi(b, IR_SLT, first, to);
  if (ir_equals_int(from, 0)) return wanted;
  return ir_and(b, wanted, ir_cmpi(b, IR_SGT, ir_add_int(b, first, size), from));
}

static void emit_block_if_wanted(emitter_t *e, const dot_t *dot, const point_t *corner,
                                 blocking_t block) {
  MlirValue wanted = is_wanted(e, dot, corner, block, dot->row_axis);
  wanted = ir_and(e->b, wanted, is_wanted(e, dot, corner, block, dot->lane_axis));
  MlirOperation branch = ir_if_begin(e->b, wanted);
  emit_register_block(e, dot, corner, block);
  ir_if_end(e->b, branch, IR_NONE);
}

// Equal blocks along one axis.
typedef struct {
  span_t span;
  int64_t block;
} blocks_t;

// Part 0 is the whole blocks of `span`, and part 1 is what they leave over.
static blocks_t blocks_of(span_t span, int64_t block, int part) {
  int64_t spare = span.count % block;
  if (part == 0) return (blocks_t){{span.from, span.count - spare}, block};
  span.from.constant += span.count - spare;
  return (blocks_t){{span.from, spare}, spare};
}

static void emit_blocks(emitter_t *e, dot_t *dot, const point_t *batch) {
  span_t rows = span_of(e, dot->result->type, dot->row_axis);
  span_t columns = span_of(e, dot->result->type, dot->lane_axis);
  blocking_t best = dot->block;

  // The vectors are the larger share of the loads, so they stay in cache as the rows go by.
  for (int column_part = 0; column_part < 2; ++column_part) {
    blocks_t across = blocks_of(columns, (int64_t)best.vectors * dot->lanes, column_part);
    if (across.span.count == 0) continue;
    nest_t outer = {.point = *batch};
    nest_open(e, &outer, dot->lane_axis, across.span, across.block);
    int vectors = (int)(across.block / dot->lanes);
    dot->initial = IR_NONE;
    if (dot->instruction->form == DOT_BIASED)
      dot->initial = corrections(e, dot, &outer.point, vectors);
    for (int row_part = 0; row_part < 2; ++row_part) {
      blocks_t down = blocks_of(rows, best.rows, row_part);
      if (best.rows == 1 && e->panel.axis != dot->row_axis)
        down.span.live = dot_range_end(e, dot, dot->row_axis);
      if (down.span.count == 0) continue;
      nest_t inner = {.point = outer.point};
      nest_open(e, &inner, dot->row_axis, down.span, down.block);
      emit_block_if_wanted(e, dot, &inner.point, (blocking_t){(int)down.block, vectors});
      nest_close(e, &inner);
    }
    nest_close(e, &outer);
  }
}

void emit_dot(emitter_t *e, MlirOperation op) {
  const buffer_t *result = buffer_of(e, ir_operand(op, DOT_BUFFER));
  int columns = ir_rank(result->type) - 1;
  bool along_rows = result->lane_axis == columns - 1;
  dot_t dot = {.op = op,
               .prefetch = ir_producer(ir_operand(op, DOT_PREFETCH)),
               .result = result,
               .instruction = dot_instruction_named(ir_string_attr(op, "instruction")),
               .lane_axis = along_rows ? columns - 1 : columns,
               .row_axis = along_rows ? columns : columns - 1,
               .lanes = (int)ir_int_attr(op, "lanes", 1),
               .vector_factor = along_rows ? DOT_LHS : DOT_RHS,
               .element_factor = along_rows ? DOT_RHS : DOT_LHS,
               .block = {(int)ir_int_attr(op, "rows", 1), (int)ir_int_attr(op, "vectors", 1)},
               .unroll = ir_int_attr(op, "unroll", 1)};
  if (ir_has_attr(op, "along_terms")) {
    dot_along_terms(e, &dot);
    return;
  }
  nest_t batches = nest_with(dot.lane_axis, dot.lanes);
  nest_open_tile(e, &batches, result->type, (1U << dot.lane_axis) | (1U << dot.row_axis));
  emit_blocks(e, &dot, &batches.point);
  nest_close(e, &batches);
}
