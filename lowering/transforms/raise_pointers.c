// td-raise-pointers: turns loads and stores through regular tensors of pointers into block
// accesses, and their bound masks into bounds. It is what converting a kernel to descriptors by
// hand does, except that a descriptor's assumptions are proved or checked here.
//
//   %p = td.add_ptr %base, <%start + range>               %origin = td.add_ptr %base, %start
//   %real = arith.cmpi slt, <%start + range>, %n    =>    %x = tile.read %origin
//   %x = td.gather %p, %real                                     ... to [%n - %start]
//
// Needs:    td-close-inductions, so that pointers advanced by a loop can be read.
// Promises: exactly the same memory is touched. A bound exists only where the mask had one. If an
//           assumption is not proved, the block access runs under a guard marked td.guarded, and
//           the original runs otherwise. What is not regular stays as it is.
#include <string.h>

#include "lowering/analysis/access.h"
#include "lowering/analysis/affine_tensor.h"
#include "lowering/analysis/effects.h"
#include "lowering/analysis/pointer_access.h"
#include "lowering/analysis/remarks.h"
#include "lowering/analysis/scalars.h"
#include "lowering/transforms/passes.h"

// Why no block access can stand for `original` whatever its pointers are, or NULL.
static const char *ineligibility(const pointer_access_t *original) {
  MlirOperation op = original->op;
  if (ir_rank(ir_type(original->pointers)) == 0) return "it is a single element";
  if (ir_rank(ir_type(original->pointers)) > ACCESS_MAX_RANK) return "it has more than 5 axes";
  if (ir_is_ptr(original->element)) return "its elements are pointers";
  if (ir_has_attr(op, ACCESS_VOLATILE)) return "it is volatile";
  if (!ir_is(op, OP_TD_ATOMIC)) return NULL;
  if (ir_use_count(ir_result(op, 0)) > 0) return "its result is used";
  if (strcmp(ir_string_attr(op, "kind"), "xchg") == 0) return "it is an exchange";
  return strcmp(ir_string_attr(op, "ordering"), "relaxed") == 0 ? NULL : "it orders other accesses";
}

static const char *objection(affine_reader_t *reader, const char *subject) {
  MlirValue value = reader->obstacle;
  return arena_format(reader->b.arena, "its %s depends on a value from line %d that %s", subject,
                      ir_source(mlirValueGetLocation(value)).line, reader->objection);
}

// Fills in the address and window of `access`. Returns why that is impossible, or NULL.
static const char *read_access(affine_reader_t *reader, const pointer_access_t *original,
                               access_t *access) {
  affine_t pointers;
  if (!affine_read(reader, original->pointers, &pointers)) return objection(reader, "address");
  access->origin = pointers.first;
  for (int axis = 0; axis < access->rank; ++axis) access->strides[axis] = pointers.steps[axis];
  if (!IR_EXISTS(original->mask)) return NULL;
  mask_t mask;
  if (!affine_read_mask(reader, original->mask, true, &mask)) return objection(reader, "mask");
  access->enabled = mask.flag;
  for (int i = 0; i < mask.margins.count; ++i) {
    if (!affine_narrow(&reader->b, &mask.margins.at[i], access))
      return "its mask is not a rectangle";
  }
  return NULL;
}

// Returns the results that stand for those of the original.
static ir_values_t build(ir_builder_t *b, const pointer_access_t *original, access_t access) {
  if (IR_EXISTS(original->value)) {
    access.value = original->value;
    access.combine = ir_attr(original->op, "kind");
    access_build(b, &access);
    return IR_NONE;
  }
  MlirValue padding = IR_EXISTS(original->fill) ? scalar_filling(b, original->fill) : IR_NO_VALUE;
  access.padding = IR_EXISTS(padding) ? padding : ir_zero(b, access.element);
  ir_values_t results = ir_results(b->arena, access_build(b, &access));
  if (IR_EXISTS(original->fill) && !IR_EXISTS(padding)) {
    results.at[0] = ir_select(b, original->mask, results.at[0], original->fill);
  }
  return results;
}

// Repeats the tensor ops that lead from scalars to `value`, so that only the fallback pays for
// them. Having been read, they are known to be few and pure.
static void recompute(ir_builder_t *b, const affine_reader_t *reader, MlirValue value, map_t *map) {
  MlirOperation op = ir_producer(value);
  if (!IR_EXISTS(op) || ir_rank(ir_type(value)) == 0 || map_get(map, value.ptr)) return;
  if (ir_bits(ir_type(value)) > 1 && !map_get(&reader->known, value.ptr)) return;
  for (int i = 0; i < ir_operand_count(op); ++i) recompute(b, reader, ir_operand(op, i), map);
  ir_clone(b, op, map);
}

