#include "sim/common/order.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"

// Set beside the number of a stream's latest launch while the stream exists.
static const uint64_t stream_is_alive = UINT64_C(1) << 63;

static struct {
  pthread_mutex_t mutex;
  footprint_t *history;
  uint64_t launch_count;
  progress_t queued;  // The latest launch of each stream, with `stream_is_alive`.
  point_t host;       // What it has waited for.
  int64_t free_at[ORDER_MAX_CORES];
} chip = {.mutex = PTHREAD_MUTEX_INITIALIZER};

static void lock(void) { pthread_mutex_lock(&chip.mutex); }

static bool unlock(bool result) {
  pthread_mutex_unlock(&chip.mutex);
  return result;
}

static bool grow(progress_t *progress, int count) {
  if (count <= progress->count) return true;
  uint64_t *numbers = realloc(progress->numbers, count * sizeof *numbers);
  if (!numbers) return false;
  memset(numbers + progress->count, 0, (count - progress->count) * sizeof *numbers);
  *progress = (progress_t){numbers, count};
  return true;
}

// Moves `point` to after `other`.
static bool join(point_t *point, const point_t *other) {
  if (!grow(&point->done, other->done.count)) return false;
  for (int i = 0; i < other->done.count; ++i) {
    uint64_t number = other->done.numbers[i] & ~stream_is_alive;
    if (number > point->done.numbers[i]) point->done.numbers[i] = number;
  }
  point->cycle = max64(point->cycle, other->cycle);
  return true;
}

// A stream gets its index at its first launch. That of a destroyed one is used again once the host
// has waited for its work, which keeps points short in a process that makes many streams.
static int choose_index(const order_stream_t *stream) {
  if (stream->point.latest.id.number) return stream->point.latest.id.stream;
  int index = 0;
  while (index < chip.queued.count &&
         !progress_covers(&chip.host.done, (launch_id_t){index, chip.queued.numbers[index]}))
    ++index;
  return index;
}

// Takes the cores for a launch, and returns the first cycle from `ready` on when enough are free.
static int64_t take_cores(order_launch_t *launch, int64_t ready) {
  int64_t start = ready;
  for (;;) {
    int found = 0;
    int64_t next_free = INT64_MAX;
    for (int core = 0; core < launch->chip_cores && found < launch->core_count; ++core) {
      if (chip.free_at[core] <= start)
        launch->cores[found++] = core;
      else
        next_free = min64(next_free, chip.free_at[core]);
    }
    if (found == launch->core_count) break;
    start = next_free;
  }
  for (int i = 0; i < launch->core_count; ++i)
    chip.free_at[launch->cores[i]] = start + launch->cycles;
  return start;
}

static bool report_race(const char *subject, const char *verb, const clash_t *clash,
                        char message[ORDER_MESSAGE_BYTES]) {
  (void)snprintf(message, ORDER_MESSAGE_BYTES,
                 "stream race: %s %s the byte at 0x%" PRIxPTR
                 ", which kernel '%s' on stream %d %s, with no event or host wait between them",
                 subject, verb, clash->address, clash->other_kernel, clash->other.stream,
                 clash->other_writes ? "writes" : "reads");
  return false;
}

static bool submit(order_stream_t *stream, order_launch_t *launch,
                   char message[ORDER_MESSAGE_BYTES]) {
  point_t *point = &stream->point;
  launch_id_t id = {choose_index(stream), ++chip.launch_count};
  if (!chip.history) chip.history = footprint_create();
  if (!chip.history || !launch->footprint || !footprint_is_complete(launch->footprint) ||
      !join(point, &chip.host) || !grow(&point->done, id.stream + 1) ||
      !grow(&chip.queued, id.stream + 1)) {
    (void)snprintf(message, ORDER_MESSAGE_BYTES, "out of memory for the order between streams");
    return false;
  }
  int64_t start = take_cores(launch, point->cycle);
  point->cycle = start + launch->cycles;
  point->latest = launch->slot = (slot_t){id, start, point->cycle};
  point->done.numbers[id.stream] = id.number;
  chip.queued.numbers[id.stream] = id.number | stream_is_alive;
  launch->awaited = stream->awaited;
  stream->awaited.count = 0;

  clash_t clash;
  if (!history_add(chip.history, launch->footprint, id, launch->kernel, &point->done, &clash))
    return true;
  char subject[KERNEL_NAME_BYTES + 32];
  (void)snprintf(subject, sizeof subject, "kernel '%.*s' on stream %d", KERNEL_NAME_BYTES - 1,
                 launch->kernel, id.stream);
  return report_race(subject, clash.writes ? "writes" : "reads", &clash, message);
}

