// Scalar ops as C++ expressions. Integers are held signed; the prelude's helpers make them wrap.
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "lowering/ascend/emit/emit.h"
#include "lowering/numerics/narrow_floats.h"

const char *cxx_type(const emitter_t *e, MlirType type) {
  if (ir_is_ptr(type)) return FORMAT(e, "Pointer<%s>", cxx_type(e, ir_pointee(type)));
  if (mlirTypeIsABF16(type)) return "bfloat16_t";
  if (mlirTypeIsAF16(type)) return "half";
  if (mlirTypeIsAF32(type)) return "float";
  bool is_unsigned = ir_is_int(type) && mlirIntegerTypeIsUnsigned(type);  // Only masks are.
  return ir_bits(type) == 1 ? "bool"
                            : FORMAT(e, "%sint%d_t", is_unsigned ? "u" : "", ir_bits(type));
}

const char *cxx_value(const emitter_t *e, MlirValue value) { return map_get(&e->names, value.ptr); }

static const char *constant(const emitter_t *e, MlirValue value) {
  MlirType type = ir_type(value);
  int64_t whole = 0;
  double real = 0;
  if (ir_match_int(value, &whole)) {
    if (ir_bits(type) == 1) return whole ? "true" : "false";
    if (whole == INT64_MIN) return "INT64_MIN";
    bool is_int = ir_bits(type) == 32 && whole != INT32_MIN;
    return is_int ? FORMAT(e, "%" PRId64, whole)
                  : FORMAT(e, "%s{%" PRId64 "}", cxx_type(e, type), whole);
  }
  if (ir_bits(type) == 32 && ir_match_float(value, &real) && isfinite(real)) {
    const char *digits = FORMAT(e, "%.9g", real);
    char *comma = strchr(digits, ',');  // The host program may have set a locale.
    if (comma) *comma = '.';
    return FORMAT(e, "%s%sf", digits, strpbrk(digits, ".e") ? "" : ".0");
  }
  uint64_t bits = (uint64_t)narrow_constant_bits(ir_constant_of(value));
  return FORMAT(e, "bit_cast<%s>(uint%d_t{0x%" PRIx64 "})", cxx_type(e, type), ir_bits(type),
                bits & (UINT64_MAX >> (64 - ir_bits(type))));
}

// In a pattern, $0, $1 and $2 are the operands, $s is the first as a signed number, and $t is the
// result's type.
static const char *fill_in(const emitter_t *e, MlirOperation op, const char *pattern) {
  const char *text = "";
  for (const char *mark; (mark = strchr(pattern, '$')); pattern = mark + 2) {
    const char *piece = NULL;
    if (mark[1] == 't') {
      piece = cxx_type(e, ir_type(ir_result(op, 0)));
    } else if (mark[1] == 's') {
      piece = cxx_value(e, ir_operand(op, 0));
      if (ir_bits(ir_type(ir_operand(op, 0))) == 1) piece = FORMAT(e, "-int32_t{%s}", piece);
    } else {
      piece = cxx_value(e, ir_operand(op, mark[1] - '0'));
    }
    text = FORMAT(e, "%s%.*s%s", text, (int)(mark - pattern), pattern, piece);
  }
  return FORMAT(e, "%s%s", text, pattern);
}

static const char *const patterns[OP_COUNT] = {
    [OP_ADDI] = "add($0, $1)",
    [OP_SUBI] = "sub($0, $1)",
    [OP_MULI] = "mul($0, $1)",
    [OP_DIVSI] = "quotient($0, $1)",
    [OP_REMSI] = "modulo($0, $1)",
    [OP_DIVUI] = "$t(quotient(as_unsigned($0), as_unsigned($1)))",
    [OP_REMUI] = "$t(modulo(as_unsigned($0), as_unsigned($1)))",
    [OP_ANDI] = "$t($0 & $1)",
    [OP_ORI] = "$t($0 | $1)",
    [OP_XORI] = "$t($0 ^ $1)",
    [OP_SHLI] = "$t(uint64_t(as_unsigned($0)) << ($1 & 63))",
    [OP_SHRSI] = "$t(int64_t($0) >> ($1 & 63))",
    [OP_SHRUI] = "$t(uint64_t(as_unsigned($0)) >> ($1 & 63))",
    [OP_MINSI] = "least($0, $1)",
    [OP_MAXSI] = "most($0, $1)",
    [OP_MINUI] = "$t(least(as_unsigned($0), as_unsigned($1)))",
    [OP_MAXUI] = "$t(most(as_unsigned($0), as_unsigned($1)))",
    [OP_ADDF] = "($0 + $1)",
    [OP_SUBF] = "($0 - $1)",
    [OP_MULF] = "($0 * $1)",
    [OP_DIVF] = "($0 / $1)",
    [OP_MINIMUMF] = "least($0, $1)",
    [OP_MAXIMUMF] = "most($0, $1)",
    [OP_MINNUMF] = "least_number($0, $1)",
    [OP_MAXNUMF] = "most_number($0, $1)",
    [OP_SELECT] = "($0 ? $1 : $2)",
    [OP_EXTSI] = "$t($s)",
    [OP_EXTUI] = "$t(as_unsigned($0))",
    [OP_TRUNCI] = "truncate<$t>($0)",
    [OP_SITOFP] = "float(int64_t($s))",
    [OP_UITOFP] = "unsigned_to_float(as_unsigned($0))",
    [OP_FPTOSI] = "$t(int64_t($0))",
    [OP_FPTOUI] = "$t(float_to_unsigned($0))",
    [OP_EXTF] = "widen($0)",
    [OP_BITCAST] = "bit_cast<$t>($0)",
    [OP_ABSF] = "with_sign($0, 1.0f)",
    [OP_COPYSIGN] = "with_sign($0, $1)",
    [OP_TD_ADD_PTR] = "($0 + $1)",
    [OP_TD_PTR_CAST] = "reinterpret_cast<$t>($0)",
};

