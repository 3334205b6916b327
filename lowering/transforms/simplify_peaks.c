// td-simplify-peaks: takes the tests for minus infinity and NaN out of a running maximum, where
// that changes no result. They lie on the longest path through each trip.
//
//   %m = arith.maxnumf %old, rowmax(%x)             %m = arith.maximumf %old, rowmax(%x)
//   %shift = arith.select (%m == -inf), 0, %m  =>   %shift = arith.maximumf %m, lowest
//   math.exp (%x - %shift)                          math.exp (%x - %shift)
//
// Needs:    the middle layer.
// Promises: the same results, bit for bit. Where the peak is minus infinity, so is all that the
//           shift is taken from, whatever finite number it is. And a peak lets NaN through only if
//           all that is computed from it is NaN anyway in a row with a NaN score.
#include <float.h>

#include "lowering/analysis/axes.h"
#include "lowering/analysis/loop.h"
#include "lowering/analysis/recurrence.h"
#include "lowering/analysis/scalars.h"
#include "lowering/transforms/passes.h"

enum { MAX_DEPTH = 8 };  // Of the formulas that are followed behind a loop.

typedef struct {
  arena_t *arena;
  map_t recurrences;  // By loop.
} simplifier_t;

// The ops that give NaN wherever an operand is NaN.
static bool keeps_nan(MlirOperation op) {
  return IR_IS_ANY(op, OP_ADDF, OP_SUBF, OP_MULF, OP_DIVF, OP_LOG, OP_LOG2, OP_EXP, OP_EXP2);
}

// Whether `value` is NaN wherever the sums of `peak` are, after `loop`.
static bool follows_sums(MlirValue value, MlirOperation loop, const peak_t *peak, int depth) {
  VEC_FOR_EACH(position, peak->sums)
    if (IR_SAME(value, ir_result(loop, position))) return true;
  MlirOperation op = ir_producer(value);
  for (int i = 0; depth < MAX_DEPTH && keeps_nan(op) && i < ir_operand_count(op); ++i)
    if (follows_sums(ir_operand(op, i), loop, peak, depth + 1)) return true;
  return false;
}

// Whether nobody can tell if `value` is NaN in the rows where the sums of `peak` are.
static bool is_hidden_by_sums(const simplifier_t *s, MlirValue value, MlirOperation loop,
                              const peak_t *peak, int depth);

// Whether `next` takes over the peak and all its sums from `loop`, and hides it in turn.
static bool is_hidden_by_loop(const simplifier_t *s, MlirOperation next, int position,
                              MlirOperation loop, const peak_t *peak) {
  const recurrence_t *recurrence = map_get(&s->recurrences, next.ptr);
  if (!recurrence) return false;
  VEC_FOR_EACH(own, recurrence->peaks) {
    if (own.position != position) continue;
    VEC_FOR_EACH(sum, own.sums)
      if (!follows_sums(loop_initial(next, sum), loop, peak, MAX_DEPTH)) return false;
    return is_hidden_by_sums(s, ir_result(next, position), next, &own, 0);
  }
  return false;
}

static bool is_hidden_by_sums(const simplifier_t *s, MlirValue value, MlirOperation loop,
                              const peak_t *peak, int depth) {
  if (follows_sums(value, loop, peak, 0)) return true;
  IR_FOR_EACH_USE(use, value) {
    MlirOperation user = mlirOpOperandGetOwner(use);
    int position = (int)mlirOpOperandGetOperandNumber(use) - LOOP_FIRST_INITIAL;
    bool is_hidden = keeps_nan(user) ? depth < MAX_DEPTH && is_hidden_by_sums(s, ir_result(user, 0),
                                                                              loop, peak, depth + 1)
                                     : is_hidden_by_loop(s, user, position, loop, peak);
    if (!is_hidden) return false;
  }
  return true;
}

static void make_maximum(arena_t *arena, MlirOperation op) {
  ir_builder_t b = ir_builder_before(arena, op);
  ir_replace_with(op, ir_binary(&b, OP_MAXIMUMF, ir_operand(op, 0), ir_operand(op, 1)));
}

// Repeats the views that lead from the guard to `shift`, on `floor` instead. Null if there is more
// on the way than views.
static MlirValue with_floor(ir_builder_t *b, MlirValue shift, MlirValue floor) {
  MlirOperation op = ir_producer(shift);
  if (!axes_is_view(op)) return IR_SAME(ir_type(shift), ir_type(floor)) ? floor : IR_NO_VALUE;
  map_t map = {b->arena};
  MlirValue source = with_floor(b, ir_operand(op, 0), floor);
  if (!IR_EXISTS(source)) return IR_NO_VALUE;
  ir_map(&map, ir_operand(op, 0), source);
  return ir_result(ir_clone(b, op, &map), 0);
}

static void replace_guards(arena_t *arena, const peak_t *peak) {
  MlirValue after = ir_result(peak->max, 0);
  if (peak->scale.count || peak->carries_guard || !peak->shifts.count ||
      ir_bits(ir_type(after)) != 32)
    return;
  ir_builder_t b = ir_builder_after(arena, peak->max);
  MlirValue floor = ir_binary(&b, OP_MAXIMUMF, after, ir_float_like(&b, after, -FLT_MAX));
  VEC_FOR_EACH(subtraction, peak->shifts) {
    b = ir_builder_before(arena, subtraction);
    MlirValue shift = with_floor(&b, ir_operand(subtraction, 1), floor);
    if (IR_EXISTS(shift)) mlirOperationSetOperand(subtraction, 1, shift);
  }
}

static bool simplify_peaks(pass_t *pass, MlirOperation function) {
  simplifier_t s = {pass->arena, {pass->arena}};
  ir_ops_t loops = {0};
  VEC_FOR_EACH(loop, ir_collect(pass->arena, function, OP_SCF_FOR)) {
    recurrence_t *recurrence = ARENA_NEW(pass->arena, recurrence_t, 1);
    if (!recurrence_match(pass->arena, loop, false, recurrence)) continue;
    map_set(&s.recurrences, loop.ptr, recurrence);
    VEC_PUSH(pass->arena, &loops, loop);
  }
  VEC_FOR_EACH(loop, loops) {
    const recurrence_t *recurrence = map_get(&s.recurrences, loop.ptr);
    VEC_FOR_EACH(peak, recurrence->peaks) {
      replace_guards(pass->arena, &peak);
      // Another peak, or a plain sum, may use the same reduction.
      if (recurrence->peaks.count > 1 || ir_use_count(ir_result(peak.reduce, 0)) > 1 ||
          !ir_is(peak.max, OP_MAXNUMF) || peak.may_hide_nan || peak.carries_guard ||
          !is_hidden_by_sums(&s, ir_result(loop, peak.position), loop, &peak, 0))
        continue;
      make_maximum(pass->arena, scalar_combiner(peak.reduce));
      make_maximum(pass->arena, peak.max);
    }
  }
  return true;
}

const pass_info_t pass_simplify_peaks = {"td-simplify-peaks",
                                         "Take needless tests out of running maxima",
                                         .on_function = simplify_peaks};
