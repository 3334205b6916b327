// Reading and editing IR from C.
//
// MLIR is built without assertions, so its accessors crash on the wrong kind of thing. These
// answer with a null handle, zero or the stated fallback instead. ir_build.h makes new ops.
#ifndef TDKIT_DIALECT_IR_H
#define TDKIT_DIALECT_IR_H

#include <mlir-c/BuiltinAttributes.h>
#include <mlir-c/BuiltinTypes.h>
#include <mlir-c/IR.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/map.h"
#include "base/numbers.h"
#include "base/text.h"
#include "dialect/dialects.h"
#include "dialect/marks.h"
#include "dialect/ops.h"

// For any MLIR handle.
#define IR_EXISTS(handle) ((handle).ptr != NULL)
#define IR_SAME(a, b) ((a).ptr == (b).ptr)

#define IR_NO_VALUE ((MlirValue){NULL})
#define IR_NO_TYPE ((MlirType){NULL})
#define IR_NO_OP ((MlirOperation){NULL})

typedef VEC(MlirValue) ir_values_t;
typedef VEC(MlirType) ir_types_t;
typedef VEC(MlirOperation) ir_ops_t;

// A list written in place. Its elements are a compound literal, which lives until the end of the
// enclosing C block.
#define IR_LIST(list, type, ...) \
  ((list){(type[]){__VA_ARGS__}, (int)(sizeof((type[]){__VA_ARGS__}) / sizeof(type))})
#define IR_VALUES(...) IR_LIST(ir_values_t, MlirValue, __VA_ARGS__)
#define IR_TYPES(...) IR_LIST(ir_types_t, MlirType, __VA_ARGS__)

static inline MlirStringRef ir_ref(const char *text) {
  return mlirStringRefCreateFromCString(text);
}

// Types. Tensors and vectors are "shaped"; anything else has rank 0 and is its own element.

enum { IR_MAX_RANK = 24 };  // Triton's sort reshapes a tile to one axis for each index bit.

typedef struct {
  int rank;
  int64_t size[IR_MAX_RANK];
} ir_shape_t;

bool ir_is_tensor(MlirType type);
bool ir_is_float(MlirType type);  // Of a shaped type, this and the next three describe an element.
bool ir_is_int(MlirType type);
int ir_bits(MlirType type);           // 64 for pointers.
int ir_element_bytes(MlirType type);  // In memory, where a boolean takes one.
MlirType ir_element(MlirType type);
int ir_rank(MlirType type);
int64_t ir_size(MlirType type, int axis);
int64_t ir_element_count(MlirType type);
int64_t ir_bytes(MlirType type);      // Of all its elements.
int ir_pointee_bytes(MlirType type);  // 0 unless the element is a pointer.
ir_shape_t ir_shape(MlirType type);
MlirType ir_tensor_type(ir_shape_t shape, MlirType element);  // `element` itself for rank 0.
MlirType ir_vector_type(int64_t lanes, MlirType element);
MlirType ir_with_element(MlirType type, MlirType element);
MlirType ir_with_int_element(MlirType type, int bits);

// Values.

static inline MlirType ir_type(MlirValue value) { return mlirValueGetType(value); }
MlirOperation ir_producer(MlirValue value);                // Null for a block argument.
MlirOperation ir_producer_if(MlirValue value, op_t kind);  // Null unless it is of that kind.
MlirBlock ir_defining_block(MlirValue value);
int ir_position(MlirValue value);            // Among its op's results or its block's arguments.
int ir_parameter_position(MlirValue value);  // -1 unless it is a parameter of a func.func.
int ir_use_count(MlirValue value);
MlirOperation ir_only_user(MlirValue value);         // Null unless there is exactly one use.
ir_ops_t ir_users(arena_t *arena, MlirValue value);  // One entry for each use.
bool ir_defined_inside(MlirValue value, MlirOperation op);
bool ir_dominates(MlirValue value, MlirOperation op);  // Whether `op` could use it as an operand.

// The scalar attribute of a constant, or of a tensor or vector filled with one; else null.
MlirAttribute ir_constant_of(MlirValue value);
bool ir_match_int(MlirValue value, int64_t *out_number);  // Sign-extended; true is 1.
bool ir_match_float(MlirValue value, double *out_number);
bool ir_equals_int(MlirValue value, int64_t number);

// Operations.

const char *ir_name(MlirOperation op);  // "" for a null op.
static inline op_t ir_kind(MlirOperation op) { return op_named(ir_name(op)); }
bool ir_is(MlirOperation op, op_t kind);
#define IR_IS_ANY(op, ...) ir_is_any(op, (const op_t[]){__VA_ARGS__, OP_NONE})
bool ir_is_any(MlirOperation op, const op_t *kinds);
// Whether `op` has at least one of `traits`.
static inline bool ir_has(MlirOperation op, int traits) { return op_traits(ir_kind(op)) & traits; }

