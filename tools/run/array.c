#include "tools/run/array.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

bool array_shape_is_valid(const array_t *array) {
  size_t bytes = dtype_size(array->dtype);
  for (int axis = 0; axis < array->rank; ++axis) {
    int64_t extent = array->shape[axis];
    if (extent < 0 || __builtin_mul_overflow(bytes, extent ? extent : 1, &bytes)) return false;
  }
  return bytes <= ARRAY_MAX_BYTES;
}

size_t array_count(const array_t *array) {
  size_t count = 1;
  for (int axis = 0; axis < array->rank; ++axis) count *= (size_t)array->shape[axis];
  return count;
}

size_t array_bytes(const array_t *array) { return array_count(array) * dtype_size(array->dtype); }

bool array_same_shape(const array_t *a, const array_t *b) {
  return a->rank == b->rank && !memcmp(a->shape, b->shape, (size_t)a->rank * sizeof *a->shape);
}

uint64_t array_bits(const array_t *array, size_t index) {
  uint64_t bits = 0;
  size_t size = dtype_size(array->dtype);
  memcpy(&bits, array->data + (index * size), size);
  return bits;
}

void array_set_bits(array_t *array, size_t index, uint64_t bits) {
  size_t size = dtype_size(array->dtype);
  memcpy(array->data + (index * size), &bits, size);
}

double array_value(const array_t *array, size_t index) {
  uint64_t bits = array_bits(array, index);
  return dtype_is_float(array->dtype) ? dtype_decode_float(array->dtype, bits)
                                      : (double)dtype_decode_int(array->dtype, bits);
}

const char *array_shape_text(arena_t *arena, const array_t *array) {
  const char *text = "";
  for (int axis = 0; axis < array->rank; ++axis) {
    text = arena_format(arena, "%s%s%" PRId64, text, axis ? ", " : "", array->shape[axis]);
  }
  return text;
}

const char *array_position_text(arena_t *arena, const array_t *array, size_t index) {
  array_t position = *array;
  for (int axis = array->rank - 1; axis >= 0; --axis) {
    position.shape[axis] = (int64_t)index % array->shape[axis];
    index /= (size_t)array->shape[axis];
  }
  return array_shape_text(arena, &position);
}

// The top 53 bits of a 64-bit linear congruential generator, with Knuth's constants.
static double next_fraction(uint64_t *state) {
  *state = (*state * 6364136223846793005U) + 1442695040888963407U;
  return (double)(*state >> 11) * 0x1p-53;
}

void array_randomize(array_t *array, double min, double max, uint64_t seed) {
  next_fraction(&seed);
  for (size_t i = 0, count = array_count(array); i < count; ++i) {
    double value = min + (next_fraction(&seed) * (max - min));
    array_set_bits(array, i,
                   dtype_is_float(array->dtype) ? dtype_encode_float(array->dtype, value)
                                                : (uint64_t)llrint(floor(value)));
  }
}
