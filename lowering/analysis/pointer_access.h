// td.gather, td.scatter, td.atomic and td.atomic_cas as one record: the accesses that have a
// pointer for each element.
#ifndef TDKIT_LOWERING_ANALYSIS_POINTER_ACCESS_H
#define TDKIT_LOWERING_ANALYSIS_POINTER_ACCESS_H

#include "dialect/ir.h"

// The values have the shape of `pointers`, and are null where the op has none.
typedef struct {
  MlirOperation op;
  MlirType element;
  MlirValue pointers, mask;
  MlirValue fill;      // What a load gives where it is masked.
  MlirValue value;     // To store or combine.
  MlirValue expected;  // What a compare-and-swap compares memory with.
} pointer_access_t;

pointer_access_t pointer_access_of(MlirOperation op);

// The axis along which td-find-runs found runs in the pointers of `op`; NO_AXIS for other ops.
int pointer_access_run_axis(MlirOperation op);
// The period of its tile.runs; 0 if there is none.
int64_t pointer_access_period(MlirOperation op);
// Whether a division probably cuts the rows of an access in runs.
bool pointer_access_rows_are_cut(MlirOperation op);

#endif
