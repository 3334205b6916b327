// td-amd-plan-accesses: decides how each block access meets its bounds, while the arithmetic behind
// them is still plain to see.
//
//   %x = tile.read ... : tensor<64x128xf16>          %x = tile.read ...
//                                              =>      {amd.axis = 1, amd.width = 8}
//
// Needs:    the middle layer.
// Promises: an aligned run of amd.width elements along amd.axis is contiguous and needs one check;
//           where that is only likely, the access is marked amd.unsure. The buffer's own range
//           check is exactly the upper bound of amd.range_axis. Accesses that buffer instructions
//           cannot make get no marks.
#include <stdlib.h>

#include "lowering/amd/layout/layout.h"
#include "lowering/amd/passes.h"
#include "lowering/analysis/access.h"
#include "lowering/analysis/range.h"

// Leaves room for the offsets of phantoms, which may be twice those of real elements.
static const int64_t MAX_CONSTANT_SPAN = AMD_BUFFER_BYTES / 2;

static int64_t factor_in(int64_t number) {
  return largest_power_of_two_in(number | AMD_MAX_VECTOR);
}

static int64_t known_factor(ranges_t *ranges, MlirValue bound) {
  linear_t expression = ranges_expression(ranges, bound);
  return factor_in(ranges_divisor(ranges, &expression));
}

// The elements that the axes with constant strides reach over, but for axis `except`.
static int64_t constant_reach(const access_t *access, int except) {
  int64_t reach = 0;
  for (int axis = 0; axis < access->rank; ++axis) {
    int64_t stride = 0;
    if (axis == except || !ir_match_int(access->strides[axis], &stride)) continue;
    stride = llabs(max64(min64(stride, MAX_CONSTANT_SPAN), -MAX_CONSTANT_SPAN));
    reach += stride * (access->shape[axis] - 1);
  }
  return reach;
}

// The check is one comparison of the offset, so it fits only an axis whose stride steps over all
// that the others reach.
static int range_axis(const access_t *access) {
  int found = -1;
  for (int axis = 0; axis < access->rank; ++axis) {
    int64_t stride = 0;
    if (access->shape[axis] == 1) continue;
    if (!ir_match_int(access->strides[axis], &stride) || stride < 0) return -1;
    if (stride > constant_reach(access, axis)) found = axis;
  }
  return found;
}

// A descriptor from the host has its strides as i64 parameters, and the last is nearly always 1.
static int likely_contiguous_axis(const access_t *access) {
  int found = access_contiguous_axis(access);
  if (found >= 0) return found;
  for (int axis = 0, latest = -1; axis < access->rank; ++axis) {
    int position = ir_parameter_position(access->strides[axis]);
    if (position <= latest) continue;
    found = axis;
    latest = position;
  }
  return found;
}

static bool keeps_runs_whole(ranges_t *ranges, const access_t *access, int axis, int64_t width,
                             bool is_range_axis) {
  // The hardware judges each register of a wide access alone.
  bool may_straddle = is_range_axis && ir_element_bytes(access->element) >= AMD_REGISTER_BYTES;
  return ir_equals_int(access->strides[axis], 1) &&
         (!access_checks_lower(access, axis) ||
          known_factor(ranges, access->lower[axis]) >= width) &&
         (!access_checks_upper(access, axis) || may_straddle ||
          known_factor(ranges, access->upper[axis]) >= width);
}

// A constant bound that cuts a run would do so every time.
static int64_t width_along(const access_t *access, int axis) {
  int64_t width =
      min64(AMD_VECTOR_BYTES / ir_element_bytes(access->element), factor_in(access->shape[axis]));
  int64_t bound = 0;
  if (access_checks_lower(access, axis) && ir_match_int(access->lower[axis], &bound))
    width = min64(width, factor_in(bound));
  if (access_checks_upper(access, axis) && ir_match_int(access->upper[axis], &bound))
    width = min64(width, factor_in(bound));
  return width;
}

static void plan(const amd_config_t *config, ranges_t *ranges, MlirOperation op) {
  access_t access = access_of(op);
  if (config->wide_offsets || IR_EXISTS(access.combine) ||
      constant_reach(&access, -1) >= MAX_CONSTANT_SPAN / ir_element_bytes(access.element))
    return;
  int checked = range_axis(&access);
  int axis = likely_contiguous_axis(&access);
  int64_t width = axis < 0 ? 1 : width_along(&access, axis);
  ir_set_int_attr(op, AMD_WIDTH, width);
  if (checked >= 0) ir_set_int_attr(op, AMD_RANGE_AXIS, checked);
  if (axis >= 0) ir_set_int_attr(op, AMD_AXIS, axis);
  if (width > 1 && !keeps_runs_whole(ranges, &access, axis, width, axis == checked))
    ir_set_flag(op, AMD_UNSURE);
}

static bool plan_accesses(pass_t *pass, MlirOperation function) {
  amd_config_t config = amd_config(pass);
  map_t analyses = {pass->arena};
  VEC_FOR_EACH(op, ir_collect(pass->arena, function, OP_ANY))
    if (is_access(op)) plan(&config, ranges_in(&analyses, mlirOperationGetBlock(op)), op);
  return true;
}

const pass_info_t pass_amd_plan_accesses = {"td-amd-plan-accesses",
                                            "Choose vector widths and hardware range checks",
                                            .on_function = plan_accesses};
