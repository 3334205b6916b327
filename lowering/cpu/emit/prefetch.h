// Fetches blocks into the second-level cache while the core is busy with something else. The
// hardware cannot guess them: their rows are short and often pages apart.
#ifndef TDKIT_LOWERING_CPU_EMIT_PREFETCH_H
#define TDKIT_LOWERING_CPU_EMIT_PREFETCH_H

#include "lowering/cpu/emit/emitter.h"

// At the top of a loop's body. Its first dot is to fetch what the next trip reads. In the last
// trip, its last dot fetches what is written after the loop and what the next program reads before
// it.
void prefetch_plan(emitter_t *e, MlirOperation loop);

// At the top of a register block. Returns how many of the dot's came before it in this trip, or
// null if the dot has nothing to fetch.
MlirValue prefetch_count_block(emitter_t *e, MlirOperation dot);

// Fetches part number `share` of what `dot` has to, in `shares` equal parts.
void prefetch_share(emitter_t *e, MlirOperation dot, MlirValue share, int64_t shares);

// For a write of a row: where the next program will read rows like it. Fetching those in step with
// the write keeps memory busy in both directions.
ir_values_t prefetch_rows_of_next_program(emitter_t *e, MlirOperation write);

void prefetch_address(ir_builder_t *b, MlirValue pointer);

#endif
