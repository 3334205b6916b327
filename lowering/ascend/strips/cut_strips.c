// Chooses the axes to cut, and turns the code of whole tensors into that of any one strip.
#include "lowering/analysis/axis_classes.h"
#include "lowering/ascend/machine.h"
#include "lowering/ascend/strips/strips.h"
#include "lowering/ascend/window.h"

typedef struct {
  arena_t *arena;
  axis_classes_t classes;
  int64_t cores;  // How many vector cores share a program.
  int chosen;     // How many axis classes are cut so far. It numbers them.
} splitter_t;

// Choosing.

// The vector cores would have to exchange their totals, so each does all strips of a folded axis.
static int64_t cores_of(const splitter_t *s, const axis_class_t *class) {
  return class->is_folded ? 1 : s->cores;
}

// -1 if `value` is not cut.
static int cut_axis(const splitter_t *s, MlirValue value) {
  for (int axis = 0; axis < ir_rank(ir_type(value)); ++axis)
    if (axis_class_of(&s->classes, value, axis)->parts) return axis;
  return -1;
}

// No tensor may be cut along two axes, since an op loops over the strips of only one class. A class
// that would cause that is marked to stay whole.
static bool can_cut(const splitter_t *s, axis_class_t *class) {
  const ir_values_t *tensors = &class->tensors;
  for (int i = 0; i < tensors->count && !class->is_whole; ++i)
    class->is_whole =
        (i > 0 && IR_SAME(tensors->at[i - 1], tensors->at[i])) || cut_axis(s, tensors->at[i]) >= 0;
  return !class->is_whole;
}

// Into how many equal parts to cut `size`: the smallest multiple of `cores` that divides it and is
// at least `wanted`, or else `size` itself. 0 if the cores cannot share it evenly.
static int64_t parts_of(int64_t size, int64_t cores, int64_t wanted) {
  if (size % cores != 0) return 0;
  int64_t share = size / cores;
  int64_t best = size;
  for (int64_t factor = 1; factor * factor <= share; ++factor) {
    if (share % factor != 0) continue;
    if (factor * cores >= wanted) return factor * cores;
    if (size / factor >= wanted) best = size / factor;
  }
  return best;
}

// Prefers outer axes, which leave rows whole, and any other axis to a folded one.
static void choose_axis(splitter_t *s, MlirValue tensor, int64_t strip_bytes) {
  int64_t wanted = ceil_div(ascend_tensor_bytes(tensor), strip_bytes);
  axis_class_t *best = NULL;
  int64_t most = 1;
  for (int folded = 0; folded < 2; ++folded) {
    for (int axis = 0; axis < ir_rank(ir_type(tensor)) && (!best || most < wanted); ++axis) {
      axis_class_t *class = axis_class_of(&s->classes, tensor, axis);
      int64_t parts = parts_of(ir_size(ir_type(tensor), axis), cores_of(s, class), wanted);
      if (class->is_folded != folded || parts <= most || !can_cut(s, class)) continue;
      best = class;
      most = parts;
    }
  }
  if (best) *best = (axis_class_t){.is_folded = best->is_folded, .id = ++s->chosen, .parts = most};
}

// The bytes of the largest of `tensors` that is smaller than `limit`; 0 if there is none.
static int64_t largest_below(ir_values_t tensors, int64_t limit) {
  int64_t largest = 0;
  VEC_FOR_EACH(tensor, tensors)
    if (ascend_tensor_bytes(tensor) < limit) largest = max64(largest, ascend_tensor_bytes(tensor));
  return largest;
}

// The largest tensors choose first, since one cut rules out others.
static void choose_axes(splitter_t *s, int64_t strip_bytes) {
  ir_values_t tensors = s->classes.tensors;
  for (int64_t bytes = INT64_MAX; bytes > 0; bytes = largest_below(tensors, bytes))
    VEC_FOR_EACH(tensor, tensors)
      if (ascend_tensor_bytes(tensor) == bytes && cut_axis(s, tensor) < 0)
        choose_axis(s, tensor, strip_bytes);
}