bool order_submit(order_stream_t *stream, order_launch_t *launch,
                  char message[ORDER_MESSAGE_BYTES]) {
  lock();
  return unlock(submit(stream, launch, message));
}

bool order_submit_fill(order_stream_t *stream, const char *call, const void *address, size_t bytes,
                       char message[ORDER_MESSAGE_BYTES]) {
  order_launch_t fill = {call, footprint_create()};
  if (fill.footprint) footprint_add(fill.footprint, (uintptr_t)address, bytes, true);
  bool is_ordered = order_submit(stream, &fill, message);
  footprint_destroy(fill.footprint);
  return is_ordered;
}

bool order_check_copy(const char *call, const void *address, size_t bytes, bool writes,
                      char message[ORDER_MESSAGE_BYTES]) {
  lock();
  clash_t clash;
  if (!chip.history || !history_clashes(chip.history, (uintptr_t)address, bytes, writes, &clash))
    return unlock(true);
  return unlock(report_race(call, writes ? "writes" : "reads", &clash, message));
}

bool order_check_free(const char *call, const void *address, size_t bytes,
                      char message[ORDER_MESSAGE_BYTES]) {
  lock();
  clash_t clash;
  if (!chip.history || !history_clashes(chip.history, (uintptr_t)address, bytes, true, &clash))
    return unlock(true);
  history_forget_range(chip.history, (uintptr_t)address, bytes);
  return unlock(report_race(call, "frees", &clash, message));
}

bool order_record(point_t *event, const order_stream_t *stream) {
  lock();
  order_destroy_event(event);
  event->latest = stream->point.latest;
  return unlock(join(event, &stream->point));
}

bool order_await(order_stream_t *stream, const point_t *event) {
  lock();
  launch_id_t id = event->latest.id;
  bool is_news = id.number && !progress_covers(&stream->point.done, id) &&
                 !progress_covers(&chip.host.done, id);
  if (is_news && stream->awaited.count < ORDER_MAX_AWAITED)
    stream->awaited.at[stream->awaited.count++] = event->latest;
  return unlock(join(&stream->point, event));
}

bool order_follows(const order_stream_t *stream, launch_id_t launch) {
  lock();
  return unlock(progress_covers(&stream->point.done, launch));
}

static bool wait_until(const point_t *point) {
  if (!join(&chip.host, point)) return false;
  if (chip.history) history_forget_done(chip.history, &chip.host.done);
  return true;
}

bool order_wait(const order_stream_t *stream) {
  lock();
  return unlock(wait_until(&stream->point));
}

bool order_wait_for_all(void) {
  lock();
  point_t end = {chip.queued};
  for (int core = 0; core < ORDER_MAX_CORES; ++core)
    end.cycle = max64(end.cycle, chip.free_at[core]);
  return unlock(wait_until(&end));
}

int64_t order_host_cycle(void) {
  lock();
  int64_t cycle = chip.host.cycle;
  unlock(true);
  return cycle;
}

void order_destroy_stream(order_stream_t *stream) {
  lock();
  launch_id_t latest = stream->point.latest.id;
  if (latest.number) chip.queued.numbers[latest.stream] = latest.number;
  order_destroy_event(&stream->point);
  unlock(true);
}

void order_destroy_event(point_t *event) {
  free(event->done.numbers);
  *event = (point_t){0};
}
