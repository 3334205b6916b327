// td-pipeline-loops: software pipelining. Slow work for later iterations is under way while earlier
// ones finish. Step t of the new loop runs stage s of iteration t - s, if there is such an
// iteration. A value that a later stage reads waits in a shift register of iter_args.
//
//   scf.for %i = 0 to %n                      scf.for %t = 0 to %n + 1 iter_args(%old = 0)
//     %x = td.gather %p                  =>     %x = scf.if (%t < %n) { td.gather %p }
//     td.scatter %q, %x {td.stage = 1}          scf.if (%t >= 1) { td.scatter %q, %old }
//                                               scf.yield %x
//
// Needs:    no op reads a value of a later stage. An iter_arg belongs to the stage that makes its
//           next value. Whoever marked the stages has seen to dependences through memory.
// Promises: the same results and the same effects, each once, for any trip count.
#include "lowering/transforms/pipeline_loops.h"

#include "lowering/analysis/access.h"
#include "lowering/analysis/loop.h"

enum { MAX_STAGE = 64 };

// A delay line: the shift register that holds the recent versions of one value of the old body.
typedef struct {
  MlirValue value;
  int stage;
  int delay;           // How many stages later it is last read.
  bool is_carried;     // It is an iter_arg.
  MlirValue next;      // If so, its next value in the old body.
  MlirValue *version;  // [k] is what it was k steps ago.
} delay_line_t;

typedef struct {
  ir_builder_t b;
  MlirOperation loop;
  MlirBlock body;
  int last_stage;
  bool peel;
  VEC(delay_line_t *) lines;  // The iter_args come first.
  map_t line_of;
  MlirValue trips;
} pipeline_t;

static int stage_of(MlirOperation op) { return (int)ir_int_attr(op, PIPELINE_STAGE, 0); }

static MlirValue next_of(const pipeline_t *p, MlirValue argument) {
  return loop_next(p->loop, ir_position(argument) - 1);
}

static int stage_of_argument(const pipeline_t *p, MlirValue value) {
  // iter_args may yield each other, even in a circle.
  for (int hops = 0; hops < ir_argument_count(p->body); ++hops) {
    value = next_of(p, value);
    if (!IR_SAME(ir_defining_block(value), p->body)) break;
    if (IR_EXISTS(ir_producer(value))) return stage_of(ir_producer(value));
    if (ir_position(value) == 0) break;
  }
  return 0;
}

static delay_line_t *add_line(pipeline_t *p, MlirValue value, int stage) {
  delay_line_t *line = MAP_RECORD(&p->line_of, value.ptr, delay_line_t);
  *line = (delay_line_t){value, stage};
  VEC_PUSH(p->b.arena, &p->lines, line);
  return line;
}

static void find_lines(pipeline_t *p) {
  for (int i = 1; i < ir_argument_count(p->body); ++i) {
    MlirValue argument = ir_argument(p->body, i);
    delay_line_t *line = add_line(p, argument, stage_of_argument(p, argument));
    line->is_carried = true;
    line->next = next_of(p, argument);
  }
  IR_FOR_EACH_OP(op, p->body) {
    for (int i = 0; i < ir_result_count(op); ++i) add_line(p, ir_result(op, i), stage_of(op));
  }
}

static bool measure_delay(pass_t *pass, const pipeline_t *p, delay_line_t *line) {
  VEC_FOR_EACH(nested, ir_users(pass->arena, line->value)) {
    MlirOperation user = ir_ancestor_in(p->body, nested);
    if (ir_is(user, OP_SCF_YIELD)) continue;
    if (stage_of(user) < line->stage)
      return pass_error(pass, user, "an op in stage %d reads a value that stage %d makes",
                        stage_of(user), line->stage);
    line->delay = (int)max64(line->delay, stage_of(user) - line->stage);
  }
  line->version = ARENA_NEW(pass->arena, MlirValue, line->delay + 1);
  return true;
}

