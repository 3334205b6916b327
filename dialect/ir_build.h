// Making ops from C. Arithmetic works alike on scalars, tensors and vectors.
#ifndef TDKIT_DIALECT_IR_BUILD_H
#define TDKIT_DIALECT_IR_BUILD_H

#include "dialect/ir.h"

// Where the next op goes, and the location it gets.
typedef struct {
  arena_t *arena;
  MlirContext context;
  MlirBlock block;
  MlirOperation before;  // Null for the end of `block`.
  MlirLocation location;
} ir_builder_t;

// The first four take the location of `op` or `value`.
ir_builder_t ir_builder_before(arena_t *arena, MlirOperation op);
ir_builder_t ir_builder_after(arena_t *arena, MlirOperation op);
ir_builder_t ir_builder_inside(arena_t *arena, MlirOperation op);      // At the start of its body.
ir_builder_t ir_builder_after_value(arena_t *arena, MlirValue value);  // Where it first exists.
ir_builder_t ir_builder_at_start(arena_t *arena, MlirBlock block, MlirLocation location);
ir_builder_t ir_builder_at_end(arena_t *arena, MlirBlock block, MlirLocation location);

// Types and attributes.

MlirType ir_int_type(const ir_builder_t *b, int bits);
MlirType ir_f32_type(const ir_builder_t *b);
MlirAttribute ir_flag_attr(const ir_builder_t *b, bool is_set);  // A unit attribute, or null.
MlirAttribute ir_i32_attr(const ir_builder_t *b, int64_t number);
MlirAttribute ir_i64_attr(const ir_builder_t *b, int64_t number);
MlirAttribute ir_text_attr(const ir_builder_t *b, const char *text);
MlirAttribute ir_i32_array_attr(const ir_builder_t *b, int count, const int32_t *numbers);
MlirAttribute ir_i64_array_attr(const ir_builder_t *b, int count, const int64_t *numbers);
MlirAttribute ir_parse_attr(const ir_builder_t *b, const char *text);

// Any op.

typedef struct {
  const char *name;
  MlirAttribute value;  // A null value leaves the attribute out.
} ir_named_attr_t;

typedef VEC(ir_named_attr_t) ir_attrs_t;
#define IR_ATTRS(...) IR_LIST(ir_attrs_t, ir_named_attr_t, __VA_ARGS__)
MlirAttribute ir_dictionary_attr(const ir_builder_t *b, ir_attrs_t attrs);

typedef struct {
  op_t kind;
  ir_values_t operands;
  ir_types_t results;
  ir_attrs_t attrs;
  int regions;  // Made empty: see ir_add_block.
} ir_op_spec_t;

// IR_CREATE(b, OP_TD_TRANSPOSE, IR_VALUES(x), IR_TYPES(type), IR_ATTRS({"order", order}))
#define IR_CREATE(b, ...) ir_create(b, (ir_op_spec_t){__VA_ARGS__})
#define IR_CREATE_VALUE(b, ...) ir_result(IR_CREATE(b, __VA_ARGS__), 0)
MlirOperation ir_create(ir_builder_t *b, ir_op_spec_t spec);

ir_attrs_t ir_attrs_of(arena_t *arena, MlirOperation op);
// Updates the type of a func.func to take its body's arguments and return values like `results`.
void ir_set_signature(ir_builder_t *b, MlirOperation function, ir_values_t results);
MlirBlock ir_add_block(ir_builder_t *b, MlirOperation op, int region, ir_types_t arguments);
void ir_insert(ir_builder_t *b, MlirOperation op);  // Moves it here, if it is in a block.

// The elementwise `op` on other operands, with its fast-math flags but without any pass's marks.
MlirOperation ir_repeat(ir_builder_t *b, MlirOperation op, ir_values_t operands,
                        ir_types_t results);

// Copies `op` with its regions, reading operands through `map` and adding its results to it.
MlirOperation ir_clone(ir_builder_t *b, MlirOperation op, map_t *map);
// Copies the ops of `block` likewise, and returns what its terminator would yield.
ir_values_t ir_clone_body(ir_builder_t *b, MlirBlock block, map_t *map);

// Constants, filling `type` if it is shaped.

MlirValue ir_constant(ir_builder_t *b, MlirType type, MlirAttribute scalar);
MlirValue ir_int(ir_builder_t *b, MlirType type, int64_t number);
MlirValue ir_float(ir_builder_t *b, MlirType type, double number);
MlirValue ir_float_like(ir_builder_t *b, MlirValue x, double number);  // In the type of `x`.
MlirValue ir_zero(ir_builder_t *b, MlirType type);                     // Of numbers or pointers.
MlirValue ir_bool(ir_builder_t *b, bool truth);
MlirValue ir_i32(ir_builder_t *b, int64_t number);
MlirValue ir_i64(ir_builder_t *b, int64_t number);

// Arithmetic.

MlirValue ir_unary(ir_builder_t *b, op_t kind, MlirValue x);
MlirValue ir_binary(ir_builder_t *b, op_t kind, MlirValue x, MlirValue y);
MlirValue ir_binary_int(ir_builder_t *b, op_t kind, MlirValue x, int64_t y);
MlirValue ir_fma(ir_builder_t *b, MlirValue x, MlirValue y, MlirValue z);  // Rounded once.
MlirValue ir_cast(ir_builder_t *b, op_t kind, MlirValue x, MlirType element);
MlirValue ir_resize_signed(ir_builder_t *b, MlirValue x, int bits);
MlirValue ir_resize_unsigned(ir_builder_t *b, MlirValue x, int bits);
MlirValue ir_convert(ir_builder_t *b, MlirValue x,
                     MlirType element);  // Numerically; integers are signed.
