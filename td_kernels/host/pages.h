// Checking a page table. An entry may be anything if no query sees a key of its page, and no new
// key goes there.
#ifndef TDKIT_TD_KERNELS_HOST_PAGES_H
#define TDKIT_TD_KERNELS_HOST_PAGES_H

#include "td_kernels/host/list.h"
#include "td_kernels/host/problem.h"

// One sequence.
typedef struct {
  int64_t index, queries, keys, new_keys;
} lengths_t;

// Checks the entries that kernels follow. If only a mask or a bias could excuse a bad one, this
// sets `has_doubtful_pages` instead of failing.
td_status_t pages_check(problem_t *problem, const list_t *table, lengths_t sequence,
                        td_error_t *error);

// Kernels do load masked keys. So this checks that all keys of the doubtful pages are masked, and
// gives a copy of the table, in the plan's memory, that has page 0 in their place.
td_tensor_t pages_replace_doubtful(plan_t *plan, const problem_t *problem);

#endif  // TDKIT_TD_KERNELS_HOST_PAGES_H
