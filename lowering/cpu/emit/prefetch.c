// cpu.prefetch: its dot issues the prefetches a few at a time, since a burst of them stalls the
// core as loads would.
#include "lowering/cpu/emit/emitter.h"

void prefetch_address(ir_builder_t *b, MlirValue pointer) {
  enum { FOR_READING = 0, INTO_SECOND_LEVEL = 2, DATA = 1 };
  IR_CREATE(b, OP_LLVM_INTR_PREFETCH, IR_VALUES(pointer),
            .attrs = IR_ATTRS({"rw", ir_i32_attr(b, FOR_READING)},
                              {"hint", ir_i32_attr(b, INTO_SECOND_LEVEL)},
                              {"cache", ir_i32_attr(b, DATA)}));
}

void emit_prefetch(emitter_t *e, MlirOperation op) {
  llvm_store(e->b, scratch_of(e, op), ir_i64(e->b, 0));
}

MlirValue prefetch_count_block(emitter_t *e, MlirOperation prefetch) {
  MlirValue counter = scratch_of(e, prefetch);
  MlirValue done = llvm_load(e->b, counter, ir_int_type(e->b, 64));
  llvm_store(e->b, counter, ir_add_int(e->b, done, 1));
  return done;
}

static void prefetch_share_of_block(emitter_t *e, MlirOperation prefetch, int block,
                                    MlirValue share, int64_t shares) {
  enum { MOST_LINES_IN_SHARE = 4, FRACTION_BITS = 16 };
  ir_builder_t *b = e->b;
  MlirAttribute rows = ir_attr(prefetch, "rows");
  MlirValue origin = llvm_pointer_from(b, scalar_of(e, ir_operand(prefetch, 1 + block)));
  MlirValue stride = scalar_of(e, ir_operand(prefetch, 1 + ir_array_size(rows) + block));
  int64_t lines_in_row = ir_array_at(ir_attr(prefetch, "lines"), block);
  int64_t lines = min64(ir_array_at(rows, block) * lines_in_row, shares * MOST_LINES_IN_SHARE);
  MlirValue progress = ir_mul_int(b, share, (lines << FRACTION_BITS) / shares);
  MlirValue first = ir_binary_int(b, OP_SHRUI, progress, FRACTION_BITS);
  for (int64_t next = 0; next < ceil_div(lines, shares); ++next) {
    MlirValue line = ir_add_int(b, first, next);
    MlirValue row = ir_binary_int(b, OP_DIVUI, line, lines_in_row);
    MlirValue column = ir_binary_int(b, OP_REMUI, line, lines_in_row);
    MlirValue offset = ir_mul(b, row, stride);
    offset = ir_add(b, offset, ir_mul_int(b, column, CPU_CACHE_LINE));
    prefetch_address(b, llvm_advance(b, origin, offset));
  }
}

void prefetch_share(emitter_t *e, MlirOperation prefetch, MlirValue share, int64_t shares) {
  ir_builder_t *b = e->b;
  shares = ceil_div(shares, ir_int_attr(prefetch, "speedup", 1));
  MlirValue enabled = scalar_of(e, ir_operand(prefetch, 0));
  MlirOperation branch = ir_if_begin(b, ir_and(b, enabled, ir_cmpi_int(b, IR_SLT, share, shares)));
  for (int block = 0; block < ir_array_size(ir_attr(prefetch, "rows")); ++block)
    prefetch_share_of_block(e, prefetch, block, share, shares);
  ir_if_end(b, branch, IR_NONE);
}
