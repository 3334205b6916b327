// What the files of td-import share. The pass builds a new function op by op; a rule makes the td
// form of one tt op, and any op without a rule is copied.
#ifndef TDKIT_LOWERING_IMPORT_IMPORT_H
#define TDKIT_LOWERING_IMPORT_IMPORT_H

#include "lowering/import/tensors.h"
#include "lowering/pass.h"

typedef struct {
  pass_t *pass;
  ir_builder_t builder;
  map_t values;  // Old value -> ir_values_t: one new value, or the parts of a block pointer.
  bool masks_block_pointers;  // Make masked pointer accesses of them, rather than descriptors.
} import_t;

// A rule with neither `convert` nor `to` deletes the op. A list of rules ends with an empty one.
typedef struct {
  op_t from;
  bool (*convert)(import_t *import, MlirOperation op);  // Returns false after pass_error.
  op_t to;           // In place of `convert`: an op that takes the same operands and regions.
  const char *attr;  // The one attribute, if any, that `to` takes over unchanged.
} import_rule_t;

extern const import_rule_t import_elementwise_rules[], import_shape_rules[], import_memory_rules[];

// The new form of a type that is not a block pointer's.
MlirType import_type(MlirType type);
static inline MlirType import_result_type(MlirOperation op) {
  return import_type(ir_type(ir_result(op, 0)));
}

// The new values for an old one, and for the operands of an old op. A missing operand is null.
ir_values_t import_value(import_t *import, MlirValue value);
ir_values_t import_operands(import_t *import, MlirOperation op);
MlirValue import_operand(import_t *import, MlirOperation op, int index);

// Record the new value for the only result of `op`, or those for each of `old_values`. A rule ends
// by returning their result, which is false only if `value` has the wrong type.
bool import_define(import_t *import, MlirOperation op, MlirValue value);
bool import_define_all(import_t *import, ir_values_t old_values, ir_values_t new_values);

// Makes an op of another `kind` from the converted operands, result types and regions of `op`.
bool import_as(import_t *import, MlirOperation op, op_t kind, ir_attrs_t attrs);

// Converts the ops of `block` up to its terminator.
bool import_body(import_t *import, MlirBlock block);

// A unit attribute if `op`'s boolean attribute `name` is true, and otherwise null.
static inline MlirAttribute import_flag(MlirOperation op, const char *name) {
  return ir_int_attr(op, name, 0) ? mlirUnitAttrGet(mlirOperationGetContext(op))
                                  : mlirAttributeGetNull();
}

// The value that Triton's `padding` attribute on `op` asks for; null for zero.
MlirValue import_padding(ir_builder_t *b, MlirOperation op, MlirType element);

bool import_extern_function(import_t *import, MlirOperation op);
bool import_dot_scaled(import_t *import, MlirOperation op);

// Makes a new scf.for count down if its step turns out to be negative.
void import_orient_loop(arena_t *arena, MlirOperation loop);

bool import_is_block_pointer(MlirType type);
ir_types_t import_block_pointer_types(ir_builder_t *b, MlirType type);
bool import_make_block_pointer(import_t *import, MlirOperation op);
bool import_advance(import_t *import, MlirOperation op);
bool import_block_pointer_access(import_t *import, MlirOperation op);

#endif
