// td-check-accesses: with check=1, asserts before each access that it stays inside the buffer of
// the argument that its pointer comes from. A wrong descriptor or offset then fails the launch at
// its source line, and touches nothing. It runs last, so it checks the optimiser's work too.
//
//   func @f(%x: !td.ptr<f32>)       func @f(%x: !td.ptr<f32>, %start: i64, %bytes: i64)
//     tile.write %x, ...       =>     td.assert %inside, "store outside the buffer of 'x'"
//                                     tile.write %x, ...
//
// Needs:    the middle layer, and a target whose programs stop at a failed assert.
// Promises: for each pointer parameter, in order, the kernel takes two more at the end: the address
//           of its buffer and its size in bytes. Padding and masked-off elements are not checked.
//           A pointer of unknown provenance may be in any of the buffers.
#include "lowering/analysis/access.h"
#include "lowering/analysis/effects.h"
#include "lowering/analysis/pointer_access.h"
#include "lowering/analysis/provenance.h"
#include "lowering/transforms/passes.h"

typedef struct {
  int parameter;
  const char *description;
  MlirValue start, bytes;  // i64
} buffer_t;

typedef VEC(buffer_t) buffers_t;

// `bytes` bytes from `address` on, both i64. The address may be a tensor.
typedef struct {
  MlirValue address, bytes;
  MlirValue is_touched;  // False if the access is masked off or empty.
  MlirValue is_exact;    // False if computing `bytes` may have overflowed.
} footprint_t;

// No buffer is this long, and a sum of a few such distances in bytes still fits an i64.
#define MAX_REACH_ELEMENTS ((int64_t)1 << 56)

static MlirValue address_of(ir_builder_t *b, MlirValue pointer) {
  return ir_cast(b, OP_TD_PTR_CAST, pointer, ir_int_type(b, 64));
}

static MlirValue is_within(ir_builder_t *b, MlirValue x, int64_t limit) {
  return ir_cmpi_int(b, IR_ULE, ir_add_int(b, x, limit), 2 * limit);
}

// The lowest and the highest address are those of two corners of the block's in-bounds part.
static footprint_t block_footprint(ir_builder_t *b, const access_t *access) {
  MlirValue zero = ir_i64(b, 0), lowest = zero, reach = zero;
  footprint_t footprint = {.is_touched = access->enabled, .is_exact = ir_bool(b, true)};
  for (int axis = 0; axis < access->rank; ++axis) {
    MlirValue stride = access->strides[axis], size = ir_i64(b, access->shape[axis]);
    MlirValue first = ir_clamp(b, access->lower[axis], zero, size);
    MlirValue steps =
        ir_add_int(b, ir_sub(b, ir_clamp(b, access->upper[axis], zero, size), first), -1);
    MlirValue distance = ir_mul(b, steps, stride);
    MlirValue backwards = ir_binary(b, OP_MINSI, distance, zero);
    lowest = ir_add(b, lowest, ir_add(b, ir_mul(b, first, stride), backwards));
    reach = ir_add(b, reach, ir_unary(b, OP_ABSI, distance));
    MlirValue is_short = ir_or(b, ir_cmpi_int(b, IR_EQ, steps, 0),
                               is_within(b, stride, MAX_REACH_ELEMENTS / access->shape[axis]));
    footprint.is_exact = ir_and(b, footprint.is_exact, is_short);
    footprint.is_touched = ir_and(b, footprint.is_touched, ir_cmpi_int(b, IR_SGE, steps, 0));
  }
  footprint.address = address_of(b, access_advance(b, access->origin, lowest));
  footprint.bytes = ir_mul_int(b, ir_add_int(b, reach, 1), ir_element_bytes(access->element));
  return footprint;
}

static footprint_t pointers_footprint(ir_builder_t *b, MlirOperation op) {
  pointer_access_t access = pointer_access_of(op);
  MlirValue always = ir_bool(b, true);
  if (!IR_EXISTS(access.mask)) access.mask = ir_splat(b, always, ir_type(access.pointers));
  return (footprint_t){address_of(b, access.pointers), ir_i64(b, ir_element_bytes(access.element)),
                       access.mask, always};
}

