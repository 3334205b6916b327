// td-cpu-skip-roundings: drops a round trip through a narrow float where it cannot change the
// value. Quantised weights are small whole numbers, and are often converted through f16 or bf16.
//
//   %digit = arith.andi %word, 15              %digit = arith.andi %word, 15
//   %half = arith.sitofp %digit : f16     =>   %x = arith.sitofp %digit : f32
//   %x = arith.extf %half : f32
//
// Needs:    td-cpu-widen-floats.
// Promises: the same results.
#include <math.h>

#include "lowering/analysis/axes.h"
#include "lowering/cpu/passes.h"
#include "lowering/numerics/narrow_floats.h"

// Every element is a whole number from `low` to `high`. Integers count as signed.
typedef struct {
  double low, high;
} wholes_t;

static const wholes_t UNKNOWN = {-INFINITY, INFINITY};

static wholes_t wholes_of(map_t *known, MlirValue value) {
  const wholes_t *wholes = map_get(known, value.ptr);
  if (wholes) return *wholes;
  if (!ir_is_int(ir_type(value))) return UNKNOWN;
  double half = ldexp(1, ir_bits(ir_type(value)) - 1);
  return (wholes_t){-half, half - 1};
}

static bool fits(wholes_t wholes, MlirType type) {
  int bits = ir_bits(type);
  double largest = ldexp(1, bits < 53 ? bits - 1 : 52) - 1;      // Our own sums must be exact too.
  if (ir_is_float(type)) largest = ldexp(1, bits == 8 ? 3 : 8);  // As far as e5m2 and bf16 count.
  if (mlirTypeIsAF16(ir_element(type))) largest = 2048;
  if (ir_is_float(type) && bits >= 32) largest = 1 << 24;
  return wholes.low >= -largest && wholes.high <= largest;
}

// As if the result could neither round nor wrap around.
static wholes_t outcome_of(map_t *known, MlirOperation op) {
  double number = NAN;
  int64_t whole = 0;
  if (ir_bits(ir_type(ir_result(op, 0))) == 1) return UNKNOWN;
  if (ir_match_int(ir_result(op, 0), &whole)) number = (double)whole;
  if (!isnan(number) || ir_match_float(ir_result(op, 0), &number))
    return number == trunc(number) ? (wholes_t){number, number} : UNKNOWN;
  if (ir_operand_count(op) == 0) return UNKNOWN;

  wholes_t x = wholes_of(known, ir_operand(op, 0));
  wholes_t y = wholes_of(known, ir_operand(op, ir_operand_count(op) - 1));
  if (axes_is_view(op) || IR_IS_ANY(op, OP_EXTSI, OP_TRUNCI, OP_SITOFP, OP_EXTF, OP_TRUNCF))
    return x;
  if (IR_IS_ANY(op, OP_EXTUI, OP_UITOFP))
    return x.low >= 0 ? x : (wholes_t){0, ldexp(1, ir_bits(ir_type(ir_operand(op, 0)))) - 1};
  if (IR_IS_ANY(op, OP_ADDI, OP_ADDF)) return (wholes_t){x.low + y.low, x.high + y.high};
  if (IR_IS_ANY(op, OP_SUBI, OP_SUBF)) return (wholes_t){x.low - y.high, x.high - y.low};
  if (ir_is(op, OP_ANDI) && y.low >= 0) return (wholes_t){0, y.high};
  return UNKNOWN;
}

// The narrow `tile` as f32, if it is made by a conversion that was exact; else null.
static MlirValue unrounded(ir_builder_t *b, map_t *known, MlirValue tile) {
  MlirOperation op = ir_producer(tile);
  if (!map_get(known, tile.ptr)) return IR_NO_VALUE;
  if (IR_IS_ANY(op, OP_SITOFP, OP_UITOFP))
    return ir_cast(b, ir_kind(op), ir_operand(op, 0), ir_f32_type(b));
  if (narrow_is_fnuz(ir_type(tile))) return IR_NO_VALUE;  // It turns -0 into 0.
  return ir_is(op, OP_TRUNCF) ? ir_convert(b, ir_operand(op, 0), ir_f32_type(b)) : IR_NO_VALUE;
}

static bool skip_roundings(pass_t *pass, MlirOperation function) {
  map_t known = {pass->arena};
  ir_ops_t ops = ir_collect(pass->arena, function, OP_ANY);
  for (int i = 0; i < ops.count; ++i) {
    MlirValue result = ir_result(ops.at[i], 0);
    if (!IR_EXISTS(result) || !(ir_is_int(ir_type(result)) || ir_is_float(ir_type(result))))
      continue;
    wholes_t wholes = outcome_of(&known, ops.at[i]);
    if (!fits(wholes, ir_type(result))) continue;
    if (ir_is(ops.at[i], OP_EXTF) && ir_bits(ir_type(result)) == 32) {
      ir_builder_t b = ir_builder_before(pass->arena, ops.at[i]);
      MlirValue exact = unrounded(&b, &known, ir_operand(ops.at[i], 0));
      if (IR_EXISTS(exact)) mlirValueReplaceAllUsesOfWith(result, exact);
      if (IR_EXISTS(exact)) result = exact;
    }
    *MAP_RECORD(&known, result.ptr, wholes_t) = wholes;
  }
  return true;
}

const pass_info_t pass_cpu_skip_roundings = {
    "td-cpu-skip-roundings", "Drop conversions that are exact", .on_function = skip_roundings};
