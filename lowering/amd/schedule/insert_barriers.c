// td-amd-insert-barriers: keeps a program's memory accesses in order though its waves run apart.
//
// Needs:    td-amd-allocate-shared.
// Promises: a barrier lies between the reads of an LDS buffer and the next write over it; between
//           accesses through one pointer parameter, if either writes; and between an atomic that
//           acquires or releases and the accesses that it orders. As in Triton, accesses through
//           different parameters are ordered only by td.barrier.
#include <string.h>

#include "lowering/amd/layout/shared.h"
#include "lowering/amd/passes.h"
#include "lowering/analysis/aliasing.h"
#include "lowering/analysis/effects.h"
#include "lowering/analysis/flow.h"

typedef struct {
  int64_t begin, end;  // Of LDS; empty if equal.
  // Sets of parameters. Updates are atomic and in any order, so they do not clash with each other.
  uint64_t reads, writes, updates;
} accesses_t;

static const uint64_t ANY_PARAMETER = UINT64_MAX;

static bool orders(MlirOperation op, const char *direction) {
  const char *ordering = ir_string_attr(op, "ordering");
  return strcmp(ordering, direction) == 0 || strcmp(ordering, "acq_rel") == 0;
}

static accesses_t accesses_of(const provenance_t *provenance, MlirOperation op) {
  accesses_t own = {0};
  if (ir_has_attr(op, AMD_SHARED)) {
    own.begin = ir_int_attr(op, AMD_SHARED, 0);
    own.end = own.begin + amd_shared_bytes(op);
  }
  if (!ir_has(op, TRAIT_LOADS) && !ir_has(op, TRAIT_STORES)) return own;
  site_t site = site_of(provenance, op);
  uint64_t parameters =
      site.parameter == PROVENANCE_UNKNOWN ? ANY_PARAMETER : UINT64_C(1) << (site.parameter % 64);
  if (!site.writes)
    own.reads = parameters;
  else if (site.accumulates)
    own.updates = parameters;
  else
    own.writes = parameters;
  return own;
}

static bool overlap(const accesses_t *a, const accesses_t *b) {
  return max64(a->begin, b->begin) < min64(a->end, b->end);
}

static bool clash(const accesses_t *a, const accesses_t *b) {
  return overlap(a, b) || (a->writes & (b->reads | b->writes | b->updates)) ||
         (a->reads & (b->writes | b->updates)) || (a->updates & (b->reads | b->writes));
}

static accesses_t both(accesses_t a, accesses_t b) {
  if (a.begin != a.end && b.begin != b.end) {
    a.begin = min64(a.begin, b.begin);
    a.end = max64(a.end, b.end);
  } else if (a.begin == a.end) {
    a.begin = b.begin;
    a.end = b.end;
  }
  return (accesses_t){a.begin, a.end, a.reads | b.reads, a.writes | b.writes,
                      a.updates | b.updates};
}

static accesses_t put_barrier(arena_t *arena, MlirOperation before) {
  ir_builder_t b = ir_builder_before(arena, before);
  IR_CREATE(&b, OP_TD_BARRIER);
  return (accesses_t){0};
}

typedef struct {
  arena_t *arena;
  provenance_t provenance;
  // For each loop, the accesses_t last found at its start. Without these each level of a nest
  // would double the work.
  map_t heads;
} orderer_t;

// These take the accesses since the last barrier, and return them as they are afterwards.
static accesses_t visit_block(orderer_t *o, MlirBlock block, accesses_t pending);

static accesses_t visit_loop(orderer_t *o, MlirOperation loop, accesses_t pending) {
  // One barrier before the loop may save one in every iteration.
  ir_ops_t ops = ir_collect(o->arena, loop, OP_ANY);
  for (int i = 0; i < ops.count; ++i) {
    accesses_t own = accesses_of(&o->provenance, ops.at[i]);
    if (clash(&pending, &own)) pending = put_barrier(o->arena, loop);
    if (own.begin != own.end) break;
  }
  accesses_t *head = MAP_RECORD(&o->heads, loop.ptr, accesses_t);
  pending = both(pending, *head);
  while (true) {
    *head = pending;
    accesses_t first = visit_block(o, ir_body(loop, 0), pending);
    bool is_while = ir_is(loop, OP_SCF_WHILE);
    accesses_t again = both(pending, is_while ? visit_block(o, ir_body(loop, 1), first) : first);
    if (memcmp(&again, &pending, sizeof again) == 0) return is_while ? first : pending;
    pending = again;
  }
}

static accesses_t visit_op(orderer_t *o, MlirOperation op, accesses_t pending) {
  if (ir_is(op, OP_TD_BARRIER)) return (accesses_t){0};
  if (flow_is_loop(op)) return visit_loop(o, op, pending);
  if (ir_is(op, OP_SCF_IF))
    return both(visit_block(o, ir_body(op, 0), pending), visit_block(o, ir_body(op, 1), pending));

  accesses_t own = accesses_of(&o->provenance, op);
  bool must_release = orders(op, "release") && (pending.reads || pending.writes || pending.updates);
  if (clash(&pending, &own) || must_release) pending = put_barrier(o->arena, op);
  // An op with a buffer has a barrier inside, after which it only reads that buffer.
  if (own.begin != own.end) return (accesses_t){own.begin, own.end};
  if (orders(op, "acquire")) own.writes = ANY_PARAMETER;
  return both(pending, own);
}

static accesses_t visit_block(orderer_t *o, MlirBlock block, accesses_t pending) {
  if (!IR_EXISTS(block)) return pending;
  IR_FOR_EACH_OP(op, block) pending = visit_op(o, op, pending);
  return pending;
}

static bool insert_barriers(pass_t *pass, MlirOperation function) {
  orderer_t o = {pass->arena, provenance_of(pass->arena, function), {pass->arena}};
  visit_block(&o, ir_body(function, 0), (accesses_t){0});
  return true;
}

const pass_info_t pass_amd_insert_barriers = {"td-amd-insert-barriers",
                                              "Order accesses that different waves may make",
                                              .on_function = insert_barriers};
