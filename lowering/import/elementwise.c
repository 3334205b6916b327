// td-import's rules for Triton's own arithmetic, most of which upstream's dialects can spell.
#include "lowering/import/import.h"

static bool convert_bitcast(import_t *import, MlirOperation op) {
  bool is_pointer = ir_is_ptr(ir_element(import_result_type(op)));
  return import_as(import, op, is_pointer ? "td.ptr_cast" : "arith.bitcast", (ir_attrs_t){0});
}

static bool convert_clamp(import_t *import, MlirOperation op) {
  ir_builder_t *b = &import->builder;
  bool keeps_nan = ir_int_attr(op, "propagateNan", 0) != 0;
  const MlirValue *operands = import_operands(import, op).at;
  MlirValue x =
      ir_binary(b, keeps_nan ? "arith.maximumf" : "arith.maxnumf", operands[0], operands[1]);
  x = ir_binary(b, keeps_nan ? "arith.minimumf" : "arith.minnumf", x, operands[2]);
  return import_define(import, op, x);
}

static bool convert_float_cast(import_t *import, MlirOperation op) {
  enum { TRITON_TOWARD_ZERO = 0, TRITON_TO_NEAREST = 1, ARITH_TOWARD_ZERO = 3 };
  ir_builder_t *b = &import->builder;
  MlirValue x = import_operand(import, op, 0);
  MlirType element = ir_element(import_result_type(op));
  if (IR_SAME(ir_element(ir_type(x)), element)) return import_define(import, op, x);
  if (ir_bits(ir_type(x)) < ir_bits(element))
    return import_define(import, op, ir_cast(b, "arith.extf", x, element));

  if (ir_bits(ir_type(x)) == ir_bits(element)) x = ir_cast(b, "arith.extf", x, ir_f32_type(b));
  x = ir_cast(b, "arith.truncf", x, element);
  if (ir_int_attr(op, "rounding", TRITON_TO_NEAREST) == TRITON_TOWARD_ZERO)
    ir_set_attr(ir_producer(x), "roundingmode", ir_i32_attr(b, ARITH_TOWARD_ZERO));
  return import_define(import, op, x);
}

static bool convert_mulhi(import_t *import, MlirOperation op) {
  MlirType type = import_result_type(op);
  MlirOperation product = IR_CREATE(&import->builder, "arith.mului_extended",
                                    import_operands(import, op), IR_TYPES(type, type));
  return import_define(import, op, ir_result(product, 1));
}

const import_rule_t import_elementwise_rules[] = {
    {"tt.int_to_ptr", .to = "td.ptr_cast"},
    {"tt.ptr_to_int", .to = "td.ptr_cast"},
    {"tt.precise_sqrt", .to = "math.sqrt"},
    {"tt.precise_divf", .to = "arith.divf"},
    {"tt.approx_divf", .to = "arith.divf"},
    {"tt.bitcast", convert_bitcast},
    {"tt.clampf", convert_clamp},
    {"tt.fp_to_fp", convert_float_cast},
    {"tt.mulhiui", convert_mulhi},
    {"tt.extern_elementwise", import_extern_function},
    {0},
};
