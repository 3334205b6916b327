// td-check-language: refuses, at its source line, whatever is valid MLIR but no part of the kernel
// language. LLVM aborts on what it cannot compile, so this is where such input has to stop.
//
// Needs:    calls inlined.
// Promises: each op has TRAIT_LANGUAGE in ops.def. Each type is a listed number, a pointer, a
//           descriptor, or a static tensor within the limits. Kernels take no tensors and return
//           nothing.

#include "dialect/tt/tt.h"
#include "lowering/import/passes.h"
#include "lowering/limits.h"
#include "lowering/signature.h"

// The pointee of a pointer or the block of a descriptor, in tt or td. Null for any other type.
static MlirType held_type(MlirType type) {
  if (ir_is_ptr(type)) return ir_pointee(type);
  if (ir_is_desc(type)) return ir_desc_block(type);
  return IR_EXISTS(tt_pointee(type)) ? tt_pointee(type) : tt_descriptor_block(type);
}

static const char *tensor_fault(arena_t *arena, MlirType type) {
  if (!mlirShapedTypeHasStaticShape(type)) return "tensors have static shapes";
  if (IR_EXISTS(mlirRankedTensorTypeGetEncoding(type))) return "tensors have no layout encoding";
  if (ir_rank(type) < 1 || ir_rank(type) > IR_MAX_RANK)
    return arena_format(arena, "tensors have 1 to %d axes", IR_MAX_RANK);
  int64_t count = 1;
  for (int axis = 0; axis < ir_rank(type); ++axis) {
    if (ir_size(type, axis) == 0) return "tensors are not empty";
    if (ir_size(type, axis) > LIMIT_TILE_ELEMENTS / count)
      return arena_format(arena, "a tensor has at most %d elements", LIMIT_TILE_ELEMENTS);
    count *= ir_size(type, axis);
  }
  MlirType element = ir_element(type);
  bool is_plain = !ir_is_tensor(element) &&
                  !(IR_EXISTS(held_type(element)) && ir_is_tensor(held_type(element)));
  return is_plain ? NULL : "tensors hold numbers or pointers";
}

// Why `type` is outside the language, or NULL.
static const char *type_fault(arena_t *arena, MlirType type) {
  if (IR_EXISTS(tt_descriptor_block(type)) && ir_rank(tt_descriptor_block(type)) > TD_MAX_RANK)
    return arena_format(arena, "a descriptor has at most %d axes", TD_MAX_RANK);
  if (IR_EXISTS(held_type(type))) return type_fault(arena, held_type(type));
  if (mlirTypeIsARankedTensor(type)) {
    const char *fault = tensor_fault(arena, type);
    return fault ? fault : type_fault(arena, ir_element(type));
  }
  if (!mlirTypeIsAShaped(type) && signature_dtype(type) != TD_DTYPE_ANY) return NULL;
  return "numbers are i1, i8, i16, i32, i64, f8E4M3FN, f8E5M2, f8E4M3FNUZ, f8E5M2FNUZ, f16, "
         "bf16, f32 or f64";
}

static bool check_values(pass_t *pass, MlirOperation op, ir_values_t values) {
  for (int i = 0; i < values.count; ++i) {
    MlirType type = ir_type(values.at[i]);
    const char *fault = type_fault(pass->arena, type);
    if (!fault && ir_is_int(type) && !mlirIntegerTypeIsSignless(ir_element(type)))
      fault = "integers are signless";
    if (fault)
      return pass_error(pass, op, "unsupported type %s: %s", ir_type_text(pass->arena, type),
                        fault);
  }
  return true;
}

static bool is_atomic_on_booleans(MlirOperation op) {
  bool is_atomic =
      ir_has(op, TRAIT_ATOMIC) || (ir_is(op, OP_TD_STORE) && ir_has_attr(op, "combine"));
  return is_atomic && ir_bits(held_type(ir_element(ir_type(ir_operand(op, 0))))) == 1;
}

static const char *op_fault(MlirOperation op) {
  if (is_atomic_on_booleans(op)) return "atomics work on i8 and wider";
  if (ir_is(op, OP_TT_ELEMENTWISE_INLINE_ASM)) return "inline assembly is for one GPU alone";
  if (ir_has_attr(op, "unsignedCmp")) return "loop bounds are compared as signed";
  MlirAttribute value = ir_is(op, OP_CONSTANT) ? ir_attr(op, "value") : mlirAttributeGetNull();
  if (IR_EXISTS(value) && mlirAttributeIsAElements(value) && !mlirAttributeIsADenseElements(value))
    return "a tensor constant is written as dense<...>";
  return ir_has(op, TRAIT_LANGUAGE) ? NULL : "it is no part of the kernel language";
}

static bool check_op(pass_t *pass, MlirOperation op) {
  const char *fault = op_fault(op);
  if (fault) return pass_error(pass, op, "unsupported op '%s': %s", ir_name(op), fault);
  for (int region = 0; region < ir_region_count(op); ++region)
    if (!check_values(pass, op, ir_arguments(pass->arena, ir_body(op, region)))) return false;
  return check_values(pass, op, ir_results(pass->arena, op));
}

static bool check_signature(pass_t *pass, MlirOperation function) {
  ir_values_t parameters = ir_arguments(pass->arena, ir_body(function, 0));
  for (int i = 0; i < parameters.count; ++i) {
    MlirType type = ir_type(parameters.at[i]);
    if (ir_is_tensor(type) || (IR_EXISTS(tt_pointee(type)) && ir_is_tensor(tt_pointee(type))))
      return pass_error(pass, function,
                        "parameter %d is %s, but a kernel takes numbers, pointers and descriptors",
                        i, ir_type_text(pass->arena, type));
  }
  if (ir_operand_count(ir_terminator(function, 0)))
    return pass_error(pass, function, "a kernel returns nothing; store its results instead");
  return check_values(pass, function, parameters);
}

static bool check_language(pass_t *pass, MlirOperation module) {
  IR_FOR_EACH_OP(function, ir_body(module, 0)) {
    if (!check_signature(pass, function)) return false;
    ir_ops_t ops = ir_collect(pass->arena, function, OP_ANY);
    for (int i = 0; i < ops.count; ++i)
      if (!check_op(pass, ops.at[i])) return false;
  }
  return true;
}

const pass_info_t pass_check_language = {"td-check-language",
                                         "Refuse ops and types outside the kernel language",
                                         .on_module = check_language};
