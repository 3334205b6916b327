// Dots. A block of the result stays in registers while each step multiplies a few vectors of one
// factor by a few single elements of the other. Neither factor is transposed for this.
#include "lowering/common/scalars.h"
#include "lowering/cpu/emit/blocking.h"
#include "lowering/cpu/emit/emitter.h"
#include "lowering/cpu/emit/live_range.h"
#include "lowering/cpu/emit/prefetch.h"

enum { UNROLL = 4 };

typedef struct {
  MlirOperation op;
  const buffer_t *result;
  int lane_axis, row_axis, lanes;
  int vector_factor, element_factor;  // DOT_LHS and DOT_RHS, in some order.
  bool on_pairs;                      // Of bf16: each step takes two terms.
  blocking_t block;                   // Those at the edges are smaller.
  int64_t term_count, terms_per_trip;
  live_range_t terms;
  live_range_t wanted;  // Of the result, if its axis is not NO_AXIS.
} dot_t;

static MlirValue load_factor(emitter_t *e, const dot_t *dot, int operand, const point_t *at,
                             index_t term) {
  MlirValue factor = ir_operand(dot->op, operand);
  point_t point = point_in_operand(dot->op, operand, at);
  point.at[dot_contracted_axis(dot->op, operand)] = term;
  if (!dot->on_pairs) return emit_splat(e, emit_value(e, factor, &point), dot->lanes);

  MlirValue address = buffer_address(e, buffer_of(e, factor), &point);
  MlirValue pairs =
      emit_splat(e, memory_load(e, address, ir_int_type(e->b, 32), point.lanes), dot->lanes);
  MlirType halves = ir_vector_type(2 * (int64_t)dot->lanes, mlirBF16TypeGet(e->b->context));
  return IR_CREATE_VALUE(e->b, "llvm.bitcast", IR_VALUES(pairs), IR_TYPES(halves));
}

