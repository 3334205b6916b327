#include "lowering/cpu/plan/blocking.h"

#include <math.h>

#include "lowering/cpu/storage.h"

// One step of a register block takes as long as its instructions, its loads (two a cycle on the
// cores that we know) or the wait for the previous step's sums, whichever is the longest.
static double step_cycles(const dot_instruction_t *instruction, int64_t rows, int64_t vectors) {
  const double load_drag = 0.1;        // Loads also compete for issue slots and for the cache.
  const double latency_margin = 0.75;  // With no sum to spare, every delay stalls the pipes.
  double products = (double)(rows * vectors);
  double loads = (double)(rows + vectors);
  if (products == 0) return 0;
  return fmax(fmax(products / instruction->per_cycle, loads / 2),
              instruction->latency + latency_margin) +
         (load_drag * loads);
}

static double total_cycles(const dot_instruction_t *instruction, blocking_t block, int64_t rows,
                           int64_t vectors) {
  const double extra_kernel = 1.025;  // A second micro-kernel, for an edge, costs compile time.
  int64_t down = rows / block.rows;
  int64_t across = vectors / block.vectors;
  int64_t spare_rows = rows % block.rows;
  int64_t spare_vectors = vectors % block.vectors;
  double cycles = ((double)(down * across) * step_cycles(instruction, block.rows, block.vectors)) +
                  ((double)across * step_cycles(instruction, spare_rows, block.vectors)) +
                  ((double)down * step_cycles(instruction, block.rows, spare_vectors)) +
                  step_cycles(instruction, spare_rows, spare_vectors);
  return cycles * (spare_rows ? extra_kernel : 1) * (spare_vectors ? extra_kernel : 1);
}

blocking_t choose_blocking(const dot_instruction_t *instruction, int registers, int64_t rows,
                           int64_t vectors) {
  blocking_t best = {1, 1};
  registers -= instruction->form == DOT_BIASED;  // One holds the bias.
  for (int width = 1; width <= min64(vectors, DOT_MAX_VECTORS); ++width) {
    // A step also holds its vectors and a broadcast element, and LLVM spills without a spare.
    int64_t most_rows = min64(registers - width - 2, DOT_MAX_VECTORS) / width;
    for (int height = 1; height <= min64(rows, most_rows); ++height) {
      blocking_t block = {height, width};
      if (total_cycles(instruction, block, rows, vectors) <
          total_cycles(instruction, best, rows, vectors))
        best = block;
    }
  }
  return best;
}
