// Streams, events, and their capture into graphs. The rules are those of ROCm 6.2's HIP, where a
// forbidden call fails and also invalidates the captures that forbid it. The caller holds the
// device's lock.
#ifndef TDKIT_SIM_AMD_STREAMS_H
#define TDKIT_SIM_AMD_STREAMS_H

#include <pthread.h>

#include "sim/amd/graphs.h"

// One stream begins a capture, and others join it by awaiting its events.
typedef struct {
  graph_t *graph;
  int status, mode;
  pthread_t thread;
  uint64_t id;
} capture_t;

typedef struct stream {
  struct stream *next;
  bool is_blocking;  // Its work and the null stream's wait for each other.
  order_stream_t order;
  capture_t *capture;  // NULL unless it is being captured.
  int branch;          // Its number in that capture.
} stream_t;

typedef struct event event_t;

// Those below that return a hip_result_t explain a failure in `finding`. NULL is a stream too.

hip_result_t stream_create(bool is_blocking, stream_t **out_stream, finding_t *finding);
hip_result_t stream_destroy(stream_t *stream, finding_t *finding);
hip_result_t stream_check(const stream_t *stream, finding_t *finding);
hip_result_t stream_synchronize(stream_t *stream, finding_t *finding);

// Where the stream's next work goes, once the null stream and the blocking ones are in order.
hip_result_t stream_prepare(stream_t *stream, order_stream_t **out_order, finding_t *finding);

static inline bool stream_is_captured(const stream_t *stream) { return stream && stream->capture; }

hip_result_t event_create(event_t **out_event, finding_t *finding);
hip_result_t event_destroy(event_t *event, finding_t *finding);
hip_result_t event_record(event_t *event, stream_t *stream, finding_t *finding);
hip_result_t event_await(event_t *event, stream_t *stream, finding_t *finding);

hip_result_t capture_begin(stream_t *stream, int mode, finding_t *finding);
hip_result_t capture_launch(stream_t *stream, const dispatch_t *dispatch, finding_t *finding);
hip_result_t capture_graph(stream_t *stream, const graph_t *executable, finding_t *finding);
hip_result_t capture_end(stream_t *stream, graph_t **out_graph, finding_t *finding);

// Gives the calling thread the capture mode `mode`, and returns the one that it had.
int capture_exchange_mode(int mode);

// For calls such as hipMalloc, which the modes of the thread and of the captures may forbid.
hip_result_t capture_check_unsafe(const char *call, finding_t *finding);

// For calls that any capture forbids. They then fail with `failure`.
hip_result_t capture_check_none(const char *call, hip_result_t failure, finding_t *finding);

#endif
