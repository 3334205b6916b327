// td-amd-order-programs: renumbers programs so that those which run together share data in a cache.
// The hardware starts workgroups in x-major order and deals them to the chiplets in turn, each of
// which has its own L2.
//
//   %x = td.program_id 0          %started = <the place in the order of starting>
//                           =>    %x = <from %started, by chiplet and by panel>
//
// Needs:    nothing.
// Promises: every program of the grid still runs exactly once.
#include "lowering/amd/chip.h"
#include "lowering/amd/passes.h"

typedef struct {
  MlirValue quotient, remainder;
} division_t;

static division_t divide(ir_builder_t *b, MlirValue x, MlirValue y) {
  return (division_t){ir_binary(b, OP_DIVUI, x, y), ir_binary(b, OP_REMUI, x, y)};
}

// Chiplet c gets the c-th stretch of consecutive programs. The first few stretches are one longer.
static MlirValue gather_by_chiplet(ir_builder_t *b, MlirValue flat, MlirValue total, int chiplets) {
  division_t turn = divide(b, flat, ir_i64(b, chiplets));
  division_t share = divide(b, total, ir_i64(b, chiplets));
  MlirValue longer = ir_binary(b, OP_MINUI, turn.remainder, share.remainder);
  return ir_add(b, ir_add(b, ir_mul(b, turn.remainder, share.quotient), longer), turn.quotient);
}

// Returns y and x. A panel is `panel` programs wide, but for the last, and runs through every y.
static division_t place_in_panels(ir_builder_t *b, MlirValue flat, const MlirValue size[3],
                                  int panel) {
  division_t in_panel = divide(b, flat, ir_mul_int(b, size[1], panel));
  MlirValue first = ir_mul_int(b, in_panel.quotient, panel);
  MlirValue width = ir_binary_int(b, OP_MINUI, ir_sub(b, size[0], first), panel);
  division_t place = divide(b, in_panel.remainder, width);
  return (division_t){place.quotient, ir_add(b, first, place.remainder)};
}

static bool order_programs(pass_t *pass, MlirOperation function) {
  amd_config_t config = amd_config(pass);
  ir_ops_t old_ids = ir_collect(pass->arena, function, OP_TD_PROGRAM_ID);
  if (old_ids.count == 0 || (!config.by_chiplet && config.panel == 0)) return true;

  ir_builder_t b = ir_builder_inside(pass->arena, function);
  MlirValue size[3];
  MlirValue flat = ir_i64(&b, 0);
  for (int axis = 2; axis >= 0; --axis) {
    size[axis] = ir_resize_unsigned(&b, ir_num_programs(&b, axis), 64);
    MlirValue id = ir_resize_unsigned(&b, ir_program_id(&b, axis), 64);
    flat = ir_add(&b, ir_mul(&b, flat, size[axis]), id);
  }
  MlirValue plane = ir_mul(&b, size[0], size[1]);
  if (config.by_chiplet)
    flat = gather_by_chiplet(&b, flat, ir_mul(&b, plane, size[2]), config.chip->chiplets);
  division_t z = divide(&b, flat, plane);
  division_t yx = config.panel ? place_in_panels(&b, z.remainder, size, config.panel)
                               : divide(&b, z.remainder, size[0]);

  MlirValue ids[3] = {yx.remainder, yx.quotient, z.quotient};
  for (int axis = 0; axis < 3; ++axis) ids[axis] = ir_resize_unsigned(&b, ids[axis], 32);
  VEC_FOR_EACH(old_id, old_ids) ir_replace_with(old_id, ids[ir_int_attr(old_id, "axis", 0)]);
  return true;
}

const pass_info_t pass_amd_order_programs = {"td-amd-order-programs",
                                             "Renumber programs for the sake of the caches",
                                             .on_function = order_programs};