// Indexed by predicate.
static const char *const integer_tests[] = {
    "($0 == $1)",
    "($0 != $1)",
    "($0 < $1)",
    "($0 <= $1)",
    "($0 > $1)",
    "($0 >= $1)",
    "(as_unsigned($0) < as_unsigned($1))",
    "(as_unsigned($0) <= as_unsigned($1))",
    "(as_unsigned($0) > as_unsigned($1))",
    "(as_unsigned($0) >= as_unsigned($1))",
};

static const char *const float_tests[] = {
    "false",
    "($0 == $1)",
    "($0 > $1)",
    "($0 >= $1)",
    "($0 < $1)",
    "($0 <= $1)",
    "($0 < $1 || $0 > $1)",
    "($0 == $0 && $1 == $1)",
    "!($0 < $1 || $0 > $1)",
    "!($0 <= $1)",
    "!($0 < $1)",
    "!($0 >= $1)",
    "!($0 > $1)",
    "($0 != $1)",
    "($0 != $0 || $1 != $1)",
    "true",
};

static const char *integer_test(MlirOperation op) {
  int64_t predicate = ir_int_attr(op, "predicate", 0);
  // As a signed number, true is -1.
  if (ir_bits(ir_type(ir_operand(op, 0))) == 1 && predicate >= IR_SLT && predicate <= IR_SGE)
    predicate += predicate <= IR_SLE ? IR_SGT - IR_SLT : IR_SLT - IR_SGT;
  return integer_tests[predicate];
}

static const char *place(const emitter_t *e, const char *what) {
  if (strcmp(what, "core") == 0) return "int32_t(get_subblockid())";
  bool counts = strcmp(what, "workers") == 0;
  if (ascend_has_rings(e->function))
    return counts ? "int32_t(get_block_num())" : "int32_t(get_block_idx())";
  // Without a cube to serve, a block may be started with one vector core or with two.
  return counts ? "int32_t(get_subblockdim() * get_block_num())"
                : "int32_t(get_subblockdim() * get_block_idx() + get_subblockid())";
}

static const char *pattern_of(const emitter_t *e, MlirOperation op) {
  if (ir_is(op, OP_CMPI)) return integer_test(op);
  if (ir_is(op, OP_CMPF)) return float_tests[ir_int_attr(op, "predicate", 0)];
  if (ir_is(op, OP_TRUNCF))
    return narrow_rounds_toward_zero(op) ? "narrow_toward_zero<$t>($0)" : "narrow<$t>($0)";
  if (ir_is(op, OP_TILE_PLACE)) return place(e, ir_string_attr(op, "what"));
  if (ir_is(op, OP_TD_NUM_PROGRAMS))
    return FORMAT(e, "grid_%c", 'x' + (int)ir_int_attr(op, "axis", 0));
  if (ir_is(op, OP_ANDI) && ir_bits(ir_type(ir_result(op, 0))) == 1) return "($0 && $1)";
  if (ir_is(op, OP_ORI) && ir_bits(ir_type(ir_result(op, 0))) == 1) return "($0 || $1)";
  return patterns[ir_kind(op)];
}

const char *cxx_expression(const emitter_t *e, MlirOperation op) {
  if (ir_is(op, OP_CONSTANT)) return constant(e, ir_result(op, 0));
  const char *pattern = pattern_of(e, op);
  return pattern ? fill_in(e, op, pattern) : NULL;
}
