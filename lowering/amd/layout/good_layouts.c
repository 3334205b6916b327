#include "lowering/amd/layout/good_layouts.h"

#include "lowering/analysis/access.h"
#include "lowering/analysis/dot.h"
#include "lowering/analysis/pointer_access.h"

enum { LARGE_MFMA = 32, SMALL_MFMA = 16 };

static int64_t element_count(const ir_shape_t *shape) {
  int64_t count = 1;
  for (int axis = 0; axis < shape->rank; ++axis) count *= shape->size[axis];
  return count;
}

// The large instruction reads half as much for each product, but must not leave waves idle. The
// dots of a chain go by their rows alone, which they share, so that they agree.
int amd_mfma_size(const amd_config_t *config, ir_shape_t result, amd_dot_role_t role) {
  int64_t rows = result.size[result.rank - 2];
  int64_t columns = result.size[result.rank - 1];
  int64_t squares = element_count(&result) / (rows * columns) * (rows / LARGE_MFMA);
  if (!role.follows_dot && !role.whole_rows) squares *= columns / LARGE_MFMA;
  return squares >= config->waves ? LARGE_MFMA : SMALL_MFMA;
}

// `left` is how many instructions one wave still has along each axis.
static int axis_to_split(const int64_t *left, int rank, amd_dot_role_t role) {
  int m = rank - 2;
  int n = rank - 1;
  if (rank == 3 && left[0] > 1) return 0;
  if (role.whole_rows) return m;
  if (role.follows_dot) return left[m] > 1 ? m : n;
  return left[m] >= left[n] ? m : n;
}

amd_layout_t amd_dot_result_layout(const amd_config_t *config, ir_shape_t result, int mfma_size,
                                   amd_dot_role_t role) {
  amd_layout_t layout = amd_layout_of_copies(result, config->thread_bits);
  int size_bits = floor_log2(mfma_size);
  for (int t = 0; t < AMD_LANE_BITS; ++t)
    amd_layout_set(&layout, t,
                   t < size_bits ? amd_bit(result.rank - 2, t)
                                 : amd_bit(result.rank - 1, AMD_MFMA_RUN_BITS + t - size_bits));
  int next_bit[3] = {0};
  int64_t left[3] = {0};
  for (int axis = 0; axis < result.rank; ++axis) {
    next_bit[axis] = axis < result.rank - 2 ? 0 : size_bits;
    left[axis] = ceil_div(result.size[axis], INT64_C(1) << next_bit[axis]);
  }
  for (int t = AMD_LANE_BITS; t < config->thread_bits; ++t) {
    int axis = axis_to_split(left, result.rank, role);
    amd_layout_set(&layout, t, amd_bit(axis, next_bit[axis]++));
    left[axis] = ceil_div(left[axis], 2);
  }
  return layout;
}

// Any bits of k will do for the lanes, if both operands take the same. Skipping the lowest gives a
// lane neighbours, which it can read at once.
static int first_lane_bit_of_k(const amd_config_t *config, const amd_mfma_t *mfma, int64_t k,
                               int element_bytes) {
  int64_t run =
      min64((int64_t)mfma->depth << floor_log2(config->k_pack), AMD_VECTOR_BYTES / element_bytes);
  while (run > mfma->depth && k % (run * AMD_LANES / mfma->size) != 0) run /= 2;
  return floor_log2(run);
}

static bool keeps_lanes_of_k(const amd_layout_t *now, amd_layout_t wanted, int size_bits) {
  for (int t = size_bits; t < AMD_LANE_BITS; ++t) {
    if (now->of[t].axis >= 0 && now->of[t].axis != wanted.shape.rank - 1) return false;
    wanted.of[t] = now->of[t];
  }
  return amd_same_spread(now, &wanted);
}

void amd_dot_operand_layouts(const amd_config_t *config, MlirOperation dot, const amd_mfma_t *mfma,
                             const amd_layout_t *result, const amd_layout_t *left_now,
                             amd_layout_t out_operands[2]) {
  int rank = result->shape.rank;
  for (int side = 0; side < 2; ++side) {
    int axis_to[3] = {0, 1, 2};
    axis_to[rank - 1 - side] = -1;
    out_operands[side] = amd_layout_onto(result, ir_shape(ir_type(ir_operand(dot, side))), axis_to);
  }
  if (!mfma) return;

  amd_layout_t *left = &out_operands[0];
  amd_layout_t *right = &out_operands[1];
  int size_bits = floor_log2(mfma->size);
  int first = first_lane_bit_of_k(config, mfma, left->shape.size[rank - 1],
                                  ir_element_bytes(ir_type(ir_operand(dot, DOT_LHS))));
  for (int t = size_bits; t < AMD_LANE_BITS; ++t)
    amd_layout_set(left, t, amd_bit(rank - 1, first + t - size_bits));
  if (left_now && keeps_lanes_of_k(left_now, *left, size_bits)) *left = *left_now;

  for (int t = 0; t < size_bits; ++t) amd_layout_set(right, t, amd_bit(rank - 1, t));
  for (int t = size_bits; t < AMD_LANE_BITS; ++t)
    right->of[t] = left->of[t].axis < 0 ? AMD_COPIES : amd_bit(rank - 2, left->of[t].bit);
}

