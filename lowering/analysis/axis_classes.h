// Classes of tensor axes that must be cut together: if one is halved, all are.
#ifndef TDKIT_LOWERING_ANALYSIS_AXIS_CLASSES_H
#define TDKIT_LOWERING_ANALYSIS_AXIS_CLASSES_H

#include "dialect/ir.h"

typedef struct axis_class {
  struct axis_class *parent;
  bool is_whole;        // Some op reduces, scans or rearranges along it.
  ir_values_t tensors;  // Those with an axis in it, once for each such axis.
  int id;               // These two are the user's; zero at first.
  int64_t parts;
} axis_class_t;

typedef struct {
  arena_t *arena;
  map_t of_value;
  ir_values_t tensors;  // All of the function's, in program order.
} axis_classes_t;

axis_classes_t axis_classes_find(arena_t *arena, MlirOperation function);
axis_class_t *axis_class_of(const axis_classes_t *classes, MlirValue tensor, int axis);

#endif
