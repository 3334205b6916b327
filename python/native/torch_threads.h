// PyTorch's OpenMP threads spin for a while after each of its operators. Threads of our own would
// compete with them for the cores, so once PyTorch is loaded, kernels run on its threads.
#ifndef TDKIT_PYTHON_NATIVE_TORCH_THREADS_H
#define TDKIT_PYTHON_NATIVE_TORCH_THREADS_H

#include <tdkit/runtime.h>

// The hook that follows torch.get_num_threads(), or NULL while PyTorch is not loaded. Needs the
// GIL.
const td_parallel_for_t *torch_threads(void);

#endif  // TDKIT_PYTHON_NATIVE_TORCH_THREADS_H
