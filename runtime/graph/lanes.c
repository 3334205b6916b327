#include "runtime/graph/lanes.h"

static void advance(frontier_t *frontier, const frontier_t *other) {
  for (int lane = 0; lane < LANE_COUNT; ++lane) {
    if (other->on[lane] > frontier->on[lane]) frontier->on[lane] = other->on[lane];
  }
}

// A lane whose last launch has to be waited for anyway costs nothing. Of those, the latest keeps a
// chain on one lane. Failing that, the lane that has gone longest without a launch.
static int choose_lane(const frontier_t *needs, const frontier_t *last) {
  int costless = -1, oldest = 0;
  for (int lane = 0; lane < LANE_COUNT; ++lane) {
    if (last->on[lane] < last->on[oldest]) oldest = lane;
    if (needs->on[lane] != last->on[lane]) continue;
    if (costless < 0 || last->on[lane] > last->on[costless]) costless = lane;
  }
  return costless < 0 ? oldest : costless;
}

// The lane of the latest launch in `needs` that is not known to be `done`, or -1.
static int latest_missing(const frontier_t *needs, const frontier_t *done) {
  int latest = -1;
  for (int lane = 0; lane < LANE_COUNT; ++lane) {
    if (needs->on[lane] <= done->on[lane]) continue;
    if (latest < 0 || needs->on[lane] > needs->on[latest]) latest = lane;
  }
  return latest;
}

// Waiting for the latest launch first often makes the other waits needless.
static void assign(assignment_t *assignments, vertex_id_t id, frontier_t needs, frontier_t *last) {
  assignment_t *own = &assignments[id];
  own->lane = choose_lane(&needs, last);
  own->done = assignments[last->on[own->lane]].done;
  for (int lane; (lane = latest_missing(&needs, &own->done)) >= 0;) {
    assignment_t *awaited = &assignments[needs.on[lane]];
    awaited->is_awaited = true;
    own->awaits.on[lane] = needs.on[lane];
    advance(&own->done, &awaited->done);
  }
  own->done.on[own->lane] = last->on[own->lane] = id;
}

void lanes_assign(const plan_t *plan, assignment_t *assignments) {
  frontier_t last = {0};
  // A launch whose programs start together has the device to itself. Beside others, it could get
  // some of the cores and wait for the rest without end.
  vertex_id_t exclusive = VERTEX_START;
  for (vertex_id_t id = 1; id < plan->vertex_count; ++id) {
    const vertex_t *vertex = &plan->vertices[id];
    frontier_t needs = {0};
    for (int32_t i = 0; i < vertex->inputs.count; ++i) {
      advance(&needs, &assignments[plan->inputs[vertex->inputs.first + i]].done);
    }
    assignments[id].done = needs;
    if (!vertex_has_programs(vertex)) continue;
    bool is_exclusive = vertex->task->launch.together;
    if (is_exclusive) needs = last;
    advance(&needs, &assignments[exclusive].done);
    assign(assignments, id, needs, &last);
    if (is_exclusive) exclusive = id;
  }
}
