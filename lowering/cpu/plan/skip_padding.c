// td-cpu-skip-padding: tells a reduction where its operand stops changing. A row of 2,500 in a tile
// of 4,096 is padded with one value, so all that is computed from the padding is one value too. The
// reduction then takes that value once, and scales it if it is a sum.
//
//   cpu.copy <read to [%n]> into %x          %e = math.exp %x
//   %e = math.exp %x                   =>    %u = cpu.uniform_from %e at <%n, rounded up> axis 0
//   %sum = td.reduce %e axis 0               %sum = td.reduce %u axis 0
//
// Needs:    td-cpu-plan-dots, and no cpu.view yet.
// Promises: the same results, but for the rounding of sums.
#include "lowering/analysis/access.h"
#include "lowering/analysis/affine_tensor.h"
#include "lowering/analysis/flow.h"
#include "lowering/analysis/scalars.h"
#include "lowering/cpu/machine.h"
#include "lowering/cpu/passes.h"
#include "lowering/cpu/plan/extent.h"
#include "lowering/cpu/storage.h"

enum { MOST_OPS = 100 };

typedef struct {
  MlirOperation reduce;
  map_t *analyses;
  extent_t varying;  // Beyond it, all slices are equal.
  map_t visited;
  int budget;
} search_t;

// Whether `mask` is false from some index of `axis` on. If so, that index joins the bounds.
static bool ends(search_t *search, MlirValue mask, int axis) {
  MlirType type = ir_type(mask);
  if (ir_bits(type) != 1 || ir_rank(type) == 0 || ir_rank(type) > ACCESS_MAX_RANK) return false;
  if (!ir_dominates(mask, search->reduce)) return false;  // Its bounds may be those of a branch.
  affine_reader_t reader = affine_reader_before(search->analyses, search->reduce);
  mask_t parts;
  if (!affine_read_mask(&reader, mask, true, &parts)) return false;
  access_t window = access_unbounded(&reader.b, type);
  // Terms of the mask that are no bound are ignored: they can only make more of it false.
  for (int i = 0; i < parts.margins.count; ++i)
    affine_narrow(&reader.b, &parts.margins.at[i], &window);
  return access_checks_upper(&window, axis) &&
         extent_cover(&search->varying, ir_select(&reader.b, reader.guard, window.upper[axis],
                                                  ir_i64(&reader.b, ir_size(type, axis))));
}

static bool settles(search_t *search, MlirValue tile, int axis);

static bool writers_settle(search_t *search, MlirValue buffer, int axis) {
  IR_FOR_EACH_USE(use, buffer) {
    if (!storage_is_write(use)) continue;
    MlirOperation writer = mlirOpOperandGetOwner(use);
    bool is_piecemeal =
        IR_EXISTS(flow_reusing_loop(buffer, writer)) || ir_is(ir_parent(writer), OP_TILE_PANELS);
    if (is_piecemeal || ir_is(writer, OP_CPU_DOT)) return false;
    if (access_is_in_fallback(writer)) {
      if (!extent_cover_fallback(&search->varying, ir_parent(writer))) return false;
    } else if (!settles(search, ir_operand(writer, STORE_SOURCE), axis)) {
      return false;
    }
  }
  return true;
}

// Whether the slices of `tile` along `axis` are all equal beyond some bounds, which it gathers.
static bool settles(search_t *search, MlirValue tile, int axis) {
  if (axis == NO_AXIS || IR_EXISTS(ir_constant_of(tile))) return true;
  if (extent_was_visited(&search->visited, tile, axis)) return true;
  if (--search->budget < 0) return false;
  MlirOperation op = ir_producer(tile);
  if (ir_is(op, OP_CPU_BUFFER)) return writers_settle(search, tile, axis);
  if (ir_is(op, OP_TILE_READ)) return extent_cover(&search->varying, access_of(op).upper[axis]);
  if (!storage_is_expression(op) || ir_is(op, OP_TD_RANGE)) return false;
  if (ends(search, tile, axis)) return true;
  if (ir_is(op, OP_SELECT) && ends(search, ir_operand(op, 0), axis))
    return settles(search, ir_operand(op, 2), axis);
  for (int i = 0; i < ir_operand_count(op); ++i)
    if (!settles(search, ir_operand(op, i), axes_to_operand(op, i, axis))) return false;
  return true;
}

static void skip_in(pass_t *pass, const cpu_machine_t *machine, map_t *analyses,
                    MlirOperation reduce) {
  MlirValue source = ir_operand(reduce, 0);
  int axis = (int)ir_int_attr(reduce, "axis", 0);
  int64_t size = ir_size(ir_type(source), axis);
  bool is_across = ir_int_attr(reduce, CPU_VECTOR_AXIS, NO_AXIS) == axis;
  int64_t iteration = (int64_t)REDUCE_CHAINS * (is_across ? machine->lanes : 1);
  if (size < 2 * iteration || size % iteration != 0 || ir_has_attr(reduce, CPU_PANEL_AXIS) ||
      !IR_IS_ANY(scalar_combiner(reduce), OP_ADDF, OP_MAXNUMF, OP_MINNUMF, OP_MAXIMUMF, OP_MINIMUMF,
                 OP_ADDI, OP_MAXSI, OP_MINSI) ||
      ir_bits(ir_type(source)) == 1)
    return;
  ir_builder_t b = ir_builder_before(pass->arena, reduce);
  search_t search = {reduce, analyses, extent_before(&b, reduce, size), {pass->arena}, MOST_OPS};
  if (!settles(&search, source, axis)) return;
  MlirValue start = extent_value(&search.varying, iteration, 0);
  mlirOperationSetOperand(
      reduce, 0,
      IR_CREATE_VALUE(&b, OP_CPU_UNIFORM_FROM, IR_VALUES(source, start), IR_TYPES(ir_type(source)),
                      IR_ATTRS({"axis", ir_i32_attr(&b, axis)})));
  pass_remark(pass, reduce, "reduction skips the padding of axis %d", axis);
}

static bool skip_padding(pass_t *pass, MlirOperation function) {
  cpu_machine_t machine;
  if (!cpu_machine_of(pass, function, &machine)) return false;
  map_t analyses = {pass->arena};
  ir_ops_t reduces = ir_collect(pass->arena, function, OP_TD_REDUCE);
  for (int i = 0; i < reduces.count; ++i) skip_in(pass, &machine, &analyses, reduces.at[i]);
  return true;
}

const pass_info_t pass_cpu_skip_padding = {
    "td-cpu-skip-padding", "Reduce a tile's padding only once", .on_function = skip_padding};
