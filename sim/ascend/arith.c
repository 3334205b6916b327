#include "sim/ascend/arith.h"

#include <math.h>

#include "sim/ascend/tile.h"

unsigned npu_types_with(npu_arith_t arith) {
  switch (arith) {
    case NPU_COPY: return NPU_UP_TO_32_BITS;
    case NPU_ADD:
    case NPU_SUB:
    case NPU_MUL:
    case NPU_MAX:
    case NPU_MIN: return NPU_NUMBERS;
    case NPU_AND:
    case NPU_OR:
    case NPU_XOR:
    case NPU_NOT: return NPU_INTEGERS;
    case NPU_SHL:
    case NPU_SHR: return NPU_WORDS;
    default: return NPU_FLOATS;
  }
}

static double on_floats(npu_arith_t arith, double a, double b) {
  switch (arith) {
    case NPU_ADD: return a + b;
    case NPU_SUB: return a - b;
    case NPU_MUL: return a * b;
    case NPU_DIV: return a / b;
    case NPU_MAX: return isnan(a) || a > b ? a : b;  // Either NaN wins.
    case NPU_MIN: return isnan(a) || a < b ? a : b;
    case NPU_ABS: return fabs(a);
    case NPU_EXP: return exp(a);
    case NPU_LOG: return log(a);
    case NPU_SQRT: return sqrt(a);
    case NPU_RSQRT: return 1 / sqrt(a);
    default: return a;
  }
}

static int64_t on_integers(npu_arith_t arith, int64_t a, int64_t b) {
  switch (arith) {
    case NPU_MUL: return a * b;
    case NPU_AND: return a & b;
    case NPU_OR: return a | b;
    case NPU_XOR: return a ^ b;
    case NPU_SHL: return (int64_t)((uint64_t)a << (b & 63));
    case NPU_SHR: return a >> (b & 63);
    case NPU_NOT: return ~a;
    default: return (int64_t)on_floats(arith, (double)a, (double)b);  // Exact for 32 bits.
  }
}

void npu_apply(npu_arith_t arith, npu_type_t type, double *a, const double *b, int count) {
  if (npu_is_float(type)) {
    for (int i = 0; i < count; ++i) a[i] = on_floats(arith, a[i], b[i]);
  } else {
    for (int i = 0; i < count; ++i)
      a[i] = (int32_t)on_integers(arith, (int64_t)a[i], (int64_t)b[i]);
  }
}

bool npu_holds(npu_comparison_t comparison, double a, double b) {
  switch (comparison) {
    case NPU_EQ: return a == b;
    case NPU_NE: return a != b;
    case NPU_LT: return a < b;
    case NPU_LE: return a <= b;
    case NPU_GT: return a > b;
    case NPU_GE: return a >= b;
  }
  return false;
}
