#include "lowering/cpu/emit/prefetch.h"

#include "lowering/common/access.h"
#include "lowering/common/flow.h"
#include "lowering/common/loop.h"

enum { LARGEST_BLOCK_BYTES = 256 * 1024, MOST_BLOCKS = 4 };

typedef struct {
  MlirValue origin, stride_bytes;
  int64_t rows, lines_in_row;
} block_t;

typedef struct {
  VEC(block_t) blocks;
  MlirValue is_due;       // An i1.
  int haste;              // The blocks are done after 1 / haste of the dot.
  MlirValue blocks_done;  // Points to a count of register blocks.
} plan_t;

// Guesses scalars at another time. A wrong guess costs only time, so what cannot be computed again
// is taken to stay as it is.
typedef struct {
  MlirOperation place;  // The guesses are made at its start.
  bool in_next_program;
  map_t guesses;
} oracle_t;

// Programs are handed out in runs, with x varying fastest.
static MlirValue next_program_id(emitter_t *e, int axis) {
  MlirValue carry = ir_i32(e->b, 1);
  MlirValue id = IR_NO_VALUE;
  for (int i = 0; i <= axis; ++i) {
    id = ir_add(e->b, e->program[i], carry);
    MlirValue wraps = ir_cmpi(e->b, IR_EQ, id, emit_grid_size(e, i));
    id = ir_select(e->b, wraps, ir_i32(e->b, 0), id);
    carry = ir_resize_unsigned(e->b, wraps, 32);
  }
  return id;
}

static MlirValue guess(emitter_t *e, oracle_t *oracle, MlirValue scalar);

static MlirValue derive(emitter_t *e, oracle_t *oracle, MlirValue scalar) {
  MlirOperation op = ir_producer(scalar);
  bool is_known = map_get(&e->scalars, scalar.ptr) && !ir_defined_inside(scalar, oracle->place) &&
                  IR_EXISTS(ir_ancestor_in(ir_defining_block(scalar), oracle->place));
  if (oracle->in_next_program && ir_is(op, "td.program_id"))
    return next_program_id(e, (int)ir_int_attr(op, "axis", 0));
  if (is_known && !(oracle->in_next_program && axes_is_elementwise(op)))
    return scalar_of(e, scalar);
  if (ir_is(op, "arith.constant")) return emit_constant(e, ir_constant_of(scalar));
  if (!axes_is_elementwise(op)) return IR_NO_VALUE;

  ir_values_t operands = ir_operands(e->b->arena, op);
  for (int i = 0; i < operands.count; ++i) {
    operands.at[i] = guess(e, oracle, operands.at[i]);
    if (!IR_EXISTS(operands.at[i])) return IR_NO_VALUE;
  }
  return emit_elementwise(e, op, operands).at[ir_position(scalar)];
}

// Null if there is no telling.
static MlirValue guess(emitter_t *e, oracle_t *oracle, MlirValue scalar) {
  if (!map_get(&oracle->guesses, scalar.ptr))
    ir_map(&oracle->guesses, scalar, derive(e, oracle, scalar));
  return (MlirValue){map_get(&oracle->guesses, scalar.ptr)};
}

static void expect(emitter_t *e, plan_t *plan, oracle_t *oracle, MlirOperation access) {
  access_t a = access_of(access);
  if (a.rank != 2 || plan->blocks.count == MOST_BLOCKS) return;
  int lane_axis = cpu_access_lane_axis(access);
  int64_t rows = a.shape[1 - lane_axis];
  int64_t row_bytes = a.shape[lane_axis] * ir_element_bytes(a.element);
  if (rows * row_bytes > LARGEST_BLOCK_BYTES) return;

  MlirValue origin = guess(e, oracle, a.origin);
  MlirValue stride = guess(e, oracle, a.strides[1 - lane_axis]);
  if (!IR_EXISTS(origin) || !IR_EXISTS(stride)) return;
  block_t block = {.origin = llvm_pointer_from(e->b, origin),
                   .rows = rows,
                   .lines_in_row = ceil_div(row_bytes, CPU_CACHE_LINE)};
  block.stride_bytes = ir_mul_int(e->b, stride, ir_element_bytes(a.element));
  VEC_PUSH(e->b->arena, &plan->blocks, block);
}

static void assign(emitter_t *e, MlirOperation dot, plan_t plan) {
  if (plan.blocks.count == 0) return;
  plan.blocks_done = scratch_new(e, sizeof(int64_t));
  llvm_store(e->b, plan.blocks_done, ir_i64(e->b, 0));
  *MAP_RECORD(&e->prefetches, dot.ptr, plan_t) = plan;
}

// With panels it hurries, as the later ones may be skipped.
static void plan_next_trip(emitter_t *e, MlirOperation loop, MlirValue next, MlirOperation dot) {
  plan_t plan = {.is_due = ir_bool(e->b, true), .haste = ir_has_attr(dot, CPU_PANEL_AXIS) ? 2 : 1};
  oracle_t oracle = {loop, .guesses = {e->b->arena}};
  ir_map(&oracle.guesses, loop_index(loop), next);
  ir_ops_t reads = ir_collect(e->b->arena, loop, "tile.read");
  for (int i = 0; i < reads.count; ++i) expect(e, &plan, &oracle, reads.at[i]);
  assign(e, dot, plan);
}

// The accesses in the block of `op`, and under the guards there.
static ir_ops_t accesses_beside(arena_t *arena, MlirOperation op) {
  ir_ops_t accesses = {0};
  IR_FOR_EACH_OP(sibling, mlirOperationGetBlock(op)) {
    if (is_access(sibling)) VEC_PUSH(arena, &accesses, sibling);
    if (!access_is_guard(sibling)) continue;
    IR_FOR_EACH_OP(guarded, ir_body(sibling, 0)) {
      if (is_access(guarded)) VEC_PUSH(arena, &accesses, guarded);
    }
  }
  return accesses;
}

