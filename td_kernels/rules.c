// The caller's score and mask rules: scalar td functions, which the builder applies to whole tiles.
#include "td_kernels/scores.h"

enum { MAX_OPERANDS = 8 + MAX_CAPTURES };

// A rule sees a captured tensor as a descriptor whose block is one element.
static td_value_t describe_capture(const frame_t *f, view_t view) {
  td_value_t operands[1 + (3 * TD_MAX_RANK)] = {view.base};
  size_t count = 1;
  for (int axis = 0; axis < view.form.rank; ++axis) {
    operands[count++] = view.sizes[axis];
    operands[count++] = view.strides[axis];
    operands[count++] = TD_VALUE(1);
  }
  return td_build(f->b, __FILE__, __LINE__, "describe", operands, count);
}

// `how` is "apply" or "slope"; see dialect/builder/scalar_function.c.
static td_value_t call_rule(const pairs_t *pairs, const char *how, rule_id_t id, td_value_t score) {
  const queries_t *queries = pairs->queries;
  const frame_t *f = queries->sequence->f;
  if (!f->rules[id].text) return (td_value_t){0};
  td_value_t operands[MAX_OPERANDS] = {TD_VALUE(variant_rule_names[id]),
                                       TD_VALUE(f->rules[id].text),
                                       TD_VALUE(id == RULE_SCORE ? TD_DTYPE_F32 : TD_DTYPE_I1)};
  size_t count = 3;
  if (id == RULE_SCORE) operands[count++] = score;
  operands[count++] = queries->sequence->index;
  operands[count++] = pairs_per_query(pairs, queries_indices(queries, AXIS_HEAD));
  operands[count++] = pairs_per_query(pairs, queries_indices(queries, AXIS_TOKEN));
  operands[count++] = pairs_keys(pairs);
  for (tensor_id_t i = TENSOR_CAPTURE_0; i < TENSOR_COUNT && frame_has(f, i); ++i)
    operands[count++] = describe_capture(f, f->tensors[i]);
  return td_build(f->b, __FILE__, __LINE__, how, operands, count);
}

td_value_t rules_score(const pairs_t *pairs, td_value_t scores) {
  return call_rule(pairs, "apply", RULE_SCORE, scores);
}

td_value_t rules_score_slope(const pairs_t *pairs, td_value_t scores) {
  return call_rule(pairs, "slope", RULE_SCORE, scores);
}

td_value_t rules_mask(const pairs_t *pairs) {
  return call_rule(pairs, "apply", RULE_MASK, (td_value_t){0});
}
