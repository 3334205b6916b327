#include "runtime/graph/ring.h"

#include <inttypes.h>

#include "base/numbers.h"

enum { UNUSED = -1 };

// The ring is a list of these, in order of address.
typedef struct piece_t {
  struct piece_t *next;
  int64_t offset, bytes;
  int32_t temporary;  // The latest to be here, or UNUSED.
} piece_t;

typedef enum policy_t {
  // Go on from the previous temporary. Memory is reused as late as can be, so launches overlap
  // most.
  AROUND,
  // Take the lowest gap. This is for when the other leaves long-lived temporaries all over the
  // ring.
  LOWEST,
} policy_t;

typedef struct placer_t {
  arena_t *arena;
  const recording_t *recording;
  ring_t ring;
  piece_t *pieces;
  int32_t task;  // The one that is being given room.
} placer_t;

static int64_t size_of(const temporary_t *temporary) {
  return round_up(temporary->stand_in.end - temporary->stand_in.start, TEMPORARY_ALIGNMENT);
}

static bool is_free(const placer_t *placer, const piece_t *piece) {
  return piece->temporary == UNUSED ||
         placer->recording->temporaries[piece->temporary].last_task < placer->task;
}

// Free pieces in a row. `first` is NULL if none were found.
typedef struct gap_t {
  piece_t *first, *last;
} gap_t;

static gap_t find_gap(const placer_t *placer, piece_t *from, int64_t bytes) {
  for (gap_t gap = {from, from}; gap.last; gap.last = gap.last->next) {
    if (!is_free(placer, gap.last)) {
      gap.first = gap.last->next;
    } else if (gap.last->offset + gap.last->bytes - gap.first->offset >= bytes) {
      return gap;
    }
  }
  return (gap_t){0};
}

static void occupy(placer_t *placer, gap_t gap, int32_t temporary, int64_t bytes) {
  place_t *place = &placer->ring.places[temporary];
  const piece_t *last = gap.last;
  for (const piece_t *piece = gap.first; piece && piece != last->next; piece = piece->next) {
    if (piece->temporary != UNUSED) VEC_PUSH(placer->arena, &place->replaced, piece->temporary);
  }
  place->offset = gap.first->offset;
  int64_t end = place->offset + bytes;
  piece_t *next = last->next;
  if (last->offset + last->bytes > end) {
    next = ARENA_NEW(placer->arena, piece_t, 1);
    *next = (piece_t){last->next, end, last->offset + last->bytes - end, last->temporary};
  }
  *gap.first = (piece_t){next, place->offset, bytes, temporary};
  placer->ring.used_bytes = (size_t)max64((int64_t)placer->ring.used_bytes, end);
}

// Returns the first temporary that found no room, or NULL.
static const temporary_t *place_all(placer_t *placer, policy_t policy) {
  const recording_t *recording = placer->recording;
  placer->ring = (ring_t){ARENA_NEW(placer->arena, place_t, recording->temporary_count)};
  for (int32_t i = 0; i < recording->temporary_count; ++i) placer->ring.places[i].offset = -1;
  piece_t *cursor = placer->pieces = ARENA_NEW(placer->arena, piece_t, 1);
  *cursor = (piece_t){.bytes = (int64_t)recording->ring_bytes, .temporary = UNUSED};
  for (placer->task = 0; placer->task < recording->task_count; ++placer->task) {
    const task_t *task = recording->tasks[placer->task];
    for (int32_t i = 0; i < task->reference_count; ++i) {
      int32_t index = task->references[i].temporary;
      int64_t bytes = size_of(&recording->temporaries[index]);
      if (!bytes) placer->ring.places[index].offset = 0;
      if (placer->ring.places[index].offset >= 0) continue;
      gap_t gap = find_gap(placer, policy == AROUND ? cursor : NULL, bytes);
      if (!gap.first) gap = find_gap(placer, placer->pieces, bytes);
      if (!gap.first) return &recording->temporaries[index];
      occupy(placer, gap, index, bytes);
      cursor = gap.first->next;
    }
  }
  return NULL;
}

static td_status_t report_no_room(const placer_t *placer, const temporary_t *temporary,
                                  td_error_t *error) {
  int64_t held = 0;
  for (const piece_t *piece = placer->pieces; piece; piece = piece->next) {
    if (!is_free(placer, piece)) held += piece->bytes;
  }
  error_format(error,
               "a temporary of %" PRId64
               " bytes can never fit the graph's ring of %zu, since others "
               "that are needed at the same time hold %" PRId64 " of them",
               size_of(temporary), placer->recording->ring_bytes, held);
  task_locate_error(placer->recording->tasks[placer->task], error);
  return TD_OUT_OF_MEMORY;
}

td_status_t ring_place(arena_t *arena, const recording_t *recording, ring_t *out_ring,
                       td_error_t *error) {
  placer_t placer = {arena, recording};
  const temporary_t *homeless = place_all(&placer, AROUND) ? place_all(&placer, LOWEST) : NULL;
  if (homeless) return report_no_room(&placer, homeless, error);
  *out_ring = placer.ring;
  return TD_OK;
}
