// Checks launch arguments against a kernel's signature and flattens them to the slots of abi.h.
#ifndef TDKIT_RUNTIME_ARGUMENTS_H
#define TDKIT_RUNTIME_ARGUMENTS_H

#include "base/artifact.h"

// `slots` has room for TD_ABI_MAX_SLOTS. Integers are stored sign-extended.
td_status_t arguments_flatten(const artifact_t *artifact, const td_arg_t *args, size_t arg_count,
                              td_abi_slot_t *slots, size_t *out_slot_count, td_error_t *error);

td_status_t arguments_check_preconditions(const artifact_t *artifact, const td_abi_slot_t *slots,
                                          td_error_t *error);

// Says which argument the message in `error` is about. Returns TD_INVALID_ARGUMENT.
td_status_t arguments_blame(const artifact_t *artifact, size_t index, td_error_t *error);

// NULL for a scalar, and for a descriptor that is NULL.
static inline const void *address_in_argument(const td_arg_t *arg) {
  if (arg->kind == TD_KIND_POINTER) return arg->as.pointer;
  return arg->kind == TD_KIND_DESCRIPTOR && arg->as.descriptor ? arg->as.descriptor->base : NULL;
}

// A graph's temporaries have stand-in addresses from here up to twice this, where no memory lies.
#define TEMPORARIES_START (INT64_C(1) << 61)
static inline bool is_temporary(const void *address) {
  return (uintptr_t)address / TEMPORARIES_START == 1;
}

#endif  // TDKIT_RUNTIME_ARGUMENTS_H
