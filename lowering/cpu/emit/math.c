// Math functions. Left alone, LLVM would call a library that kernels are not linked against, one
// lane at a time. Those of f32 become vector arithmetic, and the rest go through the host's table.
#include <string.h>

#include "lowering/cpu/emit/emitter.h"
#include "lowering/numerics/formulas.h"

static MlirValue scale_avx512(ir_builder_t *b, MlirValue x, MlirValue n) {
  enum { CURRENT_ROUNDING = 4 };
  MlirValue all_lanes = ir_int(b, ir_int_type(b, 16), -1);
  return llvm_intrinsic(b, "llvm.x86.avx512.mask.scalef.ps.512",
                        IR_VALUES(x, n, x, all_lanes, ir_i32(b, CURRENT_ROUNDING)), ir_type(x));
}

// td.libm may mix types. A second operand may be an integer, as is the result of ilogb.
static bool is_function_of_f32(MlirOperation op, ir_values_t operands, MlirType result) {
  MlirType last = ir_element(ir_type(operands.at[operands.count - 1]));
  return mlirTypeIsAF32(ir_element(ir_type(operands.at[0]))) && !mlirTypeIsAF64(last) &&
         (mlirTypeIsAF32(result) || formula_is_named(op, "ilogb"));
}

// Null if this CPU can run no formula for `op`.
static MlirValue inline_function(emitter_t *e, MlirOperation op, ir_values_t operands) {
  bool runs_all = e->machine.has_fma && e->machine.has_rounding;
  if (!runs_all && IR_IS_ANY(op, OP_SIN, OP_COS)) return IR_NO_VALUE;
  bool is_full_vector = ir_element_count(ir_type(operands.at[0])) == e->machine.lanes;
  MlirValue y = formula_in_f32(e->b, op, operands,
                               e->machine.has_avx512 && is_full_vector ? scale_avx512 : NULL);
  if (!IR_EXISTS(y) && runs_all) y = formula_in_f64(e->b, op, operands);
  if (!IR_EXISTS(y) && runs_all) y = formula_special(e->b, op, operands);
  return y;
}

// Calls the host's function at `offset`, which has `arity` parameters, all of type `wide`.
static MlirValue call_for_each_lane(emitter_t *e, size_t offset, MlirType wide, int arity,
                                    ir_values_t operands, MlirType result) {
  ir_builder_t *b = e->b;
  MlirValue function = host_function(e, offset);
  int lanes = (int)ir_element_count(ir_type(operands.at[0]));
  nest_t nest = nest_with(NO_AXIS, 1);
  VEC_PUSH(b->arena, &nest.carried, ir_zero(b, register_type(e, result, lanes)));
  nest_open(e, &nest, 0, (span_t){.count = lanes}, 1);

  MlirValue lane = index_value(e, nest.point.at[0]);
  ir_values_t call = IR_VALUES(function);
  for (int i = 0; i < arity; ++i) {
    MlirValue operand = operands.at[min64(i, operands.count - 1)];
    VEC_PUSH(b->arena, &call, ir_convert(b, llvm_lane(b, operand, lane), wide));
  }
  MlirValue answer = ir_convert(b, ir_result(llvm_call(b, call, IR_TYPES(wide)), 0), result);
  nest.carried.at[0] = llvm_with_lane(b, nest.carried.at[0], lane, answer);
  nest_close(e, &nest);
  return nest.carried.at[0];
}

static const char *c_name_of(MlirOperation op, bool is_f32) {
  if (ir_is(op, OP_REMF)) return "fmod";
  if (IR_IS_ANY(op, OP_POWF, OP_FPOWI)) return "pow";
  const char *name = formula_name(op);
  return is_f32 && strcmp(name, "nextafter") == 0 ? "nextafterf" : name;
}

static MlirValue call_libm(emitter_t *e, MlirOperation op, ir_values_t operands, MlirType result) {
#define NAME_OF(name, operands) #name,
  static const char *const NAMES[] = {TD_ABI_LIBM(NAME_OF)};
  const char *name = c_name_of(op, mlirTypeIsAF32(result));
  for (size_t i = 0; i < TD_ABI_LIBM_COUNT; ++i)
    if (strcmp(name, NAMES[i]) == 0)
      return call_for_each_lane(e, offsetof(td_abi_host_t, libm) + (i * sizeof(void *)),
                                mlirF64TypeGet(e->b->context), 2, operands, result);
  if (!e->failed) pass_error(e->pass, op, "the CPU target has no function '%s'", name);
  e->failed = true;
  return ir_zero(e->b, register_type(e, result, (int)ir_element_count(ir_type(operands.at[0]))));
}

// Replaces the lanes of `inlined` that are out of its formula's range, in a branch that is hardly
// ever taken. The others are kept, so that no result depends on its neighbours.
static MlirValue with_fallback(emitter_t *e, MlirOperation op, ir_values_t operands,
                               MlirValue inlined) {
  ir_builder_t *b = e->b;
  MlirValue is_outside = formula_is_out_of_range(b, op, operands);
  if (!IR_EXISTS(is_outside)) return inlined;
  MlirValue any = llvm_any(b, is_outside);
  MlirOperation branch = ir_if_begin(
      b, llvm_intrinsic(b, "llvm.expect", IR_VALUES(any, ir_bool(b, false)), ir_type(any)));
  MlirValue called = call_libm(e, op, operands, ir_element(ir_type(inlined)));
  ir_else(b, &branch, IR_VALUES(ir_select(b, is_outside, called, inlined)));
  return ir_if_end(b, branch, IR_VALUES(inlined)).at[0];
}

static bool is_an_instruction(const cpu_machine_t *machine, MlirOperation op) {
  if (ir_is(op, OP_FMA)) return machine->has_fma;
  if (IR_IS_ANY(op, OP_FLOOR, OP_CEIL, OP_TRUNC, OP_ROUND, OP_ROUNDEVEN))
    return machine->has_rounding;
  return IR_IS_ANY(op, OP_ABSF, OP_ABSI, OP_COPYSIGN, OP_SQRT, OP_RSQRT, OP_CTLZ, OP_CTTZ, OP_CTPOP,
                   OP_ISNAN, OP_ISINF, OP_ISFINITE, OP_ISNORMAL);
}

MlirValue emit_math(emitter_t *e, MlirOperation op, ir_values_t operands) {
  if (!formula_is_function(op) || is_an_instruction(&e->machine, op)) return IR_NO_VALUE;

  MlirType result = ir_element(ir_type(ir_result(op, 0)));
  bool is_f32 = mlirTypeIsAF32(result);
  if (ir_is(op, OP_FMA))
    return call_for_each_lane(e,
                              is_f32 ? offsetof(td_abi_host_t, fmaf) : offsetof(td_abi_host_t, fma),
                              result, 3, operands, result);
  MlirValue inlined =
      is_function_of_f32(op, operands, result) ? inline_function(e, op, operands) : IR_NO_VALUE;
  return IR_EXISTS(inlined) ? with_fallback(e, op, operands, inlined)
                            : call_libm(e, op, operands, result);
}
