// What decides whether a loaded tile may be left in global memory: who uses it, and what is written
// until then. Any two of a kernel's pointers may lead to the same tensor.
#ifndef TDKIT_LOWERING_CPU_PLAN_IN_PLACE_H
#define TDKIT_LOWERING_CPU_PLAN_IN_PLACE_H

#include "lowering/analysis/allocate.h"
#include "lowering/cpu/plan/lookahead.h"

typedef struct {
  arena_t *arena;
  timeline_t timeline;
  ir_ops_t writes;     // The ops that may change global memory, in order.
  int *writes_before;  // For each time: how many of them come earlier.
} write_log_t;

write_log_t write_log_of(arena_t *arena, MlirOperation function);

// A tile that is loaded into a buffer.
typedef struct {
  MlirValue buffer;
  MlirOperation filler;  // The cpu.copy or cpu.store.
  MlirOperation start;   // The load, or the guard around it if its fallback fills the buffer too.
  lifetime_t live;
} loaded_t;

// Why the tile's users need a copy; NULL if they do not. Finds its live range too.
const char *in_place_obstacle(const write_log_t *log, loaded_t *tile);

// The addresses from `low` up to `high`, as i64. Both are null if they cannot be known this early.
typedef struct {
  MlirValue low, high;
} bytes_t;

bytes_t in_place_bytes_of(lookahead_t *now, MlirOperation block_access);

// Appends a low and a high address to `bounds` for each write during the tile's live range. They
// are computed before its load. Returns false if there is no telling.
bool in_place_written(const write_log_t *log, ir_builder_t *b, const loaded_t *tile,
                      ir_values_t *bounds);

// Points the users of the buffer, other than those that fill it, at `view`.
void in_place_redirect(arena_t *arena, const loaded_t *tile, MlirValue view);

#endif
