// td-amd-insert-barriers: keeps a program's memory accesses in order though its waves run apart.
//
// Needs:    td-amd-allocate-shared.
// Promises: a barrier lies between the reads of an LDS buffer and the next write over it; between
//           accesses through one pointer parameter, if either writes; and between an atomic that
//           acquires or releases and the accesses that it orders. As in Triton, accesses through
//           different parameters are ordered only by td.barrier.
#include <string.h>

#include "lowering/amd/passes.h"
#include "lowering/amd/shared.h"
#include "lowering/common/flow.h"
#include "lowering/common/loop.h"

typedef struct {
  int64_t begin, end;  // Of LDS; empty if equal.
  // Sets of parameters. Updates are atomic and in any order, so they do not clash with each other.
  uint64_t reads, writes, updates;
} accesses_t;

static const uint64_t ANY_PARAMETER = UINT64_MAX;

static MlirValue strip_arithmetic(MlirValue pointer) {
  while (IR_IS_ANY(ir_producer(pointer), "td.add_ptr", "td.ptr_cast", "td.splat", "td.broadcast",
                   "td.reshape", "td.transpose", "tile.relayout"))
    pointer = ir_operand(ir_producer(pointer), 0);
  return pointer;
}

static uint64_t parameters_behind(MlirValue pointer) {
  while (true) {
    pointer = strip_arithmetic(pointer);
    MlirOperation loop = ir_producer(pointer);
    int index = ir_position(pointer);
    if (!IR_EXISTS(loop)) {
      loop = mlirBlockGetParentOperation(ir_defining_block(pointer));
      if (ir_is(loop, "func.func") && ir_is_ptr(ir_type(pointer)))
        return UINT64_C(1) << (index % 64);
      --index;
    }
    if (!ir_is(loop, "scf.for") || index < 0) return ANY_PARAMETER;
    MlirValue next = strip_arithmetic(ir_operand(ir_terminator(loop, 0), index));
    if (!IR_SAME(next, ir_argument(ir_body(loop, 0), index + 1))) return ANY_PARAMETER;
    pointer = ir_operand(loop, LOOP_FIRST_INITIAL + index);
  }
}

static bool orders(MlirOperation op, const char *direction) {
  const char *ordering = ir_string_attr(op, "ordering");
  return strcmp(ordering, direction) == 0 || strcmp(ordering, "acq_rel") == 0;
}

static accesses_t accesses_of(MlirOperation op) {
  accesses_t own = {0};
  if (ir_has_attr(op, AMD_SHARED)) {
    own.begin = ir_int_attr(op, AMD_SHARED, 0);
    own.end = own.begin + amd_shared_bytes(op);
  }
  if (!IR_IS_ANY(op, "tile.read", "tile.write", "td.gather", "td.scatter", "td.atomic",
                 "td.atomic_cas"))
    return own;
  uint64_t parameters = parameters_behind(ir_operand(op, 0));
  const char *kind = ir_string_attr(op, ir_is(op, "tile.write") ? "combine" : "kind");
  bool is_observed = ir_result_count(op) && ir_use_count(ir_result(op, 0));
  if (IR_IS_ANY(op, "tile.read", "td.gather"))
    own.reads = parameters;
  else if (strcmp(kind, "add") == 0 && !is_observed)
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
  IR_CREATE(&b, "td.barrier");
  return (accesses_t){0};
}

// These take the accesses since the last barrier, and return them as they are afterwards.
static accesses_t visit_block(arena_t *arena, MlirBlock block, accesses_t pending);

static accesses_t visit_loop(arena_t *arena, MlirOperation loop, accesses_t pending) {
  // One barrier before the loop may save one in every iteration.
  ir_ops_t ops = ir_collect(arena, loop, NULL);
  for (int i = 0; i < ops.count; ++i) {
    accesses_t own = accesses_of(ops.at[i]);
    if (clash(&pending, &own)) pending = put_barrier(arena, loop);
    if (own.begin != own.end) break;
  }
  while (true) {
    accesses_t first = visit_block(arena, ir_body(loop, 0), pending);
    bool is_while = ir_is(loop, "scf.while");
    accesses_t again =
        both(pending, is_while ? visit_block(arena, ir_body(loop, 1), first) : first);
    if (memcmp(&again, &pending, sizeof again) == 0) return is_while ? first : pending;
    pending = again;
  }
}

static accesses_t visit_op(arena_t *arena, MlirOperation op, accesses_t pending) {
  if (ir_is(op, "td.barrier")) return (accesses_t){0};
  if (flow_is_loop(op)) return visit_loop(arena, op, pending);
  if (ir_is(op, "scf.if"))
    return both(visit_block(arena, ir_body(op, 0), pending),
                visit_block(arena, ir_body(op, 1), pending));

  accesses_t own = accesses_of(op);
  bool must_release = orders(op, "release") && (pending.reads || pending.writes || pending.updates);
  if (clash(&pending, &own) || must_release) pending = put_barrier(arena, op);
  // An op with a buffer has a barrier inside, after which it only reads that buffer.
  if (own.begin != own.end) return (accesses_t){own.begin, own.end};
  if (orders(op, "acquire")) own.writes = ANY_PARAMETER;
  return both(pending, own);
}

static accesses_t visit_block(arena_t *arena, MlirBlock block, accesses_t pending) {
  if (!IR_EXISTS(block)) return pending;
  IR_FOR_EACH_OP(op, block) pending = visit_op(arena, op, pending);
  return pending;
}

static bool insert_barriers(pass_t *pass, MlirOperation function) {
  visit_block(pass->arena, ir_body(function, 0), (accesses_t){0});
  return true;
}

const pass_info_t pass_amd_insert_barriers = {
    "td-amd-insert-barriers", "Order accesses that different waves may make", insert_barriers};
