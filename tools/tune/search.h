// The search for one kernel's best tiles and settings.
#ifndef TDKIT_TOOLS_TUNE_SEARCH_H
#define TDKIT_TOOLS_TUNE_SEARCH_H

#include "tools/common/cli.h"
#include "tools/tune/workload.h"

typedef struct {
  arena_t *arena;
  const workload_t *workload, *reference;
  bool is_simulated;  // Then candidates are ranked by the simulator's cycles, not by time.
  const variant_t *variant;
  tiles_t start;
  cli_list_t settings;  // Each "key=one,another".
  int32_t max_trials;
} search_t;

// Prints a line for each candidate. Those that fail to compile or run are passed over, and so are
// those with a wrong result, but then `*out_saw_wrong_result` is set.
td_status_t search_run(const search_t *search, tiles_t *out_best, bool *out_saw_wrong_result,
                       td_error_t *error);

// "rows 128, columns 64, waves=4"
const char *search_describe(arena_t *arena, const tiles_t *tiles);

#endif  // TDKIT_TOOLS_TUNE_SEARCH_H
