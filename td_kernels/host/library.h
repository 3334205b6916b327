// The inside of a td_library_t: from a variant to a loaded kernel, by way of memory, the disk or
// the compiler.
#ifndef TDKIT_TD_KERNELS_HOST_LIBRARY_H
#define TDKIT_TD_KERNELS_HOST_LIBRARY_H

#include <stdatomic.h>

#include "base/text.h"
#include "td_kernels/variant.h"

typedef struct loaded_t {
  struct loaded_t *next;
  variant_t variant;
  tiles_t tiles;
  td_kernel_t *kernel;
} loaded_t;

// A trial by td-tune: `kernel` is compiled with exactly these tiles and not stored, and the time of
// each of its launches goes to `report`.
typedef struct {
  kernel_id_t kernel;
  const tiles_t *tiles;  // NULL outside a trial.
  void (*report)(void *user, int64_t nanoseconds);
  void *user;
} library_trial_t;

struct td_library_t {
  td_device_t *device;
  const profile_t *profile;
  const td_kernel_compiler_t *compiler;
  text_t directory;  // Of stored kernels; empty for none.
  bool is_bundle;
  // A lock-free list that only grows, so a fork cannot leave a lock held. Two threads may both load
  // a kernel, which is harmless.
  _Atomic(loaded_t *) loaded;
  library_trial_t trial;
};

static inline bool library_is_on_trial(const td_library_t *library, const variant_t *variant) {
  return library->trial.tiles && (int32_t)library->trial.kernel == variant->kernel;
}

td_status_t library_get(td_library_t *library, const variant_t *variant,
                        const loaded_t **out_loaded, td_error_t *error);

#endif  // TDKIT_TD_KERNELS_HOST_LIBRARY_H
