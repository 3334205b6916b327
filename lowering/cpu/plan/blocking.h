// Chooses the block of a dot's result that stays in registers.
#ifndef TDKIT_LOWERING_CPU_PLAN_BLOCKING_H
#define TDKIT_LOWERING_CPU_PLAN_BLOCKING_H

#include "lowering/cpu/dots.h"

// The fastest blocking, by a model of the core, for a result of `rows` by `vectors`. What is left
// over at the edges gets smaller blocks.
blocking_t choose_blocking(const dot_instruction_t *instruction, int registers, int64_t rows,
                           int64_t vectors);

#endif
