// The compiler: turns the text of a kernel, in Triton's `tt` dialect or in `td`, into an artifact
// that the runtime loads. Every function here may be called from several threads at once.
// Failures are returned, except that LLVM and MLIR end the process if they run out of memory.
#ifndef TDKIT_COMPILER_H
#define TDKIT_COMPILER_H

#include <stddef.h>

#include <tdkit/runtime.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum td_optimization_t {
  TD_OPTIMIZE_FULL = 0,
  TD_OPTIMIZE_NONE = 1,  // -O0: only the passes that a right result needs.
} td_optimization_t;

// Start from `{.size = sizeof(td_compile_options_t)}`: a field left zero takes its default.
// The strings are borrowed for the call.
typedef struct td_compile_options_t {
  size_t size;
  const char *target;  // One of td_target_name(). Default "cpu".
  td_optimization_t optimization;
  const char *entry;        // The function to compile. Default: the only public one.
  const char *source_name;  // The file name in messages, where the IR has no locations.
  // The stage to stop at. Default: make an artifact. The names "td", "llvm", "asm", "hsaco" and
  // "pto" are stable; other td_stage_name() values, and pass names, are for debugging and may go.
  const char *stage;
  // "key=value" strings, such as "disable=PASS", "explain=1" or "cpu=NAME". A key that neither the
  // common passes nor the target know is an error; later releases accept every key that this one
  // does. Disabling a pass that this release lacks is only a warning.
  const char *const *settings;
  size_t setting_count;
} td_compile_options_t;

// What one call of td_compile() made.
typedef struct td_compilation_t td_compilation_t;

// Compiles `source_size` bytes of IR, which need no terminating NUL. `options` may be NULL.
// On success the caller owns `*out_compilation`. On failure it is NULL and `error`, unless NULL,
// gives the cause and the place: the kernel's Python line where the IR has locations.
TD_API td_status_t td_compile(const char *source, size_t source_size,
                              const td_compile_options_t *options,
                              td_compilation_t **out_compilation, td_error_t *error);

// The artifact's bytes, or those of the stage asked for. A NUL follows them, which `*out_size` does
// not count. They live as long as `compilation`. Here and below, a NULL `compilation` gives an
// empty result.
TD_API const void *td_compilation_output(const td_compilation_t *compilation, size_t *out_size);

// Lines for people, possibly none: the resources that the kernel needs and, with "explain=1",
// what the optimiser did and did not do. A line that starts with "warning: " should be shown. They
// live as long as `compilation`.
TD_API const char *td_compilation_report(const td_compilation_t *compilation);

// Accepts NULL.
TD_API void td_compilation_destroy(td_compilation_t *compilation);

// The name of target number `index`, or NULL past the last.
TD_API const char *td_target_name(size_t index);

// The name of stage number `index` of `target`, in pipeline order; NULL past the last, or for an
// unknown target.
TD_API const char *td_stage_name(const char *target, size_t index);

#ifdef __cplusplus
}
#endif

#endif  // TDKIT_COMPILER_H
