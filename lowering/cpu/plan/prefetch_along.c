// td-cpu-prefetch-along: keeps memory busy during the statements that only compute. A softmax loads
// a row, takes its exponentials, and stores it. With each vector of the longest of those steps, it
// now fetches a vector of the row that the next program, or the next iteration, loads.
//
//   %e = math.exp %x               %e = math.exp %x
//   cpu.store %e into %y     =>    %fetching = cpu.prefetch_along %e, <the next %x> strides [4]
//                                  cpu.store %fetching into %y
//
// A dot that streams a factor likewise fetches that factor for the next iteration of its loop.
//
// Needs:    td-cpu-plan-dots.
// Promises: no result changes; a prefetch cannot fault.
#include <limits.h>

#include "lowering/analysis/access.h"
#include "lowering/analysis/allocate.h"
#include "lowering/analysis/loop.h"
#include "lowering/analysis/remarks.h"
#include "lowering/cpu/passes.h"
#include "lowering/cpu/plan/lookahead.h"
#include "lowering/cpu/storage.h"
#include "lowering/numerics/formulas.h"

enum { MOST_STEPS = 64, MOST_OPS = 200, FUNCTION_COST = 20, SHORTEST_ROW_BYTES = 256 };

// An expression equal to `tile`, whose evaluation prefetches the block that `read` will read at the
// time of `ahead`. Null if there is no telling where that is.
static MlirValue prefetching(lookahead_t *ahead, MlirValue tile, MlirOperation read) {
  ir_builder_t *b = ahead->b;
  access_t a = access_of(read);
  MlirValue origin = lookahead_value(ahead, a.origin);
  if (!IR_EXISTS(origin)) return origin;
  ir_values_t operands = IR_VALUES(tile, ir_cast(b, OP_TD_PTR_CAST, origin, ir_int_type(b, 64)));
  for (int axis = 0; axis < a.rank; ++axis) {
    MlirValue stride = lookahead_value(ahead, a.strides[axis]);
    if (!IR_EXISTS(stride)) return stride;
    VEC_PUSH(b->arena, &operands, ir_mul_int(b, stride, ir_element_bytes(a.element)));
  }
  return IR_CREATE_VALUE(b, OP_CPU_PREFETCH_ALONG, operands, IR_TYPES(ir_type(tile)));
}

static lookahead_t in_next_iteration(ir_builder_t *b, MlirOperation loop) {
  lookahead_t ahead = {b, loop, .values = {b->arena}};
  ir_map(&ahead.values, loop_index(loop), ir_add(b, loop_index(loop), ir_operand(loop, LOOP_STEP)));
  return ahead;
}

// An expression equal to `tile`, whose evaluation prefetches from later rows of the same block.
static MlirValue prefetching_rows(ir_builder_t *b, MlirValue tile, MlirOperation read) {
  enum { ROWS_AHEAD = 24 };  // Far enough to hide the latency of main memory.
  access_t a = access_of(read);
  int axis = access_contiguous_axis(&a);
  if (a.rank != 2 || axis < 0 || a.shape[1 - axis] < 2 * ROWS_AHEAD) return IR_NO_VALUE;
  lookahead_t now = {b, read, .values = {b->arena}};
  MlirValue distance = ir_mul_int(b, a.strides[1 - axis], ROWS_AHEAD);
  ir_map(&now.values, a.origin, ir_binary(b, OP_TD_ADD_PTR, a.origin, distance));
  return prefetching(&now, tile, read);
}

