#include "lowering/analysis/pointer_access.h"

#include "lowering/analysis/axes.h"

pointer_access_t pointer_access_of(MlirOperation op) {
  MlirValue pointers = ir_operand(op, 0);
  pointer_access_t access = {op, ir_pointee(ir_element(ir_type(pointers))), pointers};
  if (ir_is(op, OP_TD_GATHER)) {
    access.mask = ir_operand(op, 1);
    access.fill = ir_operand(op, 2);
  } else if (ir_is(op, OP_TD_ATOMIC_CAS)) {
    access.expected = ir_operand(op, 1);
    access.value = ir_operand(op, 2);
  } else {
    access.value = ir_operand(op, 1);
    access.mask = ir_operand(op, 2);
  }
  return access;
}

int pointer_access_run_axis(MlirOperation op) {
  return (int)ir_int_attr(ir_producer_if(ir_operand(op, 0), OP_TILE_RUNS), "axis", NO_AXIS);
}

int64_t pointer_access_period(MlirOperation op) {
  return ir_int_attr(ir_producer_if(ir_operand(op, 0), OP_TILE_RUNS), "period", 0);
}

bool pointer_access_rows_are_cut(MlirOperation op) {
  return pointer_access_period(op) <
         ir_size(ir_type(ir_operand(op, 0)), pointer_access_run_axis(op));
}
