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
  static const char *const operators[][2] = {{"arith.addi", "+"},  {"arith.subi", "-"},
                                             {"arith.muli", "*"},  {"arith.divsi", "/"},
                                             {"arith.remsi", "%"}, {"arith.shli", "<<"}};
  while (IR_IS_ANY(ir_producer(value), "arith.extsi", "arith.extui", "arith.trunci")) {
    value = ir_operand(ir_producer(value), 0);
  }
  MlirOperation op = ir_producer(value);
  int64_t number = 0;
  if (ir_match_int(value, &number)) return arena_format(arena, "%" PRId64, number);
  if (!IR_EXISTS(op)) return parameter_name(arena, value);
  if (IR_IS_ANY(op, "td.program_id", "td.num_programs")) {
    return arena_format(arena, "%s(%" PRId64 ")", ir_name(op) + 3, ir_int_attr(op, "axis", 0));
  }
  for (int i = 0; depth < MAX_FORMULA_DEPTH && i < COUNT_OF(operators); ++i) {
    if (!ir_is(op, operators[i][0])) continue;
    return arena_format(arena, depth ? "(%s %s %s)" : "%s %s %s",
                        formula(arena, ir_operand(op, 0), depth + 1), operators[i][1],
                        formula(arena, ir_operand(op, 1), depth + 1));
  }
  return "...";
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
  for (int i = 0; i < ops.count; ++i) {
    int line = ir_source(mlirOperationGetLocation(ops.at[i])).line;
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
