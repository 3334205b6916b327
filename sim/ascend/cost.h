// The cycle model. Its rates are the vendor's published ones; none is fitted to a timing of ours.
#ifndef SIM_ASCEND_COST_H
#define SIM_ASCEND_COST_H

#include "sim/ascend/machine.h"
#include "sim/ascend/matrix.h"

npu_cost_t npu_transfer_cost(const npu_machine_t *m, npu_memory_t from, npu_memory_t to,
                             npu_matrix_t moved);
npu_cost_t npu_matmul_cost(npu_type_t type, int m, int k, int n);

// Of an instruction that runs on pipe V.
npu_cost_t npu_vector_cost(const npu_instruction_t *in);

// Whether the vendor's library takes a fast path. That also decides what scratch is needed.
bool npu_reduces_by_groups(const npu_instruction_t *in);
bool npu_expands_by_blocks(const npu_instruction_t *in);

#endif  // SIM_ASCEND_COST_H
