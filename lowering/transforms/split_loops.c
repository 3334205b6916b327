// td-split-loops: splits a loop into an interior, where its bounds, guards and index masks hold
// and so vanish, and the edges before and after it. Most iterations then pay for none of them.
//
//   scf.for %k = 0 to %n step 16            scf.for %k = 0 to %end step 16    // the interior
//     tile.read ... to [%n - %k]       =>     tile.read ... to [16]
//                                           scf.for %k = %end to %n step 16   // the tail
//                                             tile.read ... to [%n - %k]
//
// Needs:    td-prove-bounds, so that only open questions are left.
// Promises: the same iterations run in the same order. Only innermost loops are split, into at most
//           three. A loop that needs no further splitting is marked td.interior. It keeps whatever
//           could not be expressed, or never holds.
#include "lowering/analysis/access.h"
#include "lowering/analysis/affine_tensor.h"
#include "lowering/analysis/flow.h"
#include "lowering/analysis/interior.h"
#include "lowering/analysis/logic.h"
#include "lowering/analysis/loop.h"
#include "lowering/analysis/pointer_access.h"
#include "lowering/analysis/remarks.h"
#include "lowering/analysis/scalars.h"
#include "lowering/transforms/passes.h"

enum { MAX_MASK_DEPTH = 512 };  // Masks are followed recursively.

typedef enum { GOAL_BOUND, GOAL_MASK, GOAL_GUARD } goal_kind_t;

// A check that the interior should be rid of. In iterations where `flag` is true, the constant
// `replacement` can take the place of operand `operand` of `op`, or, for GOAL_MASK, of its result.
typedef struct {
  goal_kind_t kind;
  MlirOperation op;
  int operand;
  int64_t replacement;
  MlirValue flag;
  bool is_met;
} goal_t;

typedef struct {
  pass_t *pass;
  MlirOperation loop;
  map_t analyses;
  map_t visited;
  VEC(goal_t) goals;
} splitter_t;

static void add_goal(splitter_t *splitter, goal_t goal) {
  VEC_PUSH(splitter->pass->arena, &splitter->goals, goal);
}

static void add_bounds(splitter_t *splitter, MlirOperation op) {
  ir_builder_t b = ir_builder_before(splitter->pass->arena, op);
  access_t access = access_of(op);
  if (!access_is_always_enabled(&access)) {
    add_goal(splitter, (goal_t){GOAL_BOUND, op, ACCESS_ENABLED_OPERAND, 1, access.enabled});
  }
  for (int axis = 0; axis < access.rank; ++axis) {
    int64_t size = access.shape[axis];
    if (access_checks_lower(&access, axis)) {
      add_goal(splitter, (goal_t){GOAL_BOUND, op, access_lower_operand(access.rank, axis), 0,
                                  ir_cmpi_int(&b, IR_SLE, access.lower[axis], 0)});
    }
    if (access_checks_upper(&access, axis)) {
      add_goal(splitter, (goal_t){GOAL_BOUND, op, access_upper_operand(access.rank, axis), size,
                                  ir_cmpi_int(&b, IR_SGE, access.upper[axis], size)});
    }
  }
}

// Each comparison in a mask is a goal of its own, so one that cannot be met spoils no other.
static void add_mask(splitter_t *splitter, MlirValue mask, bool truth, int depth) {
  VEC_FOR_EACH(literal, literals_of(splitter->pass->arena, mask, truth)) {
    MlirOperation op = ir_producer(literal.value);
    if (!IR_EXISTS(op) || !ir_is_inside(op, splitter->loop)) continue;
    if (map_get(&splitter->visited, op.ptr) || depth == MAX_MASK_DEPTH) continue;
    map_set(&splitter->visited, op.ptr, op.ptr);
    if (ir_has(op, TRAIT_KEEPS_ALL)) {
      add_mask(splitter, ir_operand(op, 0), literal.truth, depth + 1);
    } else if (IR_IS_ANY(op, OP_ORI, OP_ANDI)) {
      // Either side would do, so ask for just one.
      int count = splitter->goals.count;
      add_mask(splitter, ir_operand(op, 0), literal.truth, depth + 1);
      if (splitter->goals.count == count)
        add_mask(splitter, ir_operand(op, 1), literal.truth, depth + 1);
    } else if (ir_is(op, OP_CMPI)) {
      affine_reader_t reader = affine_reader_before(&splitter->analyses, op);
      reader.b = ir_builder_after(splitter->pass->arena, op);
      MlirValue all = affine_all(&reader, literal.value, literal.truth);
      if (IR_EXISTS(all)) add_goal(splitter, (goal_t){GOAL_MASK, op, 0, literal.truth, all});
    }
  }
}

