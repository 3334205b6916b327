// The bytes that a launch may touch through one argument.
#ifndef TDKIT_RUNTIME_GRAPH_REGION_H
#define TDKIT_RUNTIME_GRAPH_REGION_H

#include <tdkit/runtime.h>

// From `start` up to, but not including, `end`.
typedef struct span_t {
  int64_t start, end;
} span_t;

static inline bool spans_overlap(span_t a, span_t b) { return a.start < b.end && b.start < a.end; }
static inline bool span_holds(span_t outer, span_t inner) {
  return outer.start <= inner.start && inner.end <= outer.end;
}

typedef struct repeat_t {
  int64_t stride;  // In bytes, and positive.
  int64_t steps;   // One less than the number of copies.
} repeat_t;

// `run` bytes in a row, repeated along each of `rank` axes, which are in order of stride. Rows 2 to
// 4 of a matrix of pitch 100, ten bytes of each, are {{200, 410}, 10, 1, {{100, 2}}}. What is
// unused is zero, so regions can be compared and hashed as bytes. An empty region is all zeros.
typedef struct region_t {
  span_t span;
  int64_t run, rank;
  repeat_t axes[TD_MAX_RANK];
} region_t;

// All memory. The next two also give this for addresses that no memory can have.
region_t region_of_everything(void);
region_t region_of_bytes(const void *start, size_t bytes);
region_t region_of_descriptor(const td_descriptor_t *descriptor, size_t element_bytes);

// Whether they share a byte. Unrelated strides can make that hard to tell: after 65,536 steps of
// search the answer is yes.
bool regions_overlap(const region_t *a, const region_t *b);

// Bounds on the region's addresses modulo `modulus`, or on the addresses themselves if it is 0.
// Modulo the pitch of a matrix, these are the columns of a block.
span_t region_modulo(const region_t *region, int64_t modulus);

#endif  // TDKIT_RUNTIME_GRAPH_REGION_H
