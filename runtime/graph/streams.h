// Runs a graph on a device that queues its launches: on a few streams, joined by events.
#ifndef TDKIT_RUNTIME_GRAPH_STREAMS_H
#define TDKIT_RUNTIME_GRAPH_STREAMS_H

#include "runtime/graph/run.h"

typedef struct streams_t streams_t;

// Returns NULL if memory runs out.
streams_t *streams_create(td_device_t *device, const plan_t *plan);

// Accepts NULL.
void streams_destroy(streams_t *streams);

// Whatever the result, nothing is still queued on return.
td_status_t streams_run(streams_t *streams, graph_run_t *run, td_error_t *error);

#endif  // TDKIT_RUNTIME_GRAPH_STREAMS_H
