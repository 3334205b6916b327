// Chooses the block of a dot's result that stays in registers.
#ifndef TDKIT_LOWERING_CPU_EMIT_BLOCKING_H
#define TDKIT_LOWERING_CPU_EMIT_BLOCKING_H

#include <stdint.h>

enum { MAX_BLOCK_VECTORS = 32 };

// `rows` by `vectors` accumulators. Each step of the dot loads `vectors` vectors and broadcasts
// `rows` elements.
typedef struct {
  int rows, vectors;
} blocking_t;

// The fastest blocking, by a model of the core, for a result of `rows` by `vectors`. What is left
// over at the edges gets smaller blocks.
blocking_t choose_blocking(int registers, int64_t rows, int64_t vectors);

#endif