// How much `value` looks like what a select gives masked-off elements: a constant such as -inf more
// than zero, and zero more than a computed value. The interior should select the other side.
static int filler_score(MlirValue value) {
  if (!IR_EXISTS(ir_constant_of(value))) return 0;
  return scalar_is_zero(value) ? 1 : 2;
}

static void add_goals(splitter_t *splitter, MlirOperation op) {
  if (is_access(op)) {
    add_bounds(splitter, op);
  } else if (access_is_guard(op)) {
    add_goal(splitter, (goal_t){GOAL_GUARD, op, 0, 1, ir_operand(op, 0)});
  } else if (ir_is(op, OP_SELECT)) {
    if (!ir_is_tensor(ir_type(ir_result(op, 0))) || access_is_in_fallback(op)) return;
    bool keeps_first = filler_score(ir_operand(op, 1)) <= filler_score(ir_operand(op, 2));
    add_mask(splitter, ir_operand(op, 0), keeps_first, 0);
  } else if (IR_IS_ANY(op, OP_TD_GATHER, OP_TD_SCATTER, OP_TD_ATOMIC)) {
    MlirValue mask = pointer_access_of(op).mask;
    if (!IR_EXISTS(mask) || !ir_is_tensor(ir_type(mask)) || access_is_in_fallback(op)) return;
    add_mask(splitter, mask, true, 0);
  }
}

// Narrows the interior to meet as many goals as it can, and returns whether a split pays. Only a
// guard, or a goal that varies between iterations, is worth another copy of the body. If there is
// one, loop-invariant bounds are required too. Invariant masks are not: one that is false, as for
// the spare rows of a short query block, would empty the interior for little gain.
static bool meet_goals(splitter_t *splitter, interior_t *interior) {
  bool is_worthwhile = false;
  for (int i = 0; i < splitter->goals.count; ++i) {
    goal_t *goal = &splitter->goals.at[i];
    if (goal->kind != GOAL_GUARD && !ir_defined_inside(goal->flag, splitter->loop)) continue;
    goal->is_met = interior_require(interior, goal->flag);
    is_worthwhile |= goal->is_met;
  }
  for (int i = 0; is_worthwhile && i < splitter->goals.count; ++i) {
    goal_t *goal = &splitter->goals.at[i];
    if (goal->kind != GOAL_BOUND || ir_defined_inside(goal->flag, splitter->loop)) continue;
    goal->is_met = interior_require(interior, goal->flag);
  }
  return is_worthwhile;
}

static void apply_goal(arena_t *arena, const goal_t *goal) {
  ir_builder_t b = ir_builder_before(arena, goal->op);
  if (goal->kind == GOAL_MASK) {
    MlirValue mask = ir_result(goal->op, 0);
    mlirValueReplaceAllUsesOfWith(mask, ir_int(&b, ir_type(mask), goal->replacement));
  } else {
    MlirType type = ir_type(ir_operand(goal->op, goal->operand));
    mlirOperationSetOperand(goal->op, goal->operand, ir_int(&b, type, goal->replacement));
  }
}

// Makes `later` go on from where `earlier` stops, which is at `point`.
static void chain(MlirOperation earlier, MlirOperation later, MlirValue point) {
  mlirOperationSetOperand(earlier, LOOP_TO, point);
  mlirOperationSetOperand(later, LOOP_FROM, point);
  for (int i = 0; i < ir_result_count(earlier); ++i) {
    mlirOperationSetOperand(later, LOOP_FIRST_INITIAL + i, ir_result(earlier, i));
  }
}

