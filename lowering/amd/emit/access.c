// tile.read and tile.write, as buffer instructions where td-amd-plan-accesses allows.
//
// The buffer is made anew for each block and covers just that block, so 32-bit offsets reach into
// tensors of any size. The hardware drops a store, and gives 0 for a load, whose offset is past
// the buffer's end. That takes care of one upper bound; to meet any other, a lane swaps its offset
// for one that is past every end.
#include "lowering/analysis/access.h"
#include "lowering/amd/emit/thread.h"

enum { RAW_BUFFER_FLAGS = 0x27000 };

// An offset past the end of every buffer. It has the bits of -2.0, so it needs no register.
enum { NOWHERE = -0x40000000 };

// An access as one thread sees it.
typedef struct {
  amd_thread_t *t;
  access_t access;
  amd_layout_t layout;
  MlirType element;
  int bytes;
  int range_axis;
  MlirValue active;                                          // Whether any element is real.
  MlirValue steps[ACCESS_MAX_RANK];                          // Strides in bytes.
  MlirValue lower[ACCESS_MAX_RANK], upper[ACCESS_MAX_RANK];  // Clamped to the block, as i32.
  MlirValue own[ACCESS_MAX_RANK];  // The thread's part of each coordinate.
  MlirValue takes_part;
} window_t;

// The i32 that the i64 `x` equals; null if none is in sight.
static MlirValue narrowed(ir_builder_t *b, MlirValue x, int64_t sign) {
  int64_t constant = 0;
  if (ir_match_int(x, &constant))
    return constant > INT32_MIN && constant <= INT32_MAX ? ir_i32(b, sign * constant) : IR_NO_VALUE;
  MlirValue narrow = ir_operand(ir_producer_if(x, OP_EXTSI), 0);
  return sign > 0 && IR_EXISTS(narrow) && ir_bits(ir_type(narrow)) == 32 ? narrow : IR_NO_VALUE;
}

// Most bounds are the difference of two i32, which the scalar unit can clamp without 64 bits.
static MlirValue clamp_bound(ir_builder_t *b, MlirValue bound, int64_t size) {
  MlirOperation op = ir_producer(bound);
  if (!IR_IS_ANY(op, OP_SUBI, OP_ADDI)) return access_clamp(b, bound, size);
  MlirValue x = narrowed(b, ir_operand(op, 0), 1);
  MlirValue y = narrowed(b, ir_operand(op, 1), ir_is(op, OP_SUBI) ? 1 : -1);
  if (!IR_EXISTS(x) || !IR_EXISTS(y)) return access_clamp(b, bound, size);
  return ir_binary_int(b, OP_MINUI, ir_sub(b, ir_binary(b, OP_MAXSI, x, y), y), size);
}

static window_t window_of(amd_thread_t *t, MlirOperation op) {
  ir_builder_t *b = t->b;
  window_t w = {t, access_of(op), .range_axis = (int)ir_int_attr(op, AMD_RANGE_AXIS, -1)};
  const access_t *access = &w.access;
  bool is_write = IR_EXISTS(access->value);
  w.layout = amd_layout_of(is_write ? access->value : ir_result(op, 0));
  w.element = amd_register_type(t, access->element);
  w.bytes = ir_element_bytes(access->element);
  w.active = amd_scalar(t, access->enabled);
  w.takes_part = is_write ? amd_has_first_copy(t, &w.layout) : ir_bool(b, true);
  for (int axis = 0; axis < access->rank; ++axis) {
    w.steps[axis] = ir_mul_int(b, amd_scalar(t, access->strides[axis]), w.bytes);
    w.lower[axis] = clamp_bound(b, amd_scalar(t, access->lower[axis]), access->shape[axis]);
    w.upper[axis] = clamp_bound(b, amd_scalar(t, access->upper[axis]), access->shape[axis]);
    w.own[axis] = amd_thread_coordinate(t, &w.layout, axis);
    if (access_checks_lower(access, axis) || access_checks_upper(access, axis))
      w.active = ir_and(b, w.active, ir_cmpi(b, IR_SLT, w.lower[axis], w.upper[axis]));
  }
  return w;
}

// Whether the element in the register at `point` is within the bounds, bar that of `checked_axis`
// from above. Comparing the thread's part of a coordinate leaves the rest to the scalar unit.
static MlirValue is_within(const window_t *w, const amd_point_t *point, int checked_axis) {
  ir_builder_t *b = w->t->b;
  MlirValue within = w->takes_part;
  for (int axis = 0; axis < w->access.rank; ++axis) {
    if (w->access.shape[axis] == 1) continue;
    if (access_checks_lower(&w->access, axis))
      within =
          ir_and(b, within,
                 ir_cmpi(b, IR_SGE, w->own[axis], ir_add_int(b, w->lower[axis], -point->at[axis])));
    if (axis == checked_axis) continue;
    within = ir_and(
        b, within,
        access_checks_upper(&w->access, axis)
            ? ir_cmpi(b, IR_SLT, w->own[axis], ir_add_int(b, w->upper[axis], -point->at[axis]))
            : amd_is_inside(w->t, &w->layout, point, axis));
  }
  return within;
}

