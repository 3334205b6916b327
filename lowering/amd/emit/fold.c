// td.reduce and td.scan. Both merge ever larger groups of elements, one coordinate bit at a time.
// The total of a group is kept in its first register, in every thread that has a part of it. The
// other half's total is in another register, in another lane, or comes from another wave by LDS.
#include "lowering/amd/emit/thread.h"
#include "lowering/amd/layout/shared.h"
#include "lowering/analysis/scalars.h"

typedef ir_values_t tuple_t;  // One element of each operand.

typedef struct {
  amd_thread_t *t;
  MlirOperation op;
  amd_layout_t layout;
  int axis, count;
  bool is_reversed, failed;
  op_t key_order;              // While totals are keys: the integer op that combines them.
  int stale_lanes;             // Only lanes with none of these bits have the right totals.
  tuple_t *totals, *prefixes;  // For each register; only scans have prefixes.
  // What the prefixes of each group have yet to take in, in the threads where there is something.
  tuple_t *carries;
  MlirValue *has_carry;
  MlirValue buffer;
} fold_t;

static tuple_t combine(fold_t *f, tuple_t earlier, tuple_t later) {
  if (f->key_order != OP_NONE) {
    tuple_t key = {0};
    VEC_PUSH(f->t->pass->arena, &key, ir_binary(f->t->b, f->key_order, earlier.at[0], later.at[0]));
    return key;
  }
  MlirBlock body = ir_body(f->op, 0);
  for (int i = 0; i < earlier.count; ++i) {
    amd_put(f->t, ir_argument(body, i), IR_VALUES(earlier.at[i]));
    amd_put(f->t, ir_argument(body, earlier.count + i), IR_VALUES(later.at[i]));
  }
  if (f->failed || !amd_emit_block(f->t, body)) {
    f->failed = true;
    return earlier;
  }
  tuple_t result = ir_operands(f->t->pass->arena, mlirBlockGetTerminator(body));
  for (int i = 0; i < result.count; ++i) result.at[i] = amd_scalar(f->t, result.at[i]);
  return result;
}

static int register_with(const fold_t *f, amd_point_t point, int64_t coordinate) {
  point.at[f->axis] = coordinate;
  return amd_register_at(&f->layout, &point);
}

static int64_t coordinate_of(const fold_t *f, int index) {
  return amd_register_point(&f->layout, index).at[f->axis];
}

static void fold_into(fold_t *f, int total, int index) {
  amd_point_t point = amd_register_point(&f->layout, index);
  MlirValue is_real = amd_is_inside(f->t, &f->layout, &point, f->axis);
  tuple_t sum = combine(f, f->totals[total], f->totals[index]);
  f->totals[total] = ir_select_each(f->t->b, is_real, sum, f->totals[total]);
}

// A float sum takes even and odd elements apart, so that packed instructions can do both.
static void fold_own_registers(fold_t *f) {
  bool in_pairs =
      ir_is(scalar_combiner(f->op), OP_ADDF) && amd_run_along(&f->layout, f->axis, 2).bits;
  for (int i = 0; i < f->count; ++i) {
    amd_point_t point = amd_register_point(&f->layout, i);
    int64_t first = in_pairs ? point.at[f->axis] & 1 : 0;
    if (point.at[f->axis] != first) fold_into(f, register_with(f, point, first), i);
  }
  for (int i = 0; in_pairs && i < f->count; ++i)
    if (coordinate_of(f, i) == 1)
      fold_into(f, register_with(f, amd_register_point(&f->layout, i), 0), i);
}

// LLVM quietens every float that comes from another lane before it takes a maximum, so a step is
// three instructions where an integer's is one. A key is an integer that is ordered like its f32.

// Turns the bits of a float into a key, or back.
static MlirValue flip_negatives(ir_builder_t *b, MlirValue bits) {
  MlirValue flip = ir_binary_int(b, OP_SHRUI, ir_binary_int(b, OP_SHRSI, bits, 31), 1);
  return ir_binary(b, OP_XORI, bits, flip);
}

static void use_keys_if_cheaper(fold_t *f, int step_count) {
  enum { STEPS_THAT_PAY = 5 };
  MlirOperation combiner = scalar_combiner(f->op);
  if (step_count < STEPS_THAT_PAY || ir_operand_count(f->op) != 1 ||
      !mlirTypeIsAF32(ir_type(f->totals[0].at[0])) ||
      !IR_IS_ANY(combiner, OP_MAXNUMF, OP_MINNUMF, OP_MAXIMUMF, OP_MINIMUMF))
    return;
  ir_builder_t *b = f->t->b;
  f->key_order = IR_IS_ANY(combiner, OP_MAXNUMF, OP_MAXIMUMF) ? OP_MAXSI : OP_MINSI;
  // NaN must always win or always lose. Both ends of the integers turn back into a NaN.
  int64_t nan_key = IR_IS_ANY(combiner, OP_MAXIMUMF, OP_MINNUMF) ? INT32_MAX : INT32_MIN;
  for (int i = 0; i < f->count; ++i) {
    if (coordinate_of(f, i) != 0) continue;
    MlirValue x = f->totals[i].at[0];
    f->totals[i].at[0] = ir_select(b, ir_cmpf(b, IR_F_UNO, x, x), ir_i32(b, nan_key),
                                   flip_negatives(b, ir_as_int(b, x)));
  }
}