static MlirValue multiply_add(emitter_t *e, const dot_t *dot, MlirValue x, MlirValue y,
                              MlirValue sum) {
  if (dot->on_pairs) {
    const char *name =
        arena_format(e->b->arena, "llvm.x86.avx512bf16.dpbf16ps.%d", 32 * dot->lanes);
    return llvm_intrinsic(e->b, name, IR_VALUES(sum, x, y), ir_type(sum));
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
  MlirValue vectors[MAX_BLOCK_VECTORS];
  for (int vector = 0; vector < block.vectors; ++vector) {
    point_t at = accumulator_point(dot, corner, 0, vector);
    vectors[vector] = load_factor(e, dot, dot->vector_factor, &at, term);
  }
  for (int row = 0; row < block.rows; ++row) {
    point_t at = accumulator_point(dot, corner, row, 0);
    MlirValue element = load_factor(e, dot, dot->element_factor, &at, term);
    for (int vector = 0; vector < block.vectors; ++vector, ++sums)
      *sums = multiply_add(e, dot, vectors[vector], element, *sums);
  }
}

// Prefetching keeps pace with the trips of all the dot's blocks, of which `done` are over.
static void prefetch_in_trip(emitter_t *e, const dot_t *dot, MlirValue done, MlirValue term) {
  if (!IR_EXISTS(done)) return;
  int64_t blocks =
      ir_element_count(dot->result->type) / dot->lanes / dot->block.rows / dot->block.vectors;
  int64_t trips = dot->term_count / dot->terms_per_trip;
  MlirValue trip = ir_binary_int(e->b, "arith.divui", term, dot->terms_per_trip);
  prefetch_share(e, dot->op, ir_add(e->b, ir_mul_int(e->b, done, trips), trip), blocks * trips);
}

// It comes last, so that a long loop of dots is summed in two levels and loses fewer digits.
static MlirValue add_accumulator(emitter_t *e, const dot_t *dot, const point_t *at, MlirValue sum) {
  MlirValue accumulator = ir_operand(dot->op, DOT_ACC);
  if (scalar_is_zero(accumulator)) return sum;
  MlirValue total = ir_add(e->b, emit_value(e, accumulator, at), sum);
  if (ir_is_float(ir_type(total))) ir_allow_contraction(e->b, total);
  return total;
}

static void emit_register_block(emitter_t *e, const dot_t *dot, const point_t *corner,
                                blocking_t block) {
  int count = block.rows * block.vectors;
  ir_values_t sums = {0};
  MlirValue zero = ir_zero(e->b, register_type(e, dot->result->type, dot->lanes));
  for (int i = 0; i < count; ++i) VEC_PUSH(e->b->arena, &sums, zero);
  MlirValue done = prefetch_count_block(e, dot->op);
  ir_loop_t loop =
      ir_for_begin(e->b, dot->terms.from, dot->terms.to, ir_i64(e->b, dot->terms_per_trip), sums);
  prefetch_in_trip(e, dot, done, loop.index);
  for (int term = 0; term < dot->terms_per_trip; term += dot->on_pairs ? 2 : 1)
    emit_step(e, dot, corner, block, (index_t){loop.index, term}, loop.carried.at);
  sums = ir_for_end(e->b, loop, loop.carried);
  for (int i = 0; i < count; ++i) {
    point_t at = accumulator_point(dot, corner, i / block.vectors, i % block.vectors);
    buffer_store(e, dot->result, &at, add_accumulator(e, dot, &at, sums.at[i]));
  }
}

static MlirValue is_wanted(emitter_t *e, const dot_t *dot, const point_t *corner, blocking_t block,
                           int axis) {
  ir_builder_t *b = e->b;
  int64_t size = axis == dot->row_axis ? block.rows : block.vectors * dot->lanes;
  MlirValue first = index_value(e, corner->at[axis]);
  if (axis == dot->wanted.axis)
    return ir_and(b, ir_cmpi(b, IR_SLT, first, dot->wanted.to),
                  ir_cmpi(b, IR_SGT, ir_add_int(b, first, size), dot->wanted.from));
  if (axis == e->panel.axis && size < e->panel.width)
    return ir_cmpi(b, IR_SLT, first, e->panel.limit);
  return ir_bool(b, true);
}

static void emit_block_if_wanted(emitter_t *e, const dot_t *dot, const point_t *corner,
                                 blocking_t block) {
  MlirValue wanted = is_wanted(e, dot, corner, block, dot->row_axis);
  wanted = ir_and(e->b, wanted, is_wanted(e, dot, corner, block, dot->lane_axis));
  MlirOperation branch = ir_if_begin(e->b, wanted);
  emit_register_block(e, dot, corner, block);
  ir_if_end(e->b, branch, IR_NONE);
}

// A run of equal blocks along one axis.
typedef struct {
  span_t span;
  int64_t block;
} run_t;

// Part 0 is the whole blocks of `span`, and part 1 is what they leave over.
static run_t run_of(span_t span, int64_t block, int part) {
  int64_t spare = span.count % block;
  if (part == 0) return (run_t){{span.from, span.count - spare}, block};
  span.from.constant += span.count - spare;
  return (run_t){{span.from, spare}, spare};
}

static void emit_blocks(emitter_t *e, const dot_t *dot, const point_t *batch) {
  span_t rows = span_of(e, dot->result->type, dot->row_axis);
  span_t columns = span_of(e, dot->result->type, dot->lane_axis);
  blocking_t best = dot->block;

  // The vectors are the larger share of the loads, so they stay in cache as the rows go by.
  for (int column_part = 0; column_part < 2; ++column_part) {
    run_t across = run_of(columns, (int64_t)best.vectors * dot->lanes, column_part);
    if (across.span.count == 0) continue;
    nest_t outer = {.point = *batch};
    nest_open(e, &outer, dot->lane_axis, across.span, across.block);
    for (int row_part = 0; row_part < 2; ++row_part) {
      run_t down = run_of(rows, best.rows, row_part);
      if (down.span.count == 0) continue;
      nest_t inner = {.point = outer.point};
      nest_open(e, &inner, dot->row_axis, down.span, down.block);
      emit_block_if_wanted(e, dot, &inner.point,
                           (blocking_t){(int)down.block, (int)(across.block / dot->lanes)});
      nest_close(e, &inner);
    }
    nest_close(e, &outer);
  }
}

static void narrow_by_mask(emitter_t *e, dot_t *dot) {
  int masked = dot_masked_operand(dot->op);
  if (masked == DOT_ACC) {
    int axis = e->panel.axis == dot->row_axis ? dot->lane_axis : dot->row_axis;
    dot->wanted = find_live_range(e, dot->op, axis);
    return;
  }
  dot->terms = find_live_range(e, dot->op, dot_contracted_axis(dot->op, masked));
  dot->terms.from = ir_binary_int(e->b, "arith.andi", dot->terms.from, -dot->terms_per_trip);
}

void emit_dot(emitter_t *e, MlirOperation op) {
  const buffer_t *result = buffer_for_result(e, ir_result(op, 0));
  MlirType lhs = ir_type(ir_operand(op, DOT_LHS));
  int columns = ir_rank(lhs) - 1;
  bool along_rows = result->lane_axis == columns - 1;
  dot_t dot = {.op = op,
               .result = result,
               .lane_axis = along_rows ? columns - 1 : columns,
               .row_axis = along_rows ? columns : columns - 1,
               .vector_factor = along_rows ? DOT_LHS : DOT_RHS,
               .element_factor = along_rows ? DOT_RHS : DOT_LHS,
               .on_pairs = mlirTypeIsABF16(ir_element(lhs)),
               .term_count = ir_size(lhs, columns),
               .terms = {.from = ir_i64(e->b, 0), .to = ir_i64(e->b, ir_size(lhs, columns))},
               .wanted = {.axis = NO_AXIS}};
  int register_lanes = e->machine.lanes / (ir_bits(result->type) == 64 ? 2 : 1);
  dot.lanes = (int)min64(register_lanes,
                         cpu_lanes_for(&e->machine, span_of(e, result->type, dot.lane_axis).count));
  dot.block = choose_blocking(e->machine.registers, span_of(e, result->type, dot.row_axis).count,
                              span_of(e, result->type, dot.lane_axis).count / dot.lanes);
  int64_t unroll = e->pass->settings->optimise ? UNROLL : 1;
  dot.terms_per_trip =
      min64(unroll * (dot.on_pairs ? 2 : 1), largest_power_of_two_in(dot.term_count));
  if (ir_is(op, "tile.masked_dot")) narrow_by_mask(e, &dot);

  nest_t batches = nest_with(dot.lane_axis, dot.lanes);
  nest_open_tile(e, &batches, result->type, (1U << dot.lane_axis) | (1U << dot.row_axis));
  emit_blocks(e, &dot, &batches.point);
  nest_close(e, &batches);
}
