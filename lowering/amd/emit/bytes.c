// Packing bytes that come from different registers, as when an 8-bit tile is transposed. LLVM masks
// and shifts them one by one, in over five instructions for each register. Byte permutes take two.
#include "lowering/amd/emit/thread.h"

enum { WORD = AMD_REGISTER_BYTES };

typedef struct {
  MlirValue vector;
  int index;
} place_t;

// Where `byte` was unpacked from. The vector is null unless it is made of whole registers.
static place_t place_of(MlirValue byte) {
  MlirOperation unpack = ir_producer_if(byte, OP_VECTOR_TO_ELEMENTS);
  if (!IR_EXISTS(unpack) || ir_result_count(unpack) % WORD) return (place_t){0};
  return (place_t){ir_operand(unpack, 0), (int)mlirOpResultGetResultNumber(byte)};
}

static bool share_a_word(place_t x, place_t y) {
  return IR_SAME(x.vector, y.vector) && x.index / WORD == y.index / WORD;
}

static MlirValue word_at(amd_thread_t *t, place_t place) {
  int count = (int)ir_size(ir_type(place.vector), 0) / WORD;
  MlirType i32 = ir_int_type(t->b, 32);
  if (count == 1) return amd_bitcast(t, place.vector, i32);
  MlirValue words = amd_bitcast(t, place.vector, ir_vector_type(count, i32));
  ir_types_t types = {0};
  for (int i = 0; i < count; ++i) VEC_PUSH(t->pass->arena, &types, i32);
  MlirOperation unpack = IR_CREATE(t->b, OP_VECTOR_TO_ELEMENTS, IR_VALUES(words), types);
  return ir_result(unpack, place.index / WORD);
}

// Bytes 0 to 3 are those of `low`, and 4 to 7 those of `high`.
static MlirValue permute(amd_thread_t *t, MlirValue low, MlirValue high, const int bytes[WORD]) {
  int selector = 0;
  for (int i = 0; i < WORD; ++i) selector |= bytes[i] << (8 * i);
  return llvm_intrinsic(t->b, "llvm.amdgcn.perm", IR_VALUES(high, low, ir_i32(t->b, selector)),
                        ir_type(low));
}

// The halves of registers that hold `x` and `y`, side by side. The word that takes their other two
// bytes asks for the same, and LLVM computes it once.
static MlirValue two_halves(amd_thread_t *t, place_t x, place_t y) {
  int of_x = x.index & 2;
  int of_y = WORD + (y.index & 2);
  return permute(t, word_at(t, x), word_at(t, y), (int[]){of_x, of_x + 1, of_y, of_y + 1});
}

MlirValue amd_permute_bytes(amd_thread_t *t, ir_values_t bytes) {
  if (ir_bits(ir_type(bytes.at[0])) != 8 || bytes.count % WORD) return IR_NO_VALUE;
  place_t *places = ARENA_NEW(t->pass->arena, place_t, bytes.count);
  for (int i = 0; i < bytes.count; ++i) {
    places[i] = place_of(bytes.at[i]);
    // LLVM does well with bytes that are together already.
    if (!IR_EXISTS(places[i].vector) || (i % WORD && share_a_word(places[i - 1], places[i])))
      return IR_NO_VALUE;
  }
  ir_values_t words = {0};
  for (const place_t *p = places; p < places + bytes.count; p += WORD) {
    int choice[WORD];
    for (int i = 0; i < WORD; ++i) choice[i] = (2 * i) + (p[i].index & 1);
    MlirValue low = two_halves(t, p[0], p[1]);
    VEC_PUSH(t->pass->arena, &words, permute(t, low, two_halves(t, p[2], p[3]), choice));
  }
  MlirValue packed = IR_CREATE_VALUE(t->b, OP_VECTOR_FROM_ELEMENTS, words,
                                     IR_TYPES(ir_vector_type(words.count, ir_type(words.at[0]))));
  return amd_bitcast(t, packed, ir_vector_type(bytes.count, ir_type(bytes.at[0])));
}