// For each group's first register, the total that the thread across `step`'s bit has.

static tuple_t *from_other_lane(fold_t *f, const amd_fold_step_t *step) {
  tuple_t *others = ARENA_NEW(f->t->pass->arena, tuple_t, f->count);
  for (int i = 0; i < f->count; ++i) {
    if (coordinate_of(f, i) & step->done) continue;
    for (int j = 0; j < f->totals[i].count; ++j)
      VEC_PUSH(f->t->pass->arena, &others[i],
               amd_from_other_lane(f->t, f->totals[i].at[j], step->thread_bit));
  }
  return others;
}

static int64_t weigh_slots(const amd_fold_step_t *step, int64_t weights[AMD_MAX_THREAD_BITS]) {
  int64_t slots = 1;
  for (int i = 0; i < AMD_MAX_THREAD_BITS; ++i) {
    weights[i] = (step->slot_mask >> i) & 1 ? slots : 0;
    slots += weights[i];
  }
  return slots;
}

// Every thread writes its totals to its own slot, and reads those in slot `other`.
static tuple_t *through_slots(fold_t *f, const amd_fold_step_t *step, MlirValue other) {
  amd_thread_t *t = f->t;
  int64_t weights[AMD_MAX_THREAD_BITS];
  int64_t slots = weigh_slots(step, weights);
  MlirValue own = amd_weigh_id(t, weights);
  tuple_t *others = ARENA_NEW(t->pass->arena, tuple_t, f->count);
  for (int j = 0; j < ir_operand_count(f->op); ++j) {
    MlirType type = ir_type(f->totals[0].at[j]);
    int64_t used = 0;
    for (int i = 0; i < f->count; ++i) {
      if (coordinate_of(f, i) & step->done) continue;
      MlirValue row = amd_advance(t, f->buffer, ir_i32(t->b, used), type);
      amd_store(t, amd_advance(t, row, own, type), f->totals[i].at[j]);
      VEC_PUSH(t->pass->arena, &others[i], amd_advance(t, row, other, type));
      used += slots;
    }
    int64_t bytes = round_up(used * ir_element_bytes(type), AMD_VECTOR_BYTES);
    f->buffer = amd_advance(t, f->buffer, ir_i32(t->b, bytes), ir_int_type(t->b, 8));
  }
  amd_barrier(t);
  for (int i = 0; i < f->count; ++i)
    for (int j = 0; j < others[i].count; ++j)
      others[i].at[j] = amd_load(t, others[i].at[j], ir_type(f->totals[i].at[j]));
  return others;
}

static tuple_t *from_other_wave(fold_t *f, const amd_fold_step_t *step) {
  int64_t weights[AMD_MAX_THREAD_BITS];
  weigh_slots(step, weights);
  MlirValue own = amd_weigh_id(f->t, weights);
  return through_slots(f, step, ir_binary_int(f->t->b, OP_XORI, own, weights[step->thread_bit]));
}

// Makes lane bits supply the coordinate bits of `steps`, which bits of the wave number did.
static void bring_to_lanes(fold_t *f, const amd_fold_step_t *steps, int count) {
  int64_t weights[AMD_MAX_THREAD_BITS];
  weigh_slots(&steps[0], weights);
  for (int i = 0; i < count; ++i) {
    weights[steps[i].thread_bit] = weights[steps[i].wave_bit];
    weights[steps[i].wave_bit] = 0;
    amd_bit_t spare = f->layout.of[steps[i].thread_bit];
    f->layout.of[steps[i].thread_bit] = f->layout.of[steps[i].wave_bit];
    f->layout.of[steps[i].wave_bit] = spare;
  }
  f->totals = through_slots(f, &steps[0], amd_weigh_id(f->t, weights));
}

// Gives all lanes of a group the totals of its first.
static void refresh_lanes(fold_t *f) {
  int differing = AMD_LANES - 1 - (f->stale_lanes | amd_copy_mask(&f->layout)) % AMD_LANES;
  for (int i = 0; f->stale_lanes && i < f->count; ++i) {
    for (int j = 0; coordinate_of(f, i) == 0 && j < f->totals[i].count; ++j) {
      MlirValue *total = &f->totals[i].at[j];
      *total = differing ? amd_from_lane(f->t, *total, differing) : amd_uniform(f->t, *total);
    }
  }
  f->stale_lanes = 0;
}