// Cutting.

// A tensor of `op` that is cut, if it has one.
static MlirValue cut_tensor_of(const splitter_t *s, MlirOperation op) {
  for (int i = -ir_result_count(op); i < ir_operand_count(op); ++i) {
    MlirValue value = i < 0 ? ir_result(op, -i - 1) : ir_operand(op, i);
    if (cut_axis(s, value) >= 0) return value;
  }
  return IR_NO_VALUE;
}

static int64_t strips_of(const splitter_t *s, const axis_class_t *class) {
  return class->parts / cores_of(s, class);
}

static MlirValue strip_offset(const splitter_t *s, ir_builder_t *b, const axis_class_t *class,
                              int64_t size) {
  int64_t strips = strips_of(s, class);
  MlirValue part =
      cores_of(s, class) > 1 ? ir_mul_int(b, ascend_place(b, "core"), strips) : ir_i32(b, 0);
  if (strips > 1) part = ir_add(b, part, ascend_place(b, "strip"));
  return ir_mul_int(b, part, size);
}

static void cut_access(ir_builder_t *b, MlirOperation op, int axis, MlirValue offset,
                       int64_t size) {
  access_t access = access_of(op);
  window_cut(b, &access, axis, offset, size);
  mlirOperationSetOperand(op, 0, access.origin);
  mlirOperationSetOperand(op, access_lower_operand(access.rank, axis), access.lower[axis]);
  mlirOperationSetOperand(op, access_upper_operand(access.rank, axis), access.upper[axis]);
}

static MlirType strip_type(const splitter_t *s, MlirValue tensor) {
  ir_shape_t shape = ir_shape(ir_type(tensor));
  int axis = cut_axis(s, tensor);
  shape.size[axis] /= axis_class_of(&s->classes, tensor, axis)->parts;
  return ir_tensor_type(shape, ir_element(ir_type(tensor)));
}

static void shift_range(ir_builder_t *b, MlirOperation range, MlirType type, MlirValue offset) {
  MlirValue shift = ir_splat(b, offset, type);
  MlirValue indices = ir_range(b, ir_size(type, 0));
  MlirValue shifted = ir_add(b, indices, shift);
  MlirAttribute strips = ir_attr(range, ASCEND_STRIPS);
  MlirValue made[] = {shift, indices, shifted};
  for (int i = 0; i < COUNT_OF(made) && IR_EXISTS(strips); ++i)
    ir_set_attr(ir_producer(made[i]), ASCEND_STRIPS, strips);
  mlirValueReplaceAllUsesOfWith(ir_result(range, 0), shifted);
}

// The axis of `tensor` that is contiguous in memory. Where the strides do not tell, the last.
static int axis_along_memory(MlirOperation op, MlirValue tensor) {
  int last = ir_rank(ir_type(tensor)) - 1;
  if (!is_access(op)) return last;
  access_t access = access_of(op);
  return access_contiguous_axis(&access) < 0 ? last : access_contiguous_axis(&access);
}

// Marks `op`. Accesses and ranges depend on the position of their elements, and so are moved to
// that of the strip.
static void cut_op(const splitter_t *s, MlirOperation op, MlirValue tensor) {
  ir_builder_t b = ir_builder_before(s->arena, op);
  int axis = cut_axis(s, tensor);
  const axis_class_t *class = axis_class_of(&s->classes, tensor, axis);
  int32_t mark[] = {class->id, (int32_t)strips_of(s, class)};
  const char *name = ir_is(op, OP_TILE_RESTRIP) ? "strips" : ASCEND_STRIPS;  // That runs once.
  if (mark[1] > 1) ir_set_attr(op, name, ir_i32_array_attr(&b, 2, mark));
  MlirType type = strip_type(s, tensor);
  int64_t size = ir_size(type, axis);
  if (ir_has(op, TRAIT_LOADS | TRAIT_STORES) && cores_of(s, class) == s->cores) {
    int32_t cut[] = {class->id, axis == axis_along_memory(op, tensor)};
    ir_set_attr(op, ASCEND_CUT, ir_i32_array_attr(&b, 2, cut));
  }
  if (is_access(op)) cut_access(&b, op, axis, strip_offset(s, &b, class, size), size);
  if (ir_is(op, OP_TD_RANGE)) shift_range(&b, op, type, strip_offset(s, &b, class, size));
  if (ir_is(op, OP_CONSTANT))
    ir_set_attr(op, "value", mlirDenseElementsAttrSplatGet(type, ir_constant_of(tensor)));
}

