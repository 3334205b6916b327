// What a kernel asks of its host: the grid, asserts and prints.
#include "lowering/cpu/emit/emitter.h"
#include "lowering/cpu/passes.h"
#include "lowering/signature.h"

MlirValue emit_grid_size(emitter_t *e, int axis) {
  size_t offset = offsetof(td_abi_call_t, grid) + ((size_t)axis * sizeof(int32_t));
  return llvm_load_field(e->b, e->call, offset, ir_int_type(e->b, 32));
}

MlirValue host_function(emitter_t *e, size_t offset_in_table) {
  MlirType pointer = llvm_pointer_type(e->b);
  MlirValue table = llvm_load_field(e->b, e->call, offsetof(td_abi_call_t, host), pointer);
  return llvm_load_field(e->b, table, offset_in_table, pointer);
}

static void fail_unless(emitter_t *e, MlirOperation op, MlirValue holds) {
  ir_builder_t *b = e->b;
  MlirOperation branch = ir_if_begin(b, llvm_any(b, ir_not(b, holds)));
  ir_source_t source = ir_source(mlirOperationGetLocation(op));
  MlirValue fail = host_function(e, offsetof(td_abi_host_t, fail));
  MlirValue file = llvm_constant_string(b, source.file);
  MlirValue message = llvm_constant_string(b, ir_string_attr(op, "message"));
  ir_values_t call = IR_VALUES(fail, e->call, file, ir_i32(b, source.line), message);
  ir_set_flag(llvm_call(b, call, (ir_types_t){0}), CPU_FAILS);
  ir_if_end(b, branch, IR_NONE);
}

static void assert_once_a_run(emitter_t *e, MlirOperation op, int axis) {
  ir_builder_t *b = e->b;
  MlirValue runs = ir_operand(op, 0);
  int64_t size = ir_size(ir_type(runs), axis);
  nest_t nest = nest_with(axis, 1);
  nest_open_tile(e, &nest, ir_type(runs), 1U << axis);
  MlirValue from = while_less_begin(e, IR_VALUES(ir_i64(b, 0)), ir_i64(b, size)).at[0];
  nest.point.at[axis] = (index_t){from};
  ir_values_t tiles = IR_VALUES(runs, ir_operand(ir_producer(runs), RUNS_LENGTHS));
  const MlirValue *x = emit_values(e, tiles, &nest.point).at;
  fail_unless(e, op, x[0]);
  while_less_end(e, IR_VALUES(ir_add(b, from, ir_clamp(b, x[1], ir_i64(b, 1), ir_i64(b, size)))));
  nest_close(e, &nest);
}

void emit_assert(emitter_t *e, MlirOperation op) {
  if (pointer_access_run_axis(op) != NO_AXIS) {
    assert_once_a_run(e, op, pointer_access_run_axis(op));
    return;
  }
  MlirValue condition = ir_operand(op, 0);
  nest_t nest = nest_over_vectors(e, ir_type(condition), axes_innermost(ir_type(condition)));
  fail_unless(e, op, emit_value(e, condition, &nest.point));
  nest_close(e, &nest);
}

static void print_element(emitter_t *e, MlirValue prefix, MlirValue indices, int rank, int format,
                          MlirValue bits) {
  MlirValue print = host_function(e, offsetof(td_abi_host_t, print));
  MlirValue rank_value = ir_i32(e->b, rank);
  llvm_call(e->b,
            IR_VALUES(print, e->call, prefix, indices, rank_value, ir_i32(e->b, format), bits),
            (ir_types_t){0});
}

static void print_operand(emitter_t *e, MlirOperation op, int operand, MlirValue indices) {
  ir_builder_t *b = e->b;
  MlirType type = ir_type(ir_operand(op, operand));
  bool is_pointer = ir_is_ptr(ir_element(type));
  int format = is_pointer ? TD_DTYPE_I64 : (int)signature_dtype(ir_element(type));
  if (is_pointer || ir_has_attr(op, "hex")) format |= TD_ABI_PRINT_HEX;
  if (ir_array_at(ir_attr(op, "is_signed"), operand)) format |= TD_ABI_PRINT_SIGNED;
  const char *text = ir_string_attr(op, "prefix");
  if (ir_operand_count(op) > 1) text = arena_format(b->arena, "%s(operand %d) ", text, operand);
  MlirValue prefix = llvm_constant_string(b, text);

  nest_t nest = nest_over_elements(e, type);
  for (int axis = 0; axis < ir_rank(type); ++axis) {
    MlirValue index = ir_resize_signed(b, index_value(e, nest.point.at[axis]), 32);
    llvm_store(b, llvm_offset(b, indices, axis * (int64_t)sizeof(int32_t)), index);
  }
  MlirValue x = emit_value(e, ir_operand(op, operand), &nest.point);
  MlirValue bits = ir_bitcast(b, x, ir_int_type(b, ir_bits(type)));
  print_element(e, prefix, indices, ir_rank(type), format, ir_resize_unsigned(b, bits, 64));
  nest_close(e, &nest);
}

void emit_print(emitter_t *e, MlirOperation op) {
  MlirValue indices = scratch_of(e, op);
  for (int i = 0; i < ir_operand_count(op); ++i) print_operand(e, op, i, indices);
  if (ir_operand_count(op) > 0) return;
  MlirValue prefix = llvm_constant_string(e->b, ir_string_attr(op, "prefix"));
  print_element(e, prefix, indices, 0, TD_DTYPE_ANY, ir_i64(e->b, 0));
}
