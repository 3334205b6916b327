#include "td_kernels/variant.h"

#include <inttypes.h>
#include <string.h>

#include "base/dtype.h"
#include "base/text.h"

#define NAME(id, name) #name,
const char *const variant_kernel_names[] = {VARIANT_KERNELS(NAME)};
const char *const variant_tensor_names[] = {VARIANT_TENSORS(NAME)};
const char *const variant_scalar_names[] = {VARIANT_SCALARS(NAME)};
const char *const variant_rule_names[] = {"score_rule", "mask_rule"};
static const char *const constant_names[] = {VARIANT_CONSTANTS(NAME)};

static void append_tensor(variant_text_t *line, const char *name, tensor_form_t form) {
  STRING_APPEND(line->text, " %s=%s[", name, dtype_name((td_dtype_t)form.dtype));
  for (int axis = 0; axis < form.rank; ++axis)
    STRING_APPEND(line->text, axis == form.unit_axis ? "1" : "?");
  STRING_APPEND(line->text, "]%s%s", form.is_aligned ? ",aligned" : "", form.is_nz ? ",nz" : "");
}

variant_text_t variant_text(const variant_t *variant) {
  variant_text_t line = {""};
  STRING_APPEND(line.text, "%s", variant_kernel_names[variant->kernel]);
  for (int i = 0; i < CONSTANT_COUNT; ++i)
    if (variant->constants[i])
      STRING_APPEND(line.text, " %s=%d", constant_names[i], variant->constants[i]);
  for (int i = 0; i < TENSOR_COUNT; ++i)
    if (variant->tensors[i].rank)
      append_tensor(&line, variant_tensor_names[i], variant->tensors[i]);
  for (int i = 0; i < SCALAR_COUNT; ++i)
    if (variant->has_scalar[i]) STRING_APPEND(line.text, " %s", variant_scalar_names[i]);
  for (int i = 0; i < RULE_COUNT; ++i)
    if (variant->rules[i].hash)
      STRING_APPEND(line.text, " %s=%016" PRIx64, variant_rule_names[i], variant->rules[i].hash);
  return line;
}

bool variant_equal(const variant_t *a, const variant_t *b) {
  return a->kernel == b->kernel && memcmp(a->constants, b->constants, sizeof a->constants) == 0 &&
         memcmp(a->tensors, b->tensors, sizeof a->tensors) == 0 &&
         memcmp(a->has_scalar, b->has_scalar, sizeof a->has_scalar) == 0 &&
         a->rules[RULE_SCORE].hash == b->rules[RULE_SCORE].hash &&
         a->rules[RULE_MASK].hash == b->rules[RULE_MASK].hash;
}