static ir_values_t build_guarded(affine_reader_t *reader, const pointer_access_t *original,
                                 const access_t *access) {
  ir_builder_t *b = &reader->b;
  MlirOperation branch = ir_if_begin(b, reader->guard);
  ir_values_t results = build(b, original, *access);
  ir_else(b, &branch, results);
  map_t map = {b->arena};
  recompute(b, reader, original->pointers, &map);
  recompute(b, reader, original->mask, &map);
  MlirOperation fallback = ir_clone(b, original->op, &map);
  ir_set_flag(fallback, ACCESS_GUARDED);
  if (reader->fails_at_edges) ir_set_flag(fallback, ACCESS_AT_EDGES);
  ir_set_flag(branch, ACCESS_GUARDED);
  return ir_if_end(b, branch, results.count ? ir_results(b->arena, fallback) : IR_NONE);
}

static const char *describe(arena_t *arena, const access_t *access, bool is_guarded) {
  static const char *const sides[] = {NULL, "lower", "upper", "lower and upper"};
  const char *strides = "";
  const char *bounds = access_is_always_enabled(access) ? "" : ", a flag";
  for (int axis = 0; axis < access->rank; ++axis) {
    strides = arena_format(arena, "%s, %s", strides, remark_formula(arena, access->strides[axis]));
    const char *side =
        sides[access_checks_lower(access, axis) + 2 * access_checks_upper(access, axis)];
    if (side) bounds = arena_format(arena, "%s, %s bound on axis %d", bounds, side, axis);
  }
  return arena_format(arena, "converted, strides [%s]; %s%s%s", strides + 2,
                      bounds[0] ? "mask became " : "no bounds", bounds[0] ? bounds + 2 : "",
                      is_guarded ? "; guarded" : "");
}

static bool try_raise(pass_t *pass, map_t *analyses, MlirOperation op) {
  pointer_access_t original = pointer_access_of(op);
  const char *verb = ir_has(op, TRAIT_LOADS) ? "load" : "store";
  if (effect_is_atomic(op)) verb = "atomic";
  MlirType type = ir_with_element(ir_type(original.pointers), original.element);
  const char *block = remark_block(pass->arena, type);
  affine_reader_t reader = affine_reader_before(analyses, op);
  access_t access;
  const char *reason = ineligibility(&original);
  if (!reason) {
    access = access_unbounded(&reader.b, type);
    reason = read_access(&reader, &original, &access);
  }
  if (reason) {
    pass_remark(pass, op, "%s %s: not converted: %s", verb, block, reason);
    return false;
  }
  bool is_guarded = !ir_equals_int(reader.guard, 1);
  pass_remark(pass, op, "%s %s: %s", verb, block, describe(pass->arena, &access, is_guarded));
  ir_values_t results =
      is_guarded ? build_guarded(&reader, &original, &access) : build(&reader.b, &original, access);
  if (results.count) mlirValueReplaceAllUsesOfWith(ir_result(op, 0), results.at[0]);
  return true;
}

static bool raise_pointers(pass_t *pass, MlirOperation function) {
  map_t analyses = {pass->arena};
  ir_ops_t raised = {0};
  ir_ops_t ops = ir_collect(pass->arena, function, OP_ANY);
  for (int i = 0; i < ops.count; ++i) {
    MlirOperation op = ops.at[i];
    if (ir_is(op, OP_TD_ATOMIC_CAS)) pass_remark(pass, op, "atomic: not converted: it compares");
    if (!IR_IS_ANY(op, OP_TD_GATHER, OP_TD_SCATTER, OP_TD_ATOMIC)) continue;
    if (!ir_has_attr(op, ACCESS_GUARDED) && try_raise(pass, &analyses, op)) {
      VEC_PUSH(pass->arena, &raised, op);
    }
  }
  for (int i = 0; i < raised.count; ++i) mlirOperationDestroy(raised.at[i]);
  return true;
}

const pass_info_t pass_raise_pointers = {"td-raise-pointers",
                                         "Turn regular pointer arithmetic into block accesses",
                                         .on_function = raise_pointers};