static void cut_all(const splitter_t *s, MlirOperation function) {
  ir_ops_t ops = ir_collect(s->arena, function, OP_ANY);
  ir_values_t tensors = {0};
  VEC_FOR_EACH(op, ops) VEC_PUSH(s->arena, &tensors, cut_tensor_of(s, op));
  ir_ops_t carried = {0};
  for (int i = 0; i < ops.count; ++i) {
    if (IR_IS_ANY(ops.at[i], OP_TD_REDUCE, OP_TD_SCAN) &&
        cut_axis(s, ir_operand(ops.at[i], 0)) == ir_int_attr(ops.at[i], "axis", 0))
      VEC_PUSH(s->arena, &carried, ops.at[i]);
    if (!ir_has(ops.at[i], TRAIT_FLOW) && IR_EXISTS(tensors.at[i]))
      cut_op(s, ops.at[i], tensors.at[i]);
  }
  VEC_FOR_EACH(tensor, s->classes.tensors) {
    if (cut_axis(s, tensor) >= 0) mlirValueSetType(tensor, strip_type(s, tensor));
  }
  VEC_FOR_EACH(fold, carried) ascend_carry_fold(s->arena, fold);
}

static splitter_t choose(arena_t *arena, MlirOperation function, cut_t cut) {
  splitter_t s = {arena,
                  axis_classes_find(arena, function, cut.cuts_folds ? ascend_can_carry : NULL),
                  ascend_has_rings(function) ? ASCEND_VECTOR_CORES : 1};
  choose_axes(&s, cut.strip_bytes);
  return s;
}

// A tile.restrip can neither carry a fold nor reach a tile that is spilled.
static bool fits_stages(const splitter_t *s, cut_t cut) { return s->cores > 1 && !cut.cuts_folds; }

void ascend_cut_strips(arena_t *arena, MlirOperation function, cut_t cut) {
  splitter_t s = choose(arena, function, cut);
  ir_ops_t restrips = {0};
  if (fits_stages(&s, cut)) restrips = ascend_fit_stages(&s.classes, function, s.cores, cut);
  cut_all(&s, function);
  VEC_FOR_EACH(op, restrips)
    if (IR_SAME(ir_type(ir_operand(op, 0)), ir_type(ir_result(op, 0))))
      ir_replace_with(op, ir_operand(op, 0));
}

uint64_t ascend_hash_cut(arena_t *arena, MlirOperation function, cut_t cut) {
  static const uint64_t ODD = 0x9e3779b97f4a7c15;
  splitter_t s = choose(arena, function, cut);
  uint64_t hash = fits_stages(&s, cut);
  bool loops = false;
  VEC_FOR_EACH(tensor, s.classes.tensors) {
    for (int axis = 0; axis < ir_rank(ir_type(tensor)); ++axis) {
      const axis_class_t *class = axis_class_of(&s.classes, tensor, axis);
      hash = ((hash ^ (hash >> 32)) * ODD) + (uint64_t)class->parts;
      loops |= strips_of(&s, class) > 1;
    }
  }
  return loops ? hash : 0;
}

int64_t ascend_largest_tensor(arena_t *arena, MlirOperation function) {
  return largest_below(axis_classes_find(arena, function, NULL).tensors, INT64_MAX);
}
