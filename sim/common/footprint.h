// Which bytes of global memory were read and written, and by which launch: a bit for each byte, in
// pages that are made when first touched. One footprint gathers the accesses of a running launch.
// Another, the history, holds those of all launches that the host has not waited for.
#ifndef TDKIT_SIM_COMMON_FOOTPRINT_H
#define TDKIT_SIM_COMMON_FOOTPRINT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct footprint footprint_t;

// A launch. Numbers start at 1 and rise over all streams, in the order of queueing.
typedef struct {
  int stream;
  uint64_t number;
} launch_id_t;

// What is known to be done at some moment: on each stream, the launches up to a number.
typedef struct {
  uint64_t *numbers;
  int count;
} progress_t;

static inline bool progress_covers(const progress_t *progress, launch_id_t id) {
  return id.stream < progress->count && id.number <= progress->numbers[id.stream];
}

enum { KERNEL_NAME_BYTES = 96 };

// A byte that two have touched in no order, and at least one has written.
typedef struct {
  uintptr_t address;
  bool writes, other_writes;
  launch_id_t other;
  char other_kernel[KERNEL_NAME_BYTES];
} clash_t;

footprint_t *footprint_create(void);  // NULL if memory runs out.
void footprint_destroy(footprint_t *footprint);

// If memory runs out, the footprint is incomplete from then on.
void footprint_add(footprint_t *footprint, uintptr_t address, size_t bytes, bool writes);
bool footprint_is_complete(const footprint_t *footprint);

// Moves a launch's accesses into the history. `before` is what was done when it started. Returns
// whether it clashes with any other launch there.
bool history_add(footprint_t *history, footprint_t *launch, launch_id_t id, const char *kernel,
                 const progress_t *before, clash_t *out_clash);

// Whether an access to a range clashes with any launch.
bool history_clashes(const footprint_t *history, uintptr_t address, size_t bytes, bool writes,
                     clash_t *out_clash);

void history_forget_range(footprint_t *history, uintptr_t address, size_t bytes);
void history_forget_done(footprint_t *history, const progress_t *done);

#endif  // TDKIT_SIM_COMMON_FOOTPRINT_H