int ir_operand_count(MlirOperation op);
int ir_result_count(MlirOperation op);
int ir_region_count(MlirOperation op);
int ir_argument_count(MlirBlock block);
MlirValue ir_operand(MlirOperation op, int index);
MlirValue ir_result(MlirOperation op, int index);
MlirValue ir_argument(MlirBlock block, int index);
MlirBlock ir_body(MlirOperation op, int region);  // The region's first block.
MlirOperation ir_terminator(MlirOperation op, int region);
ir_values_t ir_operands(arena_t *arena, MlirOperation op);
ir_values_t ir_results(arena_t *arena, MlirOperation op);
ir_values_t ir_arguments(arena_t *arena, MlirBlock block);
ir_values_t ir_values_from(ir_values_t values, int first);  // The tail; it shares the elements.
ir_values_t ir_values_join(arena_t *arena, ir_values_t front, ir_values_t back);
bool ir_same_types(ir_values_t first, ir_values_t second);
ir_types_t ir_types_of(arena_t *arena, ir_values_t values);

static inline MlirOperation ir_parent(MlirOperation op) {
  return mlirOperationGetParentOperation(op);
}
bool ir_is_inside(MlirOperation op, MlirOperation ancestor);  // An op is inside itself.
// The op directly in `block` that is or contains `op`; null if there is none.
MlirOperation ir_ancestor_in(MlirBlock block, MlirOperation op);
bool ir_is_unused(MlirOperation op);  // No result has a use.

// Attributes: those that an op defines, and the marks of marks.def.

MlirAttribute ir_attr(MlirOperation op, const char *name);
MlirAttribute ir_parameter_attr(MlirOperation function, int index, const char *name);
const char *ir_parameter_name(MlirOperation function, int index);  // NULL if it has none.
bool ir_has_attr(MlirOperation op, const char *name);
int64_t ir_int_attr(MlirOperation op, const char *name, int64_t fallback);
const char *ir_string_attr(MlirOperation op, const char *name);  // "" if absent.
bool ir_is_array(MlirAttribute attr);  // array<i32> or array<i64>, which the next two read.
int ir_array_size(MlirAttribute array);
int64_t ir_array_at(MlirAttribute array, int index);
void ir_set_attr(MlirOperation op, const char *name, MlirAttribute value);
void ir_set_int_attr(MlirOperation op, const char *name, int64_t value);
void ir_set_flag(MlirOperation op, const char *name);
void ir_remove_attr(MlirOperation op, const char *name);

// Walking. The lists are snapshots, so the IR may be edited while going through them.

// Do not erase or move `op` inside this loop.
#define IR_FOR_EACH_OP(op, block)                                           \
  for (MlirOperation op = mlirBlockGetFirstOperation(block); IR_EXISTS(op); \
       (op) = mlirOperationGetNextInBlock(op))

// Do not add or remove a use of `value` inside this loop.
#define IR_FOR_EACH_USE(use, value)                                                \
  for (MlirOpOperand use = mlirValueGetFirstUse(value); !mlirOpOperandIsNull(use); \
       (use) = mlirOpOperandGetNextUse(use))

ir_ops_t ir_block_ops(arena_t *arena, MlirBlock block);
// The ops of a `kind`, which may be OP_ANY, nested at any depth in `root`, in program order. The
// first lists an op before the ops in its regions, the second after them.
ir_ops_t ir_collect(arena_t *arena, MlirOperation root, op_t kind);
ir_ops_t ir_collect_inner_first(arena_t *arena, MlirOperation root, op_t kind);

// Editing.

void ir_replace_uses(ir_values_t old_values, ir_values_t new_values);
void ir_replace(MlirOperation op, ir_values_t results);  // Redirects its uses and destroys it.
void ir_replace_with(MlirOperation op, MlirValue result);

// A map between values. Unmapped values stand for themselves.
static inline void ir_map(map_t *map, MlirValue from, MlirValue to) {
  map_set(map, from.ptr, to.ptr);
}
void ir_map_all(map_t *map, ir_values_t from, ir_values_t to);
MlirValue ir_mapped(const map_t *map, MlirValue value);
ir_values_t ir_mapped_operands(const map_t *map, MlirOperation op);

// Text, for messages.

void ir_append_to_text(MlirStringRef piece, void *text);  // An MlirStringCallback onto a text_t.
void ir_print(MlirOperation op, bool with_locations, text_t *text);
const char *ir_type_text(arena_t *arena, MlirType type);

typedef struct {
  const char *file;  // "" if unknown.
  int line, column;
} ir_source_t;

// The innermost source position in `location`, preferring the user's code to Triton's library.
ir_source_t ir_source(MlirLocation location);

#endif