// Two groups that a step merges.
typedef struct {
  tuple_t low, high;
  MlirValue has_high;  // False if the higher is all phantoms.
} halves_t;

static MlirValue has_high_half(fold_t *f, const amd_fold_step_t *step, int64_t start) {
  int64_t bit = INT64_C(1) << step->bit;
  int64_t varying = amd_thread_mask(&f->layout, f->axis) & ~step->done & ~bit;
  int64_t room = f->layout.shape.size[f->axis] - start - bit;
  ir_builder_t *b = f->t->b;
  if (varying < room || room <= 0) return ir_bool(b, room > 0);
  MlirValue own = ir_and(b, amd_thread_coordinate(f->t, &f->layout, f->axis), ir_i32(b, varying));
  return ir_cmpi_int(b, IR_ULT, own, room);
}

static bool is_sum(MlirOperation op) { return IR_IS_ANY(scalar_combiner(op), OP_ADDF, OP_ADDI); }

// Both threads of a pair must get the same total. Mostly that takes putting the halves in order.
static bool is_symmetric(MlirOperation op) {
  return is_sum(op) || (ir_is(op, OP_TD_REDUCE) && IR_EXISTS(scalar_combiner(op)));
}

static halves_t halves_at(fold_t *f, const amd_fold_step_t *step, int index, const tuple_t *others,
                          MlirValue is_high) {
  amd_point_t point = amd_register_point(&f->layout, index);
  int64_t start = point.at[f->axis];
  halves_t halves = {f->totals[index], f->totals[index], has_high_half(f, step, start)};
  if (!others) {
    if (!ir_equals_int(halves.has_high, 0))
      halves.high = f->totals[register_with(f, point, start | (INT64_C(1) << step->bit))];
  } else if (is_symmetric(f->op) && ir_equals_int(halves.has_high, 1)) {
    halves.high = others[index];
  } else if (!f->prefixes && step->thread_bit < AMD_LANE_BITS) {
    // That order is right for the lower lane, and no later step asks the higher one.
    halves.high = others[index];
    f->stale_lanes |= 1 << step->thread_bit;
  } else {
    halves.low = ir_select_each(f->t->b, is_high, others[index], f->totals[index]);
    halves.high = ir_select_each(f->t->b, is_high, f->totals[index], others[index]);
  }
  return halves;
}

// The half that a scan reaches second takes in the total of the other.
static MlirValue is_second(fold_t *f, const halves_t *halves, MlirValue is_high) {
  ir_builder_t *b = f->t->b;
  return f->is_reversed ? ir_and(b, ir_not(b, is_high), halves->has_high) : is_high;
}

static tuple_t extend_if(fold_t *f, MlirValue condition, tuple_t earlier, tuple_t prefix) {
  if (ir_equals_int(condition, 0)) return prefix;
  return ir_select_each(f->t->b, condition, combine(f, earlier, prefix), prefix);
}

// All the registers of a group take in the same totals from other threads. So those are combined
// first, and reach the registers once.
static void add_to_carry(fold_t *f, int group, MlirValue condition, tuple_t earlier) {
  ir_builder_t *b = f->t->b;
  if (is_sum(f->op)) {
    // To add nothing is cheaper than to keep track of whether there is something.
    MlirType type = ir_type(earlier.at[0]);
    MlirValue nothing = ir_is_float(type) ? ir_float(b, type, -0.0) : ir_zero(b, type);
    earlier = ir_select_each(b, condition, earlier, IR_VALUES(nothing));
    condition = ir_bool(b, true);
  }
  if (!IR_EXISTS(f->has_carry[group])) {
    f->carries[group] = earlier;
    f->has_carry[group] = condition;
    return;
  }
  tuple_t *carry = &f->carries[group];
  tuple_t both = ir_select_each(b, f->has_carry[group], combine(f, earlier, *carry), earlier);
  *carry = ir_select_each(b, condition, both, *carry);
  f->has_carry[group] = ir_or(b, f->has_carry[group], condition);
}

static void apply_carries(fold_t *f, int64_t done) {
  for (int i = f->count - 1; i >= 0; --i) {
    amd_point_t point = amd_register_point(&f->layout, i);
    int group = register_with(f, point, point.at[f->axis] & ~done);
    if (!IR_EXISTS(f->has_carry[group])) continue;
    f->prefixes[i] = extend_if(f, f->has_carry[group], f->carries[group], f->prefixes[i]);
    if (i == group) f->has_carry[group] = IR_NO_VALUE;
  }
}

