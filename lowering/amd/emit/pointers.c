// Accesses through pointers: one instruction for each register, in the lanes that its mask allows.
// With a tile.runs, one instruction moves a vector of registers, where tests at run time allow.
#include "lowering/amd/emit/thread.h"
#include "lowering/analysis/effects.h"
#include "lowering/analysis/pointer_access.h"
#include "lowering/llvm/ops.h"

static MlirValue update_atomically(amd_thread_t *t, const pointer_access_t *a, MlirValue pointer,
                                   MlirValue value) {
  return amd_atomic(t, effect_atomic_kind(a->op), ir_string_attr(a->op, "ordering"), "agent",
                    pointer, value);
}

static MlirValue access_one(amd_thread_t *t, const pointer_access_t *a, MlirValue pointer,
                            int index) {
  if (!IR_EXISTS(a->value)) {
    MlirValue loaded = amd_load(t, pointer, amd_register_type(t, a->element));
    if (ir_has_attr(a->op, ACCESS_VOLATILE)) llvm_mark_volatile(loaded);
    return loaded;
  }
  MlirValue value = amd_get(t, a->value).at[index];
  if (ir_is(a->op, OP_TD_ATOMIC)) return update_atomically(t, a, pointer, value);
  const char *ordering = ir_string_attr(a->op, "ordering");
  if (IR_EXISTS(a->expected))
    return amd_compare_and_swap(t, ordering, pointer, amd_get(t, a->expected).at[index], value);
  amd_store(t, pointer, value);
  return IR_NO_VALUE;
}

static MlirValue fill_at(amd_thread_t *t, const pointer_access_t *a, int index) {
  if (IR_EXISTS(a->fill)) return amd_get(t, a->fill).at[index];
  return ir_result_count(a->op) ? ir_zero(t->b, amd_register_type(t, a->element)) : IR_NO_VALUE;
}

static MlirValue is_active(amd_thread_t *t, const pointer_access_t *a, const amd_layout_t *layout,
                           int index) {
  amd_point_t point = amd_register_point(layout, index);
  MlirValue takes_part =
      ir_is(a->op, OP_TD_GATHER) ? ir_bool(t->b, true) : amd_has_first_copy(t, layout);
  MlirValue active = ir_and(t->b, takes_part, amd_is_real(t, layout, &point));
  return IR_EXISTS(a->mask) ? ir_and(t->b, active, amd_get(t, a->mask).at[index]) : active;
}

// The registers of a `run` lie side by side in memory, so only the first needs an address.
static void access_singly(amd_thread_t *t, const pointer_access_t *a, const amd_layout_t *layout,
                          const amd_vector_t *run, ir_values_t results) {
  int members[AMD_MAX_VECTOR];
  for (int i = 0; i < amd_register_count(layout); ++i) {
    if (!amd_vector_from(layout, run, i, members)) continue;
    for (int j = 0; j < 1 << run->bits; ++j) {
      MlirValue active = is_active(t, a, layout, members[j]);
      MlirValue fill = fill_at(t, a, members[j]);
      MlirOperation branch = amd_if(t, active);
      MlirValue pointer = amd_global(t, amd_get(t, a->pointers).at[i]);
      if (j) pointer = amd_advance(t, pointer, ir_i32(t->b, j), amd_register_type(t, a->element));
      MlirValue value = amd_end_if(t, branch, access_one(t, a, pointer, members[j]), fill);
      if (results.count) results.at[members[j]] = value;
    }
  }
}

// Whether the pointers of one of this thread's vectors are not neighbours.
static MlirValue has_short_run(amd_thread_t *t, const pointer_access_t *a,
                               const amd_layout_t *layout, const amd_vector_t *run) {
  ir_values_t lengths = amd_get(t, ir_operand(ir_producer(a->pointers), RUNS_LENGTHS));
  MlirValue found = ir_bool(t->b, false);
  int members[AMD_MAX_VECTOR];
  for (int i = 0; i < lengths.count; ++i)
    if (amd_vector_from(layout, run, i, members) &&
        !ir_equals_int(lengths.at[i], pointer_access_period(a->op)))
      found = ir_or(t->b, found, ir_cmpi_int(t->b, IR_SLT, lengths.at[i], 1 << run->bits));
  return found;
}

