// td-amd-distribute: turns the program of a workgroup, on tensors, into that of one thread, on
// scalars. This file has the kernel's frame and the smallest ops; the files beside it have the
// rest.
//
//   %z = arith.addf %x, %y                          %z0 = arith.addf %x0, %y0 : f32
//        : tensor<512xf32>, on 256 threads    =>    %z1 = arith.addf %x1, %y1 : f32
//
// Needs:    layouts, LDS offsets and barriers.
// Promises: an llvm.func with the kernel ABI, made of llvm, arith, math, vector and scf ops, in
//           place of the func.func. The module lists the checks that it can fail in amd.checks.
#include <inttypes.h>
#include <mlir-c/Dialect/LLVM.h>

#include "base/hip_contract.h"
#include "lowering/amd/emit/thread.h"
#include "lowering/amd/passes.h"
#include "lowering/analysis/flow.h"

#define LDS_SYMBOL "td.lds"

// The smaller ops.

static void emit_range(amd_thread_t *t, MlirOperation op) {
  amd_layout_t layout = amd_layout_of(ir_result(op, 0));
  ir_values_t registers = amd_define(t, ir_result(op, 0));
  MlirValue own = amd_thread_coordinate(t, &layout, 0);
  for (int i = 0; i < registers.count; ++i)
    registers.at[i] = ir_add_int(t->b, own, amd_register_point(&layout, i).at[0]);
}

static void emit_grid(amd_thread_t *t, MlirOperation op) {
  int axis = (int)ir_int_attr(op, "axis", 0);
  amd_put(t, ir_result(op, 0),
          IR_VALUES(ir_is(op, OP_TD_PROGRAM_ID) ? amd_program_id(t, axis) : t->grid[axis]));
}

static void emit_item(amd_thread_t *t, MlirOperation op) {
  amd_put(t, ir_result(op, 0), IR_VALUES(amd_uniform(t, amd_scalar(t, ir_operand(op, 0)))));
}

static void emit_assert(amd_thread_t *t, MlirOperation op) {
  amd_layout_t layout = amd_layout_of(ir_operand(op, 0));
  ir_values_t conditions = amd_get(t, ir_operand(op, 0));
  MlirValue fails = ir_bool(t->b, false);
  for (int i = 0; i < conditions.count; ++i) {
    amd_point_t point = amd_register_point(&layout, i);
    MlirValue is_real = amd_is_real(t, &layout, &point);
    fails = ir_or(t->b, fails, ir_and(t->b, is_real, ir_not(t->b, conditions.at[i])));
  }
  // Where lanes may differ, the wave still has to end as one.
  if (layout.shape.rank > 0 || IR_IS_ANY(ir_parent(op), OP_TD_REDUCE, OP_TD_SCAN))
    fails = amd_in_any_lane(t, fails);
  amd_fail_if(t, fails, ir_string_attr(op, "message"));
}

static void emit_barrier(amd_thread_t *t, MlirOperation op) {
  (void)op;
  amd_barrier(t);
}

static const struct {
  op_t kind;
  void (*emit)(amd_thread_t *t, MlirOperation op);
} emitters[] = {
    {OP_CONSTANT, amd_emit_constant},
    {OP_TD_SPLAT, amd_emit_elementwise},
    {OP_TD_BROADCAST, amd_emit_move},
    {OP_TD_RESHAPE, amd_emit_move},
    {OP_TD_TRANSPOSE, amd_emit_move},
    {OP_TD_SLICE, amd_emit_move},
    {OP_TD_CONCAT, amd_emit_move},
    {OP_TILE_RELAYOUT, amd_begin_relayout},
    {OP_TD_TAKE, amd_emit_take},
    {OP_TD_HISTOGRAM, amd_emit_histogram},
    {OP_TD_DOT, amd_emit_dot},
    {OP_TILE_READ, amd_emit_access},
    {OP_TILE_WRITE, amd_emit_access},
    {OP_TD_GATHER, amd_emit_pointer_access},
    {OP_TD_SCATTER, amd_emit_pointer_access},
    {OP_TD_ATOMIC, amd_emit_pointer_access},
    {OP_TD_ATOMIC_CAS, amd_emit_pointer_access},
    {OP_TD_RANGE, emit_range},
    {OP_TD_PROGRAM_ID, emit_grid},
    {OP_TD_NUM_PROGRAMS, emit_grid},
    {OP_TD_ITEM, emit_item},
    {OP_TD_ASSERT, emit_assert},
    {OP_TD_BARRIER, emit_barrier},
};

