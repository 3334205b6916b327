// What a pass is: a C function over a module, with an arena, the options and a way to report.
#ifndef TDKIT_LOWERING_PASS_H
#define TDKIT_LOWERING_PASS_H

#include <mlir-c/Pass.h>

#include "dialect/ir_build.h"

// What all the passes of one compilation share.
typedef struct {
  const char *const *options;  // "key=value" strings; the last one for a key counts.
  int option_count;
  bool optimise;
  text_t *report;       // Remarks and resource figures go here, unless it is NULL.
  bool verifies_marks;  // Before each pass. For td-opt, whose input skips td-import.
} pass_settings_t;

// One run of one pass.
typedef struct {
  arena_t *arena;  // Freed when the run ends.
  const pass_settings_t *settings;
} pass_t;

// Exactly one of the three functions is set. Ours return false after calling pass_error.
typedef struct {
  const char *name;  // As td-opt spells it.
  const char *summary;
  bool (*on_function)(pass_t *pass, MlirOperation function);  // For each func.func with a body.
  bool (*on_module)(pass_t *pass, MlirOperation module);
  MlirPass (*create_upstream)(void);  // For a pass that MLIR provides.
} pass_info_t;

// An MLIR pass over a builtin.module. `info` and `settings` must outlive it.
MlirPass pass_create(const pass_info_t *info, const pass_settings_t *settings);

extern const pass_info_t pass_canonicalize, pass_cse;

// What follows "key=" in `option`; NULL if it has another key.
const char *pass_option_value(const char *option, const char *key);

const char *pass_option(const pass_settings_t *settings, const char *key, const char *fallback);
int64_t pass_int_option(const pass_settings_t *settings, const char *key, int64_t fallback);

// Reports an error at `op`'s source line. Always returns false.
bool pass_error(pass_t *pass, MlirOperation op, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

// Adds "file:line: text" to the report, if the `explain` option is on.
void pass_remark(pass_t *pass, MlirOperation op, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

// Adds a line to the report.
void pass_report(pass_t *pass, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
