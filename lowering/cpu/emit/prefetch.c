// Fetches the blocks of a loop's next trip into the second-level cache while a dot keeps the core
// busy. The hardware cannot guess them: their rows are short and often pages apart.
#include "lowering/common/access.h"
#include "lowering/cpu/emit/emitter.h"

enum { CACHE_LINE = 64, LARGEST_BLOCK_BYTES = 256 * 1024 };

// What `scalar` will be in the next trip of `loop`, or null if that depends on memory.
static MlirValue in_next_trip(emitter_t *e, MlirOperation loop, MlirValue scalar, map_t *known) {
  if (!ir_defined_inside(scalar, loop)) return scalar_of(e, scalar);
  if (map_get(known, scalar.ptr)) return ir_mapped(known, scalar);
  if (IR_SAME(scalar, ir_argument(ir_body(loop, 0), 0)))
    return ir_add(e->b, scalar_of(e, scalar), scalar_of(e, ir_operand(loop, 2)));

  MlirOperation op = ir_producer(scalar);
  if (ir_is(op, "arith.constant")) return emit_constant(e, ir_constant_of(scalar));
  if (!axes_is_elementwise(op)) return IR_NO_VALUE;
  ir_values_t operands = ir_operands(e->b->arena, op);
  for (int i = 0; i < operands.count; ++i) {
    operands.at[i] = in_next_trip(e, loop, operands.at[i], known);
    if (!IR_EXISTS(operands.at[i])) return IR_NO_VALUE;
  }
  ir_map(known, scalar, emit_elementwise(e, op, operands).at[ir_position(scalar)]);
  return ir_mapped(known, scalar);
}

static void expect_read(emitter_t *e, MlirOperation loop, MlirOperation read) {
  access_t a = access_of(read);
  if (a.rank != 2) return;
  int lane_axis = cpu_access_lane_axis(read);
  int64_t row_bytes = a.shape[lane_axis] * element_bytes(a.element);
  upcoming_t block = {.rows = a.shape[1 - lane_axis],
                      .lines_in_row = ceil_div(row_bytes, CACHE_LINE)};
  if (block.rows * row_bytes > LARGEST_BLOCK_BYTES) return;

  map_t known = {e->b->arena};
  MlirValue origin = in_next_trip(e, loop, a.origin, &known);
  MlirValue stride = in_next_trip(e, loop, a.strides[1 - lane_axis], &known);
  if (!IR_EXISTS(origin) || !IR_EXISTS(stride)) return;
  block.origin = llvm_pointer_from(e->b, origin);
  block.stride_bytes = ir_mul_int(e->b, stride, element_bytes(a.element));
  VEC_PUSH(e->b->arena, &e->upcoming, block);
}

void prefetch_plan(emitter_t *e, MlirOperation loop) {
  e->upcoming.count = 0;
  if (!pass_int_option(e->pass->settings, "prefetch", e->pass->settings->optimise)) return;
  ir_ops_t ops = ir_collect(e->b->arena, loop, NULL);
  bool has_dot = false;
  for (int i = 0; i < ops.count; ++i) {
    if (IR_IS_ANY(ops.at[i], "scf.for", "scf.while")) return;
    has_dot |= cpu_is_dot(ops.at[i]);
  }
  for (int i = 0; i < ops.count && has_dot; ++i)
    if (ir_is(ops.at[i], "tile.read")) expect_read(e, loop, ops.at[i]);
  if (e->upcoming.count == 0) return;
  e->blocks_done = scratch_new(e, sizeof(int64_t));
  llvm_store(e->b, e->blocks_done, ir_i64(e->b, 0));
}

MlirValue prefetch_count_block(emitter_t *e) {
  if (e->upcoming.count == 0) return IR_NO_VALUE;
  MlirValue done = llvm_load(e->b, e->blocks_done, ir_int_type(e->b, 64));
  llvm_store(e->b, e->blocks_done, ir_add_int(e->b, done, 1));
  return done;
}

static void prefetch_line(ir_builder_t *b, MlirValue pointer) {
  enum { FOR_READING = 0, INTO_SECOND_LEVEL = 2, DATA = 1 };
  IR_CREATE(b, "llvm.intr.prefetch", IR_VALUES(pointer),
            .attrs = IR_ATTRS({"rw", ir_i32_attr(b, FOR_READING)},
                              {"hint", ir_i32_attr(b, INTO_SECOND_LEVEL)},
                              {"cache", ir_i32_attr(b, DATA)}));
}

// A burst of prefetches stalls the core as loads would, so a share is a few lines at most.
void prefetch_share(emitter_t *e, MlirValue share, int64_t shares) {
  enum { MOST_LINES = 4, FRACTION_BITS = 16 };
  ir_builder_t *b = e->b;
  for (int i = 0; i < e->upcoming.count; ++i) {
    const upcoming_t *block = &e->upcoming.at[i];
    int64_t lines = min64(block->rows * block->lines_in_row, shares * MOST_LINES);
    int64_t pace = (lines << FRACTION_BITS) / shares;
    MlirValue first = ir_binary_int(b, "arith.shrui", ir_mul_int(b, share, pace), FRACTION_BITS);
    for (int64_t next = 0; next < ceil_div(lines, shares); ++next) {
      MlirValue line = ir_add_int(b, first, next);
      MlirValue row = ir_binary_int(b, "arith.divui", line, block->lines_in_row);
      MlirValue column = ir_binary_int(b, "arith.remui", line, block->lines_in_row);
      MlirValue offset =
          ir_add(b, ir_mul(b, row, block->stride_bytes), ir_mul_int(b, column, CACHE_LINE));
      prefetch_line(b, llvm_advance(b, block->origin, offset));
    }
  }
}
