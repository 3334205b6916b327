#include "lowering/cpu/emit/blocking.h"

#include <math.h>

#include "support/numbers.h"

// The cores we know start two FMAs and two loads a cycle, and an FMA takes four.
static double step_cycles(int64_t rows, int64_t vectors) {
  const double latency = 4;
  const double load_drag = 0.1;  // Loads also compete for issue slots and for the cache.
  double fmas = (double)(rows * vectors);
  double loads = (double)(rows + vectors);
  if (fmas == 0) return 0;
  return fmax(fmax(fmas / 2, loads / 2), latency) + (load_drag * loads);
}

static double total_cycles(blocking_t block, int64_t rows, int64_t vectors) {
  const double extra_kernel = 1.025;  // A kernel for the edge costs compile time.
  int64_t down = rows / block.rows;
  int64_t across = vectors / block.vectors;
  int64_t spare_rows = rows % block.rows;
  int64_t spare_vectors = vectors % block.vectors;
  double cycles = ((double)(down * across) * step_cycles(block.rows, block.vectors)) +
                  ((double)across * step_cycles(spare_rows, block.vectors)) +
                  ((double)down * step_cycles(block.rows, spare_vectors)) +
                  step_cycles(spare_rows, spare_vectors);
  return cycles * (spare_rows ? extra_kernel : 1) * (spare_vectors ? extra_kernel : 1);
}

blocking_t choose_blocking(int registers, int64_t rows, int64_t vectors) {
  blocking_t best = {1, 1};
  for (int width = 1; width <= min64(vectors, MAX_BLOCK_VECTORS); ++width) {
    // A step also holds its vectors and a broadcast element, and LLVM spills without a spare.
    int64_t most_rows = min64(registers - width - 2, MAX_BLOCK_VECTORS) / width;
    for (int height = 1; height <= min64(rows, most_rows); ++height) {
      blocking_t block = {height, width};
      if (total_cycles(block, rows, vectors) < total_cycles(best, rows, vectors)) best = block;
    }
  }
  return best;
}
