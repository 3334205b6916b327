// td-cpu-fuse-elementwise: decides which elementwise tiles need no storage, because they can be
// computed in registers inside the loop that consumes them.
//
//   %e = math.exp %x             %e = math.exp %x {cpu.fused}
//   %sum = td.reduce %e    =>    %sum = td.reduce %e
//
// Needs:    the middle layer.
// Promises: an op marked cpu.fused is computed once for each element, or is cheap.
#include "lowering/analysis/access.h"
#include "lowering/analysis/flow.h"
#include "lowering/cpu/passes.h"
#include "lowering/cpu/plan/schedule.h"
#include "lowering/numerics/formulas.h"

// Costs are in about a quarter of a vector store and load.
enum { INDEX_COST = 1, FLOAT_COST = 4, CHEAP = 12, EXPENSIVE = 100 };
enum { MAX_DEPTH = 96 };  // Fused chains are emitted recursively.

typedef struct {
  int cost;                // Of computing it again from tiles that are not cheap.
  MlirOperation consumer;  // The stored op in whose loop it would run.
  bool is_shared;          // There are several.
  bool is_repeated;        // That loop would compute each element many times.
  bool needs_storage;
  int depth;
  // Bit a is set if some user looks only at the elements where its runs along axis a start.
  uint32_t sampled_axes;
} usage_t;

static usage_t *usage_of(map_t *usages, MlirOperation op) {
  return MAP_RECORD(usages, op.ptr, usage_t);
}

static int own_cost(MlirOperation op) {
  if (!ir_has(op, TRAIT_ELEMENTWISE) || ir_is(op, OP_TILE_LIVE)) return 0;
  if (formula_is_function(op) || ir_has(op, TRAIT_DIVISION) || ir_is(op, OP_DIVF)) return EXPENSIVE;
  bool on_floats = ir_is_float(ir_type(ir_result(op, 0))) || ir_is(op, OP_CMPF);
  return on_floats ? FLOAT_COST : INDEX_COST;
}

static void find_cost(map_t *usages, MlirOperation op) {
  int cost = own_cost(op);
  for (int i = 0; i < ir_operand_count(op); ++i) {
    MlirOperation producer = ir_producer(ir_operand(op, i));
    int inherited = IR_EXISTS(producer) ? usage_of(usages, producer)->cost : 0;
    if (inherited <= CHEAP) cost += inherited;
  }
  usage_of(usages, op)->cost = cost;
}

// The fallback of a guarded write hardly ever runs, so it may compute a tile again.
static bool is_fallback_after(MlirOperation user, MlirOperation op) {
  return ir_is(user, OP_TD_SCATTER) && access_is_in_fallback(user) &&
         !ir_is_inside(op, ir_parent(user));
}

static usage_t usage_through(map_t *usages, MlirOperation user, int operand) {
  MlirValue tile = ir_operand(user, operand);
  usage_t usage = *usage_of(usages, user);
  usage.is_repeated |= IR_EXISTS(usage.consumer) && ir_is(user, OP_TD_BROADCAST);
  usage.is_shared |=
      IR_EXISTS(usage.consumer) && ir_is(user, OP_TD_TRANSPOSE) && ir_use_count(tile) > 1;
  ++usage.depth;
  uint32_t sampled_axes = usage.sampled_axes;
  usage.sampled_axes = 0;
  for (int axis = 0; sampled_axes >> axis; ++axis) {
    if (!((sampled_axes >> axis) & 1)) continue;
    int own_axis = axes_to_operand(user, operand, axis);
    if (own_axis != NO_AXIS) usage.sampled_axes |= 1U << own_axis;
    // What is the same all along a run is best computed beforehand, in vectors.
    if (own_axis == NO_AXIS) usage.consumer = user, usage.is_repeated = true;
  }
  return usage;
}

static usage_t usage_by(map_t *usages, MlirOperation user, int operand) {
  bool is_stored_value = operand == 1 && !ir_is(user, OP_TD_GATHER);
  if (pointer_access_run_axis(user) != NO_AXIS && !is_stored_value)
    return (usage_t){.sampled_axes = 1U << pointer_access_run_axis(user)};
  if (cpu_is_fused(user)) return usage_through(usages, user, operand);
  bool is_factor =
      dot_is(user) && operand < DOT_ACC && operand != ir_int_attr(user, CPU_STREAMS, DOT_ACC);
  // A stored value can be computed straight into the place that carries it.
  bool is_carried = ir_is(user, OP_SCF_YIELD) && ir_is(ir_parent(user), OP_SCF_FOR);
  return (usage_t){.consumer = user, .needs_storage = is_factor || is_carried};
}

static void find_usage(map_t *usages, MlirOperation op) {
  usage_t *usage = usage_of(usages, op);
  for (int result = 0; result < ir_result_count(op); ++result) {
    IR_FOR_EACH_USE(operand, ir_result(op, result)) {
      MlirOperation user = mlirOpOperandGetOwner(operand);
      usage_t use = usage_by(usages, user, (int)mlirOpOperandGetOperandNumber(operand));
      usage->depth = (int)max64(usage->depth, use.depth);
      usage->sampled_axes |= use.sampled_axes;
      if (!IR_EXISTS(use.consumer) || is_fallback_after(user, op)) continue;
      bool is_another = IR_EXISTS(usage->consumer) && !IR_SAME(usage->consumer, use.consumer);
      usage->consumer = use.consumer;
      usage->is_shared |= use.is_shared || is_another;
      usage->is_repeated |=
          use.is_repeated || IR_EXISTS(flow_reusing_loop(ir_result(op, result), user));
      usage->needs_storage |= use.needs_storage;
    }
  }
}

static bool should_fuse(const usage_t *usage, MlirOperation op) {
  if (usage->needs_storage || usage->depth >= MAX_DEPTH) return false;
  if (usage->is_repeated) return usage->cost <= CHEAP && own_cost(op) == INDEX_COST;
  return usage->cost <= CHEAP || !usage->is_shared;
}

static bool is_candidate(MlirOperation op) {
  return ir_is_tensor(ir_type(ir_result(op, 0))) &&
         (ir_has(op, TRAIT_ELEMENTWISE) || axes_is_view(op));
}

static bool fuse_elementwise(pass_t *pass, MlirOperation function) {
  map_t usages = {pass->arena};
  ir_ops_t ops = ir_collect(pass->arena, function, OP_ANY);
  for (int i = 0; i < ops.count; ++i)
    if (ir_result_count(ops.at[i]) && is_candidate(ops.at[i])) find_cost(&usages, ops.at[i]);

  for (int i = ops.count - 1; i >= 0; --i) {
    MlirOperation op = ops.at[i];
    if (!ir_result_count(op) || !is_candidate(op)) continue;
    find_usage(&usages, op);
    if (ir_has(op, TRAIT_ELEMENTWISE) && should_fuse(usage_of(&usages, op), op))
      ir_set_flag(op, CPU_FUSED);
  }
  return true;
}

const pass_info_t pass_cpu_fuse_elementwise = {"td-cpu-fuse-elementwise",
                                               "Compute elementwise tiles inside their consumers",
                                               .on_function = fuse_elementwise};
