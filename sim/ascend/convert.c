// Conversions between element types, in each rounding mode.
#include <math.h>

#include "sim/ascend/cost.h"
#include "sim/ascend/execute.h"
#include "sim/ascend/sync.h"
#include "sim/ascend/tile.h"

#define TO NPU_TYPE
static const unsigned conversions[NPU_U64 + 1] = {
    [NPU_F32] = NPU_NUMBERS | TO(NPU_BF16) | TO(NPU_I64),
    [NPU_F16] = TO(NPU_F32) | TO(NPU_I32) | TO(NPU_I16) | TO(NPU_I8) | TO(NPU_U8),
    [NPU_BF16] = TO(NPU_F32) | TO(NPU_I32),
    [NPU_I8] = TO(NPU_F16),
    [NPU_U8] = TO(NPU_F16),
    [NPU_I16] = NPU_FLOATS,
    [NPU_I32] = NPU_FLOATS | TO(NPU_I16) | TO(NPU_I64),
    [NPU_I64] = TO(NPU_F32) | TO(NPU_I32),
};

static double to_whole(double value, npu_rounding_t rounding) {
  switch (rounding) {
    case NPU_NEAREST_EVEN: return nearbyint(value);
    case NPU_NEAREST_AWAY: return round(value);
    case NPU_DOWNWARD: return floor(value);
    case NPU_UPWARD: return ceil(value);
    case NPU_TOWARD_ZERO: return trunc(value);
  }
  return value;
}

// Rounds to a value of the float type, so that encoding it is exact.
static double to_float(double value, npu_type_t type, npu_rounding_t rounding) {
  static const struct {
    int digits, least_exponent;
    double greatest;
  } formats[] = {[NPU_F32] = {24, -149, 0x1.fffffep127},
                 [NPU_F16] = {11, -24, 65504},
                 [NPU_BF16] = {8, -133, 0x1.fep127}};
  if (rounding == NPU_NEAREST_EVEN || !isfinite(value) || value == 0) return value;
  int exponent = (int)max64(ilogb(value) + 1 - formats[type].digits, formats[type].least_exponent);
  double rounded = ldexp(to_whole(ldexp(value, -exponent), rounding), exponent);
  bool inward = rounding == NPU_TOWARD_ZERO || rounding == (value > 0 ? NPU_DOWNWARD : NPU_UPWARD);
  return inward ? copysign(fmin(fabs(rounded), formats[type].greatest), value) : rounded;
}

static double converted(const npu_instruction_t *in, double value) {
  npu_type_t from = in->a->type;
  npu_type_t to = in->dst->type;
  if (from == to) return to_whole(value, in->mode);
  if (npu_is_float(to)) return to_float(value, to, in->mode);
  if (isnan(value)) return 0;
  value = to_whole(value, in->mode);
  if (in->wraps && npu_size_of(to) < 4) return value;
  return fmin(fmax(value, npu_lowest(to)), npu_highest(to));
}

void npu_convert(npu_machine_t *m, const npu_instruction_t *in) {
  npu_type_t from = in->a->type;
  npu_type_t to = in->dst->type;
  NPU_REQUIRE(m, conversions[from] & TO(to), "cannot convert %s to %s", npu_type_name(from),
              npu_type_name(to));
  npu_require_rows(m, in->dst, to, in->a->valid_rows, in->a->valid_cols);
  npu_require_rows(m, in->a, from, in->a->valid_rows, in->a->valid_cols);
  npu_require_apart(m, in->dst, in->a, true);
  npu_issue(m, NPU_PIPE_V, npu_vector_cost(in));
  npu_matrix_t src = npu_reading(m, in->a, npu_valid(m, in->a));
  npu_matrix_t dst = npu_writing(m, in->dst, npu_valid(m, in->dst));
  if (from == NPU_I64 && to == NPU_I32 && in->wraps) {
    npu_copy(dst, src);  // The low words, which a double could not carry.
    return;
  }
  for (int row = 0; row < dst.rows; ++row) {
    npu_read_row(&src, row, dst.cols, m->rows[0]);
    for (int col = 0; col < dst.cols; ++col) m->rows[0][col] = converted(in, m->rows[0][col]);
    npu_write_row(&dst, row, dst.cols, m->rows[0]);
  }
}
