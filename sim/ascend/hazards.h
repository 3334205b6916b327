// Finds races and overlapping tiles. Every byte, on chip or in global memory, remembers the events
// that a later access may conflict with.
#ifndef SIM_ASCEND_HAZARDS_H
#define SIM_ASCEND_HAZARDS_H

#include "sim/ascend/machine.h"
#include "sim/ascend/matrix.h"

typedef enum {
  NPU_READS,
  NPU_WRITES,
  NPU_CLOBBERS,  // Writes scratch values.
  NPU_ATOMIC,    // Conflicts with every access but another atomic one.
  NPU_RESTATES,  // Writes what is there already, so it cannot race with an earlier write.
} npu_access_t;

npu_shadow_t *npu_shadow_create(void);
void npu_shadow_destroy(npu_shadow_t *shadow);

// Checks and records the current event's access to `region`: part of `tile`, or with a NULL tile
// part of global memory.
void npu_touch(npu_machine_t *m, const npu_tile_t *tile, npu_matrix_t region, npu_access_t access);

#endif  // SIM_ASCEND_HAZARDS_H
