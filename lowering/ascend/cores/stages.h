// The stages of a loop body, as td-ascend-cut-stages numbers them, and the rings between them.
#ifndef TDKIT_LOWERING_ASCEND_CORES_STAGES_H
#define TDKIT_LOWERING_ASCEND_CORES_STAGES_H

#include "lowering/ascend/machine.h"
#include "lowering/pass.h"

static inline int64_t ring_depth_limit(const pass_settings_t *settings) {
  return pass_int_option(settings, "ring-depth", ASCEND_MAX_FLAG_COUNT);
}

static inline int64_t release_period(const pass_settings_t *settings) {
  return pass_int_option(settings, "release-period", 1);
}

static inline int64_t stage_of(MlirOperation op) { return ir_int_attr(op, ASCEND_STAGE, 0); }

// A round is a cube stage and the vector stage that takes its products. td-ascend-skew runs each
// round a fixed number of trips ahead of the next.
static inline int64_t stage_round(int64_t stage) { return (stage + 1) / 2; }

#endif
