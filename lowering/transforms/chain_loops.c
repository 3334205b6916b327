// Each stage of the joined loop branches to the code of the loop that its trip belongs to. Once
// pipelined, the early stages are then in one loop while the late ones finish the one before.
//
//   scf.for %i to %n                  scf.for %t to %n + %m
//     %x = a(%i)                        %z = scf.if (%t < %n) { a(%t) } else { c(%t - %n) }
//     b(%x) {td.stage = 1}      =>      scf.if (%t < %n) { b(%z) } else { d(%z) } {td.stage = 1}
//   scf.for %j to %m
//     %y = c(%j)
//     d(%y) {td.stage = 1}
#include "lowering/transforms/chain_loops.h"

#include "lowering/analysis/loop.h"

// The trips of one loop are counted up to here, which takes years, so that their sum cannot wrap.
static const int64_t MAX_TRIPS = INT64_C(1) << 56;
enum { MAX_LOOPS = 16 };

static int64_t stage_of(MlirOperation op) { return ir_int_attr(op, PIPELINE_STAGE, 0); }

// The stage that makes a carried value; -1 if no op of the body does.
static int64_t stage_of_carried(MlirOperation loop, int position) {
  MlirValue next = loop_next(loop, position);
  return IR_EXISTS(ir_producer(next)) && ir_defined_inside(next, loop) ? stage_of(ir_producer(next))
                                                                       : -1;
}

bool chain_continues(arena_t *arena, ir_ops_t chain, MlirOperation next) {
  MlirOperation last = chain.at[chain.count - 1];
  if (chain.count == MAX_LOOPS || !loop_is_counted(last) || !loop_is_counted(next) ||
      !ir_same_types(ir_results(arena, last), ir_results(arena, next)))
    return false;
  for (int i = 0; i < ir_result_count(last); ++i) {
    MlirValue result = ir_result(last, i);
    if (!IR_SAME(loop_initial(next, i), result) || ir_use_count(result) > 1 ||
        stage_of_carried(last, i) < 0 || stage_of_carried(last, i) != stage_of_carried(next, i))
      return false;
  }
  MlirOperation op = mlirOperationGetNextInBlock(last);
  while (ir_has(op, TRAIT_CHEAP) || ir_has(op, TRAIT_ELEMENTWISE))
    op = mlirOperationGetNextInBlock(op);
  return IR_SAME(op, next);
}

// One of the old loops.
typedef struct {
  MlirOperation loop;
  MlirValue first, end;  // Its trips among those of the joined loop.
  map_t values;          // From the values of its body to the new ones.
  ir_values_t outputs;   // Of the stage that is being built, by result of its branch. Null: unused.
} link_t;

typedef struct {
  ir_builder_t b;
  link_t *links;
  int count;
  MlirValue trip;
  int64_t stage;     // The one that is being built,
  ir_types_t types;  // and the results of its branch.
} joiner_t;

static bool is_used_later(arena_t *arena, MlirValue value) {
  VEC_FOR_EACH(nested, ir_users(arena, value)) {
    MlirOperation user = ir_ancestor_in(ir_defining_block(value), nested);
    if (!ir_is(user, OP_SCF_YIELD) && stage_of(user) > stage_of(ir_producer(value))) return true;
  }
  return false;
}

// Only one loop runs in a trip, so they share results of the same type.
static void add_output(joiner_t *j, link_t *link, MlirValue value) {
  int place = 0;
  for (; place < j->types.count; ++place) {
    if (place == link->outputs.count) VEC_PUSH(j->b.arena, &link->outputs, IR_NO_VALUE);
    if (!IR_EXISTS(link->outputs.at[place]) && IR_SAME(j->types.at[place], ir_type(value))) break;
  }
  if (place == j->types.count) {
    VEC_PUSH(j->b.arena, &j->types, ir_type(value));
    VEC_PUSH(j->b.arena, &link->outputs, IR_NO_VALUE);
  }
  link->outputs.at[place] = value;
}

// The carried values that the stage makes come first, and so have the same place in every loop.
static void find_outputs(joiner_t *j, link_t *link) {
  link->outputs = IR_NONE;
  for (int i = 0; i < ir_result_count(link->loop); ++i)
    if (stage_of_carried(link->loop, i) == j->stage) add_output(j, link, loop_next(link->loop, i));
  IR_FOR_EACH_OP(op, ir_body(link->loop, 0)) {
    VEC_FOR_EACH(result, ir_results(j->b.arena, op))
      if (stage_of(op) == j->stage && is_used_later(j->b.arena, result))
        add_output(j, link, result);
  }
}