// Compares unsigned, so an address before the buffer has a huge offset and fails too.
static MlirValue lies_in(ir_builder_t *b, const footprint_t *footprint, const buffer_t *buffer) {
  MlirType shape = ir_type(footprint->address);
  MlirValue fits = ir_cmpi(b, IR_ULE, footprint->bytes, buffer->bytes);
  MlirValue last_offset = ir_sub(b, buffer->bytes, footprint->bytes);
  MlirValue offset = ir_sub(b, footprint->address, ir_splat(b, buffer->start, shape));
  MlirValue is_inside = ir_cmpi(b, IR_ULE, offset, ir_splat(b, last_offset, shape));
  return ir_and(b, is_inside, ir_splat(b, ir_and(b, fits, footprint->is_exact), shape));
}

static const char *access_kind(MlirOperation op) {
  if (effect_is_atomic(op)) return "atomic update";
  if (ir_has(op, TRAIT_LOADS)) return "load";
  return ir_has(op, TRAIT_STORES) ? "store" : NULL;
}

static void check_access(ir_builder_t *b, MlirOperation op, buffers_t buffers, int parameter) {
  footprint_t footprint;
  if (is_access(op)) {
    access_t access = access_of(op);
    footprint = block_footprint(b, &access);
  } else {
    footprint = pointers_footprint(b, op);
  }
  MlirValue is_safe = ir_not(b, footprint.is_touched);
  const char *place = "every buffer passed in";
  for (int i = 0; i < buffers.count; ++i) {
    if (parameter != PROVENANCE_UNKNOWN && parameter != buffers.at[i].parameter) continue;
    if (parameter != PROVENANCE_UNKNOWN) place = buffers.at[i].description;
    is_safe = ir_or(b, is_safe, lies_in(b, &footprint, &buffers.at[i]));
  }
  ir_assert(b, is_safe, arena_format(b->arena, "%s outside %s", access_kind(op), place));
}

static const char *describe_buffer(arena_t *arena, MlirOperation function, int parameter) {
  const char *name = ir_parameter_name(function, parameter);
  return name ? arena_format(arena, "the buffer of '%s'", name) : "its argument's buffer";
}

static void update_signature(ir_builder_t *b, MlirOperation function) {
  ir_set_signature(b, function, IR_NONE);
  int count = ir_argument_count(ir_body(function, 0));
  MlirAttribute old = ir_attr(function, "arg_attrs");
  if (!IR_EXISTS(old)) return;
  MlirAttribute *attrs = ARENA_NEW(b->arena, MlirAttribute, count);
  for (int i = 0; i < count; ++i)
    attrs[i] = i < mlirArrayAttrGetNumElements(old) ? mlirArrayAttrGetElement(old, i)
                                                    : mlirDictionaryAttrGet(b->context, 0, NULL);
  ir_set_attr(function, "arg_attrs", mlirArrayAttrGet(b->context, count, attrs));
}

static buffers_t add_buffer_parameters(arena_t *arena, MlirOperation function) {
  ir_builder_t b = ir_builder_before(arena, function);
  MlirBlock body = ir_body(function, 0);
  buffers_t buffers = {0};
  for (int i = 0, count = ir_argument_count(body); i < count; ++i) {
    if (!ir_is_ptr(ir_type(ir_argument(body, i)))) continue;
    buffer_t buffer = {i, describe_buffer(arena, function, i)};
    buffer.start = mlirBlockAddArgument(body, ir_int_type(&b, 64), b.location);
    buffer.bytes = mlirBlockAddArgument(body, ir_int_type(&b, 64), b.location);
    VEC_PUSH(arena, &buffers, buffer);
  }
  update_signature(&b, function);
  return buffers;
}

static bool check_accesses(pass_t *pass, MlirOperation function) {
  if (!pass_int_option(pass->settings, "check", 0)) return true;
  buffers_t buffers = add_buffer_parameters(pass->arena, function);
  provenance_t provenance = provenance_of(pass->arena, function);
  VEC_FOR_EACH(op, ir_collect(pass->arena, function, OP_ANY)) {
    if (!access_kind(op)) continue;
    ir_builder_t b = ir_builder_before(pass->arena, op);
    check_access(&b, op, buffers, provenance_parameter(&provenance, ir_operand(op, 0)));
  }
  return true;
}

const pass_info_t pass_check_accesses = {"td-check-accesses",
                                         "With check=1, assert that accesses stay in their buffers",
                                         .on_function = check_accesses};