// Byte offsets from the origin, in integers of `bits`: the thread's part, and a register's.

static MlirValue thread_offset(const window_t *w, int bits) {
  ir_builder_t *b = w->t->b;
  MlirValue offset = ir_int(b, ir_int_type(b, bits), 0);
  for (int axis = 0; axis < w->access.rank; ++axis)
    offset = ir_add(b, offset,
                    ir_mul(b, ir_resize_signed(b, w->own[axis], bits),
                           ir_resize_signed(b, w->steps[axis], bits)));
  return offset;
}

static MlirValue register_offset(const window_t *w, const amd_point_t *point, int bits) {
  ir_builder_t *b = w->t->b;
  MlirValue offset = ir_int(b, ir_int_type(b, bits), 0);
  for (int axis = 0; axis < w->access.rank; ++axis)
    offset = ir_add(b, offset,
                    ir_mul_int(b, ir_resize_signed(b, w->steps[axis], bits), point->at[axis]));
  return offset;
}

// Only atomics have a `run` of more than one element.
static void access_by_pointers(const window_t *w, MlirOperation op, const amd_vector_t *run,
                               ir_values_t registers) {
  amd_thread_t *t = w->t;
  MlirValue own = ir_add(t->b, amd_scalar(t, w->access.origin), thread_offset(w, 64));
  int members[AMD_MAX_VECTOR];
  for (int i = 0; i < registers.count; ++i) {
    if (!amd_vector_from(&w->layout, run, i, members)) continue;
    amd_point_t point = amd_register_point(&w->layout, i);
    MlirOperation branch = amd_if(t, ir_and(t->b, w->active, is_within(w, &point, -1)));
    MlirValue pointer = amd_global(t, ir_add(t->b, own, register_offset(w, &point, 64)));
    if (!IR_EXISTS(w->access.value)) {
      registers.at[i] =
          amd_end_if(t, branch, amd_load(t, pointer, w->element), amd_scalar(t, w->access.padding));
      continue;
    }
    if (IR_EXISTS(w->access.combine))
      amd_atomic(t, ir_string_attr(op, "combine"), "relaxed", "agent", pointer,
                 amd_pack(t, registers, members, 1 << run->bits));
    else
      amd_store(t, pointer, registers.at[i]);
    amd_end_if(t, branch, IR_NO_VALUE, IR_NO_VALUE);
  }
}

static void add_pairs_if_aligned(const window_t *w, MlirOperation op, const amd_vector_t *pair,
                                 ir_values_t registers) {
  ir_builder_t *b = w->t->b;
  int along = (uint8_t)pair->of[0].axis;
  // The low bits of every distance in bytes at which a row starts or ends.
  MlirValue bits = ir_mul_int(b, ir_or(b, w->lower[along], w->upper[along]), w->bytes);
  bits = ir_or(b, bits, ir_resize_signed(b, amd_scalar(w->t, w->access.origin), 32));
  for (int axis = 0; axis < w->access.rank; ++axis)
    if (axis != along && w->access.shape[axis] > 1)
      bits = ir_or(b, bits, ir_resize_signed(b, w->steps[axis], 32));
  MlirValue excess = ir_binary_int(b, OP_ANDI, bits, AMD_REGISTER_BYTES - 1);
  MlirOperation branch = ir_if_begin(b, ir_cmpi_int(b, IR_EQ, excess, 0));
  access_by_pointers(w, op, pair, registers);
  ir_else(b, &branch, IR_NONE);
  access_by_pointers(w, op, &(amd_vector_t){0}, registers);
  ir_if_end(b, branch, IR_NONE);
}

typedef struct {
  MlirValue resource;
  MlirValue offset;  // Of this thread's first element.
} buffer_t;

static bool decides_a_branch(MlirValue flag) {
  IR_FOR_EACH_USE(use, flag) {
    if (ir_is(mlirOpOperandGetOwner(use), OP_SCF_IF)) return true;
  }
  return false;
}

