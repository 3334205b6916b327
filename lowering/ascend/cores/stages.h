// The stages of a loop body, as td-ascend-cut-stages numbers them, and the rings between them.
#ifndef TDKIT_LOWERING_ASCEND_CORES_STAGES_H
#define TDKIT_LOWERING_ASCEND_CORES_STAGES_H

#include "lowering/analysis/loop.h"
#include "lowering/ascend/machine.h"
#include "lowering/pass.h"

static inline int64_t ring_depth_limit(const pass_settings_t *settings) {
  return pass_int_option(settings, "ring-depth", ASCEND_MAX_FLAG_COUNT);
}

static inline int64_t release_period(const pass_settings_t *settings) {
  return pass_int_option(settings, "release-period", 1);
}

static inline int64_t stage_of(MlirOperation op) { return ir_int_attr(op, ASCEND_STAGE, 0); }

// A round is a cube stage and the vector stage that takes its products. Rounds are what is skewed.
static inline int64_t stage_round(int64_t stage) { return (stage + 1) / 2; }

// The op that makes `value`, be it in the previous trip of `loop`; null if none does.
static inline MlirOperation stage_maker(MlirOperation loop, MlirValue value) {
  for (int hops = ir_result_count(loop); hops > 0; --hops) {
    if (IR_EXISTS(ir_producer(value)) || !IR_SAME(ir_defining_block(value), ir_body(loop, 0)) ||
        ir_position(value) == 0)
      break;
    value = loop_next(loop, ir_position(value) - 1);
  }
  return ir_producer(value);
}

#endif