static void extend_prefixes(fold_t *f, const amd_fold_step_t *step, const halves_t *halves,
                            const tuple_t *others, MlirValue is_high) {
  int64_t merged = step->done | (INT64_C(1) << step->bit);
  if (!others) apply_carries(f, step->done);
  for (int i = 0; i < f->count; ++i) {
    amd_point_t point = amd_register_point(&f->layout, i);
    int64_t at = point.at[f->axis];
    int group = register_with(f, point, at & ~merged);
    const halves_t *h = &halves[group];
    if (!others) {
      MlirValue condition = is_second(f, h, ir_bool(f->t->b, (at >> step->bit) & 1));
      f->prefixes[i] = extend_if(f, condition, f->is_reversed ? h->high : h->low, f->prefixes[i]);
    } else if (f->count == 1) {
      f->prefixes[i] = extend_if(f, is_second(f, h, is_high), others[i], f->prefixes[i]);
    } else if (i == group) {
      add_to_carry(f, group, is_second(f, h, is_high), others[i]);
    }
  }
}

static void take_step(fold_t *f, const amd_fold_step_t *step) {
  ir_builder_t *b = f->t->b;
  int64_t merged = step->done | (INT64_C(1) << step->bit);
  const tuple_t *others = NULL;
  MlirValue is_high = IR_NO_VALUE;
  if (step->thread_bit >= 0) {
    others = step->thread_bit < AMD_LANE_BITS ? from_other_lane(f, step) : from_other_wave(f, step);
    is_high = ir_cmpi_int(b, IR_NE, amd_id_bits(f->t, 1 << step->thread_bit), 0);
  }
  halves_t *halves = ARENA_NEW(b->arena, halves_t, f->count);
  for (int i = 0; i < f->count; ++i) {
    if (coordinate_of(f, i) & merged) continue;
    halves_t h = halves[i] = halves_at(f, step, i, others, is_high);
    tuple_t sum = f->is_reversed ? combine(f, h.high, h.low) : combine(f, h.low, h.high);
    f->totals[i] = ir_select_each(f->t->b, h.has_high, sum, h.low);
  }
  if (f->prefixes) extend_prefixes(f, step, halves, others, is_high);
}

static tuple_t *elements_of(fold_t *f) {
  tuple_t *tuples = ARENA_NEW(f->t->pass->arena, tuple_t, f->count);
  for (int i = 0; i < f->count; ++i)
    for (int j = 0; j < ir_operand_count(f->op); ++j)
      VEC_PUSH(f->t->pass->arena, &tuples[i], amd_get(f->t, ir_operand(f->op, j)).at[i]);
  return tuples;
}

static void define_results(fold_t *f) {
  for (int j = 0; j < ir_result_count(f->op); ++j) {
    MlirValue result = ir_result(f->op, j);
    MlirValue *next = amd_define(f->t, result).at;
    for (int i = 0; i < f->count; ++i) {
      if (f->prefixes) *next++ = f->prefixes[i].at[j];
      if (f->prefixes || coordinate_of(f, i) != 0) continue;
      MlirValue total = f->totals[i].at[j];
      if (ir_rank(ir_type(result)) == 0) total = amd_uniform(f->t, total);
      *next++ =
          f->key_order == OP_NONE ? total : ir_as_f32(f->t->b, flip_negatives(f->t->b, total));
    }
  }
}

bool amd_emit_fold(amd_thread_t *t, MlirOperation op) {
  fold_t f = {t,
              op,
              amd_layout_of(ir_operand(op, 0)),
              (int)ir_int_attr(op, "axis", 0),
              amd_get(t, ir_operand(op, 0)).count,
              ir_has_attr(op, "reverse"),
              .key_order = OP_NONE,
              .buffer = amd_buffer_of(t, op)};
  f.totals = elements_of(&f);
  amd_fold_step_t steps[AMD_MAX_FOLD_STEPS];
  int step_count = amd_fold_steps(op, steps);
  if (ir_is(op, OP_TD_SCAN)) {
    f.prefixes = elements_of(&f);
    f.carries = ARENA_NEW(t->pass->arena, tuple_t, f.count);
    f.has_carry = ARENA_NEW(t->pass->arena, MlirValue, f.count);
  } else {
    fold_own_registers(&f);
    use_keys_if_cheaper(&f, step_count);
  }
  for (int i = 0; i < step_count; ++i) {
    if (steps[i].bytes) refresh_lanes(&f);
    if (steps[i].bytes && steps[i].wave_bit) bring_to_lanes(&f, &steps[i], step_count - i);
    take_step(&f, &steps[i]);
  }
  if (f.prefixes) apply_carries(&f, -1);
  if (ir_rank(ir_type(ir_result(op, 0)))) refresh_lanes(&f);
  define_results(&f);
  return !f.failed;
}