static void add_edges(arena_t *arena, MlirOperation loop, interior_ends_t ends) {
  if (IR_EXISTS(ends.begin)) {
    ir_builder_t b = ir_builder_before(arena, loop);
    chain(ir_clone(&b, loop, &(map_t){arena}), loop, ends.begin);
  }
  if (IR_EXISTS(ends.end)) {
    ir_builder_t b = ir_builder_after(arena, loop);
    MlirOperation tail = ir_clone(&b, loop, &(map_t){arena});
    ir_replace_uses(ir_results(arena, loop), ir_results(arena, tail));
    chain(loop, tail, ends.end);
  }
}

// The new bounds hide what the index is a multiple of, which targets need for aligned accesses.
static void record_divisibility(const interior_t *interior) {
  ir_builder_t b = ir_builder_before(interior->ranges->arena, interior->loop);
  int64_t divisor = interior->ranges->variables.at[interior->index]->divisor;
  if (divisor > 1) ir_set_attr(interior->loop, LOOP_DIVISIBILITY, ir_i32_attr(&b, divisor));
}

static const char *with_lines(arena_t *arena, const char *text, const char *title, ir_ops_t ops) {
  if (ops.count == 0) return text;
  return arena_format(arena, "%s; %s: %s", text, title, remark_lines(arena, ops));
}

static void explain(const splitter_t *splitter, const char *text, ir_ops_t body) {
  arena_t *arena = splitter->pass->arena;
  ir_ops_t accesses[2] = {0};  // By whether they are in bounds.
  for (int i = 0; i < body.count; ++i) {
    if (!is_access(body.at[i])) continue;
    access_t access = access_of(body.at[i]);
    VEC_PUSH(arena, &accesses[access_is_in_bounds(&access)], body.at[i]);
  }
  ir_ops_t goals[GOAL_GUARD + 1][2] = {0};  // By kind, and whether they are met.
  VEC_FOR_EACH(goal, splitter->goals) VEC_PUSH(arena, &goals[goal.kind][goal.is_met], goal.op);
  text = with_lines(arena, text, "in bounds", accesses[true]);
  text = with_lines(arena, text, "still checked", accesses[false]);
  text = with_lines(arena, text, "masks gone", goals[GOAL_MASK][true]);
  text = with_lines(arena, text, "guards gone", goals[GOAL_GUARD][true]);
  text = with_lines(arena, text, "still guarded", goals[GOAL_GUARD][false]);
  pass_remark(splitter->pass, splitter->loop, "loop: %s", text);
}

static bool runs_at_most_twice(splitter_t *splitter) {
  ranges_t *ranges = ranges_in(&splitter->analyses, ir_body(splitter->loop, 0));
  linear_t room = ranges_expression(ranges, ir_operand(splitter->loop, LOOP_FROM));
  linear_t to = ranges_expression(ranges, ir_operand(splitter->loop, LOOP_TO));
  linear_t step = ranges_expression(ranges, ir_operand(splitter->loop, LOOP_STEP));
  return linear_add(&room, 2, &step) && linear_add(&room, -1, &to) && ranges_prove(ranges, room);
}

// Why the loop is not worth looking into, or NULL.
static const char *obstacle(splitter_t *splitter, ir_ops_t body) {
  if (ir_is(splitter->loop, OP_SCF_WHILE)) return "not split, as it is a while loop";
  if (!loop_is_counted(splitter->loop)) return "not split, as its index is not a signed i32 or i64";
  for (int i = 0; i < body.count; ++i) {
    if (flow_is_loop(body.at[i])) return "not split, as it holds another loop";
  }
  return NULL;
}

