// A dense array on the host, in C order.
#ifndef TDKIT_TOOLS_RUN_ARRAY_H
#define TDKIT_TOOLS_RUN_ARRAY_H

#include "base/arena.h"
#include "base/dtype.h"

enum { ARRAY_MAX_RANK = 8 };
#define ARRAY_MAX_BYTES ((size_t)1 << 40)

typedef struct array_t {
  td_dtype_t dtype;
  int rank;
  int64_t shape[ARRAY_MAX_RANK];
  char *data;
} array_t;

// Whether the shape has no negative extent and stays within ARRAY_MAX_BYTES. The functions below
// need that.
bool array_shape_is_valid(const array_t *array);

size_t array_count(const array_t *array);
size_t array_bytes(const array_t *array);
bool array_same_shape(const array_t *a, const array_t *b);

uint64_t array_bits(const array_t *array, size_t index);
void array_set_bits(array_t *array, size_t index, uint64_t bits);
double array_value(const array_t *array, size_t index);

// "2, 3" for that shape, and the same for the position of element `index`.
const char *array_shape_text(arena_t *arena, const array_t *array);
const char *array_position_text(arena_t *arena, const array_t *array, size_t index);

// Fills `array` uniformly from [min, max). Rounding to a narrow float can give `max` itself.
void array_randomize(array_t *array, double min, double max, uint64_t seed);

#endif  // TDKIT_TOOLS_RUN_ARRAY_H
