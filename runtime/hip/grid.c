#include "runtime/hip/grid.h"

// The hardware counts the threads along an axis in 32 bits. The limit on y and z is ROCm 6's.
int32_t hip_axis_limit(int axis, unsigned threads) {
  if (axis > 0) return 1 << 16;
  return threads == 1 ? INT32_MAX : (int32_t)(UINT32_MAX / threads);
}

// Sets the size of the part at `part->origin`. Once an axis is split, the later axes get size 1, to
// keep program order: otherwise the start of a second row would run before the end of the first.
static void fit_part(const int32_t grid[3], unsigned threads, hip_part_t *part) {
  bool is_cut = false;
  for (int axis = 0; axis < 3; ++axis) {
    int32_t limit = is_cut ? 1 : hip_axis_limit(axis, threads);
    int32_t left = grid[axis] - part->origin[axis];
    part->size[axis] = left < limit ? left : limit;
    is_cut |= grid[axis] > limit;
  }
}

hip_part_t hip_first_part(const int32_t grid[3], unsigned threads) {
  hip_part_t part = {0};
  fit_part(grid, threads, &part);
  return part;
}

bool hip_next_part(const int32_t grid[3], unsigned threads, hip_part_t *part) {
  for (int axis = 0; axis < 3; ++axis) {
    part->origin[axis] += part->size[axis];
    if (part->origin[axis] < grid[axis]) {
      fit_part(grid, threads, part);
      return true;
    }
    part->origin[axis] = 0;
  }
  return false;
}
