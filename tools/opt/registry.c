#include "tools/opt/registry.h"

#include "lowering/driver/pipeline.h"
#include "lowering/import/passes.h"

static text_t report;
static pass_settings_t settings, import_settings;

// The pass after the first `*skip` of `target`. If it has too few: NULL, and `*skip` less its
// passes.
static const pass_info_t *pass_after(const target_t *target, size_t *skip) {
  for (size_t i = 0; pipeline_step_at(target, i); ++i) {
    const pass_info_t *info = pipeline_step_at(target, i)->pass;
    if (info && (*skip)-- == 0) return info;
  }
  return NULL;
}

MlirPass registry_create_pass(size_t index) {
  const pass_info_t *info = pass_after(NULL, &index);
  for (size_t i = 0; !info && pipeline_target_at(i); ++i)
    info = pass_after(pipeline_target_at(i), &index);
  for (const pipeline_step_t *step = import_pipeline; step->pass; ++step)
    if (step->pass == info) return pass_create(info, &import_settings);
  return info ? pass_create(info, &settings) : (MlirPass){NULL};
}

void registry_set_options(const char *const *options, int count, bool optimise) {
  settings = import_settings = (pass_settings_t){options, count, optimise, &report};
  settings.verifies_marks = true;  // Import takes a user's text, and strips its marks instead.
}

const char *registry_report(void) { return text_string(&report); }
