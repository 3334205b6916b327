// td-ascend-batch-trips: chooses how td-batch-trips regroups loops. A rescaled sum of dots cannot
// stay in L0C, so each trip sends its product through the cube's slowest pipe. Longer steps send
// fewer, but take longer to fill the pipeline. So a loop gets several lengths, and runs in the
// longest that its trip count repays.
//
//   scf.for step 64   =>   scf.for step 512    // If there are enough trips.
//                          scf.for step 256    // What is left.
//                          scf.for step 64
//
// Needs:    the middle layer.
// Promises: those of td-batch-trips. The setting `batch` replaces the choice.
#include "lowering/transforms/batch_trips.h"

#include "lowering/analysis/access.h"
#include "lowering/analysis/axes.h"
#include "lowering/analysis/axis_classes.h"
#include "lowering/analysis/dot.h"
#include "lowering/analysis/loop.h"
#include "lowering/ascend/machine.h"
#include "lowering/ascend/passes.h"
#include "lowering/ascend/window.h"
#include "lowering/transforms/passes.h"

enum {
  USUAL_LENGTH = 256,          // Longer steps pay only while the cube's stores are the limit.
  MAX_SCORES = 128 * 512,      // In a step. They set the size of the rings.
  MAX_UNCUT_BYTES = 16 * KIB,  // Of scores that cannot be cut into strips of rows.
  MAX_LIGHT_OPS = 2,           // On the scores, before the recurrence takes them.
};

// A step's length, how many terms a loop must have to run in such steps, and how many they leave to
// shorter ones. The cube is idle while the last step drains, so that one should be short.
static const struct {
  int64_t length, least, spare;
} steps[] = {{512, 3072, USUAL_LENGTH}, {USUAL_LENGTH, USUAL_LENGTH}, {128, 128}};

// What the vector cores do with the terms before the recurrence takes them.
typedef struct {
  int ops;              // On tensors of the scores' shape.
  bool has_diagonal;    // One of them compares indices.
  int64_t other_bytes;  // Of the largest other tensor.
} work_t;

static bool goes_straight_to_cube(arena_t *arena, MlirOperation op) {
  if (!ir_is(op, OP_TILE_READ)) return false;
  access_t access = access_of(op);
  bool only_dots = window_matrix_columns(&access) >= 0;
  VEC_FOR_EACH(user, ir_users(arena, ir_result(op, 0)))
    only_dots &= dot_is(ir_is(user, OP_TD_TRANSPOSE) ? ir_only_user(ir_result(user, 0)) : user);
  return only_dots;
}

static work_t work_of(arena_t *arena, const recurrence_t *recurrence) {
  MlirType scores = ir_type(recurrence->peaks.at[0].scores);
  work_t work = {0};
  IR_FOR_EACH_OP(op, ir_body(recurrence->trips.loop, 0)) {
    MlirValue value = ir_result(op, 0);
    if (!ir_result_count(op) || trips_variation(&recurrence->trips, value) != VARIES_WITH_INDEX ||
        axes_is_view(op) || dot_is(op) || goes_straight_to_cube(arena, op))
      continue;
    MlirType type = ir_type(value);
    if (IR_SAME(ir_with_element(type, ir_element(scores)), scores)) {
      ++work.ops;
      work.has_diagonal |= ir_is(op, OP_CMPI);
    }
    if (ir_has(op, TRAIT_LOADS) && ir_use_count(value) && !IR_SAME(type, scores))
      work.other_bytes = max64(work.other_bytes, ir_bytes(type));
  }
  return work;
}

static bool is_bound_by_stores(arena_t *arena, const recurrence_t *recurrence, work_t work) {
  bool has_large_product = false;
  VEC_FOR_EACH(dot, ir_collect(arena, recurrence->trips.loop, OP_TD_DOT)) {
    if (ir_bits(dot_element(dot, DOT_LHS)) > 16) return false;
    MlirValue sum = ir_result(dot, 0);
    has_large_product |= trips_variation(&recurrence->trips, sum) == VARIES_WITH_CARRIED &&
                         ir_size(ir_type(sum), 0) >= ASCEND_PRODUCT_SIDE / 2 &&
                         ir_size(ir_type(sum), 1) >= ASCEND_PRODUCT_SIDE;
  }
  return has_large_product && work.ops <= MAX_LIGHT_OPS && !recurrence->peaks.at[0].may_hide_nan;
}

static MlirOperation neighbour(MlirOperation loop, bool later) {
  MlirOperation op = later ? ir_only_user(ir_result(loop, 0)) : ir_producer(loop_initial(loop, 0));
  return ir_is(op, OP_SCF_FOR) && ir_result_count(op) ? op : IR_NO_OP;
}