// Maps the old body's values to the versions that `stage` must read when it runs `iteration`.
static map_t view_from(pipeline_t *p, int stage, MlirValue iteration) {
  map_t view = {p->b.arena};
  MlirValue from = ir_operand(p->loop, LOOP_FROM);
  MlirValue count = ir_resize_unsigned(&p->b, iteration, ir_bits(ir_type(from)));
  MlirValue index = ir_add(&p->b, from, ir_mul(&p->b, count, ir_operand(p->loop, LOOP_STEP)));
  ir_map(&view, ir_argument(p->body, 0), index);
  VEC_FOR_EACH(line, p->lines) {
    int age = stage - line->stage;
    if (age >= (line->is_carried ? 0 : 1) && age <= line->delay)
      ir_map(&view, line->value, line->version[age]);
  }
  return view;
}

static MlirOperation copy(pipeline_t *p, MlirOperation op, map_t *view) {
  MlirOperation clone = ir_clone(&p->b, op, view);
  ir_remove_attr(clone, PIPELINE_STAGE);
  return clone;
}

// With a prologue, the last stage runs only for iterations that exist.
static bool feeds_only_real_iterations(const pipeline_t *p, MlirOperation op) {
  VEC_FOR_EACH(result, ir_results(p->b.arena, op)) {
    VEC_FOR_EACH(nested, ir_users(p->b.arena, result)) {
      MlirOperation user = ir_ancestor_in(p->body, nested);
      if (ir_is(user, OP_SCF_YIELD) || stage_of(user) != p->last_stage) return false;
    }
  }
  return p->peel;
}

// Copies `op`, predicated on `live`. Cheap ops are harmless and run regardless.
static void copy_if(pipeline_t *p, MlirOperation op, MlirValue live, map_t *view) {
  if (ir_equals_int(live, 1) || ir_has(op, TRAIT_CHEAP)) {
    copy(p, op, view);
  } else if (ir_is(op, OP_TILE_READ)) {
    MlirValue enabled = ir_mapped(view, ir_operand(op, ACCESS_ENABLED_OPERAND));
    enabled = ir_and(&p->b, enabled, live);
    mlirOperationSetOperand(copy(p, op, view), ACCESS_ENABLED_OPERAND, enabled);
  } else {
    MlirOperation branch = ir_if_begin(&p->b, live);
    ir_else(&p->b, &branch, ir_results(p->b.arena, copy(p, op, view)));
    ir_values_t results = ir_results(p->b.arena, op);
    ir_values_t blanks = {0};
    VEC_FOR_EACH(result, results) VEC_PUSH(p->b.arena, &blanks, ir_zero(&p->b, ir_type(result)));
    if (feeds_only_real_iterations(p, op)) ir_set_flag(branch, PIPELINE_AHEAD);
    ir_map_all(view, results, ir_if_end(&p->b, branch, blanks));
  }
}

static bool leaves_stage(const delay_line_t *line, int stage) {
  return line->stage == stage && (line->is_carried || line->delay > 0);
}

static ir_ops_t ops_of_stage(const pipeline_t *p, int stage) {
  ir_ops_t ops = {0};
  IR_FOR_EACH_OP(op, p->body) {
    if (stage_of(op) == stage && !ir_is(op, OP_SCF_YIELD)) VEC_PUSH(p->b.arena, &ops, op);
  }
  return ops;
}

// The two forms of a stage: with each op predicated, or all in one scf.if. Both return a value for
// each delay line that the stage writes.

static ir_values_t run_op_by_op(pipeline_t *p, int stage, MlirValue live, map_t *view) {
  VEC_FOR_EACH(op, ops_of_stage(p, stage)) copy_if(p, op, live, view);
  ir_values_t made = {0};
  for (int i = 0; i < p->lines.count; ++i) {
    const delay_line_t *line = p->lines.at[i];
    if (!leaves_stage(line, stage)) continue;
    MlirValue value = ir_mapped(view, line->is_carried ? line->next : line->value);
    if (line->is_carried && ir_use_count(ir_result(p->loop, i)) > 0)
      value = ir_select(&p->b, live, value, line->version[0]);
    VEC_PUSH(p->b.arena, &made, value);
  }
  return made;
}

