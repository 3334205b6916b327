// Launches are queued in recorded order, each lane on a stream. The host waits only at the end, and
// where it must know that a launch with asserts has passed before it queues what depends on it.
#include "runtime/graph/streams.h"

#include <stdlib.h>

#include "runtime/graph/lanes.h"

// When they have all been recorded, the host waits for every lane and uses them again.
enum { EVENT_COUNT = 1024 };

typedef struct lane_t {
  td_stream_t *stream;  // Made on first use.
  bool is_busy;
  vertex_id_t settled_until;  // The host knows the outcome of the lane's launches before this one.
} lane_t;

// A vertex during a run.
typedef struct state_t {
  void *event;
  bool has_failed;  // Or follows a failure.
} state_t;

struct streams_t {
  td_device_t *device;
  assignment_t *assignments;
  state_t *states;
  lane_t lanes[LANE_COUNT];
  void *events[EVENT_COUNT];  // Made on first use.

  graph_run_t *run;
  vertex_id_t current;
  int32_t events_in_use;
  vertex_id_t first_with_event;  // Earlier launches are done, and their events have been reused.
};

#define DEVICE(streams, operation, ...) \
  (streams)->device->ops->operation((streams)->device->state, __VA_ARGS__)

streams_t *streams_create(td_device_t *device, const plan_t *plan) {
  size_t each = sizeof(state_t) + sizeof(assignment_t);
  streams_t *streams = calloc(1, sizeof *streams + (plan->vertex_count * each));
  if (!streams) return NULL;
  streams->device = device;
  streams->states = (state_t *)(streams + 1);
  streams->assignments = (assignment_t *)(streams->states + plan->vertex_count);
  lanes_assign(plan, streams->assignments);
  return streams;
}

void streams_destroy(streams_t *streams) {
  if (!streams) return;
  for (int i = 0; i < EVENT_COUNT && streams->events[i] && device_is_open(streams->device); ++i) {
    DEVICE(streams, destroy_event, streams->events[i]);
  }
  for (int i = 0; i < LANE_COUNT; ++i) td_stream_destroy(streams->lanes[i].stream);
  free(streams);
}

static void fail(void *context, size_t id, td_status_t status, const td_error_t *cause) {
  streams_t *streams = context;
  streams->states[id].has_failed = true;
  graph_run_note_failure(streams->run, streams->run->plan->vertices[id].task, status, cause);
}

// Waits for a lane, and finds out which of its launches failed an assert.
static td_status_t settle(streams_t *streams, lane_t *lane, td_error_t *error) {
  if (!lane->is_busy) return TD_OK;
  lane->is_busy = false;
  lane->settled_until = streams->current;
  return stream_wait(lane->stream, &(failure_sink_t){fail, streams}, error);
}

// `status` is kept if it is a failure already.
static td_status_t settle_all(streams_t *streams, td_status_t status, td_error_t *error) {
  for (int i = 0; i < LANE_COUNT; ++i) {
    td_status_t settled = settle(streams, &streams->lanes[i], status == TD_OK ? error : NULL);
    if (status == TD_OK) status = settled;
  }
  return status;
}

static td_status_t inherit_failure(streams_t *streams, vertex_id_t id, td_error_t *error) {
  const plan_t *plan = streams->run->plan;
  const vertex_t *vertex = &plan->vertices[id];
  streams->states[id] = (state_t){0};
  for (int32_t i = 0; vertex->kind != VERTEX_RING && i < vertex->inputs.count; ++i) {
    vertex_id_t input = plan->inputs[vertex->inputs.first + i];
    const task_t *task = plan->vertices[input].task;
    lane_t *lane = &streams->lanes[streams->assignments[input].lane];
    if (task && task->may_fail && input >= lane->settled_until) {
      RETURN_IF_ERROR(settle(streams, lane, error));
    }
    streams->states[id].has_failed |= streams->states[input].has_failed;
  }
  return TD_OK;
}

static void launch(streams_t *streams, vertex_id_t id, const lane_t *lane) {
  const task_t *task = streams->run->plan->vertices[id].task;
  device_launch_t launch = task->launch;
  td_error_t cause;
  td_status_t status = stream_queue(lane->stream, &launch, task->slots, (size_t)id, &cause);
  if (status != TD_OK) fail(streams, (size_t)id, status, &cause);
}

static td_status_t announce(streams_t *streams, vertex_id_t id, lane_t *lane, td_error_t *error) {
  if (streams->events_in_use == EVENT_COUNT) {
    streams->events_in_use = 0;
    streams->first_with_event = id + 1;
    return settle_all(streams, TD_OK, error);
  }
  void **event = &streams->events[streams->events_in_use++];
  if (!*event) RETURN_IF_ERROR(DEVICE(streams, create_event, event, error));
  streams->states[id].event = *event;
  return DEVICE(streams, record_event, *event, lane->stream->native, error);
}

// A launch that is left out keeps its waits and its event, as later launches count on them.
static td_status_t queue(streams_t *streams, vertex_id_t id, td_error_t *error) {
  RETURN_IF_ERROR(inherit_failure(streams, id, error));
  if (!vertex_has_programs(&streams->run->plan->vertices[id])) return TD_OK;
  const assignment_t *assignment = &streams->assignments[id];
  lane_t *lane = &streams->lanes[assignment->lane];
  if (!lane->stream) RETURN_IF_ERROR(td_stream_create(streams->device, &lane->stream, error));
  lane->is_busy = true;
  for (int other = 0; other < LANE_COUNT; ++other) {
    vertex_id_t awaited = assignment->awaits.on[other];
    if (awaited < streams->first_with_event) continue;
    void *event = streams->states[awaited].event;
    RETURN_IF_ERROR(DEVICE(streams, await_event, event, lane->stream->native, error));
  }
  if (streams->states[id].has_failed) {
    ++streams->run->skipped;
  } else {
    launch(streams, id, lane);
  }
  return assignment->is_awaited ? announce(streams, id, lane, error) : TD_OK;
}

td_status_t streams_run(streams_t *streams, graph_run_t *run, td_error_t *error) {
  streams->run = run;
  streams->events_in_use = 0;
  streams->first_with_event = 1;
  for (int i = 0; i < LANE_COUNT; ++i) streams->lanes[i].settled_until = VERTEX_START;
  td_device_bracket_counters(streams->device, true);
  td_status_t status = TD_OK;
  for (vertex_id_t id = 1; id < run->plan->vertex_count && status == TD_OK; ++id) {
    if (stop_poll(&run->stop)) break;
    streams->current = id;
    status = queue(streams, id, error);
  }
  status = settle_all(streams, status, error);
  td_device_bracket_counters(streams->device, false);
  return status;
}
