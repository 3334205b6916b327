// Checking and rearranging tensor views.
#ifndef TDKIT_TD_KERNELS_HOST_TENSOR_H
#define TDKIT_TD_KERNELS_HOST_TENSOR_H

#include "base/error.h"
#include "td_kernels/variant.h"

// Keeps every sum of positions and windows in a kernel within 32 bits.
enum { MAX_LENGTH = 1 << 28 };

enum {
  TENSOR_REQUIRED = 1,
  TENSOR_WRITTEN = 2,
  TENSOR_BROADCASTS = 4,  // Any axis may have size 1.
  TENSOR_MAY_BE_NZ = 8,
  TENSOR_MAY_EXCEED = 16,  // The last two axes may be longer.
  INPUT = TENSOR_REQUIRED | TENSOR_MAY_BE_NZ,
  OUTPUT = INPUT | TENSOR_WRITTEN,
};

#define DTYPE_SET(name) (1U << TD_DTYPE_##name)
#define FLOAT_DTYPES (DTYPE_SET(F32) | DTYPE_SET(F16) | DTYPE_SET(BF16))

enum { ANY_SIZE = -1 };
#define ANY_SHAPE {ANY_SIZE, ANY_SIZE, ANY_SIZE, ANY_SIZE, ANY_SIZE}

// Messages name an axis rather than number it, since callers may hold the axes in another order.
#define AXES(...) ((const char *const[]){__VA_ARGS__, NULL})
#define ROW_AXES AXES("batch size", "head count", "length")
#define TOKEN_AXES AXES("batch size", "head count", "length", "head size")

// What an argument has to be.
typedef struct {
  const char *name;
  const td_tensor_t *tensor;
  unsigned flags, dtypes;
  const char *const *axes;  // What each size is called; they also give the rank.
  int64_t shape[TD_MAX_RANK];
} expectation_t;

td_status_t tensor_check(const expectation_t *expected, size_t count, td_error_t *error);
#define TENSOR_CHECK(error, ...)                     \
  tensor_check((const expectation_t[]){__VA_ARGS__}, \
               sizeof((const expectation_t[]){__VA_ARGS__}) / sizeof(expectation_t), error)

static inline bool tensor_is_given(const td_tensor_t *tensor) { return tensor->rank != 0; }

// These leave a tensor that is not given as it is.
td_tensor_t tensor_with_unit_axis(td_tensor_t tensor, int axis);
td_tensor_t tensor_swap_axes(td_tensor_t tensor, int first, int second);

#endif  // TDKIT_TD_KERNELS_HOST_TENSOR_H
