#include "sim/ascend/execute.h"

#include "sim/ascend/tile.h"

static npu_handler_t *const handlers[] = {
    [NPU_LOAD] = npu_load,
    [NPU_STORE] = npu_store,
    [NPU_MOVE] = npu_move,
    [NPU_EXTRACT] = npu_move,
    [NPU_FILL_PAD] = npu_fill_pad,
    [NPU_FILL] = npu_fill_tile,
    [NPU_MATMUL] = npu_matmul,
    [NPU_ELEMENTWISE] = npu_elementwise,
    [NPU_CONVERT] = npu_convert,
    [NPU_IOTA] = npu_iota,
    [NPU_ROW_EXPAND] = npu_row_expand,
    [NPU_COL_EXPAND] = npu_col_expand,
    [NPU_ROW_REDUCE] = npu_row_reduce,
    [NPU_COL_REDUCE] = npu_col_reduce,
    [NPU_COMPARE] = npu_compare,
    [NPU_SELECT] = npu_select,
    [NPU_TRANSPOSE] = npu_transpose,
    [NPU_GATHER] = npu_gather,
};

void npu_execute(const npu_instruction_t *in) {
  npu_machine_t *m = npu_enter(in->name, in->site);
  const npu_tile_t *operands[] = {in->dst, in->a, in->b, in->scratch, in->extra};
  for (int i = 0; i < 5; ++i) {
    if (operands[i]) npu_check_tile(m, operands[i]);
  }
  handlers[in->form](m, in);
}
