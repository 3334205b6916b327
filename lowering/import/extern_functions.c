// td-import's rule for libdevice. A symbol may be spelled as by C (tanhf), NVIDIA (__nv_tanhf) or
// AMD (__ocml_tanh_f32); the operands' types, not the spelling, choose the precision.
#include <math.h>
#include <string.h>
#include <tdkit/abi.h>

#include "lowering/import/import.h"

// Functions that expand to a few ops. An integer result is later resized to the call's type.

static MlirValue is_nan(ir_builder_t *b, MlirValue x) { return ir_cmpf(b, IR_F_UNO, x, x); }

static MlirValue compare_with_infinity(ir_builder_t *b, ir_float_predicate_t test, MlirValue x) {
  MlirValue magnitude = ir_unary(b, OP_ABSF, x);
  return ir_cmpf(b, test, magnitude, ir_float_like(b, x, INFINITY));
}

static MlirValue is_infinite(ir_builder_t *b, MlirValue x) {
  return compare_with_infinity(b, IR_F_OEQ, x);
}

static MlirValue is_finite(ir_builder_t *b, MlirValue x) {
  return compare_with_infinity(b, IR_F_OLT, x);
}

static MlirValue sign_bit(ir_builder_t *b, MlirValue x) {
  return ir_cmpi_int(b, IR_SLT, ir_as_int(b, x), 0);
}

static MlirValue nearest_even_integer(ir_builder_t *b, MlirValue x) {
  return ir_cast(b, OP_FPTOSI, ir_unary(b, OP_ROUNDEVEN, x), ir_int_type(b, 64));
}

static MlirValue nearest_integer(ir_builder_t *b, MlirValue x) {
  return ir_cast(b, OP_FPTOSI, ir_unary(b, OP_ROUND, x), ir_int_type(b, 64));
}

static MlirValue reciprocal(ir_builder_t *b, MlirValue x) {
  return ir_binary(b, OP_DIVF, ir_float_like(b, x, 1), x);
}

static MlirValue saturate(ir_builder_t *b, MlirValue x) {
  x = ir_binary(b, OP_MAXNUMF, x, ir_float_like(b, x, 0));
  return ir_binary(b, OP_MINNUMF, x, ir_float_like(b, x, 1));
}

static MlirValue first_set_bit(ir_builder_t *b, MlirValue x) {
  MlirValue position = ir_add_int(b, ir_unary(b, OP_CTTZ, x), 1);
  return ir_select(b, ir_cmpi_int(b, IR_EQ, x, 0), x, position);
}

typedef struct {
  const char *name;
  int operand_count;
  op_t op;
  MlirValue (*expand)(ir_builder_t *b, MlirValue x);  // Without this or `op` it is a td.libm.
  bool takes_integers;
} function_t;

#define LIBM(name, operand_count) {#name, operand_count},

// The first entry for a name counts, so an op takes precedence over a call to libm.
// clang-format off
static const function_t functions[] = {
    {"acos", 1, OP_ACOS}, {"acosh", 1, OP_ACOSH}, {"asin", 1, OP_ASIN},
    {"asinh", 1, OP_ASINH}, {"atan", 1, OP_ATAN}, {"atanh", 1, OP_ATANH},
    {"cbrt", 1, OP_CBRT}, {"ceil", 1, OP_CEIL}, {"cos", 1, OP_COS},
    {"cosh", 1, OP_COSH}, {"erf", 1, OP_ERF}, {"erfc", 1, OP_ERFC},
    {"exp", 1, OP_EXP}, {"exp2", 1, OP_EXP2}, {"expm1", 1, OP_EXPM1},
    {"floor", 1, OP_FLOOR}, {"log", 1, OP_LOG}, {"log10", 1, OP_LOG10},
    {"log1p", 1, OP_LOG1P}, {"log2", 1, OP_LOG2}, {"round", 1, OP_ROUND},
    {"roundeven", 1, OP_ROUNDEVEN}, {"rsqrt", 1, OP_RSQRT}, {"sin", 1, OP_SIN},
    {"sinh", 1, OP_SINH}, {"sqrt", 1, OP_SQRT}, {"tan", 1, OP_TAN},
    {"tanh", 1, OP_TANH}, {"trunc", 1, OP_TRUNC},
    {"atan2", 2, OP_ATAN2}, {"copysign", 2, OP_COPYSIGN}, {"fabs", 1, OP_ABSF},
    {"fma", 3, OP_FMA}, {"fmax", 2, OP_MAXNUMF}, {"fmin", 2, OP_MINNUMF},
    {"fmod", 2, OP_REMF}, {"nearbyint", 1, OP_ROUNDEVEN}, {"rint", 1, OP_ROUNDEVEN},
    {"pow", 2, OP_POWF}, {"powi", 2, OP_POWF}, {"pown", 2, OP_POWF},
    {"fadd", 2, OP_ADDF}, {"dadd", 2, OP_ADDF}, {"fsub", 2, OP_SUBF},
    {"dsub", 2, OP_SUBF}, {"fmul", 2, OP_MULF}, {"dmul", 2, OP_MULF},
    {"fdiv", 2, OP_DIVF}, {"ddiv", 2, OP_DIVF}, {"fdivide", 2, OP_DIVF},
    {"fsqrt", 1, OP_SQRT}, {"dsqrt", 1, OP_SQRT}, {"frsqrt", 1, OP_RSQRT},
    {"frcp", 1, .expand = reciprocal}, {"drcp", 1, .expand = reciprocal},
    {"saturate", 1, .expand = saturate}, {"signbit", 1, .expand = sign_bit},
    {"isnan", 1, .expand = is_nan}, {"isinf", 1, .expand = is_infinite},
    {"finite", 1, .expand = is_finite}, {"isfinite", 1, .expand = is_finite},
    {"llrint", 1, .expand = nearest_even_integer}, {"llround", 1, .expand = nearest_integer},
    {"abs", 1, OP_ABSI, .takes_integers = true},
    {"llabs", 1, OP_ABSI, .takes_integers = true},
    {"clz", 1, OP_CTLZ, .takes_integers = true},
    {"popc", 1, OP_CTPOP, .takes_integers = true},
    {"ffs", 1, .expand = first_set_bit, .takes_integers = true},
    TD_ABI_LIBM(LIBM)
};
// clang-format on