static bool emit_op(amd_thread_t *t, MlirOperation op) {
  for (int i = 0; i < ir_result_count(op); ++i)
    if (!amd_has_layout(ir_result(op, i)))
      return pass_error(t->pass, op, "a tensor has no layout; run td-amd-assign-layouts first");
  t->b->location = mlirOperationGetLocation(op);
  if (flow_is_control(op)) return amd_emit_control(t, op);
  if (IR_IS_ANY(op, OP_TD_REDUCE, OP_TD_SCAN)) return amd_emit_fold(t, op);
  if (ir_has(op, TRAIT_ELEMENTWISE)) {
    amd_emit_elementwise(t, op);
    return true;
  }
  for (int i = 0; i < COUNT_OF(emitters); ++i) {
    if (!ir_is(op, emitters[i].kind)) continue;
    emitters[i].emit(t, op);
    return true;
  }
  return pass_error(t->pass, op, "%s does not support %s", t->config.chip->name, ir_name(op));
}

// A prefetch goes into the middle of the relayout before it. The reads from LDS then stand next to
// their users, among which LLVM can spread them.
bool amd_emit_block(amd_thread_t *t, MlirBlock block) {
  MlirOperation unfinished = IR_NO_OP;
  IR_FOR_EACH_OP(op, block) {
    if (IR_EXISTS(unfinished) && !ir_has_attr(op, AMD_EARLY)) {
      amd_end_relayout(t, unfinished);
      unfinished = IR_NO_OP;
    }
    if (!IR_SAME(op, mlirBlockGetTerminator(block)) && !emit_op(t, op)) return false;
    if (ir_is(op, OP_TILE_RELAYOUT)) unfinished = op;
  }
  return true;
}

// The frame.

static void insert_parsed(ir_builder_t *b, const char *text) {
  ir_insert(b, mlirOperationCreateParse(b->context, ir_ref(text), ir_ref("")));
}

static MlirOperation create_kernel(amd_thread_t *t, MlirOperation function, int slots) {
  ir_builder_t *b = t->b;
  ir_types_t types = {0};
  for (int i = 0; i < slots; ++i) VEC_PUSH(b->arena, &types, ir_int_type(b, 64));
  MlirType type = mlirLLVMFunctionTypeGet(mlirLLVMVoidTypeGet(b->context), slots, types.at, false);
  const char *symbol = hip_symbol(ir_string_attr(function, "sym_name"));
  MlirOperation kernel =
      IR_CREATE(b, OP_LLVM_FUNC,
                .attrs = IR_ATTRS({"sym_name", ir_text_attr(b, symbol)},
                                  {"function_type", mlirTypeAttrGet(type)},
                                  {"CConv", ir_parse_attr(b, "#llvm.cconv<amdgpu_kernelcc>")}),
                .regions = 1);
  *b = ir_builder_at_end(b->arena, ir_add_block(b, kernel, 0, types), b->location);
  return kernel;
}

static void read_slots(amd_thread_t *t, MlirBlock old, MlirBlock slots) {
  ir_builder_t *b = t->b;
  int hidden = ir_argument_count(old);
  for (int i = 0; i < hidden; ++i) {
    MlirType type = amd_register_type(t, ir_type(ir_argument(old, i)));
    MlirValue bits = ir_resize_unsigned(b, ir_argument(slots, i), ir_bits(type));
    amd_put(t, ir_argument(old, i), IR_VALUES(amd_bitcast(t, bits, type)));
  }
  t->status =
      IR_CREATE_VALUE(b, OP_LLVM_INTTOPTR, IR_VALUES(ir_argument(slots, hidden + HIP_STATUS_SLOT)),
                      IR_TYPES(amd_type(t, "!llvm.ptr<1>")));
  for (int axis = 0; axis < 3; ++axis) {
    MlirValue slot = ir_argument(slots, hidden + HIP_GRID_SLOT + axis);
    t->grid[axis] = ir_resize_unsigned(b, slot, 32);
    t->origin[axis] = ir_resize_unsigned(b, ir_binary_int(b, OP_SHRUI, slot, HIP_ORIGIN_SHIFT), 32);
  }
}

