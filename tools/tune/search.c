// Hill climbing: change one side of the tile or one setting at a time, keep what is better, and
// stop when a whole round has changed nothing.
#include "tools/tune/search.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/numbers.h"
#include "td_kernels/host/library.h"
#include "td_kernels/host/tiles.h"

enum { MIN_ROUNDS = 5, MAX_ROUNDS = 200, RACE_MILLISECONDS = 200, MAX_SIDE = 1024 };

// A timed candidate has to win by this much, or noise would choose.
static const double timed_margin = 0.98;

typedef struct {
  const search_t *search;
  tiles_t tiles;
  td_library_t *library;
  double cost;  // Of the kernel's latest launch: cycles or milliseconds.
} trial_t;

typedef struct {
  const search_t *search;
  trial_t *best;
  VEC(tiles_t) tried;
  bool has_improved, saw_wrong_result;
  const char *bad_setting;  // The error for a setting that the target lacks. It ends the search.
} climb_t;

const char *search_describe(arena_t *arena, const tiles_t *tiles) {
  const char *depth = tiles->depth ? arena_format(arena, ", depth %d", tiles->depth) : "";
  return arena_format(arena, "rows %d, columns %d%s%s%s", tiles->rows, tiles->columns, depth,
                      *tiles->settings ? ", " : "", tiles->settings);
}

static void take_cycles(void *trial, const char *name, int64_t value) {
  if (strcmp(name, "cycles") == 0) ((trial_t *)trial)->cost = (double)value;
}

static void take_cost(void *user, int64_t nanoseconds) {
  trial_t *trial = user;
  trial->cost = 1e-6 * (double)nanoseconds;
  if (trial->search->is_simulated)
    td_device_visit_counters(trial->library->device, take_cycles, trial);
}

static td_status_t start_trial(trial_t *trial, td_error_t *error) {
  const search_t *search = trial->search;
  td_library_options_t options = {.size = sizeof options, .compiler = td_kernel_compiler()};
  RETURN_IF_ERROR(td_library_open(search->workload->device, &options, &trial->library, error));
  trial->library->trial =
      (library_trial_t){(kernel_id_t)search->variant->kernel, &trial->tiles, take_cost, trial};
  return workload_check(search->workload, trial->library, search->reference, error);
}

// Sets the cost of both trials to their best time of several. Runs alternate, so that both meet the
// same noise.
static td_status_t race(trial_t *trials[2], td_error_t *error) {
  double best[] = {INFINITY, INFINITY};
  double spent = 0;
  for (int run = 0; run < 2 * MAX_ROUNDS && (run < 2 * MIN_ROUNDS || spent < RACE_MILLISECONDS);
       ++run) {
    trial_t *trial = trials[run % 2];
    RETURN_IF_ERROR(workload_run(trial->search->workload, trial->library, error));
    spent += trial->cost;
    trial->cost = best[run % 2] = fmin(best[run % 2], trial->cost);
  }
  return TD_OK;
}

static void judge(climb_t *climb, trial_t *trial) {
  bool is_simulated = climb->search->is_simulated;
  trial_t *rival = climb->best ? climb->best : trial;
  td_error_t error;
  td_status_t status = start_trial(trial, &error);
  if (status == TD_OK && !is_simulated) status = race((trial_t *[]){trial, rival}, &error);
  double ratio = trial->cost / rival->cost;
  bool wins = status == TD_OK && (!climb->best || ratio < (is_simulated ? 1 : timed_margin));
  climb->saw_wrong_result |= status == TD_INTERNAL;
  if (status == TD_INVALID_ARGUMENT && *trial->tiles.settings)
    climb->bad_setting = arena_format(climb->search->arena, "%s", error.message);
  if (status != TD_OK)
    printf("passed over: %.*s\n", (int)strcspn(error.message, "\n"), error.message);
  else
    printf(is_simulated ? "%.0f cycles, estimated; %.2f of the best so far%s\n"
                        : "%.3f ms; %.2f of the best so far%s\n",
           trial->cost, ratio, wins ? " *" : "");
  trial_t *loser = wins ? climb->best : trial;
  if (loser) td_library_close(loser->library);
  if (wins) climb->best = trial;
  climb->has_improved |= wins;
}

