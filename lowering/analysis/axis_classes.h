// Groups the tensor axes of a function that must be tiled alike. In c = a + b, for example, the row
// axes of a, b and c form one class: c can be computed in strips of rows only if a and b are.
#ifndef TDKIT_LOWERING_ANALYSIS_AXIS_CLASSES_H
#define TDKIT_LOWERING_ANALYSIS_AXIS_CLASSES_H

#include "dialect/ir.h"

typedef struct axis_class {
  struct axis_class *parent;  // Union-find; null at the root, which holds the fields below.
  bool is_whole;              // It cannot be split: some op combines or rearranges along it.
  bool is_folded;             // A reduction or a scan that `can_split` runs along it.
  ir_values_t tensors;        // Those with an axis in it, once for each such axis.
  int id;  // `id` and `parts` start at zero, and are for the calling pass to use.
  int64_t parts;
} axis_class_t;

typedef struct {
  arena_t *arena;
  map_t of_value;
  bool (*can_split)(MlirOperation fold);
  ir_values_t tensors;  // All of the function's, in program order.
} axis_classes_t;

// `can_split`, unless NULL, names the reductions and scans that the caller can compute in parts.
axis_classes_t axis_classes_find(arena_t *arena, MlirOperation function,
                                 bool (*can_split)(MlirOperation fold));
axis_class_t *axis_class_of(const axis_classes_t *classes, MlirValue tensor, int axis);

#endif