static MlirOperation begin_unless_idle(amd_thread_t *t, int idle) {
  if (!idle) return IR_NO_OP;
  MlirValue wave = ir_binary_int(t->b, OP_ANDI, amd_uniform(t, t->id), idle);
  t->idle = idle;
  return amd_if(t, ir_cmpi_int(t->b, IR_EQ, wave, 0));
}

// LLVM takes an opaque value for a store, and after one it leaves no load to the scalar unit. So
// the value is made as late as can be, short of entering a loop.
static void sink_to_first_use(amd_thread_t *t, MlirValue opaque) {
  MlirOperation op = ir_producer(opaque);
  ir_ops_t users = ir_users(t->pass->arena, opaque);
  if (users.count == 0) {
    mlirOperationDestroy(op);
    return;
  }
  for (MlirBlock block = mlirOperationGetBlock(op); IR_EXISTS(block);) {
    MlirOperation first = IR_NO_OP;
    VEC_FOR_EACH(nested, users) {
      MlirOperation user = ir_ancestor_in(block, nested);
      if (!IR_EXISTS(user)) return;
      if (!IR_EXISTS(first) || mlirOperationIsBeforeInBlock(user, first)) first = user;
    }
    mlirOperationMoveBefore(op, first);
    if (!ir_is(first, OP_SCF_IF)) return;
    block = ir_body(first, !IR_EXISTS(ir_ancestor_in(ir_body(first, 0), users.at[0])));
  }
}

static bool distribute(pass_t *pass, MlirOperation function) {
  MlirBlock body = ir_body(function, 0);
  ir_builder_t b = ir_builder_before(pass->arena, function);
  amd_thread_t t = {pass, amd_config(pass), &b, {pass->arena}};
  insert_parsed(&b,
                arena_format(pass->arena,
                             "llvm.mlir.global internal @" LDS_SYMBOL "() {addr_space = 3 : i32, "
                             "alignment = %d : i64} : !llvm.array<%" PRId64 " x i8>",
                             AMD_VECTOR_BYTES, ir_int_attr(function, AMD_SHARED, 0)));
  // Version 5 loads on older ROCm releases too.
  insert_parsed(&b,
                "llvm.module_flags [#llvm.mlir.module_flag<error, \"amdhsa_code_object_version\", "
                "500 : i32>]");
  MlirOperation kernel = create_kernel(&t, function, ir_argument_count(body) + HIP_HIDDEN_SLOTS);
  read_slots(&t, body, ir_body(kernel, 0));
  t.id = llvm_intrinsic(&b, "llvm.amdgcn.workitem.id.x", IR_NONE, ir_int_type(&b, 32));
  MlirOperation unless_idle = begin_unless_idle(&t, (int)ir_int_attr(function, AMD_IDLE, 0));
  t.one = amd_opaque(&t, ir_float(&b, ir_f32_type(&b), 1), true);
  t.minus_zero = amd_opaque(&t, ir_float(&b, ir_f32_type(&b), -0.0), false);
  t.shared = IR_CREATE_VALUE(
      &b, OP_LLVM_MLIR_ADDRESSOF, IR_NONE, IR_TYPES(amd_type(&t, "!llvm.ptr<3>")),
      IR_ATTRS({"global_name", mlirFlatSymbolRefAttrGet(b.context, ir_ref(LDS_SYMBOL))}));
  if (!amd_emit_block(&t, body)) return false;
  amd_end_if(&t, unless_idle, IR_NO_VALUE, IR_NO_VALUE);
  IR_CREATE(&b, OP_LLVM_RETURN);
  sink_to_first_use(&t, t.one);
  sink_to_first_use(&t, t.minus_zero);

  ir_set_attr(ir_parent(function), AMD_CHECKS,
              mlirArrayAttrGet(b.context, t.checks.count, t.checks.at));
  mlirOperationDestroy(function);
  return true;
}

const pass_info_t pass_amd_distribute = {"td-amd-distribute", "Write the program of one thread",
                                         .on_function = distribute};