// Each load from a view also fetches its counterpart of the next iteration or, if that depends on
// what is loaded, as a page does, one of a later row.
static void fetch_along_views(pass_t *pass, MlirOperation loop) {
  ir_ops_t views = ir_collect(pass->arena, loop, OP_CPU_VIEW);
  for (int i = 0; i < views.count; ++i) {
    MlirValue view = ir_result(views.at[i], 0);
    ir_builder_t b = ir_builder_after(pass->arena, views.at[i]);
    lookahead_t ahead = in_next_iteration(&b, loop);
    ir_ops_t users = ir_users(b.arena, view);
    MlirOperation read = ir_producer(ir_operand(views.at[i], VIEW_READ));
    MlirValue fetching = prefetching(&ahead, view, read);
    if (!IR_EXISTS(fetching)) fetching = prefetching_rows(&b, view, read);
    if (!IR_EXISTS(fetching)) continue;
    for (int j = 0; j < users.count; ++j)
      if (!ir_is(users.at[j], OP_CPU_COPY))
        mlirOperationReplaceUsesOfWith(users.at[j], view, fetching);
    pass_remark(pass, views.at[i], "prefetch of %s along with a dot's loads",
                remark_block(b.arena, ir_type(view)));
  }
}

// A statement, and which of its operands is the expression that its loops evaluate.
typedef struct {
  MlirOperation op;
  int operand;
  int cost;
} host_t;

static int cost_of(MlirValue tile, int *budget) {
  MlirOperation op = ir_producer(tile);
  if (--*budget < 0 || !storage_is_expression(op)) return 0;
  int cost = formula_is_function(op) ? FUNCTION_COST : ir_is_float(ir_type(tile));
  for (int i = 0; i < ir_operand_count(op); ++i) cost += cost_of(ir_operand(op, i), budget);
  return cost;
}

// Its `op` is null unless `statement` runs over a tile like that of `access`, in the same order.
static host_t host_for(MlirOperation statement, MlirOperation access) {
  host_t host = {statement, ir_is(statement, OP_TILE_WRITE) ? ACCESS_DATA_OPERAND : 0};
  if (!IR_IS_ANY(statement, OP_CPU_STORE, OP_TD_REDUCE, OP_TILE_WRITE)) return (host_t){0};
  int axis = ir_is(statement, OP_CPU_STORE) ? storage_lane_axis(ir_operand(statement, STORE_BUFFER))
                                            : (int)ir_int_attr(statement, CPU_VECTOR_AXIS, NO_AXIS);
  MlirOperation uniform = ir_producer_if(ir_operand(statement, 0), OP_CPU_UNIFORM_FROM);
  if (IR_EXISTS(uniform)) host.op = uniform;  // A reduction must find it as its own operand.
  MlirValue tile = ir_operand(host.op, host.operand);
  access_t a = access_of(access);
  if (storage_is_outcome(tile) || axis != access_contiguous_axis(&a) ||
      !IR_SAME(ir_with_element(ir_type(tile), a.element), access_block(&a)))
    return (host_t){0};
  int budget = MOST_OPS;
  host.cost = cost_of(tile, &budget);
  return host;
}

static MlirOperation outside_guard(MlirOperation op) {
  return access_is_guard(ir_parent(op)) ? ir_parent(op) : op;
}

// The body of the kernel or of a loop.
typedef struct {
  pass_t *pass;
  const timeline_t *timeline;
  MlirOperation owner;
  ir_ops_t steps;  // Its accesses and possible hosts, also those under a guard.
} body_t;

static int time_of(const body_t *body, MlirOperation op) {
  return timeline_span(body->timeline, op).first;
}

// When the block of `read` is first waited for.
static int arrival_of(const body_t *body, MlirOperation read) {
  int arrival = INT_MAX;
  VEC_FOR_EACH(view, ir_users(body->pass->arena, ir_result(read, 0))) {
    if (!ir_is(view, OP_CPU_VIEW)) continue;
    VEC_FOR_EACH(user, storage_statements_using(body->pass->arena, ir_result(view, 0))) {
      arrival = (int)min64(arrival, time_of(body, user));
    }
  }
  return arrival == INT_MAX ? time_of(body, read) : arrival;
}

// Whether `scalar` differs from one run of the body to the next.
static bool moves_on(const body_t *body, MlirValue scalar, int *budget) {
  MlirOperation op = ir_producer(scalar);
  if (ir_is(body->owner, OP_SCF_FOR) ? IR_SAME(scalar, loop_index(body->owner))
                                     : ir_is(op, OP_TD_PROGRAM_ID))
    return true;
  for (int i = 0; i < ir_operand_count(op) && ir_has(op, TRAIT_ELEMENTWISE) && --*budget > 0; ++i)
    if (moves_on(body, ir_operand(op, i), budget)) return true;
  return false;
}

