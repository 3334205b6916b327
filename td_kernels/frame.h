// The frame is what a kernel's source works from: the builder, tile sizes and parameters. Kernels
// reach memory only through descriptors, whose bounds take the place of masks.
#ifndef TDKIT_TD_KERNELS_FRAME_H
#define TDKIT_TD_KERNELS_FRAME_H

#include <tdkit/builder.h>

#include "td_kernels/variant.h"

// A tensor parameter, or a part of it. Absent tensors have no base.
typedef struct {
  td_value_t base;
  td_value_t strides[TD_MAX_RANK];
  tensor_form_t form;
  td_value_t sizes[TD_MAX_RANK];  // Only of a capture.
} view_t;

typedef struct {
  td_builder_t *b;
  const profile_t *profile;
  const int32_t *constants;
  tiles_t tiles;
  const rule_text_t *rules;
  view_t tensors[TENSOR_COUNT];
  td_value_t scalars[SCALAR_COUNT];  // td_exists() is false for absent ones.
} frame_t;

// Declares the variant's parameters.
frame_t frame_open(td_builder_t *b, const profile_t *profile, const variant_t *variant,
                   const tiles_t *tiles);

static inline bool frame_has(const frame_t *f, tensor_id_t id) {
  return td_exists(f->tensors[id].base);
}

// Whether there is anything for a full block to skip.
static inline bool frame_has_masks(const frame_t *f) {
  return frame_has(f, TENSOR_MASK) || f->rules[RULE_MASK].text || f->constants[CONSTANT_SURVEYED];
}

// Casts `x` to the type in which the target multiplies elements of the tensor `like`.
td_value_t frame_dot_operand(const frame_t *f, td_value_t x, tensor_id_t like);

// The part from `index` on along `axis`. Addresses are 64-bit.
view_t view_from(view_t view, int axis, td_value_t index);
td_value_t view_first(view_t view);  // Loads the first element.

// The `block` elements from `first` on, along an `axis` of `size` elements. Those past `size` are
// padding.
typedef struct {
  int axis;
  td_value_t size, first;
  int block;
} span_t;

td_value_t view_load_vector(view_t view, span_t span);
void view_store_vector(view_t view, span_t span, td_value_t vector);

// `columns` runs along the last axis.
td_value_t view_load(view_t view, span_t rows, span_t columns);
void view_store(view_t view, span_t rows, span_t columns, td_value_t tile);

// The whole last axis of attention's tensors, whose size is the constant `size`.
span_t frame_features(const frame_t *f, constant_id_t size);

// This program's block, where the programs along x cover a ROWS x COLUMNS matrix row by row.
void frame_locate_block(const frame_t *f, span_t *rows, span_t *columns);

// Divides the loop range [begin, end) into SCALAR_SPLITS shares of whole steps, and narrows it to
// share number `split`.
void frame_split(const frame_t *f, td_value_t split, int step, td_value_t *begin, td_value_t *end);

static inline td_value_t ceiling_quotient(td_value_t x, td_value_t y) {
  return td_div(td_sub(td_add(x, y), 1), y);
}

#define FRAME_DECLARE_KERNEL(id, name) void kernel_##name(frame_t *f);
VARIANT_KERNELS(FRAME_DECLARE_KERNEL)

#endif  // TDKIT_TD_KERNELS_FRAME_H
