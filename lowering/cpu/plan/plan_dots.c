// td-cpu-plan-dots: chooses the micro-kernel of each dot, and finds the ranges that it may skip.
//
//   %r = tile.masked_dot %a, %b, %acc,        %from, %to = cpu.true_range %mask axis 1
//          %mask masks "result"         =>    cpu.dot %a, %b, %acc into %buffer by "mul_add"
//   cpu.store %r into %buffer                   block 6 x 2 x 8 unroll 4 ... columns [%from, %to]
//
// Needs:    td-cpu-bufferize.
// Promises: every dot is a cpu.dot.
#include "lowering/analysis/dot.h"
#include "lowering/analysis/remarks.h"
#include "lowering/cpu/passes.h"
#include "lowering/cpu/plan/blocking.h"
#include "lowering/cpu/plan/schedule.h"

typedef struct {
  MlirValue from, to;
} bounds_t;

typedef struct {
  MlirOperation op;
  MlirValue buffer;
  const dot_instruction_t *instruction;
  int lane_axis, row_axis;  // The last two axes of the result, in some order.
  int lanes;
  blocking_t block;
  int64_t unroll;
  bool is_along_terms;
  bounds_t wanted[IR_MAX_RANK], terms;
} plan_t;

static void choose_micro_kernel(const pass_t *pass, const cpu_machine_t *machine, plan_t *plan) {
  enum { STEPS_IN_ITERATION = 4 };
  MlirType type = ir_type(plan->buffer);
  int columns = ir_rank(type) - 1;
  bool along_rows = storage_lane_axis(plan->buffer) == columns - 1;
  plan->lane_axis = along_rows ? columns - 1 : columns;
  plan->row_axis = along_rows ? columns : columns - 1;
  plan->instruction = dot_instruction_for(machine, plan->op);

  int64_t width = storage_extent(plan->op, type, plan->lane_axis);
  int register_lanes = machine->lanes / (ir_bits(type) == 64 ? 2 : 1);
  plan->lanes = (int)min64(register_lanes, cpu_lanes_for(machine, width));
  plan->block =
      choose_blocking(plan->instruction, machine->registers,
                      storage_extent(plan->op, type, plan->row_axis), width / plan->lanes);
  int64_t steps = pass->settings->optimise ? STEPS_IN_ITERATION : 1;
  int64_t terms = ir_size(ir_type(ir_operand(plan->op, DOT_LHS)), columns);
  plan->unroll = min64(steps * plan->instruction->terms, largest_power_of_two_in(terms));
}

// The tile.live by which td-cpu-stream-dots says how many rows are wanted; or null.
static MlirOperation live_rows_of(MlirOperation dot) {
  return ir_producer_if(ir_operand(dot, DOT_ACC), OP_TILE_LIVE);
}

// A streamed factor is loaded only once, so the block need only hide the instruction's latency.
static void shape_for_streaming(const cpu_machine_t *machine, plan_t *plan) {
  enum { SUMS_IN_FLIGHT = 8, ELEMENTS_AT_ONCE = 4 };
  MlirType type = ir_type(plan->buffer);
  int64_t terms = largest_power_of_two_in(ir_size(ir_type(ir_operand(plan->op, DOT_LHS)), 1));
  int64_t width = largest_power_of_two_in(ir_size(type, plan->lane_axis));
  int rows = IR_EXISTS(live_rows_of(plan->op)) ? 1 : (int)ir_size(type, plan->row_axis);
  plan->is_along_terms = ir_int_attr(plan->op, CPU_ACROSS, 0);
  if (plan->is_along_terms) {
    int register_lanes = machine->lanes / (ir_bits(type) == 64 ? 2 : 1);
    plan->lanes = (int)min64(register_lanes, terms / plan->instruction->terms);
    int64_t elements = min64(min64(ELEMENTS_AT_ONCE, plan->lanes), width);
    while (elements > 1 && 2 * elements * rows > machine->registers) elements /= 2;
    plan->block = (blocking_t){rows, (int)elements};
    plan->unroll = (int64_t)plan->lanes * plan->instruction->terms;
    return;
  }
  int64_t vectors = 1;
  while (2 * vectors * rows <= SUMS_IN_FLIGHT) vectors *= 2;
  plan->block = (blocking_t){rows, (int)min64(vectors, width / plan->lanes)};
  plan->unroll = min64(terms, 2);
}

// The last panel may reach past the rows that are used. Register blocks are finer than panels.
static void skip_past_panel_limit(plan_t *plan) {
  int axis = (int)ir_int_attr(plan->op, CPU_PANEL_AXIS, NO_AXIS);
  if (axis == NO_AXIS) return;
  MlirOperation panels = ir_parent(plan->op);
  int block = axis == plan->row_axis ? plan->block.rows : plan->block.vectors * plan->lanes;
  if (block < ir_int_attr(panels, "width", 0)) plan->wanted[axis].to = ir_operand(panels, 0);
}

static bounds_t true_range(ir_builder_t *b, MlirOperation dot, MlirValue mask, int axis) {
  int lane_axis = (int)ir_int_attr(dot, CPU_VECTOR_AXIS, 0);
  MlirOperation range = IR_CREATE(
      b, OP_CPU_TRUE_RANGE, IR_VALUES(mask), IR_TYPES(ir_int_type(b, 64), ir_int_type(b, 64)),
      IR_ATTRS({"axis", ir_i32_attr(b, axis)}, {"lane_axis", ir_i32_attr(b, lane_axis)}));
  int panel_axis = axes_to_operand(dot, DOT_MASK, (int)ir_int_attr(dot, CPU_PANEL_AXIS, NO_AXIS));
  if (panel_axis != NO_AXIS) ir_set_int_attr(range, CPU_PANEL_AXIS, panel_axis);
  return (bounds_t){ir_result(range, 0), ir_result(range, 1)};
}

