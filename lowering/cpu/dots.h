// The table of dot instructions, dots.def, and the choice among them.
#ifndef TDKIT_LOWERING_CPU_DOTS_H
#define TDKIT_LOWERING_CPU_DOTS_H

#include "lowering/cpu/machine.h"

typedef enum {
  DOT_PRODUCT,  // f(x, y), which is then added to the sum.
  DOT_ADDS,     // f(sum, x, y).
  DOT_BIASED,   // The same, but it reads x as unsigned. So x gets 128 added, and the sum loses 128
                // y.
} dot_form_t;

typedef struct {
  const char *name;
  const char *factor, *sum;  // Element types as MLIR spells them; NULL for any.
  int terms;                 // Products that one instruction adds to each lane.
  cpu_features_t feature;
  dot_form_t form;
  int per_cycle, latency;
  const char *intrinsics[3];
} dot_instruction_t;

// A register block: `rows` by `vectors` accumulators. Each step of a dot loads `vectors` vectors
// and broadcasts `rows` elements.
typedef struct {
  int rows, vectors;
} blocking_t;

// The best instruction for a td.dot or a tile.masked_dot. The answer stays the same once the
// factors have been converted to its type.
const dot_instruction_t *dot_instruction_for(const cpu_machine_t *machine, MlirOperation dot);

const dot_instruction_t *dot_instruction_named(const char *name);  // NULL if there is none.

// The type in which `instruction` takes the factors of a sum of type `sum`.
MlirType dot_instruction_factor(const dot_instruction_t *instruction, MlirType sum);

// NULL for a plain multiply and add.
const char *dot_instruction_intrinsic(const dot_instruction_t *instruction, int lanes);

#endif