static bool halves_evenly(const ir_shape_t *shape, amd_bit_t bit) {
  return shape->size[bit.axis] % (INT64_C(2) << bit.bit) == 0;
}

amd_vector_t amd_operand_vector(const amd_layout_t *operand, int axis, int element_bytes) {
  amd_vector_t vector = {0};
  for (amd_bit_t bit = amd_bit(axis, 0);
       halves_evenly(&operand->shape, bit) && element_bytes << vector.bits < AMD_VECTOR_BYTES;
       ++bit.bit)
    if (amd_thread_bit_for(operand, bit) < 0) vector.of[vector.bits++] = bit;
  return vector;
}

// A set of coordinate bits, and how many more it may take.
typedef struct {
  int64_t mask[IR_MAX_RANK];
  int room;
} bit_set_t;

static bool has(const bit_set_t *set, amd_bit_t bit) {
  return (set->mask[bit.axis] >> bit.bit) & 1;
}

static void add(bit_set_t *set, amd_bit_t bit) {
  if (set->room <= 0 || has(set, bit)) return;
  set->mask[bit.axis] |= INT64_C(1) << bit.bit;
  --set->room;
}

static void add_run(bit_set_t *set, const ir_shape_t *shape, int axis, int64_t width) {
  for (int bit = 0; (2 << bit) <= width && halves_evenly(shape, amd_bit(axis, bit)); ++bit)
    add(set, amd_bit(axis, bit));
}

// Most useful first: a whole register from memory, a wide LDS write, a wide access to memory.
// Where each access has an address to compute, its width comes first.
static bit_set_t bits_for_registers(const amd_config_t *config, const ir_shape_t *shape,
                                    const amd_traffic_t *traffic) {
  int first_bytes = traffic->has_pointers ? AMD_VECTOR_BYTES : AMD_REGISTER_BYTES;
  int busy_bits = traffic->may_idle_waves ? AMD_LANE_BITS : config->thread_bits;
  bit_set_t kept = {.room = floor_log2(element_count(shape)) - busy_bits};
  add_run(&kept, shape, traffic->axis, min64(traffic->width, first_bytes / traffic->element_bytes));
  for (int i = 0; i < traffic->for_lds.bits; ++i) add(&kept, traffic->for_lds.of[i]);
  add_run(&kept, shape, traffic->axis, traffic->width);
  return kept;
}

static bool is_as_loaded(arena_t *arena, MlirValue tile) {
  MlirOperation op = ir_producer(tile);
  if (!ir_is_tensor(ir_type(tile)) || ir_has(op, TRAIT_LOADS) || ir_is(op, OP_CONSTANT))
    return true;
  if (ir_has(op, TRAIT_KEEPS_ALL)) return is_as_loaded(arena, ir_operand(op, 0));
  if (!access_is_guard(op)) return false;
  return is_as_loaded(arena, ir_operand(ir_terminator(op, 0), ir_position(tile)));
}

bool amd_only_copies(arena_t *arena, MlirOperation function) {
  VEC_FOR_EACH(op, ir_collect(arena, function, OP_ANY)) {
    if (ir_has(op, TRAIT_ATOMIC) || IR_IS_ANY(op, OP_TD_DOT, OP_TD_REDUCE, OP_TD_SCAN))
      return false;
    if (ir_has(op, TRAIT_STORES) &&
        !is_as_loaded(arena, is_access(op) ? access_of(op).value : pointer_access_of(op).value))
      return false;
  }
  return true;
}

// Steps through all coordinate bits by likely distance in memory: the contiguous axis, then the
// others from the last. Start from bit -1 of the contiguous axis.
static bool next_bit(const ir_shape_t *shape, int contiguous, amd_bit_t *bit) {
  ++bit->bit;
  while ((INT64_C(1) << bit->bit) >= shape->size[bit->axis]) {
    int axis = (bit->axis == contiguous ? shape->rank : bit->axis) - 1;
    if (axis == contiguous) --axis;
    if (axis < 0) return false;
    *bit = amd_bit(axis, 0);
  }
  return true;
}

amd_layout_t amd_coalesced_layout(const amd_config_t *config, ir_shape_t shape,
                                  const amd_traffic_t *traffic) {
  const amd_bit_t start = amd_bit(traffic->axis, -1);
  bit_set_t kept = bits_for_registers(config, &shape, traffic);
  bit_set_t spread = {.room = config->thread_bits};
  for (int allow_phantoms = 0; allow_phantoms < 2; ++allow_phantoms)
    for (amd_bit_t bit = start; next_bit(&shape, traffic->axis, &bit);)
      if (!has(&kept, bit) && (allow_phantoms || halves_evenly(&shape, bit))) add(&spread, bit);

  amd_layout_t layout = amd_layout_of_copies(shape, config->thread_bits);
  int t = 0;
  for (amd_bit_t bit = start; next_bit(&shape, traffic->axis, &bit);)
    if (has(&spread, bit)) layout.of[t++] = bit;
  return layout;
}