// Has the costliest statement after a read, or before a write, fetch its block.
static void fetch_block(const body_t *body, MlirOperation access) {
  access_t a = access_of(access);
  int axis = access_contiguous_axis(&a);
  int budget = MOST_OPS;
  if (axis < 0 || a.shape[axis] * ir_element_bytes(a.element) < SHORTEST_ROW_BYTES ||
      !moves_on(body, a.origin, &budget))
    return;
  bool is_read = ir_is(access, OP_TILE_READ);
  int time = is_read ? arrival_of(body, access) : time_of(body, access);
  host_t best = {0};
  VEC_FOR_EACH(step, body->steps) {
    host_t host = host_for(step, access);
    bool is_timely = is_read ? time_of(body, step) > time : time_of(body, step) < time;
    if (IR_EXISTS(host.op) && is_timely && host.cost >= best.cost) best = host;
  }
  if (!IR_EXISTS(best.op)) return;

  ir_builder_t b = ir_builder_before(body->pass->arena, best.op);
  lookahead_t ahead = {&b, outside_guard(best.op), .values = {b.arena}};
  if (is_read && ir_is(body->owner, OP_SCF_FOR))
    ahead = in_next_iteration(&b, body->owner);
  else
    ahead.in_next_program = is_read;
  MlirValue fetching = prefetching(&ahead, ir_operand(best.op, best.operand), access);
  if (!IR_EXISTS(fetching)) return;
  mlirOperationSetOperand(best.op, best.operand, fetching);
  pass_remark(body->pass, access, "prefetch of %s along with an earlier statement",
              remark_block(b.arena, access_block(&a)));
}

static void add_steps(body_t *body, MlirBlock block) {
  IR_FOR_EACH_OP(op, block) {
    if (access_is_guard(op)) add_steps(body, ir_body(op, 0));
    if (is_access(op) || IR_IS_ANY(op, OP_CPU_STORE, OP_TD_REDUCE))
      VEC_PUSH(body->pass->arena, &body->steps, op);
  }
}

static void prefetch_in(pass_t *pass, const timeline_t *timeline, MlirOperation owner) {
  // A dot keeps the core busy for long enough to fetch whole blocks; see td-cpu-prefetch.
  ir_ops_t dots = ir_collect(pass->arena, owner, OP_CPU_DOT);
  if (dots.count > 0) {
    if (ir_is(owner, OP_SCF_FOR) && IR_SAME(ir_parent(dots.at[0]), owner) &&
        ir_has_attr(dots.at[0], CPU_STREAMS))
      fetch_along_views(pass, owner);
    return;
  }
  body_t body = {pass, timeline, owner};
  add_steps(&body, ir_body(owner, 0));
  // Without a reduction, the loops stream, and prefetches only compete with the hardware's own.
  bool reduces = false;
  VEC_FOR_EACH(step, body.steps) reduces |= ir_is(step, OP_TD_REDUCE);
  if (!reduces || body.steps.count > MOST_STEPS) return;
  VEC_FOR_EACH(step, body.steps) {
    if (is_access(step)) fetch_block(&body, step);
  }
}

static bool prefetch_along(pass_t *pass, MlirOperation function) {
  if (!pass_int_option(pass->settings, "prefetch", pass->settings->optimise)) return true;
  timeline_t timeline = timeline_of(pass->arena, function);
  prefetch_in(pass, &timeline, function);
  VEC_FOR_EACH(loop, ir_collect(pass->arena, function, OP_SCF_FOR))
    prefetch_in(pass, &timeline, loop);
  return true;
}

const pass_info_t pass_cpu_prefetch_along = {"td-cpu-prefetch-along",
                                             "Fetch a vector with each that is computed",
                                             .on_function = prefetch_along};