static const function_t *find_exactly(MlirStringRef name) {
  for (int i = 0; i < COUNT_OF(functions); ++i)
    if (mlirStringRefEqual(name, ir_ref(functions[i].name))) return &functions[i];
  return NULL;
}

static MlirStringRef without_prefix(MlirStringRef name, const char *prefix) {
  size_t length = strlen(prefix);
  bool has_it = name.length > length && memcmp(name.data, prefix, length) == 0;
  return has_it ? mlirStringRefCreate(name.data + length, name.length - length) : name;
}

static MlirStringRef without_suffix(MlirStringRef name, const char *suffix) {
  size_t length = strlen(suffix);
  bool has_it = name.length > length && !memcmp(name.data + name.length - length, suffix, length);
  return has_it ? mlirStringRefCreate(name.data, name.length - length) : name;
}

static const function_t *find_function(const char *symbol) {
  static const char *const type_suffixes[] = {"", "f", "d", "ll", "_f16", "_f32", "_f64"};
  MlirStringRef name = without_prefix(without_prefix(ir_ref(symbol), "__nv_"), "__ocml_");
  name = without_suffix(without_prefix(name, "fast_"), "_rn");
  for (int i = 0; i < COUNT_OF(type_suffixes); ++i) {
    const function_t *function = find_exactly(without_suffix(name, type_suffixes[i]));
    if (function) return function;
  }
  return NULL;
}

static bool fits(const function_t *function, ir_values_t operands) {
  if (operands.count != function->operand_count) return false;
  MlirType first = ir_type(operands.at[0]);
  return function->takes_integers ? ir_is_int(first) : ir_is_float(first);
}

static MlirValue build(ir_builder_t *b, const function_t *function, ir_values_t operands) {
  if (function->expand) return function->expand(b, operands.at[0]);
  MlirType type = ir_type(operands.at[0]);
  for (int i = 1; i < operands.count; ++i)
    if (ir_is_int(ir_type(operands.at[i])))
      operands.at[i] = ir_cast(b, OP_SITOFP, operands.at[i], ir_element(type));
  return IR_CREATE_VALUE(b, function->op, operands, IR_TYPES(type));
}

bool import_extern_function(import_t *import, MlirOperation op) {
  ir_builder_t *b = &import->builder;
  const char *symbol = ir_string_attr(op, "symbol");
  const function_t *function = find_function(symbol);
  if (!function) return pass_error(import->pass, op, "unsupported external function '%s'", symbol);
  ir_values_t operands = import_operands(import, op);
  if (!fits(function, operands))
    return pass_error(import->pass, op, "'%s' takes %d %s operand(s)", symbol,
                      function->operand_count,
                      function->takes_integers ? "integer" : "floating-point");

  MlirType type = import_result_type(op);
  if (!function->op && !function->expand) {
    // td.libm computes in f64, which is wrong only here: the next f64 rounds back to the same f32.
    bool steps_in_f32 = strcmp(function->name, "nextafter") == 0 && ir_bits(type) == 32;
    MlirAttribute name = ir_text_attr(b, steps_in_f32 ? "nextafterf" : function->name);
    return import_as(import, op, OP_TD_LIBM, IR_ATTRS({"name", name}));
  }
  MlirValue result = build(b, function, operands);
  if (ir_is_int(type) && ir_is_int(ir_type(result)))
    result = ir_resize_unsigned(b, result, ir_bits(type));
  return import_define(import, op, result);
}
