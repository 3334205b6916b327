#include "lowering/analysis/remarks.h"

#include <inttypes.h>

#include "lowering/analysis/flow.h"

enum { MAX_FORMULA_DEPTH = 3 };

static const char *parameter_name(arena_t *arena, MlirValue value) {
  if (ir_parameter_position(value) < 0) return ir_position(value) == 0 ? "index" : "...";
  const char *name = ir_parameter_name(flow_owner(value), ir_position(value));
  return name ? name : arena_format(arena, "arg%d", ir_position(value));
}

static const char *formula(arena_t *arena, MlirValue value, int depth) {
  static const char *const operators[OP_COUNT] = {[OP_ADDI] = "+",  [OP_SUBI] = "-",
                                                  [OP_MULI] = "*",  [OP_DIVSI] = "/",
                                                  [OP_REMSI] = "%", [OP_SHLI] = "<<"};
  while (ir_has(ir_producer(value), TRAIT_RESIZES)) {
    value = ir_operand(ir_producer(value), 0);
  }
  MlirOperation op = ir_producer(value);
  int64_t number = 0;
  if (ir_match_int(value, &number)) return arena_format(arena, "%" PRId64, number);
  if (!IR_EXISTS(op)) return parameter_name(arena, value);
  if (IR_IS_ANY(op, OP_TD_PROGRAM_ID, OP_TD_NUM_PROGRAMS)) {
    return arena_format(arena, "%s(%" PRId64 ")", ir_name(op) + 3, ir_int_attr(op, "axis", 0));
  }
  const char *symbol = operators[ir_kind(op)];
  if (!symbol || depth >= MAX_FORMULA_DEPTH) return "...";
  return arena_format(arena, depth ? "(%s %s %s)" : "%s %s %s",
                      formula(arena, ir_operand(op, 0), depth + 1), symbol,
                      formula(arena, ir_operand(op, 1), depth + 1));
}

const char *remark_formula(arena_t *arena, MlirValue value) { return formula(arena, value, 0); }

const char *remark_block(arena_t *arena, MlirType type) {
  const char *text = ir_type_text(arena, ir_element(type));
  for (int axis = ir_rank(type) - 1; axis >= 0; --axis) {
    text = arena_format(arena, "%" PRId64 "x%s", ir_size(type, axis), text);
  }
  return text;
}

// The least line of `ops` that is greater than `after`, or INT32_MAX.
static int next_line(ir_ops_t ops, int after) {
  int next = INT32_MAX;
  VEC_FOR_EACH(op, ops) {
    int line = ir_source(mlirOperationGetLocation(op)).line;
    if (line > after && line < next) next = line;
  }
  return next;
}

const char *remark_lines(arena_t *arena, ir_ops_t ops) {
  enum { MAX_LINES = 16 };
  const char *text = "";
  int count = 0;
  for (int line = next_line(ops, -1); line != INT32_MAX; line = next_line(ops, line)) {
    if (count == MAX_LINES) return arena_format(arena, "lines %s, ...", text);
    text = arena_format(arena, "%s%s%d", text, count++ ? ", " : "", line);
  }
  return arena_format(arena, "line%s %s", count == 1 ? "" : "s", text);
}
