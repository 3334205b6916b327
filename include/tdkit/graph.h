// Task graphs: launches that are recorded once and run many times, at the same time wherever that
// gives the results of running them in order. The rules at the top of runtime.h hold here too.
//
// A launch waits for an earlier one if they may touch the same byte and one of them writes it:
// - A descriptor covers exactly the elements of its shape and strides.
// - A pointer covers the buffer given with td_arg_within, or else the temporary that it points
//   into, or else all memory. A NULL pointer without a buffer covers nothing.
// - A kernel that loads addresses, or makes them from integers, covers all memory.
#ifndef TDKIT_GRAPH_H
#define TDKIT_GRAPH_H

#include <tdkit/runtime.h>

#ifdef __cplusplus
extern "C" {
#endif

// Calls on one graph from several threads take turns.
typedef struct td_graph_t td_graph_t;

typedef struct td_graph_options_t {
  size_t size;        // sizeof(td_graph_options_t)
  size_t ring_bytes;  // The most memory that temporaries may take. The default is 64 MiB.
} td_graph_options_t;

// `options` may be NULL. Like a kernel, the graph should go before its device does.
TD_API td_status_t td_graph_create(td_device_t *device, const td_graph_options_t *options,
                                   td_graph_t **out_graph, td_error_t *error);

// The graph must not be running.
TD_API void td_graph_destroy(td_graph_t *graph);

// Declares a tensor that has memory in the ring only from the first launch that is given it to the
// last, and is uninitialised at first. `*out_address` is a stand-in, aligned to 64: add offsets to
// it and pass it to td_graph_add, but never read or write there.
// Returns TD_OUT_OF_MEMORY if it is larger than the ring.
TD_API td_status_t td_graph_temporary(td_graph_t *graph, size_t bytes, void **out_address,
                                      td_error_t *error);

typedef struct td_task_options_t {
  size_t size;        // sizeof(td_task_options_t)
  const char *label;  // Copied. It names the launch in errors and traces, beside its number.
  // Nonzero starts all programs together, so that they may wait for each other. It is
  // TD_UNSUPPORTED if the device cannot hold them all.
  uint64_t together;
} td_task_options_t;

// Checks a launch as td_kernel_launch does, and records it. `options` may be NULL. The graph copies
// `args` and keeps `kernel` loaded; the memory that they point to must be there at each run.
// After a failure the graph is as it was.
TD_API td_status_t td_graph_add(td_graph_t *graph, td_kernel_t *kernel, td_grid_t grid,
                                const td_arg_t *args, size_t arg_count,
                                const td_task_options_t *options, td_error_t *error);

// Runs all launches, and returns when they are done. It does not wait for the host's streams.
// The first run after a change also works out the order.
//
// Returns TD_OUT_OF_MEMORY, having run nothing, if the ring cannot hold the temporaries that are
// needed at the same time. When an assert fails, the launches that depend on it do not run and the
// others do; the error names the earliest launch that failed. The graph can then be run again.
TD_API td_status_t td_graph_run(td_graph_t *graph, td_error_t *error);

#ifdef __cplusplus
}
#endif

#endif  // TDKIT_GRAPH_H