// Marks the loop, and so its copies, for td-sink-guards.
static void mark_origin(arena_t *arena, MlirOperation loop) {
  if (ir_has_attr(loop, LOOP_ORIGIN) || !flow_contains(arena, loop, access_is_guard) ||
      !ir_collect(arena, loop, OP_TD_DOT).count)
    return;
  int64_t last = 0;
  IR_FOR_EACH_OP(op, mlirOperationGetBlock(loop))
  last = max64(last, ir_int_attr(op, LOOP_ORIGIN, 0));
  ir_set_int_attr(loop, LOOP_ORIGIN, last + 1);
  ir_set_flag(loop, LOOP_GENERAL);
}

// Leaves the loop only the iterations of `interior`, in which its goals are met.
static interior_ends_t keep_to_interior(const splitter_t *splitter, const interior_t *interior) {
  arena_t *arena = splitter->pass->arena;
  interior_ends_t ends = {0};
  if (!interior_is_everything(interior)) {
    ends = interior_emit_ends(interior);
    record_divisibility(interior);
    mark_origin(arena, splitter->loop);
    add_edges(arena, splitter->loop, ends);
  }
  ir_remove_attr(splitter->loop, LOOP_GENERAL);
  VEC_FOR_EACH(goal, splitter->goals)
    if (goal.is_met) apply_goal(arena, &goal);
  return ends;
}

// Returns what became of the loop, in words.
static const char *split(splitter_t *splitter, ir_ops_t body) {
  arena_t *arena = splitter->pass->arena;
  MlirOperation loop = splitter->loop;
  for (int i = 0; i < body.count; ++i) add_goals(splitter, body.at[i]);
  if (splitter->goals.count > 0 && runs_at_most_twice(splitter)) {
    return "not split, as it runs at most twice";
  }
  loop_hoist_scalars(arena, loop);
  interior_t interior = interior_of(&splitter->analyses, loop);
  if (splitter->goals.count > 0 && !meet_goals(splitter, &interior)) {
    return "not split, as no run of its iterations is simpler";
  }
  interior_ends_t ends = keep_to_interior(splitter, &interior);
  ir_set_flag(loop, LOOP_INTERIOR);
  static const char *const outcomes[] = {"needs no edges", "split into head and interior",
                                         "split into interior and tail",
                                         "split into head, interior and tail"};
  return outcomes[IR_EXISTS(ends.begin) + 2 * IR_EXISTS(ends.end)];
}

static bool split_loops(pass_t *pass, MlirOperation function) {
  VEC_FOR_EACH(op, ir_collect(pass->arena, function, OP_ANY)) {
    if (!flow_is_loop(op)) continue;
    splitter_t splitter = {pass, op, {pass->arena}, {pass->arena}};
    ir_ops_t body = ir_collect(pass->arena, splitter.loop, OP_ANY);
    const char *outcome = obstacle(&splitter, body);
    explain(&splitter, outcome ? outcome : split(&splitter, body), body);
  }
  return true;
}

const pass_info_t pass_split_loops = {
    "td-split-loops", "Give loops an interior without bounds or masks", .on_function = split_loops};

// td-split-guards: an edge keeps its guards, since it also runs when one fails. This gives a loop
// that has dots a copy without them, for targets on which a guarded operand is slow even when the
// guard holds. The old loop stays behind it, for the iterations in which one does not.
static bool split_guards(pass_t *pass, MlirOperation function) {
  VEC_FOR_EACH(loop, ir_collect(pass->arena, function, OP_SCF_FOR)) {
    splitter_t splitter = {pass, loop, {pass->arena}, {pass->arena}};
    ir_ops_t body = ir_collect(pass->arena, loop, OP_ANY);
    if (obstacle(&splitter, body) || !ir_collect(pass->arena, loop, OP_TD_DOT).count) continue;
    VEC_FOR_EACH(op, body)
      if (access_is_guard(op)) add_goals(&splitter, op);
    if (!splitter.goals.count) continue;
    loop_hoist_scalars(pass->arena, loop);
    interior_t interior = interior_of(&splitter.analyses, loop);
    if (meet_goals(&splitter, &interior)) keep_to_interior(&splitter, &interior);
  }
  return true;
}

const pass_info_t pass_split_guards = {"td-split-guards",
                                       "Give loops that have dots a copy without guards",
                                       .on_function = split_guards};
