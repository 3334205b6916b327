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

// Checks the entries that kernels follow. An invalid one is still allowed if a mask or a bias hides
// its whole page, so with either of those this sets `has_invalid_pages` instead of failing.
td_status_t pages_check(problem_t *problem, const list_t *table, lengths_t sequence,
                        td_error_t *error);

// Checks that the masks hide every key of each invalid page. Kernels load masked keys too, so it
// returns a copy of the table, in the plan's memory, with page 0 in place of those entries.
td_tensor_t pages_replace_invalid(plan_t *plan, const problem_t *problem);

#endif  // TDKIT_TD_KERNELS_HOST_PAGES_H
