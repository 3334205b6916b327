#include "lowering/transforms/barriers.h"

#include "lowering/analysis/flow.h"

typedef struct {
  pass_t *pass;
  const barrier_rules_t *rules;
  provenance_t provenance;
  sites_t exposed;  // The accesses that the innermost loop can reach before its first barrier.
} walk_t;

// What is true at one point of the program. All zeros is the state after a barrier.
typedef struct {
  sites_t pending;  // The accesses since the last barrier, or since the innermost loop's start.
  bool is_exposed;  // Some path from that start gets here without a barrier.
} state_t;

static state_t joined(walk_t *w, state_t a, state_t b) {
  return (state_t){sites_joined(w->pass->arena, a.pending, b.pending),
                   a.is_exposed || b.is_exposed};
}

// Puts a barrier before `place` if one of `sites` must wait for a pending access.
static state_t wait_before(walk_t *w, MlirOperation place, sites_t sites, state_t state) {
  VEC_FOR_EACH(site, sites) {
    VEC_FOR_EACH(earlier, state.pending) {
      if (!w->rules->must_wait(w->pass->arena, &earlier, &site)) continue;
      ir_builder_t b = ir_builder_before(w->pass->arena, place);
      IR_CREATE(&b, OP_TD_BARRIER);
      if (earlier.parameter != SITE_ON_CHIP && sites_conflict(&earlier, &site))
        pass_remark(w->pass, site.op, "waits for earlier accesses to the same tensor");
      return (state_t){0};
    }
  }
  return state;
}

// `op` begins with the accesses `sites`.
static state_t enter(walk_t *w, MlirOperation op, sites_t sites, state_t state) {
  state = wait_before(w, op, sites, state);
  for (int i = 0; state.is_exposed && i < sites.count; ++i)
    VEC_PUSH(w->pass->arena, &w->exposed, sites.at[i]);
  return state;
}

static state_t visit_block(walk_t *w, MlirBlock block, state_t state);

// The body is visited once, as if nothing came before it. Its exposed accesses are then ordered
// after the previous iteration, and after the code before the loop. The barrier between iterations
// goes at the end of the body, where it cuts no computation in two.
static state_t visit_loop(walk_t *w, MlirOperation loop, state_t before) {
  walk_t inner = {w->pass, w->rules, w->provenance};
  state_t first = visit_block(&inner, ir_body(loop, 0), (state_t){.is_exposed = true});
  bool is_while = ir_is(loop, OP_SCF_WHILE);
  state_t last = is_while ? visit_block(&inner, ir_body(loop, 1), first) : first;
  last = wait_before(w, ir_terminator(loop, is_while), inner.exposed, last);
  sites_t left = joined(w, last, is_while ? first : last).pending;  // A while ends in region 0.
  return joined(w, enter(w, loop, inner.exposed, before), (state_t){left});
}

static state_t visit_op(walk_t *w, MlirOperation op, state_t state) {
  if (ir_is(op, OP_TD_BARRIER)) return (state_t){0};
  if (flow_is_loop(op)) return visit_loop(w, op, state);
  if (ir_is(op, OP_SCF_IF)) {
    state_t then = visit_block(w, ir_body(op, 0), state);
    return joined(w, then, visit_block(w, ir_body(op, 1), state));
  }
  bool is_global = ir_has(op, TRAIT_LOADS | TRAIT_STORES);
  bool has_buffer = w->rules->buffer_mark && ir_has_attr(op, w->rules->buffer_mark);
  if (!is_global && !has_buffer) return state;
  site_t on_chip = {op, SITE_ON_CHIP};
  site_t site = is_global ? site_of(&w->provenance, op) : on_chip;
  state = enter(w, op, (sites_t){&site, 1}, state);
  if (has_buffer) state = (state_t){0};
  state.pending = sites_with(w->pass->arena, state.pending, has_buffer ? on_chip : site);
  return state;
}

static state_t visit_block(walk_t *w, MlirBlock block, state_t state) {
  if (!IR_EXISTS(block)) return state;
  IR_FOR_EACH_OP(op, block) state = visit_op(w, op, state);
  return state;
}

void barriers_insert(pass_t *pass, MlirOperation function, const barrier_rules_t *rules) {
  walk_t w = {pass, rules, provenance_of(pass->arena, function)};
  visit_block(&w, ir_body(function, 0), (state_t){0});
}
