// The inside of the builder. Each public macro becomes one call_t, handled by one rule_t.
#ifndef TDKIT_DIALECT_BUILDER_BUILDER_H
#define TDKIT_DIALECT_BUILDER_BUILDER_H

#include <tdkit/builder.h>

#include "dialect/ir_build.h"

enum { BUILDER_MAX_DEPTH = 32, BUILDER_MAX_CARRIED = 32 };

// A TD_FOR or TD_IF whose body is being built.
typedef struct {
  MlirValue control[3];  // Begin, end and step; or the condition alone.
  MlirOperation op;
  MlirLocation location;
  int carried_count;
  td_value_t *variables[BUILDER_MAX_CARRIED];  // The caller's, which the body may assign to.
  MlirValue initial[BUILDER_MAX_CARRIED];      // Their values before the body.
} builder_scope_t;

struct td_builder_t {
  ir_builder_t ir;  // Its arena lasts for one call.
  MlirModule module;
  MlirOperation function;
  MlirAttribute param_attrs[TD_ABI_MAX_SLOTS];
  builder_scope_t scopes[BUILDER_MAX_DEPTH];
  int depth;
  const char *call_name;  // For messages: "add".
  td_status_t status;
  td_error_t error;
  text_t text;  // Empty until the kernel is finished.
};

typedef struct rule_t rule_t;

typedef struct {
  td_builder_t *builder;
  ir_builder_t *ir;
  const rule_t *rule;
  const td_value_t *operands;
  int count;
} call_t;

struct rule_t {
  const char *name;
  // Returns the result, if any. The verifiers check the ops that it makes, so it only has to
  // check what it relies on itself.
  MlirValue (*build)(const call_t *call);
  int min_operands, max_operands;
  op_t int_op, float_op;  // OP_NONE for a kind of number that the rule does not take.
  int int_predicate, float_predicate;
};

// Each list ends with an empty rule.
extern const rule_t builder_arithmetic_rules[], builder_shape_rules[], builder_memory_rules[],
    builder_structure_rules[], builder_function_rules[];

// builder.c

// Records the first error, at the current call's line, and returns no value.
__attribute__((format(printf, 2, 3))) MlirValue builder_fail(td_builder_t *builder,
                                                             const char *format, ...);
static inline bool builder_failed(const td_builder_t *builder) { return builder->status != TD_OK; }

// Runs `work` with an arena, unless the builder has failed.
void builder_run(td_builder_t *builder, void (*work)(td_builder_t *builder, void *data),
                 void *data);

static inline td_value_t builder_wrap(td_builder_t *builder, MlirValue value) {
  return (td_value_t){TD_VALUE_BUILT, builder, {.built = value.ptr}};
}

// operands.c. Once the builder has failed, these do nothing and return null handles or zeros.

MlirValue builder_value(const call_t *call, int index);  // A C number becomes i32, i64 or f32.
int64_t builder_integer(const call_t *call, int index, int64_t min, int64_t max);
const char *builder_text(const call_t *call, int index);
MlirType builder_dtype(const call_t *call, int index);
ir_shape_t builder_sizes(const call_t *call, int first);  // All operands from `first` on.

// The element type and shape to which `count` operands from `first` on are promoted and broadcast.
MlirType builder_common_element(const call_t *call, int first, int count);
ir_shape_t builder_common_shape(const call_t *call, int first, int count);

// An operand converted to `element` and broadcast to `shape`.
MlirValue builder_value_as(const call_t *call, int index, ir_shape_t shape, MlirType element);
MlirValue builder_index(const call_t *call, int index, int bits);  // A scalar integer.
MlirValue builder_mask(const call_t *call, int index, ir_shape_t shape);

#endif  // TDKIT_DIALECT_BUILDER_BUILDER_H