static ir_values_t run_as_one(pipeline_t *p, int stage, MlirValue live, map_t *view) {
  MlirValue always = ir_bool(&p->b, true);
  MlirOperation branch = ir_if_begin(&p->b, live);
  ir_set_attr(branch, PIPELINE_STAGE, ir_i32_attr(&p->b, stage));
  ir_else(&p->b, &branch, run_op_by_op(p, stage, always, view));
  ir_values_t idle = {0};
  VEC_FOR_EACH(line, p->lines) {
    if (!leaves_stage(line, stage)) continue;
    VEC_PUSH(p->b.arena, &idle,
             line->is_carried ? line->version[0] : ir_zero(&p->b, ir_type(line->value)));
  }
  return ir_if_end(&p->b, branch, idle);
}

static bool is_empty_stage(const pipeline_t *p, int stage) {
  VEC_FOR_EACH(line, p->lines)
    if (line->stage == stage) return false;
  return ops_of_stage(p, stage).count == 0;
}

// Whether `iteration` exists, so that `stage` must run. `stages` is how many stages this step runs:
// fewer than all in the prologue.
static MlirValue is_live(pipeline_t *p, int stage, int stages, MlirValue iteration) {
  int lead = p->last_stage - stage;
  if (p->peel && lead == 0) return ir_bool(&p->b, true);
  MlirValue live = ir_cmpi(&p->b, IR_ULT, iteration, p->trips);
  if (!p->peel || stages <= p->last_stage || lead == 1) return live;
  // With a trip count near the largest of its type, an iteration past the end can wrap around to a
  // small number. After the prologue, a real one is at least `lead`.
  return ir_and(&p->b, live, ir_cmpi_int(&p->b, IR_UGE, iteration, lead));
}

// Runs stages 0 to `stages` - 1 of step `t`, then shifts every line.
static void run_step(pipeline_t *p, MlirValue t, int stages) {
  MlirValue *made = ARENA_NEW(p->b.arena, MlirValue, p->lines.count);
  for (int stage = 0; stage < stages; ++stage) {
    if (is_empty_stage(p, stage)) continue;
    MlirValue iteration = ir_add_int(&p->b, t, -stage);
    MlirValue live = is_live(p, stage, stages, iteration);
    map_t view = view_from(p, stage, iteration);
    const MlirValue *output = (p->peel ? run_op_by_op : run_as_one)(p, stage, live, &view).at;
    for (int i = 0; i < p->lines.count; ++i) {
      delay_line_t *line = p->lines.at[i];
      if (!leaves_stage(line, stage)) continue;
      made[i] = *output++;
      if (!line->is_carried) line->version[0] = made[i];
    }
  }
  for (int i = 0; i < p->lines.count; ++i) {
    delay_line_t *line = p->lines.at[i];
    if (!IR_EXISTS(made[i])) continue;
    for (int age = line->delay; age > 0; --age) line->version[age] = line->version[age - 1];
    line->version[0] = made[i];
  }
}

// The versions that one step hands to the next.
typedef VEC(MlirValue *) state_t;

static state_t initial_state(pipeline_t *p) {
  state_t state = {0};
  for (int i = 0; i < p->lines.count; ++i) {
    delay_line_t *line = p->lines.at[i];
    for (int age = line->is_carried ? 0 : 1; age <= line->delay; ++age) {
      line->version[age] =
          line->is_carried ? loop_initial(p->loop, i) : ir_zero(&p->b, ir_type(line->value));
      VEC_PUSH(p->b.arena, &state, &line->version[age]);
    }
  }
  return state;
}

static ir_values_t read_state(arena_t *arena, state_t state) {
  ir_values_t values = {0};
  for (int i = 0; i < state.count; ++i) VEC_PUSH(arena, &values, *state.at[i]);
  return values;
}

static void write_state(state_t state, ir_values_t values) {
  for (int i = 0; i < state.count; ++i) *state.at[i] = values.at[i];
}

