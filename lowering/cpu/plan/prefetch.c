// td-cpu-prefetch: fetches blocks into the second-level cache while the core is busy with
// something else. The hardware cannot guess them, since their rows are short and often pages apart.
//
// In an innermost loop, the first dot fetches what the next iteration reads. In the last iteration,
// the last dot fetches what is written after the loop and what the next program reads before it.
//
//   scf.for %i = ... step %step {          scf.for %i = ... step %step {
//     %k = tile.read at f(%i)        =>      %next = cpu.prefetch [f(%i + %step)] ...
//     cpu.dot ...                            %k = tile.read at f(%i)
//   }                                        cpu.dot ... prefetching %next
//                                          }
//
// Needs:    td-cpu-plan-dots.
// Promises: no result changes; a prefetch cannot fault.
#include "lowering/analysis/access.h"
#include "lowering/analysis/flow.h"
#include "lowering/analysis/loop.h"
#include "lowering/analysis/remarks.h"
#include "lowering/cpu/machine.h"
#include "lowering/cpu/passes.h"
#include "lowering/cpu/plan/lookahead.h"
#include "lowering/cpu/storage.h"

enum { LARGEST_BLOCK_BYTES = 256 * 1024, MOST_BLOCKS = 4 };

// The parts of a cpu.prefetch.
typedef struct {
  int count;
  MlirValue addresses[MOST_BLOCKS], strides[MOST_BLOCKS];
  int64_t rows[MOST_BLOCKS], lines[MOST_BLOCKS];
} blocks_t;

static void add_block(pass_t *pass, blocks_t *blocks, lookahead_t *ahead, MlirOperation access,
                      const char *when) {
  access_t a = access_of(access);
  if (a.rank != 2 || blocks->count == MOST_BLOCKS) return;
  int lane_axis = (int)ir_int_attr(access, CPU_VECTOR_AXIS, 1);
  int64_t rows = a.shape[1 - lane_axis];
  int64_t row_bytes = a.shape[lane_axis] * ir_element_bytes(a.element);
  if (rows * row_bytes > LARGEST_BLOCK_BYTES) return;
  MlirValue origin = lookahead_value(ahead, a.origin);
  MlirValue stride = lookahead_value(ahead, a.strides[1 - lane_axis]);
  if (!IR_EXISTS(origin) || !IR_EXISTS(stride)) return;

  ir_builder_t *b = ahead->b;
  int i = blocks->count++;
  blocks->addresses[i] = ir_cast(b, OP_TD_PTR_CAST, origin, ir_int_type(b, 64));
  blocks->strides[i] = ir_mul_int(b, stride, ir_element_bytes(a.element));
  blocks->rows[i] = rows;
  blocks->lines[i] = ceil_div(row_bytes, CPU_CACHE_LINE);
  pass_remark(pass, access, "prefetch of %s during %s", remark_block(b->arena, access_block(&a)),
              when);
}

static void attach(ir_builder_t *b, MlirOperation dot, const blocks_t *blocks, MlirValue enabled,
                   int speedup) {
  if (blocks->count == 0) return;
  ir_values_t operands = IR_VALUES(enabled);
  for (int i = 0; i < blocks->count; ++i) VEC_PUSH(b->arena, &operands, blocks->addresses[i]);
  for (int i = 0; i < blocks->count; ++i) VEC_PUSH(b->arena, &operands, blocks->strides[i]);
  MlirValue token =
      IR_CREATE_VALUE(b, OP_CPU_PREFETCH, operands, IR_TYPES(mlirNoneTypeGet(b->context)),
                      IR_ATTRS({"rows", ir_i64_array_attr(b, blocks->count, blocks->rows)},
                               {"lines", ir_i64_array_attr(b, blocks->count, blocks->lines)},
                               {"speedup", ir_i64_attr(b, speedup)}));
  operands = ir_operands(b->arena, dot);
  VEC_PUSH(b->arena, &operands, token);
  mlirOperationSetOperands(dot, operands.count, operands.at);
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

static void fetch_next_iteration(pass_t *pass, ir_builder_t *b, MlirOperation loop, MlirValue next,
                                 MlirOperation dot) {
  lookahead_t ahead = {b, loop, .values = {b->arena}};
  ir_map(&ahead.values, loop_index(loop), next);
  blocks_t blocks = {0};
  ir_ops_t reads = ir_collect(b->arena, loop, OP_TILE_READ);
  for (int i = 0; i < reads.count; ++i)
    add_block(pass, &blocks, &ahead, reads.at[i], "the previous iteration's first dot");
  // The later panels of a dot may be skipped, so it finishes its prefetches in the earlier half.
  attach(b, dot, &blocks, ir_bool(b, true), ir_has_attr(dot, CPU_PANEL_AXIS) ? 2 : 1);
}

static void fetch_around_loop(pass_t *pass, ir_builder_t *b, MlirOperation loop, MlirValue next,
                              MlirOperation dot) {
  MlirValue is_last = ir_cmpi(b, IR_SGE, next, ir_operand(loop, LOOP_TO));
  lookahead_t now = {b, loop, .values = {b->arena}};
  lookahead_t later = {b, loop, .in_next_program = true, .values = {b->arena}};
  blocks_t blocks = {0};
  ir_ops_t accesses = accesses_beside(b->arena, loop);
  for (int i = 0; i < accesses.count; ++i) {
    bool is_read = ir_is(accesses.at[i], OP_TILE_READ);
    add_block(pass, &blocks, is_read ? &later : &now, accesses.at[i],
              is_read ? "the previous program's last dot" : "the last dot");
  }
  attach(b, dot, &blocks, is_last, 1);
}

static void prefetch_in_dots(pass_t *pass, MlirOperation loop) {
  ir_ops_t nested = ir_collect(pass->arena, loop, OP_ANY);
  for (int i = 0; i < nested.count; ++i)
    if (flow_is_loop(nested.at[i])) return;
  ir_ops_t dots = ir_collect(pass->arena, loop, OP_CPU_DOT);
  if (dots.count == 0 || ir_has_attr(dots.at[0], CPU_STREAMS)) return;
  ir_builder_t b =
      ir_builder_at_start(pass->arena, ir_body(loop, 0), mlirOperationGetLocation(loop));
  MlirValue next = ir_add(&b, loop_index(loop), ir_operand(loop, LOOP_STEP));
  fetch_next_iteration(pass, &b, loop, next, dots.at[0]);
  if (dots.count > 1 && !ir_has_attr(dots.at[dots.count - 1], CPU_STREAMS))
    fetch_around_loop(pass, &b, loop, next, dots.at[dots.count - 1]);
}

static bool prefetch(pass_t *pass, MlirOperation function) {
  if (!pass_int_option(pass->settings, "prefetch", pass->settings->optimise)) return true;
  VEC_FOR_EACH(loop, ir_collect(pass->arena, function, OP_SCF_FOR)) prefetch_in_dots(pass, loop);
  return true;
}

const pass_info_t pass_cpu_prefetch = {"td-cpu-prefetch", "Fetch blocks before they are needed",
                                       .on_function = prefetch};
