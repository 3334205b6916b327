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
  tuple_t *totals, *prefixes;  // For each register; only scans have prefixes.
  MlirValue buffer;
} fold_t;

static tuple_t combine(fold_t *f, tuple_t earlier, tuple_t later) {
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

static void fold_own_registers(fold_t *f) {
  for (int i = 0; i < f->count; ++i) {
    amd_point_t point = amd_register_point(&f->layout, i);
    if (point.at[f->axis] == 0) continue;
    tuple_t *total = &f->totals[register_with(f, point, 0)];
    MlirValue is_real = amd_is_inside(f->t, &f->layout, &point, f->axis);
    *total = ir_select_each(f->t->b, is_real, combine(f, *total, f->totals[i]), *total);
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

static tuple_t *from_other_wave(fold_t *f, const amd_fold_step_t *step) {
  amd_thread_t *t = f->t;
  int64_t weights[AMD_MAX_THREAD_BITS] = {0};
  int64_t slots = 1;
  for (int i = 0; i < f->layout.thread_bits; ++i) {
    if (!((step->slot_mask >> i) & 1)) continue;
    weights[i] = slots;
    slots *= 2;
  }
  MlirValue own = amd_weigh_id(t, weights, false);
  MlirValue other = ir_binary_int(t->b, OP_XORI, own, weights[step->thread_bit]);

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

// Both threads of a pair must get the same total. Mostly that takes putting the halves in order.
static bool is_symmetric(MlirOperation op) {
  return ir_is(op, OP_TD_REDUCE) && IR_EXISTS(scalar_combiner(op));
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
  } else {
    halves.low = ir_select_each(f->t->b, is_high, others[index], f->totals[index]);
    halves.high = ir_select_each(f->t->b, is_high, f->totals[index], others[index]);
  }
  return halves;
}

// The half that a scan reaches second takes in the total of the other.
static void extend_prefix(fold_t *f, tuple_t *prefix, const halves_t *halves, MlirValue is_high) {
  ir_builder_t *b = f->t->b;
  if (ir_equals_int(is_high, f->is_reversed)) return;
  MlirValue is_second = f->is_reversed ? ir_and(b, ir_not(b, is_high), halves->has_high) : is_high;
  *prefix =
      ir_select_each(f->t->b, is_second,
                     combine(f, f->is_reversed ? halves->high : halves->low, *prefix), *prefix);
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
  for (int i = 0; f->prefixes && i < f->count; ++i) {
    amd_point_t point = amd_register_point(&f->layout, i);
    int64_t at = point.at[f->axis];
    extend_prefix(f, &f->prefixes[i], &halves[register_with(f, point, at & ~merged)],
                  others ? is_high : ir_bool(b, (at >> step->bit) & 1));
  }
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
      if (f->prefixes)
        *next++ = f->prefixes[i].at[j];
      else if (coordinate_of(f, i) == 0)
        *next++ =
            ir_rank(ir_type(result)) ? f->totals[i].at[j] : amd_uniform(f->t, f->totals[i].at[j]);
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
              .buffer = amd_buffer_of(t, op)};
  f.totals = elements_of(&f);
  if (ir_is(op, OP_TD_SCAN))
    f.prefixes = elements_of(&f);
  else
    fold_own_registers(&f);
  amd_fold_step_t steps[AMD_MAX_FOLD_STEPS];
  int step_count = amd_fold_steps(op, steps);
  for (int i = 0; i < step_count; ++i) take_step(&f, &steps[i]);
  define_results(&f);
  return !f.failed;
}
