// Streams, and the findings of their launches. As on a device, the host learns of a fault when it
// waits: for the stream of the launch, or for any that has awaited it through events. Until then,
// the launches that come after it do not run. Safe for concurrent use.
#ifndef SIM_ASCEND_STREAMS_H
#define SIM_ASCEND_STREAMS_H

#include "sim/ascend/machine.h"
#include "sim/common/order.h"

typedef struct npu_stream {
  const void *context;
  order_stream_t order;
  // The finding of its launch `faulted`, while it is in the list of streams that have one.
  char finding[NPU_MESSAGE_BYTES];
  launch_id_t faulted;
  struct npu_stream *next_faulted;
} npu_stream_t;

// The stream for an aclrtStream, where NULL is the default one.
npu_stream_t *npu_stream_of(void *handle);

// Waits for the stream. Returns false with the first finding that it brings to the host.
bool npu_stream_wait(npu_stream_t *stream, char out_finding[NPU_MESSAGE_BYTES]);

void npu_stream_destroy(npu_stream_t *stream);

#endif  // SIM_ASCEND_STREAMS_H