MlirValue ir_bitcast(ir_builder_t *b, MlirValue x, MlirType element);
MlirValue ir_as_int(ir_builder_t *b, MlirValue x);  // A bitcast to an integer of the same width.
MlirValue ir_as_f32(ir_builder_t *b, MlirValue bits);

// These take integers or floats, and fold integer constants and identities.
MlirValue ir_add(ir_builder_t *b, MlirValue x, MlirValue y);
MlirValue ir_sub(ir_builder_t *b, MlirValue x, MlirValue y);
MlirValue ir_mul(ir_builder_t *b, MlirValue x, MlirValue y);
MlirValue ir_add_int(ir_builder_t *b, MlirValue x, int64_t y);
MlirValue ir_mul_int(ir_builder_t *b, MlirValue x, int64_t y);
MlirValue ir_and(ir_builder_t *b, MlirValue x, MlirValue y);
MlirValue ir_or(ir_builder_t *b, MlirValue x, MlirValue y);
MlirValue ir_not(ir_builder_t *b, MlirValue x);
MlirValue ir_clamp(ir_builder_t *b, MlirValue x, MlirValue low, MlirValue high);  // Signed.

// Numbered as in arith.
typedef enum {
  IR_EQ,
  IR_NE,
  IR_SLT,
  IR_SLE,
  IR_SGT,
  IR_SGE,
  IR_ULT,
  IR_ULE,
  IR_UGT,
  IR_UGE
} ir_int_predicate_t;
typedef enum {
  IR_F_OEQ = 1,
  IR_F_OGT,
  IR_F_OGE,
  IR_F_OLT,
  IR_F_OLE,
  IR_F_ONE,
  IR_F_ORD,
  IR_F_UEQ,
  IR_F_UGT,
  IR_F_UGE,
  IR_F_ULT,
  IR_F_ULE,
  IR_F_UNE,
  IR_F_UNO
} ir_float_predicate_t;

MlirValue ir_cmpi(ir_builder_t *b, ir_int_predicate_t predicate, MlirValue x, MlirValue y);
MlirValue ir_cmpi_int(ir_builder_t *b, ir_int_predicate_t predicate, MlirValue x, int64_t y);
MlirValue ir_cmpf(ir_builder_t *b, ir_float_predicate_t predicate, MlirValue x, MlirValue y);
MlirValue ir_select(ir_builder_t *b, MlirValue condition, MlirValue then, MlirValue otherwise);
// One select for each pair of values.
ir_values_t ir_select_each(ir_builder_t *b, MlirValue condition, ir_values_t then,
                           ir_values_t otherwise);

// Lets the float op that makes `x` become part of a fused multiply-add.
void ir_allow_contraction(ir_builder_t *b, MlirValue x);
bool ir_allows_contraction(ir_builder_t *b, MlirOperation op);

// Shapes. A reshape or a broadcast that would change nothing gives its operand.

MlirValue ir_range(ir_builder_t *b, int64_t count);  // 0 to `count` - 1, as i32.
MlirValue ir_reshape(ir_builder_t *b, MlirValue tensor,
                     ir_shape_t shape);  // Rank 0 gives a scalar.
MlirValue ir_broadcast(ir_builder_t *b, MlirValue tensor, ir_shape_t shape);
MlirValue ir_slice(ir_builder_t *b, MlirValue tensor, int axis, int64_t first, int64_t count);
MlirValue ir_concat(ir_builder_t *b, MlirValue front, MlirValue back, int axis);
MlirValue ir_take(ir_builder_t *b, MlirValue tensor, MlirValue indices, int axis);

// Fills the shape of `like`, a tensor or vector type, with `scalar`. A scalar type gives `scalar`.
MlirValue ir_splat(ir_builder_t *b, MlirValue scalar, MlirType like);

// Lays the rank-1 tensor `line` along `axis` of `like`'s shape, and repeats it along the others.
MlirValue ir_spread(ir_builder_t *b, MlirValue line, int axis, MlirType like);

// Reduces `axis` of `tensor` with the binary op `kind`.
MlirValue ir_reduce(ir_builder_t *b, op_t kind, MlirValue tensor, int axis);

// The launch.

MlirValue ir_program_id(ir_builder_t *b, int axis);
MlirValue ir_num_programs(ir_builder_t *b, int axis);
// Makes nothing if `condition` is the constant true.
void ir_assert(ir_builder_t *b, MlirValue condition, const char *message);
// Likewise, for a limit of the hardware, which td-hoist-limits passes on to the launch.
void ir_assert_limit(ir_builder_t *b, MlirValue condition, const char *message);

// Control flow. A `begin` moves the builder into the new body and an `end` moves it out again:
//
//   ir_loop_t loop = ir_for_begin(b, zero, count, one, IR_VALUES(sum));
//   sum = ir_for_end(b, loop, IR_VALUES(ir_add(b, loop.carried.at[0], loop.index))).at[0];

#define IR_NONE ((ir_values_t){0})

typedef struct {
  MlirOperation op;
  MlirValue index;
  ir_values_t carried;
} ir_loop_t;

ir_loop_t ir_for_begin(ir_builder_t *b, MlirValue from, MlirValue to, MlirValue step,
                       ir_values_t initial);
ir_values_t ir_for_end(ir_builder_t *b, ir_loop_t loop, ir_values_t next);

// `then_values` give the op its result types, so ir_else replaces `*branch` with a new op. An
// scf.if without results needs no ir_else.
MlirOperation ir_if_begin(ir_builder_t *b, MlirValue condition);
void ir_else(ir_builder_t *b, MlirOperation *branch, ir_values_t then_values);
ir_values_t ir_if_end(ir_builder_t *b, MlirOperation branch, ir_values_t values);

#endif
