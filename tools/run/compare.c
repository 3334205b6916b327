#include "tools/run/compare.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

// Integers are subtracted first, since a double cannot tell large ones apart.
static double distance(const array_t *got, const array_t *expected, size_t index) {
  if (dtype_is_float(got->dtype)) {
    double a = array_value(got, index), b = array_value(expected, index);
    return a == b ? 0 : fabs(a - b);
  }
  int64_t a = dtype_decode_int(got->dtype, array_bits(got, index));
  int64_t b = dtype_decode_int(expected->dtype, array_bits(expected, index));
  return (double)(a > b ? (uint64_t)a - (uint64_t)b : (uint64_t)b - (uint64_t)a);
}

// With enough digits to tell any two values apart.
static const char *element_text(arena_t *arena, const array_t *array, size_t index) {
  if (!dtype_is_float(array->dtype))
    return arena_format(arena, "%" PRId64,
                        dtype_decode_int(array->dtype, array_bits(array, index)));
  int digits = array->dtype == TD_DTYPE_F64 ? DBL_DECIMAL_DIG : FLT_DECIMAL_DIG;
  return arena_format(arena, "%.*g", digits, array_value(array, index));
}

static verdict_t compare_output(arena_t *arena, const case_tensor_t *tensor, double sentinel,
                                const array_t *got) {
  const array_t *expected = &tensor->expected;
  size_t count = array_count(got), wrong = 0, first = 0;
  double largest = 0;
  for (size_t i = 0; i < count; ++i) {
    double value = array_value(expected, i), error = distance(got, expected, i);
    bool is_exact = isinf(value) || value == sentinel;
    bool passes = error <= (is_exact ? 0 : tensor->atol + (tensor->rtol * fabs(value)));
    if (!passes && wrong++ == 0) first = i;
    largest = fmax(largest, error);
  }
  if (!wrong) {
    return (verdict_t){
        true, arena_format(arena, "%zu elements match; the largest error is %.3g", count, largest)};
  }
  return (verdict_t){
      false, arena_format(arena, "%zu of %zu elements differ; the first, [%s], is %s, not %s",
                          wrong, count, array_position_text(arena, got, first),
                          element_text(arena, got, first), element_text(arena, expected, first))};
}

static verdict_t compare_input(arena_t *arena, const array_t *initial, const array_t *got) {
  if (!memcmp(initial->data, got->data, array_bytes(got))) return (verdict_t){true, NULL};
  size_t first = 0;
  while (array_bits(initial, first) == array_bits(got, first)) ++first;
  return (verdict_t){
      false, arena_format(arena, "this input was changed: [%s] was %s and is %s",
                          array_position_text(arena, got, first),
                          element_text(arena, initial, first), element_text(arena, got, first))};
}

verdict_t compare_tensor(arena_t *arena, const case_tensor_t *tensor, double sentinel,
                         const array_t *got) {
  if (!tensor->is_output) return compare_input(arena, &tensor->initial, got);
  if (!tensor->expected.data) return (verdict_t){true, NULL};
  return compare_output(arena, tensor, sentinel, got);
}
