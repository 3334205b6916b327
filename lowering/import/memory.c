// td-import's rules for pointers, atomics and descriptors.
#include <math.h>

#include "dialect/tt/tt.h"
#include "lowering/import/import.h"

// Pointers

static bool convert_add_pointer(import_t *import, MlirOperation op) {
  ir_builder_t *b = &import->builder;
  MlirValue offset = import_operand(import, op, 1);
  if (ir_bits(ir_type(offset)) == 1) offset = ir_resize_unsigned(b, offset, 32);
  return import_define(import, op,
                       ir_binary(b, OP_TD_ADD_PTR, import_operand(import, op, 0), offset));
}

static bool convert_load(import_t *import, MlirOperation op) {
  if (import_is_block_pointer(ir_type(ir_operand(op, 0))))
    return import_block_pointer_access(import, op);
  return import_as(import, op, OP_TD_GATHER,
                   IR_ATTRS({ACCESS_VOLATILE, import_flag(op, "isVolatile")}));
}

static bool convert_store(import_t *import, MlirOperation op) {
  if (import_is_block_pointer(ir_type(ir_operand(op, 0))))
    return import_block_pointer_access(import, op);
  return import_as(import, op, OP_TD_SCATTER, (ir_attrs_t){0});
}

// Atomics. The tables follow the enumerations of TtTypes.td, which count from 1.

static MlirAttribute ordering_of(const ir_builder_t *b, MlirOperation op) {
  static const char *const orderings[] = {"relaxed", "acquire", "release", "acq_rel"};
  return ir_text_attr(b, orderings[ir_int_attr(op, "sem", 1) - 1]);
}

static bool convert_atomic(import_t *import, MlirOperation op) {
  static const char *const kinds[] = {"and", "or",  "xor",  "add",  "add",
                                      "max", "min", "umax", "umin", "xchg"};
  ir_builder_t *b = &import->builder;
  MlirAttribute kind = ir_text_attr(b, kinds[ir_int_attr(op, "atomic_rmw_op", 1) - 1]);
  return import_as(import, op, OP_TD_ATOMIC,
                   IR_ATTRS({"kind", kind}, {"ordering", ordering_of(b, op)}));
}

static bool convert_compare_and_swap(import_t *import, MlirOperation op) {
  return import_as(import, op, OP_TD_ATOMIC_CAS,
                   IR_ATTRS({"ordering", ordering_of(&import->builder, op)}));
}

static MlirValue build_atomic(ir_builder_t *b, MlirOperation op, const char *kind,
                              MlirValue pointer, MlirValue value, MlirValue mask) {
  ir_values_t operands = {(MlirValue[]){pointer, value, mask}, IR_EXISTS(mask) ? 3 : 2};
  return IR_CREATE_VALUE(
      b, OP_TD_ATOMIC, operands, IR_TYPES(ir_type(value)),
      IR_ATTRS({"kind", ir_text_attr(b, kind)}, {"ordering", ordering_of(b, op)}));
}

// td has no atomic load. An atomic `or` with zero reads the same bits, with the same ordering.
static MlirValue read_atomically(ir_builder_t *b, MlirOperation op, MlirValue pointer,
                                 MlirValue mask) {
  MlirType element = ir_pointee(ir_element(ir_type(pointer)));
  MlirType bits = ir_with_int_element(ir_type(pointer), ir_bits(element));
  pointer = ir_cast(b, OP_TD_PTR_CAST, pointer, ir_ptr_type(ir_element(bits)));
  MlirValue old = build_atomic(b, op, "or", pointer, ir_zero(b, bits), mask);
  return ir_cast(b, ir_is_ptr(element) ? OP_TD_PTR_CAST : OP_BITCAST, old, element);
}

static bool convert_atomic_load(import_t *import, MlirOperation op) {
  return import_define(import, op,
                       read_atomically(&import->builder, op, import_operand(import, op, 0),
                                       import_operand(import, op, 1)));
}

static bool convert_atomic_store(import_t *import, MlirOperation op) {
  build_atomic(&import->builder, op, "xchg", import_operand(import, op, 0),
               import_operand(import, op, 1), import_operand(import, op, 2));
  return true;
}

// Kernels have no clock, so the timeout counts rounds of polling, at a nominal 16 ns each.
static bool convert_atomic_poll(import_t *import, MlirOperation op) {
  enum { NANOSECONDS_PER_ROUND = 16 };
  ir_builder_t *b = &import->builder;
  MlirValue pointer = import_operand(import, op, 0);
  MlirValue expected = import_operand(import, op, 1);
  MlirValue timeout = import_operand(import, op, 2);
  MlirValue all = ir_int(b, ir_with_int_element(ir_type(expected), 1), 1);
  ir_values_t initial = IR_VALUES(all, IR_EXISTS(timeout) ? timeout : ir_i64(b, INT64_MAX));
  ir_types_t types = ir_types_of(b->arena, initial);
  MlirOperation loop = IR_CREATE(b, OP_SCF_WHILE, initial, types, .regions = 2);

  ir_builder_t round = ir_builder_at_end(b->arena, ir_add_block(b, loop, 0, types), b->location);
  MlirValue waiting = ir_argument(round.block, 0);
  MlirValue seen = read_atomically(&round, op, pointer, waiting);
  waiting = ir_and(&round, waiting, ir_cmpi(&round, IR_NE, seen, expected));
  MlirValue time_left = ir_add_int(&round, ir_argument(round.block, 1), -NANOSECONDS_PER_ROUND);
  MlirValue has_time = ir_cmpi_int(&round, IR_SGT, time_left, 0);
  MlirValue goes_on = ir_and(&round, has_time, import_any(&round, waiting));
  IR_CREATE(&round, OP_SCF_CONDITION, IR_VALUES(goes_on, waiting, time_left));

  ir_builder_t back = ir_builder_at_end(b->arena, ir_add_block(b, loop, 1, types), b->location);
  IR_CREATE(&back, OP_SCF_YIELD, ir_arguments(b->arena, back.block));
  return import_define(import, op, ir_not(b, ir_result(loop, 0)));
}

