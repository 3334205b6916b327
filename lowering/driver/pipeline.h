// The targets that this build knows, and the whole list of passes for each.
#ifndef TDKIT_LOWERING_DRIVER_PIPELINE_H
#define TDKIT_LOWERING_DRIVER_PIPELINE_H

#include <tdkit/compiler.h>

#include "lowering/target.h"

const target_t *pipeline_target_at(size_t index);  // NULL past the last.
// The default target if `name` is NULL. NULL, with an `error`, if the name is unknown.
const target_t *pipeline_find_target(const char *name, td_error_t *error);

// Step number `index` on the way from the input to `target`'s code; NULL past the last. Lists are
// flattened: the steps of a list come first, then the step that holds it, which may name a stage.
// A NULL `target` gives only the steps that all targets share.
const pipeline_step_t *pipeline_step_at(const target_t *target, size_t index);

// Whether `step` runs under `settings`, given -O0 and the option disable=NAME.
bool pipeline_runs(const pipeline_step_t *step, const pass_settings_t *settings);

// The names that end a compilation early: those of stages, then those of the target's formats.
const char *pipeline_stage_at(const target_t *target, size_t index);

// Checks that `option` is "key=value" with a key that `target` knows and a value in its range.
// A warning goes to `report`.
td_status_t pipeline_check_option(const target_t *target, const char *option, text_t *report,
                                  td_error_t *error);

// Checks that this release knows `optimization`.
td_status_t pipeline_check_optimization(td_optimization_t optimization, td_error_t *error);

#endif
