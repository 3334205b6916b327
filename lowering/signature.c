#include "lowering/signature.h"

#include "lowering/analysis/memory_use.h"

td_dtype_t signature_dtype(MlirType type) {
  MlirType element = ir_element(type);
  if (mlirTypeIsAFloat8E4M3FN(element)) return TD_DTYPE_F8E4M3;
  if (mlirTypeIsAFloat8E5M2(element)) return TD_DTYPE_F8E5M2;
  if (mlirTypeIsAFloat8E4M3FNUZ(element)) return TD_DTYPE_F8E4M3FNUZ;
  if (mlirTypeIsAFloat8E5M2FNUZ(element)) return TD_DTYPE_F8E5M2FNUZ;
  if (mlirTypeIsAF16(element)) return TD_DTYPE_F16;
  if (mlirTypeIsABF16(element)) return TD_DTYPE_BF16;
  if (mlirTypeIsAF32(element)) return TD_DTYPE_F32;
  if (mlirTypeIsAF64(element)) return TD_DTYPE_F64;
  switch (mlirTypeIsAInteger(element) ? ir_bits(element) : 0) {
    case 1: return TD_DTYPE_I1;
    case 8: return TD_DTYPE_I8;
    case 16: return TD_DTYPE_I16;
    case 32: return TD_DTYPE_I32;
    case 64: return TD_DTYPE_I64;
    default: return TD_DTYPE_ANY;
  }
}

static const char *read_name(arena_t *arena, MlirOperation function, int index) {
  const char *name = ir_parameter_name(function, index);
  return name ? name : arena_format(arena, "arg%d", index);
}

static td_param_t read_param(arena_t *arena, MlirOperation function, int index) {
  MlirType type = ir_type(ir_argument(ir_body(function, 0), index));
  MlirAttribute divisibility = ir_parameter_attr(function, index, PARAMETER_DIVISIBILITY);
  td_param_t param = {read_name(arena, function, index), TD_KIND_SCALAR};
  if (IR_EXISTS(divisibility)) param.divisibility = mark_divisibility(divisibility);
  if (ir_is_ptr(type)) {
    param.kind = TD_KIND_POINTER;
    type = ir_pointee(type);
  } else if (ir_is_desc(type)) {
    param.kind = TD_KIND_DESCRIPTOR;
    type = ir_desc_block(type);
    param.rank = ir_rank(type);
    for (int axis = 0; axis < param.rank; ++axis) param.block[axis] = (int32_t)ir_size(type, axis);
  }
  param.dtype = ir_is_ptr(type) ? TD_DTYPE_I64 : signature_dtype(type);
  return param;
}

bool signature_read(pass_t *pass, MlirOperation function, artifact_t *artifact) {
  int count = ir_argument_count(ir_body(function, 0));
  td_param_t *params = ARENA_NEW(pass->arena, td_param_t, count);
  size_t slots = 0;
  for (int i = 0; i < count; ++i) {
    params[i] = read_param(pass->arena, function, i);
    slots += artifact_param_slots(&params[i]);
  }
  if (slots > TD_ABI_MAX_SLOTS)
    return pass_error(pass, function, "the parameters take %zu argument slots; the limit is %d",
                      slots, TD_ABI_MAX_SLOTS);
  memory_use_t use = memory_use_of(pass->arena, function);
  for (int i = 0; i < count; ++i) params[i].access = use.parameters[i];
  artifact->stray_access = use.stray;
  artifact->entry = ir_string_attr(function, "sym_name");
  artifact->may_spin = ir_collect(pass->arena, function, OP_SCF_WHILE).count > 0;
  artifact->params = params;
  artifact->param_count = (size_t)count;
  return true;
}

void signature_explain(pass_t *pass, const artifact_t *artifact) {
  if (!pass_int_option(pass->settings, "explain", 0)) return;
  const char *text = "";
  for (size_t i = 0; i < artifact->param_count; ++i) {
    const td_param_t *param = &artifact->params[i];
    if (param->kind == TD_KIND_SCALAR) continue;
    text = arena_format(pass->arena, "%s%s %s, ", text, param->name,
                        artifact_access_text(param->access));
  }
  pass_report(pass, "memory: %sall else %s", text, artifact_access_text(artifact->stray_access));
}
