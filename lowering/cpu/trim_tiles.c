// td-cpu-trim-tiles: makes tiles as narrow as their constant bounds. Triton wants powers of two, so
// heads of 80 come in tiles of 128, and a CPU can do without the other 48.
//
//   %k = tile.read ... to [%n, 80] : 64x128        %k = tile.read ... to [%n, 80] : 64x80
//   %s = td.dot %q, <%k transposed>, ...     =>    %s = td.dot %q, <%k transposed>, ...
//
// From such a read it follows the axis to every tile that shares it. All of those are trimmed, or
// none is.
//
// Needs:    the middle layer.
// Promises: the same results, except that a dot drops terms in which a factor is zero padding.
#include "lowering/analysis/access.h"
#include "lowering/analysis/axes.h"
#include "lowering/analysis/dot.h"
#include "lowering/analysis/flow.h"
#include "lowering/analysis/remarks.h"
#include "lowering/analysis/scalars.h"
#include "lowering/cpu/machine.h"
#include "lowering/cpu/passes.h"

enum { MOST_TILES = 400, MOST_STEPS = 8, MOST_SEARCHES = 32 };

typedef struct {
  MlirValue tile;
  int axis;
} member_t;

// An operand that is adapted where it is used, while its tile stays as it is.
typedef struct {
  MlirOperation user;
  int operand, axis;
} border_t;

typedef struct {
  arena_t *arena;
  int64_t size;  // To trim to.
  VEC(member_t) members;
  map_t axes;  // From a member's tile to its axis.
  VEC(border_t) inputs, outputs;
} search_t;

static bool join(search_t *s, MlirValue tile, int axis) {
  if (axis == NO_AXIS) return false;
  const int *known = map_get(&s->axes, tile.ptr);
  if (known) return *known == axis;
  *MAP_RECORD(&s->axes, tile.ptr, int) = axis;
  VEC_PUSH(s->arena, &s->members, (member_t){tile, axis});
  return s->members.count <= MOST_TILES;
}

// Such a fallback has the bounds of its block access, and only differs in its addresses.
static bool is_plain_fallback(MlirOperation op) {
  return IR_IS_ANY(op, OP_TD_GATHER, OP_TD_SCATTER) && access_is_in_fallback(op) &&
         !ir_has_attr(op, ACCESS_AT_EDGES);
}

// Unrelated tiles often share one constant or broadcast, so each user gets a trimmed one.
static bool is_uniform_along(MlirValue tile, int axis) {
  MlirOperation op = ir_producer(tile);
  return IR_EXISTS(ir_constant_of(tile)) ||
         (IR_IS_ANY(op, OP_TD_SPLAT, OP_TD_BROADCAST) && axes_to_operand(op, 0, axis) == NO_AXIS);
}

static bool join_operand(search_t *s, MlirOperation user, int operand, int axis) {
  MlirValue tile = ir_operand(user, operand);
  if (!is_uniform_along(tile, axis) && !is_plain_fallback(ir_producer(tile)))
    return join(s, tile, axis);
  VEC_PUSH(s->arena, &s->inputs, (border_t){user, operand, axis});
  return true;
}

static bool ends_by(const search_t *s, MlirOperation access, int axis) {
  int64_t upper = 0;
  return ir_match_int(access_of(access).upper[axis], &upper) && upper <= s->size;
}

static bool is_zero_beyond(const search_t *s, MlirValue tile, int axis, int steps) {
  MlirOperation op = ir_producer(tile);
  if (axis == NO_AXIS || steps == 0) return false;
  if (ir_is(op, OP_TILE_READ)) return ends_by(s, op, axis) && scalar_is_zero(access_of(op).padding);
  if (access_is_guard(op))
    return is_zero_beyond(s, ir_operand(ir_terminator(op, 0), ir_position(tile)), axis, steps - 1);
  bool is_scaled = ir_is(op, OP_MULF) && is_uniform_along(ir_operand(op, 1), axis);
  return (is_scaled || axes_is_view(op) || IR_IS_ANY(op, OP_EXTF, OP_TRUNCF, OP_EXTSI)) &&
         is_zero_beyond(s, ir_operand(op, 0), axes_to_operand(op, 0, axis), steps - 1);
}

static bool join_terms(search_t *s, MlirOperation dot) {
  bool has_zeros = false;
  for (int factor = DOT_LHS; factor <= DOT_RHS; ++factor) {
    int axis = dot_contracted_axis(dot, factor);
    has_zeros |= is_zero_beyond(s, ir_operand(dot, factor), axis, MOST_STEPS);
    if (!join_operand(s, dot, factor, axis)) return false;
  }
  return has_zeros;
}

static bool join_assignments(search_t *s, MlirOperation op, MlirValue variable, int axis) {
  for (int i = 0; i < ir_operand_count(op); ++i)
    if (IR_SAME(flow_destination(op, i), variable) && !join_operand(s, op, i, axis)) return false;
  return true;
}

static bool follow_variable(search_t *s, MlirValue variable, int axis) {
  MlirOperation op = ir_producer(variable);
  bool can_trim = join_assignments(s, op, variable, axis);
  for (int region = 0; region < ir_region_count(op); ++region) {
    can_trim &= join_assignments(s, ir_terminator(op, region), variable, axis);
    VEC_FOR_EACH(argument, ir_arguments(s->arena, ir_body(op, region))) {
      if (IR_SAME(flow_variable(argument), variable)) can_trim &= join(s, argument, axis);
    }
  }
  return can_trim;
}