static void skip_what_mask_hides(ir_builder_t *b, plan_t *plan) {
  MlirOperation dot = plan->op;
  MlirValue mask = ir_operand(dot, DOT_MASK);
  int masked = dot_masked_operand(dot);
  if (masked == DOT_ACC) {
    bool are_rows_cut = ir_int_attr(dot, CPU_PANEL_AXIS, NO_AXIS) == plan->row_axis;
    int axis = are_rows_cut ? plan->lane_axis : plan->row_axis;
    plan->wanted[axis] = true_range(b, dot, mask, axis);
    return;
  }
  // A hidden term still counts if its weight is not zero. Shifting the sign out tests for that.
  MlirValue magnitude = ir_binary_int(b, OP_SHLI, ir_as_int(b, ir_operand(dot, masked)), 1);
  MlirValue counts = ir_or(b, mask, ir_cmpi_int(b, IR_NE, magnitude, 0));
  plan->terms = true_range(b, dot, counts, dot_contracted_axis(dot, masked));
  plan->terms.from = ir_binary_int(b, OP_ANDI, plan->terms.from, -plan->unroll);
}

static void build_dot(ir_builder_t *b, const plan_t *plan) {
  MlirOperation dot = plan->op;
  const bounds_t *rows = &plan->wanted[ir_rank(ir_type(plan->buffer)) - 2];
  const bounds_t *columns = rows + 1;
  IR_CREATE(b, OP_CPU_DOT,
            IR_VALUES(ir_operand(dot, DOT_LHS), ir_operand(dot, DOT_RHS), ir_operand(dot, DOT_ACC),
                      plan->buffer, rows->from, rows->to, columns->from, columns->to,
                      plan->terms.from, plan->terms.to),
            .attrs = IR_ATTRS({"instruction", ir_text_attr(b, plan->instruction->name)},
                              {"rows", ir_i64_attr(b, plan->block.rows)},
                              {"vectors", ir_i64_attr(b, plan->block.vectors)},
                              {"lanes", ir_i64_attr(b, plan->lanes)},
                              {"unroll", ir_i64_attr(b, plan->unroll)},
                              {"along_terms", ir_flag_attr(b, plan->is_along_terms)},
                              {CPU_STREAMS, ir_attr(dot, CPU_STREAMS)},
                              {CPU_PANEL_AXIS, ir_attr(dot, CPU_PANEL_AXIS)}));
}

static void explain(pass_t *pass, const plan_t *plan) {
  const char *skips = "";
  if (ir_is(plan->op, OP_TILE_MASKED_DOT))
    skips = dot_masked_operand(plan->op) == DOT_ACC ? ", skipping masked blocks"
                                                    : ", skipping masked terms";
  if (ir_has_attr(plan->op, CPU_STREAMS)) skips = ", streaming a factor";
  const char *direction =
      plan->is_along_terms ? "the terms" : arena_format(pass->arena, "axis %d", plan->lane_axis);
  pass_remark(pass, plan->op, "dot into %s by %s, in blocks of %d x %d vectors of %d along %s%s",
              remark_block(pass->arena, ir_type(plan->buffer)), plan->instruction->name,
              plan->block.rows, plan->block.vectors, plan->lanes, direction, skips);
}

static void plan_dot(pass_t *pass, const cpu_machine_t *machine, MlirOperation dot) {
  MlirOperation store = ir_only_user(ir_result(dot, 0));
  plan_t plan = {dot, ir_operand(store, STORE_BUFFER)};
  choose_micro_kernel(pass, machine, &plan);
  if (ir_has_attr(dot, CPU_STREAMS)) shape_for_streaming(machine, &plan);

  ir_builder_t b = ir_builder_before(pass->arena, dot);
  MlirValue zero = ir_i64(&b, 0);
  MlirType type = ir_type(plan.buffer);
  int columns = ir_rank(type) - 1;
  for (int axis = columns - 1; axis <= columns; ++axis)
    plan.wanted[axis] = (bounds_t){zero, ir_i64(&b, ir_size(type, axis))};
  plan.terms = (bounds_t){zero, ir_i64(&b, ir_size(ir_type(ir_operand(dot, DOT_LHS)), columns))};
  MlirOperation live = live_rows_of(dot);
  if (IR_EXISTS(live)) {
    plan.wanted[0].to = ir_operand(live, 1);
    ir_replace_with(live, ir_operand(live, 0));
  }
  skip_past_panel_limit(&plan);
  if (ir_is(dot, OP_TILE_MASKED_DOT)) skip_what_mask_hides(&b, &plan);

  build_dot(&b, &plan);
  explain(pass, &plan);
  mlirOperationDestroy(store);
  mlirOperationDestroy(dot);
}

static bool plan_dots(pass_t *pass, MlirOperation function) {
  cpu_machine_t machine;
  if (!cpu_machine_of(pass, function, &machine)) return false;
  ir_ops_t ops = ir_collect(pass->arena, function, OP_ANY);
  ir_ops_t dots = {0};
  for (int i = 0; i < ops.count; ++i)
    if (dot_is(ops.at[i])) VEC_PUSH(pass->arena, &dots, ops.at[i]);
  for (int i = 0; i < dots.count; ++i) plan_dot(pass, &machine, dots.at[i]);
  return true;
}

const pass_info_t pass_cpu_plan_dots = {"td-cpu-plan-dots", "Choose each dot's micro-kernel",
                                        .on_function = plan_dots};
