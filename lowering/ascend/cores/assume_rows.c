// td-ascend-assume-rows: the cube can load only contiguous rows, and the compiler must know that
// they are. A descriptor made on the host brings its strides with the launch, but the last is
// nearly always 1 (in Triton, always). For the operands of dots, this takes it to be 1, which the
// launch then checks.
//
//   %a = tile.read %p strides [%s0, %s1]  =>  %a = tile.read %p strides [%s0, 1]
//   td.dot %a, %b                             td.dot %a, %b
//
// Needs:    the middle layer.
// Promises: the function lists those parameters in ascend.unit_strides.
#include "lowering/analysis/scalars.h"
#include "lowering/ascend/passes.h"
#include "lowering/ascend/window.h"

static void assume_for(pass_t *pass, MlirOperation function, MlirValue operand, bool *assumed) {
  while (ir_is(ir_producer(operand), OP_TD_TRANSPOSE))
    operand = ir_operand(ir_producer(operand), 0);
  if (!ir_is(ir_producer(operand), OP_TILE_READ)) return;
  access_t access = access_of(ir_producer(operand));
  for (int axis = access.rank - 2; axis < access.rank && window_matrix_columns(&access) < 0;
       ++axis) {
    MlirValue stride = access.strides[axis];
    if (!IR_EXISTS(scalar_parameter_attr(stride, ACCESS_LAST_STRIDE))) continue;
    ir_builder_t b = ir_builder_inside(pass->arena, function);
    mlirValueReplaceAllUsesOfWith(stride, ir_i64(&b, 1));
    assumed[ir_position(stride)] = true;
  }
}

static bool assume_rows(pass_t *pass, MlirOperation function) {
  int count = ir_argument_count(ir_body(function, 0));
  bool *assumed = ARENA_NEW(pass->arena, bool, count);
  ir_ops_t dots = ir_collect(pass->arena, function, OP_TD_DOT);
  for (int i = 0; i < 2 * dots.count; ++i)
    assume_for(pass, function, ir_operand(dots.at[i / 2], i % 2), assumed);
  VEC(int32_t) slots = {0};
  for (int i = 0; i < count; ++i)
    if (assumed[i]) VEC_PUSH(pass->arena, &slots, i);
  ir_builder_t b = ir_builder_before(pass->arena, function);
  if (slots.count)
    ir_set_attr(function, ASCEND_UNIT_STRIDES, ir_i32_array_attr(&b, slots.count, slots.at));
  return true;
}

const pass_info_t pass_ascend_assume_rows = {
    "td-ascend-assume-rows", "Require contiguous rows of host descriptors that feed dots",
    .on_function = assume_rows};
