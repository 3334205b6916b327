// td-import's rules for Triton's own arithmetic, most of which arith and math can express.
#include "lowering/import/import.h"

static bool convert_bitcast(import_t *import, MlirOperation op) {
  bool is_pointer = ir_is_ptr(ir_element(import_result_type(op)));
  return import_as(import, op, is_pointer ? OP_TD_PTR_CAST : OP_BITCAST, (ir_attrs_t){0});
}

static bool convert_clamp(import_t *import, MlirOperation op) {
  ir_builder_t *b = &import->builder;
  bool keeps_nan = ir_int_attr(op, "propagateNan", 0) != 0;
  const MlirValue *operands = import_operands(import, op).at;
  MlirValue x = ir_binary(b, keeps_nan ? OP_MAXIMUMF : OP_MAXNUMF, operands[0], operands[1]);
  x = ir_binary(b, keeps_nan ? OP_MINIMUMF : OP_MINNUMF, x, operands[2]);
  return import_define(import, op, x);
}

static bool convert_float_cast(import_t *import, MlirOperation op) {
  enum { TRITON_TOWARD_ZERO = 0, TRITON_TO_NEAREST = 1, ARITH_TOWARD_ZERO = 3 };
  ir_builder_t *b = &import->builder;
  MlirValue x = import_operand(import, op, 0);
  MlirType element = ir_element(import_result_type(op));
  bool rounds =
      !IR_SAME(ir_element(ir_type(x)), element) && ir_bits(ir_type(x)) >= ir_bits(element);
  x = ir_convert(b, x, element);
  if (rounds && ir_int_attr(op, "rounding", TRITON_TO_NEAREST) == TRITON_TOWARD_ZERO)
    ir_set_attr(ir_producer(x), "roundingmode", ir_i32_attr(b, ARITH_TOWARD_ZERO));
  return import_define(import, op, x);
}

static bool convert_mulhi(import_t *import, MlirOperation op) {
  MlirType type = import_result_type(op);
  MlirOperation product = IR_CREATE(&import->builder, OP_MULUI_EXTENDED,
                                    import_operands(import, op), IR_TYPES(type, type));
  return import_define(import, op, ir_result(product, 1));
}

const import_rule_t import_elementwise_rules[] = {
    {OP_TT_INT_TO_PTR, .to = OP_TD_PTR_CAST},
    {OP_TT_PTR_TO_INT, .to = OP_TD_PTR_CAST},
    {OP_TT_PRECISE_SQRT, .to = OP_SQRT},
    {OP_TT_PRECISE_DIVF, .to = OP_DIVF},
    {OP_TT_APPROX_DIVF, .to = OP_DIVF},
    {OP_TT_BITCAST, convert_bitcast},
    {OP_TT_CLAMPF, convert_clamp},
    {OP_TT_FP_TO_FP, convert_float_cast},
    {OP_TT_MULHIUI, convert_mulhi},
    {OP_TT_EXTERN_ELEMENTWISE, import_extern_function},
    {0},
};
