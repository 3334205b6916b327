// The rows of a carried vector tie all the stages of a loop to one axis class, and so to the strips
// that its widest tensor needs. But a thin strip wastes most of each instruction on starting it.
// So a stage that exchanges only vectors with the rest gets classes of its own, and copies those
// vectors between its strips and the others.
#include "lowering/analysis/flow.h"
#include "lowering/ascend/machine.h"
#include "lowering/ascend/strips/strips.h"

enum {
  CARRIED_ROWS = 32,      // Enough that an instruction takes much longer than its start.
  MAX_LIGHT_RESULTS = 6,  // A stage that computes more large tensors is busy.
  BLOCK_ROWS = ASCEND_BLOCK_BYTES / 4,  // Of a vector, in the smallest piece that can be copied.
};

typedef struct {
  const axis_classes_t *old;
  int64_t cores;
  cut_t cut;
  map_t sources;  // From the result of a tile.restrip to a tensor that `old` knows.
  ir_ops_t restrips;
} fitter_t;

// The class that `tensor` was cut by, or NULL.
static const axis_class_t *old_cut(const fitter_t *f, MlirValue tensor, int *out_axis) {
  tensor = ir_mapped(&f->sources, tensor);
  for (*out_axis = 0; *out_axis < ir_rank(ir_type(tensor)); ++*out_axis) {
    const axis_class_t *class = axis_class_of(f->old, tensor, *out_axis);
    if (class->parts) return class;
  }
  return NULL;
}

static bool is_stage(MlirBlock block) {
  IR_FOR_EACH_OP(op, block) {
    if (ascend_is_ring_op(op)) return true;
  }
  return false;
}

typedef struct {
  MlirOperation user;
  int operand;
} use_t;

typedef VEC(use_t) uses_t;

// The uses by which cut tensors enter or leave `stage`. None, unless all are vectors whose strips
// are whole blocks of UB.
static uses_t find_crossings(const fitter_t *f, MlirBlock stage) {
  arena_t *arena = f->old->arena;
  MlirOperation branch = mlirBlockGetParentOperation(stage);
  uses_t uses = {0};
  VEC_FOR_EACH(op, ir_collect(arena, branch, OP_ANY)) {
    if (!IR_EXISTS(ir_ancestor_in(stage, op))) continue;
    for (int i = 0; i < ir_operand_count(op); ++i) {
      MlirValue value = ir_operand(op, i);
      int axis = 0;
      const axis_class_t *class = old_cut(f, value, &axis);
      bool leaves = IR_SAME(op, mlirBlockGetTerminator(stage));
      if (!class || (!leaves && ir_defined_inside(value, branch))) continue;
      MlirType type = ir_type(value);
      if (ir_bits(type) != 32 || ir_element_count(type) != ir_size(type, axis) ||
          ir_size(type, axis) / class->parts % BLOCK_ROWS)
        return (uses_t){0};
      VEC_PUSH(arena, &uses, (use_t){op, i});
    }
  }
  return uses;
}

static void set_apart(fitter_t *f, MlirBlock stage) {
  arena_t *arena = f->old->arena;
  map_t copies = {arena};
  VEC_FOR_EACH(use, find_crossings(f, stage)) {
    MlirValue value = ir_operand(use.user, use.operand);
    bool is_input = !ir_defined_inside(value, mlirBlockGetParentOperation(stage));
    bool leaves = IR_SAME(use.user, mlirBlockGetTerminator(stage));
    if (is_input && leaves) continue;
    if (!map_get(&copies, value.ptr)) {
      ir_builder_t b =
          ir_builder_before(arena, is_input ? mlirBlockGetFirstOperation(stage) : use.user);
      MlirOperation copy =
          IR_CREATE(&b, OP_TILE_RESTRIP, IR_VALUES(value), IR_TYPES(ir_type(value)));
      ir_map(&copies, value, ir_result(copy, 0));
      ir_map(&f->sources, ir_result(copy, 0), ir_mapped(&f->sources, value));
      VEC_PUSH(arena, &f->restrips, copy);
    }
    mlirOperationSetOperand(use.user, use.operand, ir_mapped(&copies, value));
  }
}

// Starts from the parts of `old`, along an axis of `rows`, and suits them to the tensors of
// `class`.
static void inherit(const fitter_t *f, axis_class_t *class, const axis_class_t *old, int64_t rows) {
  int64_t largest = 0;
  VEC_FOR_EACH(tensor, class->tensors) largest = max64(largest, ascend_tensor_bytes(tensor));
  int large_results = 0;
  bool is_carried = false;
  VEC_FOR_EACH(tensor, class->tensors) {
    MlirOperation op = ir_producer(tensor);
    is_carried |= !IR_EXISTS(op);
    large_results += ir_has(op, TRAIT_ELEMENTWISE) && 2 * ascend_tensor_bytes(tensor) >= largest;
  }
  int64_t bytes =
      f->cut.strip_bytes >> (large_results > MAX_LIGHT_RESULTS ? f->cut.busy_halvings : 0);
  // The stages that have the same strips as the carried values need no copies.
  int64_t most_rows = is_carried ? CARRIED_ROWS : rows;
  int64_t parts = old->parts;
  while (parts % (2 * f->cores) == 0 && rows <= parts / 2 * most_rows &&
         largest <= parts / 2 * bytes)
    parts /= 2;
  while (largest > parts * bytes && rows / parts % (2 * BLOCK_ROWS) == 0) parts *= 2;
  class->parts = parts;
  class->id = (old->id * 64) + floor_log2(parts);  // Equal for all that are still cut alike.
}

ir_ops_t ascend_fit_stages(axis_classes_t *classes, MlirOperation function, int64_t cores,
                           cut_t cut) {
  arena_t *arena = classes->arena;
  fitter_t f = {classes, cores, cut, {arena}};
  VEC_FOR_EACH(branch, ir_collect(arena, function, OP_SCF_IF)) {
    for (int region = 0; region < 2; ++region)
      if (IR_EXISTS(ir_body(branch, region)) && is_stage(ir_body(branch, region)))
        set_apart(&f, ir_body(branch, region));
  }
  if (!f.restrips.count) return f.restrips;
  axis_classes_t loose = axis_classes_find(arena, function, NULL);
  VEC_FOR_EACH(tensor, loose.tensors) {
    int axis = 0;
    const axis_class_t *old = old_cut(&f, tensor, &axis);
    if (old && !axis_class_of(&loose, tensor, axis)->parts)
      inherit(&f, axis_class_of(&loose, tensor, axis), old, ir_size(ir_type(tensor), axis));
  }
  *classes = loose;
  return f.restrips;
}
