// The artifact: a compiled kernel with all that is needed to launch it safely. The compiler fills
// an artifact_t and serialises it; the runtime parses it back.
#ifndef TDKIT_BASE_ARTIFACT_H
#define TDKIT_BASE_ARTIFACT_H

#include <tdkit/runtime.h>

#include "base/cpu_features.h"
#include "base/terms.h"

#define ARTIFACT_VERSION 2

// Something the code assumes about the value in one argument slot (see abi.h), checked at each
// launch. Integers are compared sign-extended, addresses as they are.
typedef struct artifact_precondition_t {
  uint32_t slot;
  int64_t min, max;     // Inclusive.
  int64_t multiple_of;  // 0 or 1 for any.
  const char *reason;   // Ends the error message: "a load to L1 has a 16-bit row stride".
} artifact_precondition_t;

// An assert or check in device code, which reports it by index through td_abi_status_t.
typedef struct artifact_check_t {
  const char *file;
  int32_t line;
  const char *message;
} artifact_check_t;

// A limit of the hardware, such as how far a block may span. A launch is within it where `term` is
// true. Unless the arguments alone decide that, the code has a check for it too.
typedef struct artifact_limit_t {
  uint32_t term;
  artifact_check_t check;
} artifact_limit_t;

// A number that a target's compiler passes to its device: "threads", "lds_bytes".
typedef struct artifact_setting_t {
  const char *name;
  int64_t value;
} artifact_setting_t;

typedef struct artifact_t {
  const char *target;
  const char *entry;  // The kernel's name in its source.
  cpu_features_t cpu_features;
  bool may_spin;             // It has a while loop, in which one program could wait for another.
  td_access_t stray_access;  // Through addresses that come from no parameter, such as loaded ones.
  uint64_t scratch_bytes;    // For each CPU worker.
  uint64_t workspace_bytes;  // For each launch; a device may multiply it by its cores or programs.
  const td_param_t *params;
  size_t param_count;
  const artifact_precondition_t *preconditions;
  size_t precondition_count;
  const artifact_check_t *checks;
  size_t check_count;
  bool checks_only_limits;  // No check can fail in a launch that is within all `limits`.
  const term_t *terms;
  size_t term_count;
  const artifact_limit_t *limits;
  size_t limit_count;
  const artifact_setting_t *settings;
  size_t setting_count;
  const void *code;   // A shared object, an .hsaco or C++ text. Once parsed, it is 16-byte aligned
  size_t code_bytes;  // and a NUL follows it.
} artifact_t;

// Writes `artifact` to a buffer that the caller frees. NULL strings are written as empty ones.
td_status_t artifact_serialize(const artifact_t *artifact, void **out_bytes, size_t *out_size,
                               td_error_t *error);

// Checks and parses `bytes` into an artifact that owns all it points to.
td_status_t artifact_parse(const void *bytes, size_t size, artifact_t **out_artifact,
                           td_error_t *error);

// Adds an owner to the result of artifact_parse, which is freed when the last one destroys it.
artifact_t *artifact_retain(const artifact_t *artifact);
void artifact_destroy(artifact_t *artifact);

// Whether `bytes` begins as an artifact does, of any version.
bool artifact_has_magic(const void *bytes, size_t size);

// The setting called `name`, or `absent`.
int64_t artifact_setting(const artifact_t *artifact, const char *name, int64_t absent);

// The setting that marks a kernel compiled with check=1, which takes extra slots: see abi.h.
#define ARTIFACT_CHECKED "checked"
static inline bool artifact_is_checked(const artifact_t *artifact) {
  return artifact_setting(artifact, ARTIFACT_CHECKED, 0) != 0;
}

// For people: "read and written".
static inline const char *artifact_access_text(td_access_t access) {
  return (const char *const[]){"untouched", "read", "written", "read and written"}[access];
}

// How many argument slots `param` takes.
static inline size_t artifact_param_slots(const td_param_t *param) {
  return param->kind == TD_KIND_DESCRIPTOR ? TD_ABI_DESCRIPTOR_SLOTS((size_t)param->rank) : 1;
}

#endif  // TDKIT_BASE_ARTIFACT_H
