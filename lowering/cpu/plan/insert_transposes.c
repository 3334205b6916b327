// td-cpu-insert-transposes: where a loop wants vectors along one axis of a tile that is stored
// along another, gives it a transposed copy. The copy is made right after the tile, so outside any
// loop that the tile is outside of.
//
//   %q = tile.read ...                        %q = tile.read ...
//   td.dot %q, ... {cpu.lanes = [0]}    =>    %t = tile.copy %q {cpu.lanes = [0]}
//                                             td.dot %t, ... {cpu.lanes = [0]}
//
// Needs:    lanes assigned.
// Promises: no vector is put together from single elements.
#include "lowering/cpu/passes.h"
#include "lowering/cpu/plan/schedule.h"

// The same tile for each axis that it has been asked for along.
typedef struct {
  MlirValue along[IR_MAX_RANK];
} versions_t;

static MlirValue version_along(map_t *versions, MlirValue tile, int axis);

// Other users may want the original operands, so a fused op is copied and not changed.
static MlirValue fused_along(map_t *versions, MlirValue tile, int axis) {
  MlirOperation op = ir_producer(tile);
  map_t changed = {versions->arena};
  for (int i = 0; i < ir_operand_count(op); ++i) {
    MlirValue operand = ir_operand(op, i);
    MlirValue version = version_along(versions, operand, axes_to_operand(op, i, axis));
    if (!IR_SAME(version, operand)) ir_map(&changed, operand, version);
  }
  if (changed.count == 0) return tile;
  ir_builder_t b = ir_builder_after(versions->arena, op);
  return ir_result(ir_clone(&b, op, &changed), ir_position(tile));
}

static MlirValue version_along(map_t *versions, MlirValue tile, int axis) {
  if (axis == NO_AXIS || ir_size(ir_type(tile), axis) == 1) return tile;
  if (cpu_is_stored(tile) && cpu_lane_axis(tile) == axis) return tile;
  MlirValue *version = &MAP_RECORD(versions, tile.ptr, versions_t)->along[axis];
  if (!IR_EXISTS(*version))
    *version = cpu_is_stored(tile) ? cpu_copy_of(versions->arena, tile, axis)
                                   : fused_along(versions, tile, axis);
  return *version;
}

static bool insert_transposes(pass_t *pass, MlirOperation function) {
  map_t versions = {pass->arena};
  ir_ops_t ops = ir_collect(pass->arena, function, OP_ANY);
  for (int i = 0; i < ops.count; ++i) {
    MlirOperation op = ops.at[i];
    if (cpu_is_fused(op)) continue;
    for (int operand = 0; operand < ir_operand_count(op); ++operand)
      mlirOperationSetOperand(
          op, operand,
          version_along(&versions, ir_operand(op, operand), cpu_operand_lane_axis(op, operand)));
  }
  return true;
}

const pass_info_t pass_cpu_insert_transposes = {"td-cpu-insert-transposes",
                                                "Copy tiles whose lanes run the wrong way",
                                                .on_function = insert_transposes};
