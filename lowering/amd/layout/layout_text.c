// Layouts as the attribute amd.layout.
#include <stdlib.h>

#include "lowering/amd/layout/layout.h"
#include "lowering/analysis/flow.h"

// A region's argument is spread like the result, or the initial value, that it stands for.
static MlirValue labelled_twin(MlirValue value) {
  value = flow_variable(value);
  if (IR_EXISTS(ir_producer(value))) return value;
  MlirOperation owner = flow_owner(value);
  return ir_is(owner, OP_SCF_WHILE) ? labelled_twin(ir_operand(owner, ir_position(value)))
                                    : IR_NO_VALUE;
}

static const char *layout_text(MlirValue value) {
  value = labelled_twin(value);
  if (!IR_EXISTS(value)) return "";
  MlirAttribute list = ir_attr(ir_producer(value), AMD_LAYOUT);
  if (!IR_EXISTS(list) || !mlirAttributeIsAArray(list) ||
      ir_position(value) >= mlirArrayAttrGetNumElements(list))
    return "";
  MlirAttribute text = mlirArrayAttrGetElement(list, ir_position(value));
  return mlirAttributeIsAString(text) && mlirStringAttrGetValue(text).length
             ? mlirStringAttrGetValue(text).data
             : "";
}

bool amd_has_layout(MlirValue value) {
  return !ir_is_tensor(ir_type(value)) || *layout_text(value);
}

amd_layout_t amd_layout_of(MlirValue value) {
  if (!ir_is_tensor(ir_type(value)))
    return amd_layout_of_copies((ir_shape_t){0}, AMD_MAX_THREAD_BITS);
  amd_layout_t layout = amd_layout_of_copies(ir_shape(ir_type(value)), 0);
  const char *text = layout_text(value);
  while (*text && layout.thread_bits < AMD_MAX_THREAD_BITS) {
    char letter = *text++;
    if (letter == ' ') continue;
    if (letter != '-') {
      char *end = NULL;
      amd_layout_set(&layout, layout.thread_bits,
                     amd_bit(letter - 'a', (int)strtol(text, &end, 10)));
      text = end;
    }
    ++layout.thread_bits;
  }
  return layout;
}

static const char *format_layout(arena_t *arena, const amd_layout_t *layout) {
  const char *text = "";
  for (int t = 0; t < layout->thread_bits; ++t) {
    amd_bit_t bit = layout->of[t];
    const char *word = bit.axis < 0 ? "-" : arena_format(arena, "%c%d", 'a' + bit.axis, bit.bit);
    text = arena_format(arena, "%s%s%s", text, t ? " " : "", word);
  }
  return text;
}

void amd_set_layout(arena_t *arena, MlirValue result, const amd_layout_t *layout) {
  MlirOperation op = ir_producer(result);
  MlirContext context = mlirOperationGetContext(op);
  MlirAttribute *texts = ARENA_NEW(arena, MlirAttribute, ir_result_count(op));
  for (int i = 0; i < ir_result_count(op); ++i) {
    const char *text =
        i == ir_position(result) ? format_layout(arena, layout) : layout_text(ir_result(op, i));
    texts[i] = mlirStringAttrGet(context, ir_ref(text));
  }
  ir_set_attr(op, AMD_LAYOUT, mlirArrayAttrGet(context, ir_result_count(op), texts));
}