// Whether the mask allows only part of one of them.
static MlirValue has_split_mask(amd_thread_t *t, const pointer_access_t *a,
                                const amd_layout_t *layout, const amd_vector_t *run) {
  ir_values_t mask =
      IR_EXISTS(a->mask) && !ir_has_attr(a->op, AMD_LEVEL_MASK) ? amd_get(t, a->mask) : IR_NONE;
  MlirValue found = ir_bool(t->b, false);
  int members[AMD_MAX_VECTOR];
  for (int i = 0; i < mask.count; ++i) {
    if (!amd_vector_from(layout, run, i, members)) continue;
    for (int j = 1; j < 1 << run->bits; ++j)
      if (!IR_SAME(mask.at[i], mask.at[members[j]]))
        found = ir_or(t->b, found, ir_binary(t->b, OP_XORI, mask.at[i], mask.at[members[j]]));
  }
  return found;
}

// An atomic needs its whole vector in one aligned word.
static MlirValue has_unaligned_atomic(amd_thread_t *t, const pointer_access_t *a,
                                      const amd_layout_t *layout, const amd_vector_t *run) {
  if (!ir_is(a->op, OP_TD_ATOMIC)) return ir_bool(t->b, false);
  MlirValue bits = ir_i32(t->b, 0);
  int members[AMD_MAX_VECTOR];
  for (int i = 0; i < amd_register_count(layout); ++i)
    if (amd_vector_from(layout, run, i, members))
      bits = ir_or(t->b, bits, ir_resize_unsigned(t->b, amd_get(t, a->pointers).at[i], 32));
  return ir_cmpi_int(t->b, IR_NE, ir_binary_int(t->b, OP_ANDI, bits, AMD_REGISTER_BYTES - 1), 0);
}

static MlirValue access_vector(amd_thread_t *t, const pointer_access_t *a, MlirValue pointer,
                               MlirType type, const int *members) {
  if (!IR_EXISTS(a->value)) return llvm_load(t->b, pointer, type);
  MlirValue value = amd_pack(t, amd_get(t, a->value), members, (int)ir_element_count(type));
  if (ir_is(a->op, OP_TD_ATOMIC)) return update_atomically(t, a, pointer, value);
  llvm_store(t->b, pointer, value);
  return IR_NO_VALUE;
}

// Returns the vectors that it reads. It leaves out the mask unless `is_masked`.
static ir_values_t access_runs(amd_thread_t *t, const pointer_access_t *a,
                               const amd_layout_t *layout, const amd_vector_t *run,
                               bool is_masked) {
  int width = 1 << run->bits;
  MlirType type = ir_vector_type(width, amd_register_type(t, a->element));
  ir_values_t vectors = {0};
  int members[AMD_MAX_VECTOR];
  for (int i = 0; i < amd_register_count(layout); ++i) {
    if (!amd_vector_from(layout, run, i, members)) continue;
    MlirValue pointer = amd_global(t, amd_get(t, a->pointers).at[i]);
    MlirValue fill =
        IR_EXISTS(a->fill) ? amd_pack(t, amd_get(t, a->fill), members, width) : ir_zero(t->b, type);
    MlirOperation branch = is_masked ? amd_if(t, is_active(t, a, layout, i)) : IR_NO_OP;
    MlirValue read = amd_end_if(t, branch, access_vector(t, a, pointer, type, members), fill);
    if (IR_EXISTS(read)) VEC_PUSH(t->b->arena, &vectors, read);
  }
  return vectors;
}

// A masked load first fills its registers. Most waves have nothing masked, and can skip that.
static ir_values_t access_whole_runs(amd_thread_t *t, const pointer_access_t *a,
                                     const amd_layout_t *layout, const amd_vector_t *run) {
  enum { FILL_BYTES_THAT_PAY = 32 };
  if (IR_EXISTS(a->value) || !IR_EXISTS(a->mask) ||
      amd_register_count(layout) * ir_element_bytes(a->element) < FILL_BYTES_THAT_PAY)
    return access_runs(t, a, layout, run, true);
  MlirValue all = ir_bool(t->b, true);
  int members[AMD_MAX_VECTOR];
  for (int i = 0; i < amd_register_count(layout); ++i)
    if (amd_vector_from(layout, run, i, members))
      all = ir_and(t->b, all, is_active(t, a, layout, i));
  MlirOperation branch = ir_if_begin(t->b, amd_in_any_lane(t, ir_not(t->b, all)));
  ir_else(t->b, &branch, access_runs(t, a, layout, run, true));
  return ir_if_end(t->b, branch, access_runs(t, a, layout, run, false));
}