// Whether `loop` takes the few trips before or after an interior.
static bool is_edge(MlirOperation loop) {
  for (int later = 0; later < 2 && !ir_has_attr(loop, LOOP_INTERIOR); ++later) {
    for (MlirOperation op = loop; IR_EXISTS(op); op = neighbour(op, later))
      if (ir_has_attr(op, LOOP_INTERIOR)) return true;
  }
  return false;
}

// The axes as td-ascend-split-rows will find them. Index tensors that are still shared would tie
// unrelated axes together, so they are those of a copy without, which is made when first needed.
typedef struct {
  MlirOperation function, copy;
  map_t scores;  // From the operand of a reduction to its copy.
  axis_classes_t classes;
} preview_t;

static void make_preview(pass_t *pass, preview_t *preview) {
  preview->copy = mlirOperationClone(preview->function);
  ascend_copy_to_users(pass->arena, preview->copy);
  preview->classes = axis_classes_find(pass->arena, preview->copy, NULL);
  ir_ops_t reductions = ir_collect(pass->arena, preview->function, OP_TD_REDUCE);
  ir_ops_t copies = ir_collect(pass->arena, preview->copy, OP_TD_REDUCE);
  for (int i = 0; i < reductions.count; ++i)
    ir_map(&preview->scores, ir_operand(reductions.at[i], 0), ir_operand(copies.at[i], 0));
}

// Whether the scores of `peak` can be cut into strips of rows.
static bool has_free_rows(pass_t *pass, preview_t *preview, const peak_t *peak) {
  MlirType type = ir_type(peak->scores);
  if (peak->axis != ir_rank(type) - 1 || ir_size(type, peak->row_axis) % ASCEND_VECTOR_CORES)
    return false;
  if (!IR_EXISTS(preview->copy)) make_preview(pass, preview);
  return !axis_class_of(&preview->classes, ir_mapped(&preview->scores, peak->scores),
                        peak->row_axis)
              ->is_whole;
}

static batchings_t choose_batchings(pass_t *pass, preview_t *preview,
                                    const recurrence_t *recurrence) {
  const peak_t *peak = &recurrence->peaks.at[0];
  MlirType scores = ir_type(peak->scores);
  work_t work = work_of(pass->arena, recurrence);
  int64_t most = min64(BATCH_MAX_TRIPS, MAX_SCORES / ir_element_count(scores));
  most = min64(most, ASCEND_SLOT_LIMIT / max64(work.other_bytes, 1));
  int64_t length = recurrence->length;
  if (!is_bound_by_stores(pass->arena, recurrence, work)) most = min64(most, USUAL_LENGTH / length);
  // An edge lasts while a diagonal crosses the rows, or else for one trip.
  int64_t edge_trips = work.has_diagonal ? ir_size(scores, peak->row_axis) / length : 1;
  while (is_edge(recurrence->trips.loop) && most > 1 &&
         batch_least_trips(recurrence, most) > edge_trips)
    --most;
  if (most > 1 && !has_free_rows(pass, preview, peak))
    most = min64(most, MAX_UNCUT_BYTES / ir_bytes(scores));
  batchings_t batchings = {0};
  for (int i = 0; i < COUNT_OF(steps); ++i) {
    int64_t count = steps[i].length / length;
    if (count > 1 && count <= most)
      VEC_PUSH(pass->arena, &batchings,
               (batching_t){count, steps[i].least / length, steps[i].spare / length});
  }
  if (!batchings.count && most > 1 && length < ASCEND_PRODUCT_SIDE)
    VEC_PUSH(pass->arena, &batchings, (batching_t){most, most});
  return batchings;
}

static bool batch_for_cube(pass_t *pass, MlirOperation function) {
  if (pass_int_option(pass->settings, "batch", 0))
    return pass_batch_trips.on_function(pass, function);
  preview_t preview = {function, .scores = {pass->arena}};
  VEC_FOR_EACH(loop, ir_collect(pass->arena, function, OP_SCF_FOR)) {
    recurrence_t recurrence;
    if (ir_collect(pass->arena, loop, OP_TD_DOT).count &&
        recurrence_match(pass->arena, loop, true, &recurrence) && recurrence.rescales_dot)
      batch_trips(pass, &recurrence, choose_batchings(pass, &preview, &recurrence));
  }
  if (IR_EXISTS(preview.copy)) mlirOperationDestroy(preview.copy);
  return true;
}

const pass_info_t pass_ascend_batch_trips = {
    "td-ascend-batch-trips", "Regroup rescaled sums of dots into the steps that suit the cube",
    .on_function = batch_for_cube};
