// td-amd-prefetch: marks the loads of a loop to be issued iterations ahead, for td-pipeline-loops.
//
//   scf.for ... {                 scf.for ... {
//     %k = tile.read ...    =>      %k = tile.read ... {amd.early}
//     td.dot %q, %k, ...            td.dot %q, %k, ... {td.stage = 1}
//
// Needs:    the middle layer.
// Promises: only innermost loops that write no memory are marked, and only loads whose addresses
//           do not depend on the tiles that the loop computes.
#include "lowering/amd/layout/layout.h"
#include "lowering/amd/passes.h"
#include "lowering/analysis/access.h"
#include "lowering/analysis/flow.h"

// The registers of one lane that tiles in flight may take, of the 256 that leave room for two
// waves.
enum { PREFETCH_REGISTERS = 64 };

static bool reads_tile(MlirOperation op) {
  return (ir_has(op, TRAIT_LOADS) || access_is_guard(op)) && ir_result_count(op) > 0 &&
         ir_is_tensor(ir_type(ir_result(op, 0)));
}

static bool may_prefetch_in(arena_t *arena, MlirOperation loop) {
  VEC_FOR_EACH(op, ir_collect(arena, loop, OP_ANY))
    if (ir_has_attr(op, ACCESS_VOLATILE) || flow_is_loop(op) || ir_has(op, TRAIT_STORES) ||
        IR_IS_ANY(op, OP_TD_BARRIER, OP_TD_ASSERT))
      return false;
  return true;
}

// The ops and iter_args of a loop's body that some loads depend on.
typedef struct {
  MlirBlock body;
  map_t members;
  ir_values_t pending;
} slice_t;

static void add_op(slice_t *slice, MlirOperation op) {
  arena_t *arena = slice->members.arena;
  map_set(&slice->members, op.ptr, op.ptr);
  VEC_FOR_EACH(input, flow_inputs(arena, op)) VEC_PUSH(arena, &slice->pending, input);
}

// False if `load` needs more than index arithmetic and scalar loads, such as of a page number.
static bool add_load(slice_t *slice, MlirOperation load) {
  add_op(slice, load);
  while (slice->pending.count) {
    MlirValue value = slice->pending.at[--slice->pending.count];
    MlirOperation op = ir_producer(value);
    const void *key = IR_EXISTS(op) ? op.ptr : value.ptr;
    if (!IR_SAME(ir_defining_block(value), slice->body) || map_get(&slice->members, key)) continue;
    if (IR_EXISTS(op)) {
      if (!ir_has(op, TRAIT_CHEAP) && (!ir_is(op, OP_TD_GATHER) || reads_tile(op))) return false;
      add_op(slice, op);
    } else if (ir_position(value) > 0) {
      map_set(&slice->members, key, key);
      VEC_PUSH(slice->members.arena, &slice->pending,
               ir_operand(mlirBlockGetTerminator(slice->body), ir_position(value) - 1));
    }
  }
  return true;
}

// Gives stage 0 its own copy of the index arithmetic: to compute that twice is cheaper than to
// keep it in registers from one iteration to the next.
static void mark_stages(arena_t *arena, MlirOperation loop, const slice_t *slice, int distance) {
  map_t copies = {arena};
  MlirOperation yield = mlirBlockGetTerminator(slice->body);
  ir_ops_t ops = ir_block_ops(arena, slice->body);
  ir_ops_t loads = {0};
  for (int i = 0; i < ops.count - 1; ++i) {
    MlirOperation op = ops.at[i];
    if (map_get(&slice->members, op.ptr)) {
      ir_builder_t b = ir_builder_before(arena, op);
      MlirOperation copy = ir_clone(&b, op, &copies);
      if (ir_is(copy, OP_TILE_READ)) ir_set_flag(copy, AMD_EARLY);
      if (!ir_has(op, TRAIT_CHEAP)) VEC_PUSH(arena, &loads, op);
    }
    ir_set_int_attr(op, PIPELINE_STAGE, distance);
  }
  for (int i = 0; i < ir_operand_count(yield); ++i)
    if (map_get(&slice->members, ir_argument(slice->body, i + 1).ptr))
      mlirOperationSetOperand(yield, i, ir_mapped(&copies, ir_operand(yield, i)));
  // Loads are not done twice. They go last, as the maps above know ops by their addresses.
  VEC_FOR_EACH(load, loads) {
    ir_values_t results = ir_results(arena, load);
    for (int j = 0; j < results.count; ++j) results.at[j] = ir_mapped(&copies, results.at[j]);
    ir_replace(load, results);
  }
  ir_set_flag(loop, PIPELINE_PEEL);
}

// The smallest tile still takes a register in each thread.
static int64_t bytes_of_results(const amd_config_t *config, MlirOperation op) {
  const int64_t least = (int64_t)AMD_REGISTER_BYTES << config->thread_bits;
  int64_t bytes = 0;
  for (int i = 0; i < ir_result_count(op); ++i)
    bytes += max64(least, ir_bytes(ir_type(ir_result(op, i))));
  return bytes;
}

static void prefetch_in(pass_t *pass, const amd_config_t *config, MlirOperation loop) {
  if (config->stages < 2 || !may_prefetch_in(pass->arena, loop)) return;
  const int64_t room = (int64_t)PREFETCH_REGISTERS * AMD_REGISTER_BYTES << config->thread_bits;
  int64_t bytes = 0;
  slice_t slice = {ir_body(loop, 0), {pass->arena}};
  IR_FOR_EACH_OP(op, slice.body) {
    slice_t trial = {slice.body, {pass->arena}};
    if (!reads_tile(op) || bytes + bytes_of_results(config, op) > room || !add_load(&trial, op))
      continue;
    add_load(&slice, op);
    bytes += bytes_of_results(config, op);
  }
  if (bytes == 0) return;
  // A second tile in flight gains little, so it must leave half the room free.
  int distance = (int)max64(1, min64(config->stages - 1, room / 2 / bytes));
  pass_remark(pass, loop, "loads are issued %d iteration(s) ahead", distance);
  mark_stages(pass->arena, loop, &slice, distance);
}

static bool prefetch(pass_t *pass, MlirOperation function) {
  amd_config_t config = amd_config(pass);
  VEC_FOR_EACH(loop, ir_collect(pass->arena, function, OP_SCF_FOR))
    prefetch_in(pass, &config, loop);
  return true;
}

const pass_info_t pass_amd_prefetch = {"td-amd-prefetch", "Mark loads to run ahead of their loop",
                                       .on_function = prefetch};