// The buffer starts at the lowest address of the block, which a negative stride puts before the
// origin, and ends with the highest real element. That spans under 2 GiB, so 32 bits are enough.
static buffer_t make_buffer(const window_t *w) {
  amd_thread_t *t = w->t;
  ir_builder_t *b = t->b;
  MlirValue start = ir_i32(b, 0);
  MlirValue end = ir_i32(b, w->bytes);
  for (int axis = 0; axis < w->access.rank; ++axis) {
    if (w->access.shape[axis] == 1) continue;
    MlirValue last = ir_add_int(b, w->upper[axis], -1);
    MlirValue step = ir_resize_signed(b, w->steps[axis], 32);
    MlirValue back = ir_clamp(b, step, ir_i32(b, INT32_MIN), ir_i32(b, 0));
    start = ir_add(b, start, ir_mul(b, back, last));
    end = ir_add(b, end, ir_mul(b, ir_sub(b, step, back), last));
  }
  MlirValue size = ir_select(b, w->active, ir_sub(b, end, start), ir_i32(b, 0));
  // LLVM may merge the choice into a branch on the same flag, and forget that all lanes agree.
  if (!access_is_always_enabled(&w->access) && decides_a_branch(w->access.enabled))
    size = amd_uniform(t, size);
  MlirValue base = ir_add(b, amd_scalar(t, w->access.origin), ir_resize_signed(b, start, 64));
  MlirValue resource =
      llvm_intrinsic(b, "llvm.amdgcn.make.buffer.rsrc",
                     IR_VALUES(amd_global(t, base), ir_int(b, ir_int_type(b, 16), 0),
                               ir_resize_unsigned(b, size, 64), ir_i32(b, RAW_BUFFER_FLAGS)),
                     amd_type(t, "!llvm.ptr<8>"));
  // The instructions can add constants to the offset. Hoisted out of a loop, each sum would take a
  // register.
  return (buffer_t){resource, amd_anchor(t, ir_sub(b, thread_offset(w, 32), start))};
}

// Buffer instructions move integers.
static MlirType transfer_type(ir_builder_t *b, int bytes) {
  if (bytes <= AMD_REGISTER_BYTES) return ir_int_type(b, 8 * bytes);
  return ir_vector_type(bytes / AMD_REGISTER_BYTES, ir_int_type(b, 32));
}

static void write_vector(const window_t *w, buffer_t at, MlirValue vector) {
  ir_builder_t *b = w->t->b;
  if (ir_bits(w->element) == 1) vector = ir_resize_unsigned(b, vector, 8);
  MlirType type = transfer_type(b, (int)ir_element_count(ir_type(vector)) * w->bytes);
  MlirValue zero = ir_i32(b, 0);
  llvm_intrinsic(b, "llvm.amdgcn.raw.ptr.buffer.store",
                 IR_VALUES(amd_bitcast(w->t, vector, type), at.resource, at.offset, zero, zero),
                 IR_NO_TYPE);
}

static MlirValue read_vector(const window_t *w, buffer_t at, int count) {
  ir_builder_t *b = w->t->b;
  MlirValue zero = ir_i32(b, 0);
  MlirValue raw = llvm_intrinsic(b, "llvm.amdgcn.raw.ptr.buffer.load",
                                 IR_VALUES(at.resource, at.offset, zero, zero),
                                 transfer_type(b, count * w->bytes));
  bool is_boolean = ir_bits(w->element) == 1;
  MlirType element = is_boolean ? ir_int_type(b, 8) : w->element;
  MlirValue vector = amd_bitcast(w->t, raw, count > 1 ? ir_vector_type(count, element) : element);
  return is_boolean ? ir_cmpi_int(b, IR_NE, vector, 0) : vector;
}

static MlirValue offset_or_nowhere(const window_t *w, MlirValue own, const amd_point_t *point) {
  ir_builder_t *b = w->t->b;
  MlirValue within = is_within(w, point, w->range_axis);
  MlirValue nowhere = ir_i32(b, NOWHERE);
  MlirValue rest = register_offset(w, point, 32);
  // Added last, a constant goes into the instruction, and registers of one row share the choice.
  int64_t constant = 0;
  if (ir_match_int(rest, &constant) && constant >= 0 && constant < -NOWHERE - AMD_VECTOR_BYTES)
    return ir_add(b, ir_select(b, within, own, nowhere), rest);
  return ir_select(b, within, ir_add(b, own, rest), nowhere);
}

static void transfer(const window_t *w, const amd_vector_t *run, ir_values_t registers) {
  buffer_t buffer = make_buffer(w);
  int members[AMD_MAX_VECTOR];
  for (int i = 0; i < registers.count; ++i) {
    if (!amd_vector_from(&w->layout, run, i, members)) continue;
    amd_point_t point = amd_register_point(&w->layout, i);
    buffer_t at = {buffer.resource, offset_or_nowhere(w, buffer.offset, &point)};
    if (IR_EXISTS(w->access.value))
      write_vector(w, at, amd_pack(w->t, registers, members, 1 << run->bits));
    else
      amd_unpack(w->t, read_vector(w, at, 1 << run->bits), registers, members);
  }
}

