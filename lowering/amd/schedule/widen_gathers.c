// td-amd-widen-gathers: finds the gathers and scatters whose pointers are contiguous in runs along
// one axis, as with rows from a table, so that a thread can move several elements with one address.
//
//   %p = td.add_ptr %rows, %columns          %runs = tile.runs %p steps %ones lengths <8 or 1>
//   %x = td.gather %p : <16x64 x f16>   =>             axis 1 {period = 8}
//                                            %x = td.gather %runs
//
// Atomic sums of 16-bit floats get runs too, of two elements.
//
// Needs:    td-pipeline-loops, which would part an access from its runs.
// Promises: the same accesses. The period is the width to use. A length is that width if so many
//           pointers are neighbours, and else 1; it leaves the mask out, which the emitter tests
//           unless the access is marked amd.level_mask.
#include "lowering/amd/layout/good_layouts.h"
#include "lowering/amd/passes.h"
#include "lowering/analysis/aligned_runs.h"
#include "lowering/analysis/pointer_access.h"
#include "lowering/analysis/remarks.h"
#include "lowering/analysis/runs.h"

// A wide access keeps its narrow form as a fallback. So that this takes no kernel near the limits
// on a thread's program, only so many of a thread's elements are widened: in one access, and in
// all.
enum { MOST_IN_ACCESS = 128, MOST_IN_KERNEL = 512 };

// How many elements along `axis` one instruction should move.
static int64_t width_along(arena_t *arena, const pointer_access_t *a, int axis) {
  int64_t bytes = ir_is(a->op, OP_TD_ATOMIC) ? AMD_REGISTER_BYTES : AMD_VECTOR_BYTES;
  int64_t width = min64(bytes / ir_element_bytes(a->element),
                        largest_power_of_two_in(ir_size(ir_type(a->pointers), axis)));
  int64_t period = 0;
  if (width == 1 || !runs_are_contiguous(arena, a->op, axis, &period)) return 1;
  return period ? min64(width, period) : width;
}

static void attach_runs(arena_t *arena, const pointer_access_t *a, int axis, int64_t width) {
  ir_builder_t b = ir_builder_before(arena, a->op);
  MlirType type = ir_with_int_element(ir_type(a->pointers), 64);
  MlirValue ones = ir_int(&b, type, 1);
  runs_finder_t f = runs_finder(&b, a->pointers, axis);
  f.size = width;
  f.is_yes_or_no = true;
  runs_t runs;
  runs_find_contiguous(&f, a->pointers, axis, &runs);
  MlirValue lengths = ir_int(&b, type, width);
  if (IR_EXISTS(runs.length)) lengths = ir_select(&b, runs.length, lengths, ones);
  MlirValue marked = IR_CREATE_VALUE(
      &b, OP_TILE_RUNS, IR_VALUES(a->pointers, ones, lengths), IR_TYPES(ir_type(a->pointers)),
      IR_ATTRS({"axis", ir_i32_attr(&b, axis)}, {"period", ir_i64_attr(&b, width)}));
  mlirOperationSetOperand(a->op, 0, marked);
  runs_erase_unused(&b, ir_producer(ones));
}

// `share` is how many of its elements each thread has.
static bool widen(pass_t *pass, MlirOperation op, int64_t share) {
  pointer_access_t a = pointer_access_of(op);
  MlirType type = ir_type(a.pointers);
  if (share < 2 || ir_bits(a.element) == 1 || ir_has_attr(op, ACCESS_VOLATILE)) return false;
  for (int axis = ir_rank(type) - 1; axis >= 0; --axis) {
    int64_t width = min64(width_along(pass->arena, &a, axis), INT64_C(1) << floor_log2(share));
    if (width == 1) continue;
    attach_runs(pass->arena, &a, axis, width);
    map_t analyses = {pass->arena};  // They would not survive the ops that come and go.
    if (IR_EXISTS(a.mask) && aligned_runs_are_level(ranges_in(&analyses, mlirOperationGetBlock(op)),
                                                    a.mask, axis, width))
      ir_set_flag(op, AMD_LEVEL_MASK);
    const char *kind = ir_is(op, OP_TD_GATHER) ? "load" : "store";
    pass_remark(pass, op, "%s %s: in runs of up to %d along axis %d",
                ir_is(op, OP_TD_ATOMIC) ? "atomic" : kind,
                remark_block(pass->arena, ir_with_element(type, a.element)), (int)width, axis);
    return true;
  }
  return false;
}

static bool widen_gathers(pass_t *pass, MlirOperation function) {
  amd_config_t config = amd_config(pass);
  if (config.wide_offsets) return true;
  bool only_copies = amd_only_copies(pass->arena, function);
  int64_t room = MOST_IN_KERNEL;
  VEC_FOR_EACH(op, ir_collect(pass->arena, function, OP_ANY)) {
    if (ir_is(op, OP_TD_ATOMIC) ? !amd_adds_in_pairs(op)
                                : !IR_IS_ANY(op, OP_TD_GATHER, OP_TD_SCATTER))
      continue;
    int64_t share = ir_element_count(ir_type(ir_operand(op, 0))) >> config.thread_bits;
    if (only_copies)
      share = max64(share, min64(AMD_MAX_VECTOR,
                                 ir_element_count(ir_type(ir_operand(op, 0))) >> AMD_LANE_BITS));
    if (share <= min64(room, MOST_IN_ACCESS) && widen(pass, op, share)) room -= share;
  }
  return true;
}

const pass_info_t pass_amd_widen_gathers = {"td-amd-widen-gathers",
                                            "Let gathers and scatters move neighbours at once",
                                            .on_function = widen_gathers};
