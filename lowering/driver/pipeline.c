#include "lowering/driver/pipeline.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "lowering/import/passes.h"
#include "lowering/transforms/batch_trips.h"
#include "lowering/transforms/passes.h"

static const target_t *const targets[] = {
#define TARGET(constant, name, compiler, ...) &(compiler),
#include "base/targets.def"
#undef TARGET
};

static const pipeline_step_t shared_pipeline[] = {
    {.list = import_pipeline, .stage = "td"},
    {.list = common_pipeline},
    {0},
};

static const option_info_t driver_options[] = {
    {"batch", "Trips of a loop that run as one, in place of the target's choice", 1,
     BATCH_MAX_TRIPS},
    {"disable", "Leave out the optimisation pass of this name; may be given several times"},
    {"explain", "Report what the optimiser did, and why not", 0, 1},
    {"locations", "Print a stage with its source locations", 0, 1},
    {"time-passes", "Report the processor time that each pass took", 0, 1},
    {0},
};

static const option_info_t *const shared_options[] = {
    driver_options,
    import_options,
};

const target_t *pipeline_target_at(size_t index) {
  return index < COUNT_OF(targets) ? targets[index] : NULL;
}

const target_t *pipeline_find_target(const char *name, td_error_t *error) {
  int row = targets_find(name, error);
  return row < 0 ? NULL : targets[row];
}

// Step number `*skip` of `list`, flattened. If the list is shorter, returns NULL and takes its
// length off `*skip`, so that the search can go on in another list.
static const pipeline_step_t *step_after(const pipeline_step_t *list, size_t *skip) {
  for (const pipeline_step_t *step = list; step->pass || step->list || step->stage; ++step) {
    const pipeline_step_t *nested = step->list ? step_after(step->list, skip) : NULL;
    if (nested) return nested;
    if ((*skip)-- == 0) return step;
  }
  return NULL;
}

const pipeline_step_t *pipeline_step_at(const target_t *target, size_t index) {
  const pipeline_step_t *step = step_after(shared_pipeline, &index);
  return step || !target ? step : step_after(target->pipeline, &index);
}

bool pipeline_runs(const pipeline_step_t *step, const pass_settings_t *settings) {
  if (!step->pass) return false;
  if (!step->is_optimisation) return true;
  for (int i = 0; i < settings->option_count; ++i) {
    const char *disabled = pass_option_value(settings->options[i], "disable");
    if (disabled && strcmp(disabled, step->pass->name) == 0) return false;
  }
  return settings->optimise;
}

const char *pipeline_stage_at(const target_t *target, size_t index) {
  for (size_t i = 0; pipeline_step_at(target, i); ++i) {
    const char *stage = pipeline_step_at(target, i)->stage;
    if (stage && index-- == 0) return stage;
  }
  for (const char *const *format = target->formats; format && *format; ++format)
    if (index-- == 0) return *format;
  return NULL;
}

static const option_info_t *option_at(const target_t *target, size_t index) {
  for (int list = 0; list <= COUNT_OF(shared_options); ++list) {
    const option_info_t *info =
        list < COUNT_OF(shared_options) ? shared_options[list] : target->options;
    for (; info && info->key; ++info)
      if (index-- == 0) return info;
  }
  return NULL;
}

// Only a warning: as an error, removing an optimisation would break programs that disable it.
static void warn_unless_optimisation(const target_t *target, const char *name, text_t *report) {
  text_t known = {0};
  bool found = false;
  for (size_t i = 0; pipeline_step_at(target, i); ++i) {
    const pipeline_step_t *step = pipeline_step_at(target, i);
    if (!step->pass || !step->is_optimisation) continue;
    found |= strcmp(step->pass->name, name) == 0;
    if (!strstr(text_string(&known), step->pass->name))
      text_printf(&known, " %s", step->pass->name);
  }
  if (!found)
    text_printf(report, "warning: disabling '%s' does nothing; the optimisations for %s are:%s\n",
                name, target->name, text_string(&known));
  text_free(&known);
}

static td_status_t check_number(const option_info_t *info, const char *value, td_error_t *error) {
  char *end = NULL;
  errno = 0;
  int64_t number = strtoll(value, &end, 10);
  if (end != value && !*end && !errno && number >= info->min && number <= info->max) return TD_OK;
  return error_set(error, TD_INVALID_ARGUMENT,
                   "setting '%s' takes a whole number from %" PRId64 " to %" PRId64 ", not '%s'",
                   info->key, info->min, info->max, value);
}

td_status_t pipeline_check_option(const target_t *target, const char *option, text_t *report,
                                  td_error_t *error) {
  if (!option || !strchr(option, '='))
    return error_set(error, TD_INVALID_ARGUMENT, "setting '%s' is not of the form key=value",
                     option ? option : "");
  for (size_t i = 0; option_at(target, i); ++i) {
    const option_info_t *info = option_at(target, i);
    const char *value = pass_option_value(option, info->key);
    if (!value) continue;
    if (strcmp(info->key, "disable") == 0) warn_unless_optimisation(target, value, report);
    return info->min || info->max ? check_number(info, value, error) : TD_OK;
  }
  text_t known = {0};
  for (size_t i = 0; option_at(target, i); ++i)
    text_printf(&known, "\n  %s: %s", option_at(target, i)->key, option_at(target, i)->summary);
  error_format(error, "unknown setting '%s'; the settings for %s are:%s", option, target->name,
               text_string(&known));
  text_free(&known);
  return TD_INVALID_ARGUMENT;
}

td_status_t pipeline_check_optimization(td_optimization_t optimization, td_error_t *error) {
  if (optimization == TD_OPTIMIZE_FULL || optimization == TD_OPTIMIZE_NONE) return TD_OK;
  return error_set(error, TD_INVALID_ARGUMENT, "unknown optimization level %d", (int)optimization);
}