// Descriptors

MlirValue import_padding(ir_builder_t *b, MlirOperation op, MlirType element) {
  enum { PAD_WITH_NAN = 2 };
  bool is_nan = ir_int_attr(op, "padding", 0) == PAD_WITH_NAN && ir_is_float(element);
  return is_nan ? ir_float(b, element, NAN) : IR_NO_VALUE;
}

static bool convert_make_descriptor(import_t *import, MlirOperation op) {
  ir_builder_t *b = &import->builder;
  MlirType type = import_result_type(op);
  ir_values_t operands = import_operands(import, op);
  MlirValue padding = import_padding(b, op, ir_element(ir_desc_block(type)));
  if (IR_EXISTS(padding)) VEC_PUSH(b->arena, &operands, padding);
  return import_define(import, op, IR_CREATE_VALUE(b, OP_TD_MAKE_DESC, operands, IR_TYPES(type)));
}

// Triton's later passes let a load or a store leave out the block's leading axes of size 1.
static bool convert_descriptor_load(import_t *import, MlirOperation op) {
  ir_builder_t *b = &import->builder;
  ir_values_t operands = import_operands(import, op);
  MlirValue block =
      IR_CREATE_VALUE(b, OP_TD_LOAD, operands, IR_TYPES(ir_desc_block(ir_type(operands.at[0]))));
  return import_define(import, op, ir_reshape(b, block, ir_shape(import_result_type(op))));
}

static bool store_block(import_t *import, MlirOperation op, MlirAttribute combine) {
  ir_builder_t *b = &import->builder;
  ir_values_t operands = import_operands(import, op);
  MlirType block = ir_desc_block(ir_type(operands.at[0]));
  operands.at[1] = ir_reshape(b, operands.at[1], ir_shape(block));
  IR_CREATE(b, OP_TD_STORE, operands, .attrs = IR_ATTRS({"combine", combine}));
  return true;
}

static bool convert_descriptor_store(import_t *import, MlirOperation op) {
  return store_block(import, op, mlirAttributeGetNull());
}

static bool convert_descriptor_reduce(import_t *import, MlirOperation op) {
  static const char *const kinds[2][8] = {{"add", "min", "max", NULL, NULL, "and", "or", "xor"},
                                          {"add", "umin", "umax", NULL, NULL, "and", "or", "xor"}};
  MlirType element = ir_element(tt_descriptor_block(ir_type(ir_operand(op, 0))));
  bool is_unsigned = ir_is_int(element) && mlirIntegerTypeIsUnsigned(element);
  const char *kind = kinds[is_unsigned][ir_int_attr(op, "kind", 1) - 1];
  if (!kind) return pass_error(import->pass, op, "unsupported reduction: inc and dec are NVIDIA's");
  return store_block(import, op, ir_text_attr(&import->builder, kind));
}

static bool convert_descriptor_scatter(import_t *import, MlirOperation op) {
  const MlirValue *operands = import_operands(import, op).at;
  IR_CREATE(&import->builder, OP_TD_STORE_ROWS,
            IR_VALUES(operands[0], operands[3], operands[1], operands[2]));
  return true;
}

const import_rule_t import_memory_rules[] = {
    {OP_TT_ADDPTR, convert_add_pointer},
    {OP_TT_LOAD, convert_load},
    {OP_TT_STORE, convert_store},
    {OP_TT_MAKE_TENSOR_PTR, import_make_block_pointer},
    {OP_TT_ADVANCE, import_advance},
    {OP_TT_ATOMIC_RMW, convert_atomic},
    {OP_TT_ATOMIC_CAS, convert_compare_and_swap},
    {OP_TT_ATOMIC_LOAD, convert_atomic_load},
    {OP_TT_ATOMIC_STORE, convert_atomic_store},
    {OP_TT_ATOMIC_POLL, convert_atomic_poll},
    {OP_TT_MAKE_TENSOR_DESCRIPTOR, convert_make_descriptor},
    {OP_TT_DESCRIPTOR_LOAD, convert_descriptor_load},
    {OP_TT_DESCRIPTOR_STORE, convert_descriptor_store},
    {OP_TT_DESCRIPTOR_REDUCE, convert_descriptor_reduce},
    {OP_TT_DESCRIPTOR_GATHER, .to = OP_TD_LOAD_ROWS},
    {OP_TT_DESCRIPTOR_SCATTER, convert_descriptor_scatter},
    {0},
};
