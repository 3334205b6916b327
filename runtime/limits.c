// Interval arithmetic on the artifact's terms. Over all programs and trips it can show that a limit
// holds. Over the first program's first trips it can show that one is broken. If it shows neither,
// the kernel's own assert decides, so no launch is refused that could have run.
#include "runtime/limits.h"

#include <stdlib.h>

#include "base/numbers.h"

typedef struct {
  int64_t min, max;
} range_t;

static range_t whole(int bits) {
  if (bits == 1) return (range_t){0, 1};
  int64_t max = INT64_MAX >> (64 - bits);
  return (range_t){-max - 1, max};
}

static range_t wrap(__int128 min, __int128 max, int bits) {
  range_t all = whole(bits);
  if (min >= all.min && max <= all.max) return (range_t){(int64_t)min, (int64_t)max};
  if (min != max || bits == 1) return all;
  int64_t wrapped = (int64_t)((uint64_t)min << (64 - bits)) >> (64 - bits);
  return (range_t){wrapped, wrapped};
}

// For a product, or a quotient by a positive number, which take their extremes at the corners.
static range_t corners(const term_t *term, range_t x, range_t y) {
  __int128 min = 0, max = 0;
  for (int i = 0; i < 4; ++i) {
    int64_t left = i & 1 ? x.max : x.min, right = i & 2 ? y.max : y.min;
    __int128 corner = term->op == TERM_DIVIDE ? left / right : (__int128)left * right;
    if (i == 0 || corner < min) min = corner;
    if (i == 0 || corner > max) max = corner;
  }
  return wrap(min, max, term->bits);
}

static range_t remainder_of(range_t x, range_t y) {
  if (y.min == y.max && x.min / y.min == x.max / y.min)
    return (range_t){x.min % y.min, x.max % y.min};
  return (range_t){max64(min64(x.min, 0), 1 - y.max), min64(max64(x.max, 0), y.max - 1)};
}

static range_t combine(const term_t *term, const range_t *ranges, bool only_first) {
  range_t x = ranges[term->operands[0]], y = ranges[term->operands[1]];
  range_t z = ranges[term->operands[2]];
  switch (term->op) {
    case TERM_SWEEP: return only_first ? x : (range_t){x.min, max64(x.min, y.max)};
    case TERM_ADD: return wrap((__int128)x.min + y.min, (__int128)x.max + y.max, term->bits);
    case TERM_SUBTRACT: return wrap((__int128)x.min - y.max, (__int128)x.max - y.min, term->bits);
    case TERM_MULTIPLY: return corners(term, x, y);
    case TERM_DIVIDE: return y.min > 0 ? corners(term, x, y) : whole(term->bits);
    case TERM_REMAINDER: return y.min > 0 ? remainder_of(x, y) : whole(term->bits);
    case TERM_MIN: return (range_t){min64(x.min, y.min), min64(x.max, y.max)};
    case TERM_MAX: return (range_t){max64(x.min, y.min), max64(x.max, y.max)};
    case TERM_LESS: return (range_t){x.max < y.min, x.min < y.max};
    default:
      if (x.min == x.max) return x.min ? y : z;
      return (range_t){min64(y.min, z.min), max64(y.max, z.max)};
  }
}

static void evaluate(const device_launch_t *launch, bool only_first, range_t *ranges) {
  for (size_t i = 0; i < launch->artifact->term_count; ++i) {
    const term_t *term = &launch->artifact->terms[i];
    int64_t value = term->operands[0];
    if (term->op == TERM_SLOT) value = (int64_t)launch->slots[value];
    if (term->op == TERM_GRID) value = launch->grid[value];
    if (term->op > TERM_UNKNOWN)
      ranges[i] = combine(term, ranges, only_first);
    else
      ranges[i] = term->op == TERM_UNKNOWN ? whole(term->bits) : (range_t){value, value};
  }
}

static td_status_t refuse_broken(const artifact_t *artifact, const range_t *ranges,
                                 td_error_t *error) {
  for (size_t i = 0; i < artifact->limit_count; ++i) {
    const artifact_limit_t *limit = &artifact->limits[i];
    if (ranges[limit->term].max > 0) continue;
    error_format(error, "kernel '%s' cannot run on these arguments: %s", artifact->entry,
                 limit->check.message);
    device_locate_error(&limit->check, error);
    return TD_INVALID_ARGUMENT;
  }
  return TD_OK;
}

td_status_t limits_check(const device_launch_t *launch, bool *out_may_fail, td_error_t *error) {
  const artifact_t *artifact = launch->artifact;
  *out_may_fail = artifact->check_count && !artifact->checks_only_limits;
  if (!artifact->limit_count) return TD_OK;
  range_t *ranges = calloc(artifact->term_count, sizeof *ranges);
  if (!ranges) return error_out_of_memory(error);
  evaluate(launch, false, ranges);
  bool all_hold = true;
  for (size_t i = 0; i < artifact->limit_count; ++i)
    all_hold &= ranges[artifact->limits[i].term].min > 0;
  td_status_t status = TD_OK;
  if (!all_hold) {
    *out_may_fail = artifact->check_count > 0;
    evaluate(launch, true, ranges);
    status = refuse_broken(artifact, ranges, error);
  }
  free(ranges);
  return status;
}
