// td-cpu-assign-lanes: chooses, for each stored tile, the axis that its vectors run along.
//
// Reads follow memory. A dot multiplies vectors of one operand by single elements of the other, so
// it can put its lanes along either result axis; it takes the one that needs the fewest transposes
// and reductions across lanes. Everything else follows its operands.
//
//   %s = td.dot %q, %k, %zero           %s = td.dot %q, %k, %zero {cpu.lanes = [0]}
//   %max = td.reduce %s axis 1    =>    %max = td.reduce %s axis 1 {cpu.across = false}
//
// Needs:    fusion decided.
// Promises: only attributes change.
#include "lowering/analysis/loop.h"
#include "lowering/cpu/machine.h"
#include "lowering/cpu/passes.h"
#include "lowering/cpu/plan/schedule.h"

// The axis along which a tile is cheapest to have, and the size of what must be transposed
// otherwise. A weight of 0 means that any axis will do.
typedef struct {
  int axis;
  int64_t weight;
  bool is_wanted;  // It has no weight, but a user asked for `axis`.
} leaning_t;

typedef struct {
  arena_t *arena;
  cpu_machine_t machine;
  map_t leanings;  // By value.
} chooser_t;

static leaning_t *leaning_of(chooser_t *c, MlirValue tile) {
  return MAP_RECORD(&c->leanings, tile.ptr, leaning_t);
}

static leaning_t stronger(leaning_t a, leaning_t b) { return b.weight > a.weight ? b : a; }

static leaning_t inherited_leaning(chooser_t *c, MlirOperation op) {
  leaning_t best = {0};
  for (int i = 0; i < ir_operand_count(op); ++i) {
    leaning_t leaning = *leaning_of(c, ir_operand(op, i));
    leaning.axis = axes_to_result(op, i, leaning.axis);
    if (leaning.axis != NO_AXIS) best = stronger(best, leaning);
  }
  return best;
}

static bool is_reduced_along(arena_t *arena, MlirValue tile, int axis, int steps) {
  ir_ops_t users = ir_users(arena, tile);
  for (int i = 0; i < users.count; ++i) {
    MlirOperation user = users.at[i];
    if (ir_is(user, OP_TD_REDUCE) && ir_int_attr(user, "axis", 0) == axis) return true;
    if (steps && ir_has(user, TRAIT_ELEMENTWISE) &&
        is_reduced_along(arena, ir_result(user, 0), axis, steps - 1))
      return true;
  }
  return false;
}

// Estimated cycles if the dot takes vectors of `operand`.
static double dot_cycles(chooser_t *c, MlirOperation dot, int operand, int axis) {
  const double transpose_cycles = 3;  // For each vector.
  const double fold_cycles = 16;      // To reduce one vector to a scalar.
  const double outside_loop = 0.125;  // The share of a hoisted transpose that one trip pays.
  MlirValue result = ir_result(dot, 0);
  MlirValue factor = ir_operand(dot, operand);
  int64_t extent = ir_size(ir_type(result), axis);
  double lanes = cpu_lanes_for(&c->machine, extent);
  double outputs = (double)ir_element_count(ir_type(result));
  double depth = (double)ir_size(ir_type(factor), dot_contracted_axis(dot, operand));

  double cycles = outputs * depth / lanes / 2;
  const leaning_t *leaning = leaning_of(c, factor);
  if (leaning->weight && leaning->axis != axis) {
    double share = ir_defined_inside(factor, ir_parent(dot)) ? 1 : outside_loop;
    cycles += share * transpose_cycles * (double)ir_element_count(ir_type(factor)) / lanes;
  }
  if (is_reduced_along(c->arena, result, axis, 4)) cycles += fold_cycles * outputs / (double)extent;
  return cycles;
}

static leaning_t dot_leaning(chooser_t *c, MlirOperation dot) {
  MlirType type = ir_type(ir_result(dot, 0));
  int columns = ir_rank(type) - 1;
  int rows = columns - 1;
  bool along_rows = dot_cycles(c, dot, DOT_LHS, rows) < dot_cycles(c, dot, DOT_RHS, columns);
  // It outweighs a read of its size: what follows a dot is more often used by another.
  return (leaning_t){along_rows ? rows : columns, 2 * ir_element_count(type)};
}

