// td-fold-views: folds transposes, and reshapes that drop unit axes, into the access next to them.
// Reading memory through other strides is free, while moving elements about in a tile is not.
//
//   %0 = tile.read %p strides [%a, %b] : 4x8   =>   %1 = tile.read %p strides [%b, %a] : 8x4
//   %1 = td.transpose %0 order [1, 0]
//
// Needs:    td-lower-descriptors.
// Promises: the same memory is touched, at the same point in the program. The bounds of a dropped
//           axis become part of the access's `enabled`.
#include "lowering/analysis/access.h"
#include "lowering/transforms/passes.h"

// For each axis of a tile, the axis of the access that it runs along.
typedef struct {
  MlirType tile;
  int axis[ACCESS_MAX_RANK];
} view_t;

static bool match_dropped_axes(MlirType accessed, view_t *view) {
  int rank = ir_rank(view->tile);
  int kept = 0;
  for (int axis = 0; axis < ir_rank(accessed); ++axis) {
    if (kept < rank && ir_size(accessed, axis) == ir_size(view->tile, kept)) {
      view->axis[kept++] = axis;
    } else if (ir_size(accessed, axis) != 1) {
      return false;
    }
  }
  return kept == rank;
}

// Whether `op` is a view that can fold into an access: into the read that it `follows`, or else
// into the write that it feeds.
static bool match_view(MlirOperation op, bool follows, view_t *view) {
  if (!IR_IS_ANY(op, OP_TD_RESHAPE, OP_TD_TRANSPOSE)) return false;
  MlirType source = ir_type(ir_operand(op, 0));
  MlirType result = ir_type(ir_result(op, 0));
  view->tile = follows ? result : source;
  if (ir_is(op, OP_TD_RESHAPE)) return match_dropped_axes(follows ? source : result, view);
  for (int axis = 0; axis < ir_rank(result); ++axis) {
    int from = (int)ir_array_at(ir_attr(op, "order"), axis);
    view->axis[follows ? axis : from] = follows ? from : axis;
  }
  return true;
}

static access_t seen_through(ir_builder_t *b, const access_t *access, const view_t *view) {
  access_t seen = *access;
  bool is_kept[ACCESS_MAX_RANK] = {false};
  seen.rank = ir_rank(view->tile);
  for (int axis = 0; axis < seen.rank; ++axis) {
    int from = view->axis[axis];
    is_kept[from] = true;
    seen.shape[axis] = access->shape[from];
    seen.strides[axis] = access->strides[from];
    seen.lower[axis] = access->lower[from];
    seen.upper[axis] = access->upper[from];
  }
  for (int axis = 0; axis < access->rank; ++axis) {
    if (is_kept[axis]) continue;
    seen.enabled = ir_and(b, seen.enabled, ir_cmpi_int(b, IR_SLE, access->lower[axis], 0));
    seen.enabled = ir_and(b, seen.enabled, ir_cmpi_int(b, IR_SGT, access->upper[axis], 0));
  }
  return seen;
}

// `guarded` is a result of a guard (see access_is_guard), and `view` its only user. Moves the view
// into both branches, where it can then fold into the read.
static void sink_view(arena_t *arena, MlirValue guarded, MlirOperation view) {
  for (int arm = 0; arm < 2; ++arm) {
    MlirOperation yield = ir_terminator(ir_producer(guarded), arm);
    ir_builder_t b = ir_builder_before(arena, yield);
    map_t map = {arena};
    ir_map(&map, guarded, ir_operand(yield, ir_position(guarded)));
    mlirOperationSetOperand(yield, ir_position(guarded), ir_result(ir_clone(&b, view, &map), 0));
  }
  mlirValueSetType(guarded, ir_type(ir_result(view, 0)));
  ir_replace_with(view, guarded);
}

static void sink_view_into_guard(arena_t *arena, MlirValue read) {
  MlirOperation yield = ir_only_user(read);
  if (!ir_is(yield, OP_SCF_YIELD) || !access_is_guard(ir_parent(yield))) return;
  for (int i = 0; i < ir_operand_count(yield); ++i) {
    MlirValue guarded = ir_result(ir_parent(yield), i);
    view_t view;
    if (IR_SAME(ir_operand(yield, i), read) && match_view(ir_only_user(guarded), true, &view)) {
      sink_view(arena, guarded, ir_only_user(guarded));
    }
  }
}

// These two return the new access, or null if there was nothing to fold.

static MlirOperation fold_into_read(arena_t *arena, MlirOperation read) {
  sink_view_into_guard(arena, ir_result(read, 0));
  MlirOperation user = ir_only_user(ir_result(read, 0));
  view_t view;
  if (!match_view(user, true, &view)) return IR_NO_OP;
  ir_builder_t b = ir_builder_before(arena, read);
  access_t access = access_of(read);
  access = seen_through(&b, &access, &view);
  MlirOperation folded = access_build(&b, &access);
  ir_replace_with(user, ir_result(folded, 0));
  mlirOperationDestroy(read);
  return folded;
}

static MlirOperation fold_into_write(arena_t *arena, MlirOperation write) {
  access_t access = access_of(write);
  MlirOperation producer = ir_producer(access.value);
  view_t view;
  if (!match_view(producer, false, &view)) return IR_NO_OP;
  ir_builder_t b = ir_builder_before(arena, write);
  access = seen_through(&b, &access, &view);
  access.value = ir_operand(producer, 0);
  MlirOperation folded = access_build(&b, &access);
  mlirOperationDestroy(write);
  return folded;
}

static bool fold_views(pass_t *pass, MlirOperation function) {
  VEC_FOR_EACH(read, ir_collect(pass->arena, function, OP_TILE_READ)) {
    while (IR_EXISTS(read)) read = fold_into_read(pass->arena, read);
  }
  VEC_FOR_EACH(write, ir_collect(pass->arena, function, OP_TILE_WRITE)) {
    while (IR_EXISTS(write)) write = fold_into_write(pass->arena, write);
  }
  return true;
}

const pass_info_t pass_fold_views = {"td-fold-views", "Fold transposes and unit axes into accesses",
                                     .on_function = fold_views};
