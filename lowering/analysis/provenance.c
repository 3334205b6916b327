// A forward dataflow analysis. A value only moves from unreached to one parameter to unknown, so
// the fixed point comes after a few sweeps.
#include "lowering/analysis/provenance.h"

#include "lowering/analysis/flow.h"

static bool holds_pointers(MlirValue value) { return ir_is_ptr(ir_element(ir_type(value))); }

static void join(provenance_t *provenance, MlirValue value, int parameter) {
  if (!holds_pointers(value)) return;
  const int *known = map_get(&provenance->parameters, value.ptr);
  if (known && (*known == parameter || *known == PROVENANCE_UNKNOWN)) return;
  *MAP_RECORD(&provenance->parameters, value.ptr, int) = known ? PROVENANCE_UNKNOWN : parameter;
  provenance->changed = true;
}

static void flow(provenance_t *provenance, MlirValue from, MlirValue to) {
  const int *parameter = map_get(&provenance->parameters, flow_variable(from).ptr);
  if (parameter) join(provenance, to, *parameter);
}

static bool passes_pointers_on(MlirOperation op) {
  if (ir_is(op, OP_TD_PTR_CAST)) return holds_pointers(ir_operand(op, 0));
  return ir_has(op, TRAIT_REARRANGES) ||
         IR_IS_ANY(op, OP_TD_ADD_PTR, OP_TD_SPLAT, OP_TD_ITEM, OP_TD_TAKE, OP_SELECT,
                   OP_TILE_RELAYOUT, OP_TILE_RUNS);
}

static void visit(provenance_t *provenance, MlirOperation op) {
  if (ir_has(op, TRAIT_FLOW)) {
    for (int i = 0; i < ir_operand_count(op); ++i)
      if (IR_EXISTS(flow_destination(op, i)))
        flow(provenance, ir_operand(op, i), flow_destination(op, i));
  } else if (passes_pointers_on(op)) {
    for (int i = 0; i < ir_operand_count(op); ++i)
      flow(provenance, ir_operand(op, i), ir_result(op, 0));
  } else {
    for (int i = 0; i < ir_result_count(op); ++i)
      join(provenance, ir_result(op, i), PROVENANCE_UNKNOWN);
  }
}

provenance_t provenance_of(arena_t *arena, MlirOperation function) {
  provenance_t provenance = {.parameters = {arena}};
  ir_values_t parameters = ir_arguments(arena, ir_body(function, 0));
  for (int i = 0; i < parameters.count; ++i) join(&provenance, parameters.at[i], i);
  ir_ops_t ops = ir_collect(arena, function, OP_ANY);
  do {
    provenance.changed = false;
    VEC_FOR_EACH(op, ops) visit(&provenance, op);
  } while (provenance.changed);
  return provenance;
}

int provenance_parameter(const provenance_t *provenance, MlirValue pointer) {
  const int *parameter = map_get(&provenance->parameters, flow_variable(pointer).ptr);
  return parameter ? *parameter : PROVENANCE_UNKNOWN;
}