// `index` again, by copies of the arithmetic behind it. They start from an id that LLVM cannot
// see through, so it neither shares them with code outside the branch nor hoists them out of it.
static MlirValue compute_again(amd_thread_t *t, map_t *copies, MlirValue index, int depth) {
  MlirOperation op = ir_producer(index);
  if (map_get(copies, index.ptr) || depth == 0 || !ir_has(op, TRAIT_ARITH))
    return ir_mapped(copies, index);
  bool varies = false;
  VEC_FOR_EACH(operand, ir_operands(t->pass->arena, op))
    varies |= !IR_SAME(compute_again(t, copies, operand, depth - 1), operand);
  if (varies)
    ir_clone(t->b, op, copies);
  else
    ir_map(copies, index, index);
  return ir_mapped(copies, index);
}

// Does access_singly with addresses that cost nothing unless it runs.
static void access_apart(amd_thread_t *t, const pointer_access_t *a, const amd_layout_t *layout,
                         const amd_vector_t *run, ir_values_t results) {
  enum { DEPTH = 24 };
  map_t copies = {t->pass->arena};
  ir_map(&copies, t->id, amd_opaque(t, t->id, false));
  ir_values_t usual = amd_get(t, a->pointers);
  ir_values_t rare = {0};
  int members[AMD_MAX_VECTOR];
  for (int i = 0; i < usual.count; ++i) {
    bool is_needed_anyway = amd_vector_from(layout, run, i, members);
    VEC_PUSH(t->pass->arena, &rare,
             is_needed_anyway ? usual.at[i] : compute_again(t, &copies, usual.at[i], DEPTH));
  }
  amd_put(t, a->pointers, rare);
  access_singly(t, a, layout, &(amd_vector_t){0}, results);
  amd_put(t, a->pointers, usual);
}

// Begins a branch that moves single elements if `is_needed` in any lane, and leaves its other arm
// open. The wave chooses as one, so that it never pays for both. Null if it is never needed.
static MlirOperation singly_if(amd_thread_t *t, MlirValue is_needed, const pointer_access_t *a,
                               const amd_vector_t *run, bool is_contiguous, ir_values_t results) {
  if (ir_equals_int(is_needed, 0)) return IR_NO_OP;
  amd_layout_t layout = amd_layout_of(a->pointers);
  MlirOperation branch = ir_if_begin(t->b, amd_in_any_lane(t, is_needed));
  if (is_contiguous)
    access_singly(t, a, &layout, run, results);
  else
    access_apart(t, a, &layout, run, results);
  ir_else(t->b, &branch, amd_pack_all(t, &layout, run, results));
  return branch;
}

void amd_emit_pointer_access(amd_thread_t *t, MlirOperation op) {
  pointer_access_t a = pointer_access_of(op);
  amd_layout_t layout = amd_layout_of(a.pointers);
  ir_values_t results = ir_result_count(op) ? amd_define(t, ir_result(op, 0)) : IR_NONE;
  amd_vector_t run = amd_run_along(&layout, pointer_access_run_axis(op), pointer_access_period(op));
  if (run.bits) {
    MlirOperation apart =
        singly_if(t, has_short_run(t, &a, &layout, &run), &a, &run, false, results);
    MlirValue is_split = has_split_mask(t, &a, &layout, &run);
    is_split = ir_or(t->b, is_split, has_unaligned_atomic(t, &a, &layout, &run));
    MlirOperation ragged = singly_if(t, is_split, &a, &run, true, results);
    ir_values_t vectors = access_whole_runs(t, &a, &layout, &run);
    if (IR_EXISTS(ragged)) vectors = ir_if_end(t->b, ragged, vectors);
    if (IR_EXISTS(apart)) vectors = ir_if_end(t->b, apart, vectors);
    amd_unpack_all(t, &layout, &run, vectors, results);
  } else {
    access_singly(t, &a, &layout, &run, results);
  }
  if (ir_has_attr(op, AMD_SHARED)) amd_share_first_copy(t, op, ir_result(op, 0));
}
