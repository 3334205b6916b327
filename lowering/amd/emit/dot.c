// td.dot. With the layouts of good_layouts.c, a thread has whole stretches of the sum for its own
// rows and columns, so this is a plain triple loop whose innermost step may be an MFMA.
#include "lowering/analysis/dot.h"
#include "lowering/amd/emit/thread.h"

typedef struct {
  amd_thread_t *t;
  amd_layout_t layout[2];  // Left and right.
  ir_values_t registers[2];
  int rank;
  VEC(int64_t) steps;  // The values of k in thread 0's registers.
} operands_t;

static int k_axis(const operands_t *operands, int side) { return operands->rank - 1 - side; }

// The element of an operand that step `step` of the sum for `result` takes.
static int register_for(const operands_t *operands, int side, amd_point_t result, int step) {
  result.at[k_axis(operands, side)] = operands->steps.at[step];
  return amd_register_at(&operands->layout[side], &result);
}

// An MFMA sums over lanes, some of which hold phantoms or, if k is short, copies. Those must be
// zero on both sides, as the other side may hold an infinity.
static void zero_surplus(operands_t *operands, int side, int mfma_size) {
  amd_thread_t *t = operands->t;
  amd_layout_t *layout = &operands->layout[side];
  MlirValue copy = amd_id_bits(t, amd_copy_mask(&operands->layout[0]) & (AMD_LANES - mfma_size));
  MlirValue is_first =
      ir_equals_int(copy, 0) ? ir_bool(t->b, true) : ir_cmpi_int(t->b, IR_EQ, copy, 0);
  ir_values_t old = operands->registers[side];
  MlirValue zero = ir_zero(t->b, ir_type(old.at[0]));
  operands->registers[side] = IR_NONE;
  for (int i = 0; i < old.count; ++i) {
    amd_point_t point = amd_register_point(layout, i);
    MlirValue counts =
        ir_and(t->b, is_first, amd_is_inside(t, layout, &point, k_axis(operands, side)));
    VEC_PUSH(t->pass->arena, &operands->registers[side], ir_select(t->b, counts, old.at[i], zero));
  }
}

static MlirValue vector_of(amd_thread_t *t, const MlirValue *elements, int count, int size) {
  MlirValue padded[AMD_MAX_VECTOR];
  int members[AMD_MAX_VECTOR];
  for (int i = 0; i < size; ++i) {
    padded[i] = i < count ? elements[i] : ir_zero(t->b, ir_type(elements[0]));
    members[i] = i;
  }
  return amd_pack(t, (ir_values_t){padded, size}, members, size);
}

static MlirValue fragment(const operands_t *operands, const amd_mfma_t *mfma, int side,
                          amd_point_t result, int first_step) {
  MlirValue elements[AMD_MAX_VECTOR] = {0};
  int count = (int)min64(mfma->depth, operands->steps.count - first_step);
  for (int i = 0; i < count; ++i)
    elements[i] =
        operands->registers[side].at[register_for(operands, side, result, first_step + i)];
  return vector_of(operands->t, elements, count, mfma->depth);
}

// `sums` are one thread's `count` registers of the square whose first element is `corner`.
static void multiply_square(const operands_t *operands, const amd_mfma_t *mfma, amd_point_t corner,
                            MlirValue *sums, int count) {
  amd_thread_t *t = operands->t;
  MlirType operand_type = amd_type(t, mfma->operand);
  MlirValue square = vector_of(t, sums, count, mfma->size * mfma->size / AMD_LANES);
  MlirValue plain = ir_i32(t->b, 0);
  for (int step = 0; step < operands->steps.count; step += mfma->depth) {
    MlirValue left = amd_bitcast(t, fragment(operands, mfma, 0, corner, step), operand_type);
    MlirValue right = amd_bitcast(t, fragment(operands, mfma, 1, corner, step), operand_type);
    // Swapping the operands transposes the result.
    square = llvm_intrinsic(t->b, mfma->intrinsic,
                            IR_VALUES(right, left, square, plain, plain, plain), ir_type(square));
  }
  MlirValue elements[AMD_MAX_VECTOR];
  int members[AMD_MAX_VECTOR];
  for (int i = 0; i < AMD_MAX_VECTOR; ++i) members[i] = i;
  amd_unpack(t, square, (ir_values_t){elements, AMD_MAX_VECTOR}, members);
  for (int i = 0; i < count; ++i) sums[i] = elements[i];
}

static MlirValue multiply_element(const operands_t *operands, amd_point_t point, MlirValue sum) {
  ir_builder_t *b = operands->t->b;
  for (int step = 0; step < operands->steps.count; ++step) {
    MlirValue left = operands->registers[0].at[register_for(operands, 0, point, step)];
    MlirValue right = operands->registers[1].at[register_for(operands, 1, point, step)];
    sum = ir_is_float(ir_type(sum)) ? ir_fma(b, left, right, sum)
                                    : ir_add(b, sum, ir_mul(b, left, right));
  }
  return sum;
}

static operands_t operands_of(amd_thread_t *t, MlirOperation dot) {
  operands_t operands = {t, .rank = ir_rank(ir_type(ir_result(dot, 0)))};
  for (int side = 0; side < 2; ++side) {
    operands.layout[side] = amd_layout_of(ir_operand(dot, side));
    operands.registers[side] = amd_get(t, ir_operand(dot, side));
  }
  int axis = k_axis(&operands, 0);
  for (int64_t k = 0; k < operands.layout[0].shape.size[axis]; ++k)
    if (!(k & amd_thread_mask(&operands.layout[0], axis)))
      VEC_PUSH(t->pass->arena, &operands.steps, k);
  return operands;
}

void amd_emit_dot(amd_thread_t *t, MlirOperation op) {
  operands_t operands = operands_of(t, op);
  MlirValue result = ir_result(op, 0);
  amd_layout_t layout = amd_layout_of(result);
  amd_put(t, result, amd_get(t, ir_operand(op, DOT_ACC)));
  ir_values_t sums = amd_get(t, result);
  const amd_mfma_t *mfma =
      amd_mfma_for(t->config.chip, t->pass->arena, op, (int)ir_int_attr(op, AMD_MFMA, 0));
  if (!mfma) {
    for (int i = 0; i < sums.count; ++i)
      sums.at[i] = multiply_element(&operands, amd_register_point(&layout, i), sums.at[i]);
    return;
  }
  for (int side = 0; side < 2; ++side) zero_surplus(&operands, side, mfma->size);
  int columns = operands.rank - 1;
  int64_t mfmas = 0;
  for (int first = 0, end = 1; first < sums.count; first = end++) {
    while (end < sums.count && amd_register_point(&layout, end).at[columns] % mfma->size != 0)
      ++end;
    multiply_square(&operands, mfma, amd_register_point(&layout, first), &sums.at[first],
                    end - first);
    mfmas += ceil_div(operands.steps.count, mfma->depth);
  }
  amd_interleave_reads(t, (int)mfmas);
}