static void try_tiles(climb_t *climb, tiles_t tiles) {
  const search_t *search = climb->search;
  const profile_t *profile = profile_find(td_device_target(search->workload->device));
  tiles_t fitted = tiles_fit(profile, search->variant, tiles);
  for (int i = 0; i < climb->tried.count; ++i)
    if (tiles_equal(&climb->tried.at[i], &fitted)) return;
  if (climb->bad_setting || climb->tried.count == search->max_trials) return;
  VEC_PUSH(search->arena, &climb->tried, fitted);
  printf("%4d  %-44s ", climb->tried.count, search_describe(search->arena, &fitted));
  (void)fflush(stdout);
  trial_t *trial = ARENA_NEW(search->arena, trial_t, 1);
  *trial = (trial_t){search, tiles};
  judge(climb, trial);
}

static tiles_t best_tiles(const climb_t *climb) {
  return climb->best ? climb->best->tiles : climb->search->start;
}

static void vary_side(climb_t *climb, int index) {
  static const int halves[] = {4, 1, 3};  // Twice, half, and one and a half times the side.
  tiles_t centre = best_tiles(climb);
  for (int i = 0; i < COUNT_OF(halves); ++i) {
    tiles_t tiles = centre;
    int32_t *side = (int32_t *[]){&tiles.rows, &tiles.columns, &tiles.depth}[index];
    if (*side) *side = tile_side(*side * halves[i] / 2);
    if (*side <= MAX_SIDE) try_tiles(climb, tiles);
  }
}

// Sets `key`, which ends in '='. It keeps its place if it has one, so equal settings read alike.
static tiles_t with_setting(arena_t *arena, tiles_t tiles, const char *key, const char *value) {
  const char *old = arena_format(arena, " %s", tiles.settings);
  const char *place = strstr(old, arena_format(arena, " %s", key));
  const char *before =
      arena_format(arena, "%.*s", place ? (int)(place - old) : (int)strlen(old), old);
  const char *after = place ? strchrnul(place + 1, ' ') : "";
  const char *joined = arena_format(arena, "%s %s%s%s", before, key, value, after);
  (void)snprintf(tiles.settings, sizeof tiles.settings, "%s", joined + strspn(joined, " "));
  return tiles;
}

static void vary_setting(climb_t *climb, const char *choices) {
  arena_t *arena = climb->search->arena;
  const char *key = arena_format(arena, "%.*s=", (int)strcspn(choices, "="), choices);
  char *values = arena_format(arena, "%s", choices + strlen(key));
  char *rest = NULL;
  for (char *value = strtok_r(values, ",", &rest); value; value = strtok_r(NULL, ",", &rest))
    try_tiles(climb, with_setting(arena, best_tiles(climb), key, value));
}

td_status_t search_run(const search_t *search, tiles_t *out_best, bool *out_saw_wrong_result,
                       td_error_t *error) {
  climb_t climb = {search};
  try_tiles(&climb, search->start);
  do {
    climb.has_improved = false;
    for (int side = 0; side < 3; ++side) vary_side(&climb, side);
    for (int i = 0; i < search->settings.count; ++i) vary_setting(&climb, search->settings.at[i]);
  } while (climb.has_improved);
  *out_saw_wrong_result |= climb.saw_wrong_result;
  if (!climb.best) return error_set(error, TD_UNSUPPORTED, "no candidate ran");
  *out_best = climb.best->tiles;
  td_library_close(climb.best->library);
  return climb.bad_setting ? REJECT("%s", climb.bad_setting) : TD_OK;
}