static leaning_t carried_leaning(chooser_t *c, MlirOperation op, int result) {
  leaning_t best = {0};
  for (int region = 0; region < ir_region_count(op); ++region)
    best = stronger(best, *leaning_of(c, ir_operand(ir_terminator(op, region), result)));
  return best;
}

static leaning_t choose(chooser_t *c, MlirOperation op, int result) {
  MlirValue tile = ir_result(op, result);
  if (dot_is(op) && !ir_has_attr(op, CPU_STREAMS)) return dot_leaning(c, op);
  if (IR_IS_ANY(op, OP_SCF_FOR, OP_SCF_IF)) return carried_leaning(c, op, result);
  if (ir_has(op, TRAIT_ELEMENTWISE) || cpu_is_fused(op) || IR_IS_ANY(op, OP_TD_REDUCE, OP_TD_SCAN))
    return inherited_leaning(c, op);
  return (leaning_t){cpu_lane_axis(tile), ir_element_count(ir_type(tile))};
}

static void choose_direction(chooser_t *c, MlirOperation reduce) {
  const leaning_t *source = leaning_of(c, ir_operand(reduce, 0));
  if (source->weight) cpu_set_across(reduce, source->axis == ir_int_attr(reduce, "axis", 0));
}

static void visit(chooser_t *c, MlirOperation op) {
  if (ir_is(op, OP_TD_REDUCE)) choose_direction(c, op);
  for (int i = 0; i < ir_result_count(op); ++i) {
    MlirValue tile = ir_result(op, i);
    if (!ir_is_tensor(ir_type(tile))) continue;
    leaning_t leaning = choose(c, op, i);
    *leaning_of(c, tile) = leaning;
    if (ir_is(op, OP_SCF_FOR)) *leaning_of(c, loop_carried(op, i)) = leaning;
    if (leaning.weight && cpu_is_stored(tile) && leaning.axis != cpu_lane_axis(tile))
      cpu_set_lane_axis(c->arena, tile, leaning.axis);
  }
  // Scanning the lanes of a vector combines some pairs that an assert should never see.
  if (ir_is(op, OP_TD_SCAN) && !ir_collect(c->arena, op, OP_TD_ASSERT).count)
    cpu_set_across(op, cpu_lane_axis(ir_result(op, 0)) == ir_int_attr(op, "axis", 0));
}

// A tile that any axis would do for, such as a mask, takes the one that its users want.
static void follow_users(chooser_t *c, MlirOperation op) {
  MlirValue result = ir_result(op, 0);
  const leaning_t *own = IR_EXISTS(result) ? leaning_of(c, result) : NULL;
  bool is_wanted = own && own->is_wanted;
  if (is_wanted && ir_has(op, TRAIT_ELEMENTWISE) && cpu_is_stored(result) &&
      own->axis != cpu_lane_axis(result))
    cpu_set_lane_axis(c->arena, result, own->axis);
  if (cpu_is_fused(op) && !is_wanted && !own->weight) return;

  for (int i = 0; i < ir_operand_count(op); ++i) {
    int axis = cpu_is_fused(op) ? axes_to_operand(op, i, own->axis) : cpu_operand_lane_axis(op, i);
    leaning_t *operand = leaning_of(c, ir_operand(op, i));
    if (axis != NO_AXIS && !operand->weight) *operand = (leaning_t){axis, .is_wanted = true};
  }
}

static bool assign_lanes(pass_t *pass, MlirOperation function) {
  chooser_t c = {.arena = pass->arena, .leanings = {pass->arena}};
  if (!cpu_machine_of(pass, function, &c.machine)) return false;
  ir_ops_t ops = ir_collect_inner_first(pass->arena, function, OP_ANY);
  // The second round knows what loops carry.
  for (int round = 0; round < 2; ++round)
    for (int i = 0; i < ops.count; ++i) visit(&c, ops.at[i]);
  for (int i = ops.count - 1; i >= 0; --i) follow_users(&c, ops.at[i]);
  return true;
}

const pass_info_t pass_cpu_assign_lanes = {
    "td-cpu-assign-lanes", "Choose the axis of each tile's vectors", .on_function = assign_lanes};