static bool carries_axes(MlirOperation op) {
  return ir_result_count(op) == 1 && (ir_has(op, TRAIT_ELEMENTWISE) || axes_is_view(op) ||
                                      IR_IS_ANY(op, OP_TD_DOT, OP_TD_REDUCE));
}

static bool follow_producer(search_t *s, member_t m) {
  MlirOperation op = ir_producer(m.tile);
  if (ir_is(flow_owner(m.tile), OP_SCF_FOR) && !IR_EXISTS(op))
    return join(s, flow_variable(m.tile), m.axis);
  if (IR_IS_ANY(op, OP_SCF_FOR, OP_SCF_IF)) return follow_variable(s, m.tile, m.axis);
  if (IR_IS_ANY(op, OP_TILE_READ, OP_TD_RANGE)) return !ir_has_attr(op, ACCESS_VOLATILE);
  if (!carries_axes(op)) return false;
  for (int i = 0; i < ir_operand_count(op); ++i) {
    int axis = axes_to_operand(op, i, m.axis);
    if (axis != NO_AXIS && !join_operand(s, op, i, axis)) return false;
  }
  return true;
}

static bool follow_use(search_t *s, MlirOperation user, int operand, int axis) {
  if (ir_is(user, OP_TILE_WRITE)) return ends_by(s, user, axis);
  if (is_plain_fallback(user) && ir_is(user, OP_TD_SCATTER) && operand == 1) {
    VEC_PUSH(s->arena, &s->outputs, (border_t){user, operand, axis});
    return true;
  }
  if (IR_EXISTS(flow_destination(user, operand)))
    return join(s, flow_destination(user, operand), axis);
  if (ir_is(user, OP_TD_DOT) && operand != DOT_ACC && axis == dot_contracted_axis(user, operand))
    return join_terms(s, user);
  return carries_axes(user) && join(s, ir_result(user, 0), axes_to_result(user, operand, axis));
}

static bool find_members(search_t *s) {
  for (int i = 0; i < s->members.count; ++i) {
    member_t m = s->members.at[i];
    if (!follow_producer(s, m)) return false;
    IR_FOR_EACH_USE(use, m.tile) {
      int operand = (int)mlirOpOperandGetOperandNumber(use);
      if (!follow_use(s, mlirOpOperandGetOwner(use), operand, m.axis)) return false;
    }
  }
  return true;
}

static MlirType resized(MlirValue tile, int axis, int64_t size) {
  ir_shape_t shape = ir_shape(ir_type(tile));
  shape.size[axis] = size;
  return ir_tensor_type(shape, ir_element(ir_type(tile)));
}

static MlirValue trimmed_input(ir_builder_t *b, MlirValue tile, int axis, int64_t size) {
  MlirType type = resized(tile, axis, size);
  MlirOperation op = ir_producer(tile);
  if (IR_EXISTS(ir_constant_of(tile))) return ir_constant(b, type, ir_constant_of(tile));
  if (ir_is(op, OP_TD_GATHER)) return ir_slice(b, tile, axis, 0, size);
  return IR_CREATE_VALUE(b, ir_kind(op), IR_VALUES(ir_operand(op, 0)), IR_TYPES(type));
}

static void trim(const search_t *s, int64_t old_size) {
  VEC_FOR_EACH(m, s->members) mlirValueSetType(m.tile, resized(m.tile, m.axis, s->size));
  VEC_FOR_EACH(input, s->inputs) {
    MlirValue tile = ir_operand(input.user, input.operand);
    if (ir_size(ir_type(tile), input.axis) == s->size) continue;  // It was listed twice.
    ir_builder_t b = ir_builder_before(s->arena, input.user);
    mlirOperationSetOperand(input.user, input.operand,
                            trimmed_input(&b, tile, input.axis, s->size));
  }
  VEC_FOR_EACH(output, s->outputs) {
    MlirValue tile = ir_operand(output.user, output.operand);
    ir_builder_t b = ir_builder_before(s->arena, output.user);
    MlirValue rest = ir_zero(&b, resized(tile, output.axis, old_size - s->size));
    mlirOperationSetOperand(output.user, output.operand, ir_concat(&b, tile, rest, output.axis));
  }
}

static bool trim_tiles(pass_t *pass, MlirOperation function) {
  cpu_machine_t machine;
  if (!cpu_machine_of(pass, function, &machine)) return false;
  int searches = 0;
  VEC_FOR_EACH(read, ir_collect(pass->arena, function, OP_TILE_READ)) {
    for (int axis = 0; axis < ir_rank(ir_type(ir_result(read, 0))); ++axis) {
      access_t a = access_of(read);
      int64_t upper = 0;
      if (!ir_match_int(a.upper[axis], &upper) || upper <= 0 || upper >= a.shape[axis]) continue;
      search_t s = {pass->arena, round_up(upper, machine.lanes), .axes = {pass->arena}};
      if (s.size >= a.shape[axis] || ++searches > MOST_SEARCHES) continue;
      join(&s, ir_result(read, 0), axis);
      if (!find_members(&s)) continue;
      pass_remark(pass, read, "axis %d of %s, and of the tiles that share it, is trimmed to %d",
                  axis, remark_block(pass->arena, access_block(&a)), (int)s.size);
      trim(&s, a.shape[axis]);
    }
  }
  return true;
}

const pass_info_t pass_cpu_trim_tiles = {
    "td-cpu-trim-tiles", "Cut tiles down to their constant bounds", .on_function = trim_tiles};
