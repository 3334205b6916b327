// td-amd-check-spans: a buffer instruction reaches 2 GiB from the start of its block. Where strides
// are known only at run time, this makes sure that the block fits.
//
//   %x = tile.read ... strides [%s, 1]          td.assert <its rows, %s apart, span under 2 GiB>
//                                         =>    %x = tile.read ... strides [%s, 1]
//
// Needs:    td-amd-plan-accesses.
// Promises: a td.assert fails before any such access would go wrong. It stands outside the loops
//           that do not change the strides, where it takes the block to be whole.
//           td-hoist-limits then passes it on to the launch.
#include "lowering/amd/layout/layout.h"
#include "lowering/amd/passes.h"
#include "lowering/analysis/access.h"

static bool is_fixed_in(const access_t *access, MlirOperation loop) {
  for (int axis = 0; axis < access->rank; ++axis)
    if (ir_defined_inside(access->strides[axis], loop)) return false;
  return true;
}

static bool has_constant_strides(const access_t *access) {
  for (int axis = 0; axis < access->rank; ++axis)
    if (access->shape[axis] > 1 && !IR_EXISTS(ir_constant_of(access->strides[axis]))) return false;
  return true;
}

static void check_span(arena_t *arena, MlirOperation op) {
  access_t access = access_of(op);
  if (has_constant_strides(&access)) return;
  MlirOperation place = op;
  while (ir_is(ir_parent(place), OP_SCF_FOR) && is_fixed_in(&access, ir_parent(place)))
    place = ir_parent(place);
  ir_builder_t b = ir_builder_before(arena, place);
  b.location = mlirOperationGetLocation(op);

  int64_t limit = AMD_BUFFER_BYTES / ir_element_bytes(access.element);
  MlirValue reach = ir_i64(&b, 0);
  for (int axis = 0; axis < access.rank; ++axis) {
    MlirValue last = ir_i64(&b, access.shape[axis] - 1);
    if (!ir_defined_inside(access.upper[axis], place))
      last = ir_clamp(&b, ir_add_int(&b, access.upper[axis], -1), ir_i64(&b, 0), last);
    // Limiting the stride keeps the product from wrapping.
    MlirValue stride = ir_clamp(&b, access.strides[axis], ir_i64(&b, -limit), ir_i64(&b, limit));
    if (!ir_equals_int(stride, 1)) stride = ir_unary(&b, OP_ABSI, stride);
    reach = ir_add(&b, reach, ir_mul(&b, stride, last));
  }
  MlirValue fits = ir_cmpi_int(&b, IR_SLT, reach, limit - 1);
  if (!ir_defined_inside(access.enabled, place) && !access_is_always_enabled(&access))
    fits = ir_or(&b, fits, ir_not(&b, access.enabled));
  ir_assert_limit(&b, fits,
                  "this block spans 2 GiB or more of memory; compile with wide-offsets=1");
}

static bool check_spans(pass_t *pass, MlirOperation function) {
  VEC_FOR_EACH(op, ir_collect(pass->arena, function, OP_ANY))
    if (is_access(op) && ir_has_attr(op, AMD_WIDTH)) check_span(pass->arena, op);
  return true;
}

const pass_info_t pass_amd_check_spans = {
    "td-amd-check-spans", "Check that blocks fit 32-bit offsets", .on_function = check_spans};