static ir_values_t build_link(joiner_t *j, link_t *link) {
  ir_builder_t *b = &j->b;
  MlirValue from = ir_operand(link->loop, LOOP_FROM);
  MlirValue trip = ir_resize_unsigned(b, ir_sub(b, j->trip, link->first), ir_bits(ir_type(from)));
  ir_map(&link->values, loop_index(link->loop),
         ir_add(b, from, ir_mul(b, trip, ir_operand(link->loop, LOOP_STEP))));
  IR_FOR_EACH_OP(op, ir_body(link->loop, 0)) {
    if (stage_of(op) == j->stage && !ir_is(op, OP_SCF_YIELD))
      ir_remove_attr(ir_clone(b, op, &link->values), PIPELINE_STAGE);
  }
  ir_values_t results = {0};
  for (int i = 0; i < j->types.count; ++i) {
    bool is_used = i < link->outputs.count && IR_EXISTS(link->outputs.at[i]);
    VEC_PUSH(b->arena, &results,
             is_used ? ir_mapped(&link->values, link->outputs.at[i]) : ir_zero(b, j->types.at[i]));
  }
  return results;
}

static ir_values_t build_links_from(joiner_t *j, int first) {
  link_t *link = &j->links[first];
  if (first == j->count - 1) return build_link(j, link);
  MlirOperation branch = ir_if_begin(&j->b, ir_cmpi(&j->b, IR_SLT, j->trip, link->end));
  ir_else(&j->b, &branch, build_link(j, link));
  return ir_if_end(&j->b, branch, build_links_from(j, first + 1));
}

// Builds the current stage, and fills in the carried values that it makes.
static void build_stage(joiner_t *j, ir_values_t next) {
  j->types = (ir_types_t){0};
  for (int i = 0; i < j->count; ++i) find_outputs(j, &j->links[i]);
  ir_values_t results = build_links_from(j, 0);
  IR_FOR_EACH_OP(op, j->b.block) {
    if (!ir_has_attr(op, PIPELINE_STAGE)) ir_set_int_attr(op, PIPELINE_STAGE, j->stage);
  }
  for (link_t *link = j->links; link < j->links + j->count; ++link) {
    for (int i = 0; i < link->outputs.count; ++i)
      if (IR_EXISTS(link->outputs.at[i])) ir_map(&link->values, link->outputs.at[i], results.at[i]);
  }
  for (int i = 0, place = 0; i < next.count; ++i)
    if (stage_of_carried(j->links[0].loop, i) == j->stage) next.at[i] = results.at[place++];
}

// The first stage after the current one that any loop has; INT64_MAX if there is none.
static int64_t next_stage(const joiner_t *j) {
  int64_t next = INT64_MAX;
  for (int i = 0; i < j->count; ++i) {
    IR_FOR_EACH_OP(op, ir_body(j->links[i].loop, 0)) {
      if (stage_of(op) > j->stage) next = min64(next, stage_of(op));
    }
  }
  return next;
}

MlirOperation chain_loops(arena_t *arena, ir_ops_t chain) {
  MlirOperation last = chain.at[chain.count - 1];
  if (chain.count == 1) return last;
  joiner_t j = {ir_builder_before(arena, last), ARENA_NEW(arena, link_t, chain.count), chain.count};
  ir_builder_t *b = &j.b;
  MlirValue zero = ir_i64(b, 0);
  MlirValue end = zero;
  for (int i = 0; i < chain.count; ++i) {
    MlirValue trips = ir_resize_unsigned(b, loop_trip_count(b, chain.at[i]), 64);
    j.links[i] = (link_t){
        chain.at[i], end, ir_add(b, end, ir_binary_int(b, OP_MINUI, trips, MAX_TRIPS)), {arena}};
    end = j.links[i].end;
  }
  ir_loop_t loop =
      ir_for_begin(b, zero, end, ir_i64(b, 1),
                   ir_values_from(ir_operands(arena, chain.at[0]), LOOP_FIRST_INITIAL));
  j.trip = loop.index;
  for (int i = 0; i < chain.count; ++i)
    ir_map_all(&j.links[i].values, ir_values_from(ir_arguments(arena, ir_body(chain.at[i], 0)), 1),
               loop.carried);
  ir_values_t next = ir_results(arena, last);
  for (j.stage = 0; j.stage != INT64_MAX; j.stage = next_stage(&j)) build_stage(&j, next);
  ir_replace(last, ir_for_end(b, loop, next));
  for (int i = chain.count - 2; i >= 0; --i) mlirOperationDestroy(chain.at[i]);
  return loop.op;
}
