// Checks the table of ops against the dialects, and prints each row that is at fault.
#include "dialect/ops.h"

#include <stdio.h>
#include <stdlib.h>

#include "dialect/ir.h"

static const char *fault_of(MlirContext context, op_t op) {
  if (op_named(op_name(op)) != op) return "has two rows";
  // We parse this op of Triton's GPU dialect without having that dialect.
  if (op == OP_TTG_BARRIER) return NULL;
  return mlirContextIsRegisteredOperation(context, ir_ref(op_name(op))) ? NULL : "is no op";
}

int main(void) {
  MlirContext context = mlirContextCreateWithThreading(false);
  ir_load_dialects(context);
  int faults = 0;
  for (op_t op = OP_NONE + 1; op < OP_COUNT; ++op) {
    const char *fault = fault_of(context, op);
    if (fault) printf("%s %s\n", op_name(op), fault);
    faults += fault != NULL;
  }
  mlirContextDestroy(context);
  return faults ? EXIT_FAILURE : EXIT_SUCCESS;
}
