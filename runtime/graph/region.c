#include "runtime/graph/region.h"

#include "base/numbers.h"

// Low enough that the sum of two addresses fits an int64_t.
#define ADDRESS_LIMIT (INT64_C(1) << 62)

enum { SEARCH_STEPS = 1 << 16 };

region_t region_of_everything(void) {
  return (region_t){.span = {0, ADDRESS_LIMIT}, .run = ADDRESS_LIMIT};
}

region_t region_of_bytes(const void *start, size_t bytes) {
  uint64_t first = (uintptr_t)start;
  if (!bytes) return (region_t){0};
  if (first > ADDRESS_LIMIT || bytes > ADDRESS_LIMIT - first) return region_of_everything();
  return (region_t){.span = {(int64_t)first, (int64_t)(first + bytes)}, .run = (int64_t)bytes};
}

// Keeps `axes` in order of stride. Two axes of the same stride reach what one longer axis does.
static void insert_axis(repeat_t *axes, int *count, repeat_t axis) {
  int at = 0;
  while (at < *count && axes[at].stride < axis.stride) ++at;
  if (at < *count && axes[at].stride == axis.stride) {
    axes[at].steps += axis.steps;
    return;
  }
  for (int i = (*count)++; i > at; --i) axes[i] = axes[i - 1];
  axes[at] = axis;
}

// Adds the axis with the next larger stride, as part of the run or of the axis before if it can be.
static void append_axis(region_t *region, repeat_t axis) {
  repeat_t *last = region->rank ? &region->axes[region->rank - 1] : NULL;
  if (!last && axis.stride <= region->run) {
    region->run += axis.steps * axis.stride;
  } else if (last && axis.stride == (last->steps + 1) * last->stride) {
    last->steps += axis.steps * (last->steps + 1);
  } else {
    region->axes[region->rank++] = axis;
  }
}

region_t region_of_descriptor(const td_descriptor_t *descriptor, size_t element_bytes) {
  for (int i = 0; i < descriptor->rank; ++i) {
    if (!descriptor->shape[i]) return (region_t){0};
  }
  __int128 start = (uintptr_t)descriptor->base, end = start + element_bytes;
  repeat_t axes[TD_MAX_RANK];
  int count = 0;
  for (int i = 0; i < descriptor->rank; ++i) {
    int64_t steps = descriptor->shape[i] - 1;
    __int128 stride = (__int128)descriptor->strides[i] * (int64_t)element_bytes;
    *(stride < 0 ? &start : &end) += steps * stride;
    if (steps && stride) {
      insert_axis(axes, &count, (repeat_t){(int64_t)(stride < 0 ? -stride : stride), steps});
    }
  }
  if (start < 0 || end > ADDRESS_LIMIT) return region_of_everything();
  region_t region = {.span = {(int64_t)start, (int64_t)end}, .run = (int64_t)element_bytes};
  for (int i = 0; i < count; ++i) append_axis(&region, axes[i]);
  return region;
}

// Count forwards from the first byte of one region, and backwards from the last of the other. They
// share a byte if steps along the axes of both, plus some bytes of slack within their two runs, add
// up to the distance between those ends.
typedef struct search_t {
  repeat_t axes[2 * TD_MAX_RANK];
  // Of the first n axes: how far they get with the slack, and their strides' common divisor.
  int64_t reach[(2 * TD_MAX_RANK) + 1], divisor[(2 * TD_MAX_RANK) + 1];
  int steps_left;
} search_t;

// Whether the first `count` axes cover `distance`, which is within their reach.
static bool can_cover(search_t *search, int count, int64_t distance) {
  if (!count) return true;
  if (distance % search->divisor[count] > search->reach[0]) return false;
  repeat_t axis = search->axes[count - 1];
  int64_t fewest = ceil_div(max64(distance - search->reach[count - 1], 0), axis.stride);
  int64_t most = min64(axis.steps, distance / axis.stride);
  for (int64_t steps = fewest; steps <= most; ++steps) {
    if (--search->steps_left < 0) return true;
    if (can_cover(search, count - 1, distance - (steps * axis.stride))) return true;
  }
  return false;
}

static int64_t common_divisor(int64_t a, int64_t b) { return b ? common_divisor(b, a % b) : a; }

bool regions_overlap(const region_t *a, const region_t *b) {
  if (!spans_overlap(a->span, b->span)) return false;
  search_t search = {.reach = {(a->run - 1) + (b->run - 1)}, .steps_left = SEARCH_STEPS};
  int count = 0;
  for (int i = 0; i < a->rank; ++i) insert_axis(search.axes, &count, a->axes[i]);
  for (int i = 0; i < b->rank; ++i) insert_axis(search.axes, &count, b->axes[i]);
  for (int i = 0; i < count; ++i) {
    search.reach[i + 1] = search.reach[i] + (search.axes[i].steps * search.axes[i].stride);
    search.divisor[i + 1] = common_divisor(search.axes[i].stride, search.divisor[i]);
  }
  return can_cover(&search, count, b->span.end - 1 - a->span.start);
}

span_t region_modulo(const region_t *region, int64_t modulus) {
  if (!modulus) return region->span;
  int64_t start = region->span.start % modulus, length = region->run;
  for (int i = 0; i < region->rank; ++i) {
    length += region->axes[i].steps * (region->axes[i].stride % modulus);
  }
  return length <= modulus - start ? (span_t){start, start + length} : (span_t){0, modulus};
}
