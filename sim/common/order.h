// The order between streams. A simulator runs each launch as it is queued, so a missing wait would
// never show as a wrong answer. Instead, each stream and event knows which launches must be done by
// its present point, and it is a finding if two that touch a byte, one writing, have no order.
// The same points carry the estimated time, which places launches on the timeline.
//
// All host threads count as one: what any has waited for is done for all. Any thread may call.
// Functions that return a bool and take no message return false if memory runs out.
#ifndef TDKIT_SIM_COMMON_ORDER_H
#define TDKIT_SIM_COMMON_ORDER_H

#include "sim/common/footprint.h"

enum { ORDER_MESSAGE_BYTES = 512, ORDER_MAX_CORES = 304, ORDER_MAX_AWAITED = 16 };

// Where a launch lies on the timeline.
typedef struct {
  launch_id_t id;  // Its number is 0 for none.
  int64_t start, end;
} slot_t;

// A point in a stream's work, which is all that an event is. All zeros comes before everything.
typedef struct {
  progress_t done;
  int64_t cycle;
  slot_t latest;  // The stream's latest launch.
} point_t;

// The launches on other streams that one waits for, as far as there is room. They only draw arrows.
typedef struct {
  slot_t at[ORDER_MAX_AWAITED];
  int count;
} awaited_t;

// All zeros is a new stream.
typedef struct {
  point_t point;
  awaited_t awaited;  // Since its latest launch.
} order_stream_t;

typedef struct {
  // What the simulator has found by running it.
  const char *kernel;
  footprint_t *footprint;
  int64_t cycles;
  int core_count, chip_cores;  // It takes this many of the chip's cores, for all its time.

  // What order_submit adds.
  slot_t slot;
  int cores[ORDER_MAX_CORES];
  awaited_t awaited;
} order_launch_t;

// Puts a launch that has run at the end of `stream`. Returns false, with a message, if it races.
bool order_submit(order_stream_t *stream, order_launch_t *launch,
                  char message[ORDER_MESSAGE_BYTES]);

// The same for a `call` that fills a range in its stream's order. It takes no time and no core.
bool order_submit_fill(order_stream_t *stream, const char *call, const void *address, size_t bytes,
                       char message[ORDER_MESSAGE_BYTES]);

// The same check for the host's `call` that copies a range or frees one. A freed range is
// forgotten.
bool order_check_copy(const char *call, const void *address, size_t bytes, bool writes,
                      char message[ORDER_MESSAGE_BYTES]);
bool order_check_free(const char *call, const void *address, size_t bytes,
                      char message[ORDER_MESSAGE_BYTES]);

bool order_record(point_t *event, const order_stream_t *stream);
bool order_await(order_stream_t *stream, const point_t *event);

// Whether the stream's next work would come after that launch, by its own order and its events.
bool order_follows(const order_stream_t *stream, launch_id_t launch);

// The host waits for one stream, or for all. What they touched is then forgotten.
bool order_wait(const order_stream_t *stream);
bool order_wait_for_all(void);

// The estimated time that the host has waited until.
int64_t order_host_cycle(void);

// Neither waits.
void order_destroy_stream(order_stream_t *stream);
void order_destroy_event(point_t *event);

#endif  // TDKIT_SIM_COMMON_ORDER_H
