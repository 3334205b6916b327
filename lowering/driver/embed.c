// Implements <tdkit/mlir.h>: the same pipelines as td_compile's, in a host's pass manager.
#include <string.h>
#include <tdkit/mlir.h>

#include "base/error.h"
#include "lowering/driver/pipeline.h"

void td_mlir_load_dialects(MlirContext context) { ir_load_dialects(context); }

// How many steps lead to `stage`, or 0 if none does.
static size_t steps_to(const target_t *target, const char *stage) {
  for (size_t i = 0; pipeline_step_at(target, i); ++i) {
    const char *name = pipeline_step_at(target, i)->stage;
    if (name && strcmp(name, stage) == 0) return i + 1;
  }
  return 0;
}

td_status_t td_mlir_add_passes(MlirOpPassManager manager, const char *target, const char *stage,
                               td_optimization_t optimization, td_error_t *error) {
  static const pass_settings_t plain = {.optimise = false}, optimised = {.optimise = true};
  const pass_settings_t *settings = optimization == TD_OPTIMIZE_NONE ? &plain : &optimised;
  RETURN_IF_ERROR(pipeline_check_optimization(optimization, error));
  if (!manager.ptr) return REJECT("the pass manager is NULL");
  const target_t *found = pipeline_find_target(target, error);
  if (!found) return TD_INVALID_ARGUMENT;
  size_t steps = stage ? steps_to(found, stage) : 0;
  if (!steps)
    return REJECT("'%s' is not a stage of IR on target %s", stage ? stage : "", found->name);
  for (size_t i = 0; i < steps; ++i) {
    const pipeline_step_t *step = pipeline_step_at(found, i);
    if (pipeline_runs(step, settings))
      mlirOpPassManagerAddOwnedPass(manager, pass_create(step->pass, settings));
  }
  return TD_OK;
}