static void transfer_singly(const window_t *w, ir_values_t registers) {
  transfer(w, &(amd_vector_t){0}, registers);
}

static void pad(const window_t *w, ir_values_t registers) {
  ir_builder_t *b = w->t->b;
  for (int i = 0; i < registers.count; ++i) {
    amd_point_t point = amd_register_point(&w->layout, i);
    MlirValue is_real = ir_and(b, w->active, is_within(w, &point, -1));
    registers.at[i] = ir_select(b, is_real, registers.at[i], amd_scalar(w->t, w->access.padding));
  }
}

// Does `work` if a rare condition holds. Otherwise loads stay as they are, perhaps still in flight.
static void amend_if(const window_t *w, MlirValue condition, const amd_vector_t *run,
                     void (*work)(const window_t *, ir_values_t), ir_values_t registers) {
  amd_thread_t *t = w->t;
  ir_values_t loaded = IR_EXISTS(w->access.value) ? IR_NONE : registers;
  ir_values_t before = amd_pack_all(t, &w->layout, run, loaded);
  MlirOperation branch = ir_if_begin(t->b, condition);
  // Keeps the work, and all that it computes from the thread's id, inside the branch.
  MlirValue id = t->id;
  t->id = amd_opaque(t, id, false);
  window_t rare = *w;
  for (int axis = 0; axis < w->access.rank; ++axis)
    rare.own[axis] = amd_thread_coordinate(t, &w->layout, axis);
  work(&rare, registers);
  t->id = id;
  ir_else(t->b, &branch, amd_pack_all(t, &w->layout, run, loaded));
  amd_unpack_all(t, &w->layout, run, ir_if_end(t->b, branch, before), loaded);
}

static void transfer_if_runs_are_whole(const window_t *w, const amd_vector_t *run,
                                       ir_values_t registers) {
  ir_builder_t *b = w->t->b;
  int axis = (uint8_t)run->of[0].axis;
  window_t wide = *w;
  wide.steps[axis] = ir_i64(b, w->bytes);
  MlirValue cut =
      ir_binary_int(b, OP_ANDI, ir_or(b, w->lower[axis], w->upper[axis]), (1 << run->bits) - 1);
  MlirValue are_whole =
      ir_and(b, ir_cmpi_int(b, IR_EQ, cut, 0), ir_cmpi(b, IR_EQ, w->steps[axis], wide.steps[axis]));
  wide.active = ir_and(b, w->active, are_whole);
  transfer(&wide, run, registers);
  amend_if(w, ir_not(b, are_whole), run, transfer_singly, registers);
}

// The hardware pads with zeros.
static void pad_unless_zero(const window_t *w, const amd_vector_t *run, ir_values_t registers) {
  ir_builder_t *b = w->t->b;
  MlirValue padding = amd_scalar(w->t, w->access.padding);
  if (!IR_EXISTS(ir_constant_of(padding))) {
    MlirValue bits = amd_bitcast(w->t, padding, ir_int_type(b, ir_bits(w->element)));
    amend_if(w, ir_cmpi_int(b, IR_NE, bits, 0), run, pad, registers);
  } else if (!IR_SAME(ir_constant_of(padding), ir_constant_of(ir_zero(b, w->element)))) {
    pad(w, registers);
  }
}

static void access_by_buffer(const window_t *w, MlirOperation op, ir_values_t registers) {
  amd_vector_t run =
      amd_run_along(&w->layout, (int)ir_int_attr(op, AMD_AXIS, -1), ir_int_attr(op, AMD_WIDTH, 1));
  if (ir_has_attr(op, AMD_UNSURE) && run.bits)
    transfer_if_runs_are_whole(w, &run, registers);
  else
    transfer(w, &run, registers);
  if (IR_EXISTS(w->access.value)) return;
  // LLVM would put loads off until they are needed, and mix them with the next tile's. They finish
  // in order, so the first tile would then wait for both.
  amd_pin_loads(w->t);
  if (!access_is_in_bounds(&w->access)) pad_unless_zero(w, &run, registers);
}

void amd_emit_access(amd_thread_t *t, MlirOperation op) {
  window_t w = window_of(t, op);
  ir_values_t registers =
      IR_EXISTS(w.access.value) ? amd_get(t, w.access.value) : amd_define(t, ir_result(op, 0));
  amd_vector_t pair =
      amd_run_along(&w.layout, access_contiguous_axis(&w.access), amd_adds_in_pairs(op) ? 2 : 1);
  if (ir_has_attr(op, AMD_WIDTH))
    access_by_buffer(&w, op, registers);
  else if (pair.bits)
    add_pairs_if_aligned(&w, op, &pair, registers);
  else
    access_by_pointers(&w, op, &(amd_vector_t){0}, registers);
  if (ir_has_attr(op, AMD_EARLY)) amd_issue_now(t);
}
