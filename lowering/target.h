// What the driver needs to know of a target: its options, its passes and how its code is written.
#ifndef TDKIT_LOWERING_TARGET_H
#define TDKIT_LOWERING_TARGET_H

#include "base/artifact.h"
#include "base/targets.h"
#include "lowering/pass.h"

// A pipeline is a list of steps that ends with an empty one.
typedef struct pipeline_step {
  const pass_info_t *pass;
  bool is_optimisation;              // Left out at -O0, or by the option disable=NAME.
  const struct pipeline_step *list;  // In place of `pass`: a list that several pipelines share.
  const char *stage;                 // If set, `--emit` knows the IR after this step by this name.
} pipeline_step_t;

// A setting, as in `--set key=value`. A list of these ends with an empty one. Every released key
// must stay accepted, so keep its row even when it no longer has an effect.
typedef struct {
  const char *key;
  const char *summary;
  int64_t min, max;  // The range of a number; both 0 for text.
} option_info_t;

typedef struct {
  const char *name;
  const option_info_t *options;
  const pipeline_step_t *pipeline;  // From the middle layer on.
  const char *const *formats;       // What `emit` can write besides the artifact; ends with NULL.

  // Writes the lowered `module` to `code`, in one of `formats` or, if `format` is NULL, as the code
  // of an artifact. Fills in the target's own fields of `artifact`, allocating from `pass->arena`.
  bool (*emit)(pass_t *pass, MlirOperation module, const char *format, text_t *code,
               artifact_t *artifact);
} target_t;

#define TARGET(constant, name, compiler, ...) extern const target_t compiler;
#include "base/targets.def"
#undef TARGET

#endif
