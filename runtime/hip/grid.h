// HIP takes smaller grids than tdkit does, so a large one is launched in parts.
#ifndef TDKIT_RUNTIME_HIP_GRID_H
#define TDKIT_RUNTIME_HIP_GRID_H

#include <stdbool.h>
#include <stdint.h>

// A box of programs that is one launch to HIP.
typedef struct {
  int32_t origin[3], size[3];
} hip_part_t;

// The most workgroups of `threads` threads that every HIP release takes along `axis`.
int32_t hip_axis_limit(int axis, unsigned threads);

// The parts come in the order of their programs, with x changing fastest, so that a program can
// still wait for an earlier one. The second function returns false after the last part.
hip_part_t hip_first_part(const int32_t grid[3], unsigned threads);
bool hip_next_part(const int32_t grid[3], unsigned threads, hip_part_t *part);

#endif  // TDKIT_RUNTIME_HIP_GRID_H
