// The instruction forms. Each checks its own rules, issues itself, and then takes effect.
#ifndef SIM_ASCEND_EXECUTE_H
#define SIM_ASCEND_EXECUTE_H

#include "sim/ascend/machine.h"

typedef void npu_handler_t(npu_machine_t *m, const npu_instruction_t *in);

npu_handler_t npu_load, npu_store;                                        // global.c
npu_handler_t npu_move, npu_fill_pad, npu_fill_tile, npu_transpose;       // move.c
npu_handler_t npu_matmul;                                                 // cube.c
npu_handler_t npu_elementwise, npu_row_expand, npu_col_expand, npu_iota;  // vector.c
npu_handler_t npu_row_reduce, npu_col_reduce, npu_compare, npu_select;    // vector.c
npu_handler_t npu_gather;                                                 // vector.c
npu_handler_t npu_convert;                                                // convert.c

// The value that the tile's type pads with.
double npu_pad_value(const npu_tile_t *tile);

#endif  // SIM_ASCEND_EXECUTE_H