// The new loop's bounds, and what to add to its counter to get the number of the step. Bounds are
// signed, and a trip count is unsigned: an i32 loop can have up to 2^32 - 1 trips.
typedef struct {
  MlirValue first, end, offset;
} steps_t;

// With a prologue there is one step for each iteration. The counter starts at the old lower bound,
// so it ends no later than the old index did, and cannot overflow.
static steps_t peeled_steps(pipeline_t *p, MlirValue trips) {
  ir_builder_t *b = &p->b;
  int bits = (int)max64(32, ir_bits(ir_type(trips)));
  p->trips = ir_resize_unsigned(b, trips, bits);
  MlirValue first = ir_resize_signed(b, ir_operand(p->loop, LOOP_FROM), bits);
  return (steps_t){first, ir_add(b, first, p->trips),
                   ir_sub(b, ir_int(b, ir_type(first), p->last_stage), first)};
}

// Without a prologue there are more steps than iterations, so they are counted in 64 bits. An i64
// loop is cut off just short of 2^63 iterations, which would take centuries to reach.
static steps_t guarded_steps(pipeline_t *p, MlirValue trips) {
  ir_builder_t *b = &p->b;
  p->trips = ir_bits(ir_type(trips)) < 64
                 ? ir_resize_unsigned(b, trips, 64)
                 : ir_binary_int(b, OP_MINUI, trips, INT64_MAX - p->last_stage);
  MlirValue zero = ir_int(b, ir_type(p->trips), 0);
  MlirValue end = ir_add_int(b, p->trips, p->last_stage);
  return (steps_t){zero, ir_select(b, ir_cmpi_int(b, IR_EQ, p->trips, 0), zero, end), zero};
}

static void rebuild(pipeline_t *p) {
  ir_builder_t *b = &p->b;
  steps_t steps = (p->peel ? peeled_steps : guarded_steps)(p, loop_trip_count(b, p->loop));
  MlirType counter = ir_type(p->trips);
  state_t state = initial_state(p);
  for (int t = 0; p->peel && t < p->last_stage; ++t) run_step(p, ir_int(b, counter, t), t + 1);

  ir_loop_t loop =
      ir_for_begin(b, steps.first, steps.end, ir_int(b, counter, 1), read_state(b->arena, state));
  write_state(state, loop.carried);
  run_step(p, ir_add(b, loop.index, steps.offset), p->last_stage + 1);
  write_state(state, ir_for_end(b, loop, read_state(b->arena, state)));

  ir_values_t results = {0};
  for (int i = 0; i < ir_result_count(p->loop); ++i)
    VEC_PUSH(b->arena, &results, p->lines.at[i]->version[0]);
  ir_replace(p->loop, results);
}

bool pipeline_loop(pass_t *pass, MlirOperation loop) {
  pipeline_t p = {.b = ir_builder_before(pass->arena, loop),
                  .loop = loop,
                  .body = ir_body(loop, 0),
                  .peel = ir_has_attr(loop, PIPELINE_PEEL),
                  .line_of = {pass->arena}};
  IR_FOR_EACH_OP(op, p.body) {
    if (stage_of(op) < 0 || stage_of(op) > MAX_STAGE)
      return pass_error(pass, op, "a stage must be from 0 to %d", MAX_STAGE);
    p.last_stage = (int)max64(p.last_stage, stage_of(op));
  }
  if (p.last_stage == 0) return true;

  find_lines(&p);
  VEC_FOR_EACH(line, p.lines)
    if (!measure_delay(pass, &p, line)) return false;
  rebuild(&p);
  return true;
}

static bool pipeline_loops(pass_t *pass, MlirOperation function) {
  VEC_FOR_EACH(loop, ir_collect_inner_first(pass->arena, function, OP_SCF_FOR))
    if (!pipeline_loop(pass, loop)) return false;
  return true;
}

const pass_info_t pass_pipeline_loops = {"td-pipeline-loops", "Skew the marked stages of loops",
                                         .on_function = pipeline_loops};
