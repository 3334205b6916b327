#include "dialect/ir.h"

static bool is_shaped(MlirType type) {
  return ir_is_tensor(type) || (IR_EXISTS(type) && mlirTypeIsAVector(type));
}

bool ir_is_tensor(MlirType type) { return IR_EXISTS(type) && mlirTypeIsARankedTensor(type); }
bool ir_is_float(MlirType type) { return IR_EXISTS(type) && mlirTypeIsAFloat(ir_element(type)); }
bool ir_is_int(MlirType type) { return IR_EXISTS(type) && mlirTypeIsAInteger(ir_element(type)); }

int ir_bits(MlirType type) {
  if (ir_is_int(type)) return (int)mlirIntegerTypeGetWidth(ir_element(type));
  return ir_is_float(type) ? (int)mlirFloatTypeGetWidth(ir_element(type)) : 64;
}

int ir_element_bytes(MlirType type) { return (ir_bits(type) + 7) / 8; }

MlirType ir_element(MlirType type) {
  return is_shaped(type) ? mlirShapedTypeGetElementType(type) : type;
}

int ir_rank(MlirType type) { return is_shaped(type) ? (int)mlirShapedTypeGetRank(type) : 0; }

int64_t ir_size(MlirType type, int axis) {
  return axis >= 0 && axis < ir_rank(type) ? mlirShapedTypeGetDimSize(type, axis) : 1;
}

int64_t ir_element_count(MlirType type) {
  int64_t count = 1;
  for (int axis = 0; axis < ir_rank(type); ++axis)
    if (__builtin_mul_overflow(count, ir_size(type, axis), &count)) return INT64_MAX;
  return count;
}

int64_t ir_bytes(MlirType type) { return ir_element_count(type) * ir_element_bytes(type); }

int ir_pointee_bytes(MlirType type) {
  return ir_is_ptr(ir_element(type)) ? ir_element_bytes(ir_pointee(ir_element(type))) : 0;
}

ir_shape_t ir_shape(MlirType type) {
  ir_shape_t shape = {.rank = (int)min64(ir_rank(type), IR_MAX_RANK)};
  for (int axis = 0; axis < shape.rank; ++axis) shape.size[axis] = ir_size(type, axis);
  return shape;
}

MlirType ir_tensor_type(ir_shape_t shape, MlirType element) {
  if (shape.rank == 0) return element;
  return mlirRankedTensorTypeGet(shape.rank, shape.size, element, mlirAttributeGetNull());
}

MlirType ir_vector_type(int64_t lanes, MlirType element) {
  return mlirVectorTypeGet(1, &lanes, element);
}

MlirType ir_with_element(MlirType type, MlirType element) {
  ir_shape_t shape = ir_shape(type);
  if (mlirTypeIsAVector(type)) return mlirVectorTypeGet(shape.rank, shape.size, element);
  return ir_tensor_type(shape, element);
}

MlirType ir_with_int_element(MlirType type, int bits) {
  return ir_with_element(type, mlirIntegerTypeGet(mlirTypeGetContext(type), (unsigned)bits));
}
