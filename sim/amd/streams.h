// Streams, and their capture into graphs. The rules are those of ROCm 6.2's HIP, where a forbidden
// call fails and also invalidates the captures that forbid it. The caller holds the device's lock.
#ifndef TDKIT_SIM_AMD_STREAMS_H
#define TDKIT_SIM_AMD_STREAMS_H

#include <pthread.h>

#include "runtime/hip/api.h"
#include "sim/amd/dispatch.h"

// A captured launch, with its own copy of the arguments. Its kernel is NULL once unloaded.
typedef struct node {
  struct node *next;
  dispatch_t dispatch;
  uint8_t arguments[];
} node_t;

// A hipGraph_t or a hipGraphExec_t.
typedef struct graph {
  struct graph *next;
  node_t *nodes;
  bool is_executable;
} graph_t;

typedef struct stream {
  struct stream *next;
  int capture_status, capture_mode;
  pthread_t capturing_thread;
  graph_t *graph;
} stream_t;

// Those below that return a hip_result_t explain a failure in `finding`.

hip_result_t stream_create(stream_t **out_stream, finding_t *finding);
hip_result_t stream_destroy(stream_t *stream, finding_t *finding);
hip_result_t stream_check(const stream_t *stream, finding_t *finding);  // NULL is a stream too.
hip_result_t stream_synchronize(stream_t *stream, finding_t *finding);

static inline bool stream_is_captured(const stream_t *stream) {
  return stream && stream->capture_status != HIP_CAPTURE_NONE;
}

hip_result_t capture_begin(stream_t *stream, int mode, finding_t *finding);
hip_result_t capture_launch(stream_t *stream, const dispatch_t *dispatch, finding_t *finding);
hip_result_t capture_end(stream_t *stream, graph_t **out_graph, finding_t *finding);

// Gives the calling thread the capture mode `mode`, and returns the one that it had.
int capture_exchange_mode(int mode);

// For calls such as hipMalloc, which the modes of the thread and of the captures may forbid.
hip_result_t capture_check_unsafe(const char *call, finding_t *finding);

// For calls that any capture forbids. They then fail with `failure`.
hip_result_t capture_check_none(const char *call, hip_result_t failure, finding_t *finding);

hip_result_t graph_check(const graph_t *graph, bool is_executable, finding_t *finding);
hip_result_t graph_instantiate(const graph_t *graph, graph_t **out_executable, finding_t *finding);
hip_result_t graph_destroy(graph_t *graph, bool is_executable, finding_t *finding);
void graphs_forget(const code_object_t *unloaded);

#endif
