// Checks launch arguments against a kernel's signature and flattens them to the slots of abi.h.
#ifndef TDKIT_RUNTIME_ARGUMENTS_H
#define TDKIT_RUNTIME_ARGUMENTS_H

#include "base/artifact.h"

// `slots` has room for TD_ABI_MAX_SLOTS. Integers are stored sign-extended.
td_status_t arguments_flatten(const artifact_t *artifact, const td_arg_t *args, size_t arg_count,
                              td_abi_slot_t *slots, size_t *out_slot_count, td_error_t *error);

td_status_t arguments_check_preconditions(const artifact_t *artifact, const td_abi_slot_t *slots,
                                          td_error_t *error);

#endif  // TDKIT_RUNTIME_ARGUMENTS_H