static bool is_enabled(const emitter_t *e) {
  return pass_int_option(e->pass->settings, "prefetch", e->pass->settings->optimise);
}

static void plan_last_trip(emitter_t *e, MlirOperation loop, MlirValue next, MlirOperation dot) {
  plan_t plan = {.is_due = ir_cmpi(e->b, IR_SGE, next, scalar_of(e, ir_operand(loop, LOOP_TO))),
                 .haste = 1};
  oracle_t now = {loop, .guesses = {e->b->arena}};
  oracle_t later = {loop, .in_next_program = true, .guesses = {e->b->arena}};
  ir_ops_t accesses = accesses_beside(e->b->arena, loop);
  for (int i = 0; i < accesses.count; ++i)
    expect(e, &plan, ir_is(accesses.at[i], "tile.read") ? &later : &now, accesses.at[i]);
  assign(e, dot, plan);
}

void prefetch_plan(emitter_t *e, MlirOperation loop) {
  if (!is_enabled(e)) return;
  ir_ops_t ops = ir_collect(e->b->arena, loop, NULL);
  ir_ops_t dots = {0};
  for (int i = 0; i < ops.count; ++i) {
    if (flow_is_loop(ops.at[i])) return;
    if (dot_is(ops.at[i])) VEC_PUSH(e->b->arena, &dots, ops.at[i]);
  }
  if (dots.count == 0) return;
  MlirValue index = scalar_of(e, loop_index(loop));
  MlirValue next = ir_add(e->b, index, scalar_of(e, ir_operand(loop, LOOP_STEP)));
  plan_next_trip(e, loop, next, dots.at[0]);
  if (dots.count > 1) plan_last_trip(e, loop, next, dots.at[dots.count - 1]);
}

MlirValue prefetch_count_block(emitter_t *e, MlirOperation dot) {
  const plan_t *plan = map_get(&e->prefetches, dot.ptr);
  if (!plan) return IR_NO_VALUE;
  MlirValue done = llvm_load(e->b, plan->blocks_done, ir_int_type(e->b, 64));
  llvm_store(e->b, plan->blocks_done, ir_add_int(e->b, done, 1));
  return done;
}

void prefetch_address(ir_builder_t *b, MlirValue pointer) {
  enum { FOR_READING = 0, INTO_SECOND_LEVEL = 2, DATA = 1 };
  IR_CREATE(b, "llvm.intr.prefetch", IR_VALUES(pointer),
            .attrs = IR_ATTRS({"rw", ir_i32_attr(b, FOR_READING)},
                              {"hint", ir_i32_attr(b, INTO_SECOND_LEVEL)},
                              {"cache", ir_i32_attr(b, DATA)}));
}

static void prefetch_line(ir_builder_t *b, const block_t *block, MlirValue line) {
  MlirValue row = ir_binary_int(b, "arith.divui", line, block->lines_in_row);
  MlirValue column = ir_binary_int(b, "arith.remui", line, block->lines_in_row);
  MlirValue offset = ir_mul(b, row, block->stride_bytes);
  offset = ir_add(b, offset, ir_mul_int(b, column, CPU_CACHE_LINE));
  prefetch_address(b, llvm_advance(b, block->origin, offset));
}

// A burst of prefetches stalls the core as loads would, so a share is a few lines at most.
void prefetch_share(emitter_t *e, MlirOperation dot, MlirValue share, int64_t shares) {
  enum { MOST_LINES = 4, FRACTION_BITS = 16 };
  ir_builder_t *b = e->b;
  const plan_t *plan = map_get(&e->prefetches, dot.ptr);
  shares = ceil_div(shares, plan->haste);
  MlirOperation branch =
      ir_if_begin(b, ir_and(b, plan->is_due, ir_cmpi_int(b, IR_SLT, share, shares)));
  for (int i = 0; i < plan->blocks.count; ++i) {
    const block_t *block = &plan->blocks.at[i];
    int64_t lines = min64(block->rows * block->lines_in_row, shares * MOST_LINES);
    MlirValue progress = ir_mul_int(b, share, (lines << FRACTION_BITS) / shares);
    MlirValue first = ir_binary_int(b, "arith.shrui", progress, FRACTION_BITS);
    for (int64_t next = 0; next < ceil_div(lines, shares); ++next)
      prefetch_line(b, block, ir_add_int(b, first, next));
  }
  ir_if_end(b, branch, IR_NONE);
}

ir_values_t prefetch_rows_of_next_program(emitter_t *e, MlirOperation write) {
  ir_values_t origins = {0};
  access_t out = access_of(write);
  if (!is_enabled(e) || out.rank != 1) return origins;
  MlirOperation place = access_is_guard(ir_parent(write)) ? ir_parent(write) : write;
  oracle_t later = {place, .in_next_program = true, .guesses = {e->b->arena}};
  ir_ops_t accesses = accesses_beside(e->b->arena, place);
  for (int i = 0; i < accesses.count && origins.count < MOST_BLOCKS; ++i) {
    access_t in = access_of(accesses.at[i]);
    bool is_alike = in.rank == 1 && in.shape[0] == out.shape[0] &&
                    access_contiguous_axis(&in) == 0 && ir_bits(in.element) == ir_bits(out.element);
    MlirValue origin = is_alike && !IR_EXISTS(in.value) ? guess(e, &later, in.origin) : IR_NO_VALUE;
    if (IR_EXISTS(origin)) VEC_PUSH(e->b->arena, &origins, llvm_pointer_from(e->b, origin));
  }
  return origins;
}
