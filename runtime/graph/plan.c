#include "runtime/graph/plan.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/graph/history.h"
#include "runtime/graph/ring.h"

// A temporary's part in the order.
typedef struct tenancy_t {
  vertex_id_t start;  // When its place in the ring is free.
  vertex_list_t users;
} tenancy_t;

static vertex_id_t start_of(order_t *order, const place_t *place, tenancy_t *tenancies) {
  vertex_list_t ends = {0};
  VEC_FOR_EACH(other, place->replaced) {
    VEC_PUSH(order->arena, &ends, order_join(order, &tenancies[other].users));
  }
  return ends.count ? order_add(order, VERTEX_RING, NULL, ends.at, ends.count) : VERTEX_START;
}

// Uses of temporaries are compared by their stand-in addresses, which are never shared. So the
// edges of the history carry data, and those of the ring do not.
static order_t find_order(arena_t *arena, const recording_t *recording, const ring_t *ring) {
  order_t order = order_begin(arena);
  history_t *history = history_create(&order, recording);
  tenancy_t *tenancies = ARENA_NEW(arena, tenancy_t, recording->temporary_count);
  vertex_list_t inputs = {0};
  for (int32_t number = 0; number < recording->task_count; ++number) {
    const task_t *task = recording->tasks[number];
    inputs.count = 0;
    for (int32_t i = 0; i < task->reference_count; ++i) {
      int32_t index = task->references[i].temporary;
      tenancy_t *tenancy = &tenancies[index];
      if (!tenancy->start) tenancy->start = start_of(&order, &ring->places[index], tenancies);
      VEC_PUSH(arena, &inputs, tenancy->start);
    }
    vertex_id_t vertex = history_add(history, task, &inputs);
    for (int32_t i = 0; i < task->reference_count; ++i) {
      VEC_PUSH(arena, &tenancies[task->references[i].temporary].users, vertex);
    }
  }
  return order;
}

static void link_outputs(plan_t *plan) {
  int32_t edges = 0;
  for (vertex_id_t id = 0; id < plan->vertex_count; ++id) {
    vertex_t *vertex = &plan->vertices[id];
    int32_t count = vertex->outputs.count;
    plan->end_count += !count;
    vertex->outputs = (edges_t){edges, 0};
    edges += count;
    for (int32_t i = 0; i < vertex->inputs.count; ++i) {
      edges_t *outputs = &plan->vertices[plan->inputs[vertex->inputs.first + i]].outputs;
      plan->outputs[outputs->first + outputs->count++] = id;
    }
  }
}

// Copies `order` out of its arena. Returns NULL if memory runs out.
static plan_t *keep(const order_t *order) {
  size_t vertex_bytes = order->vertices.count * sizeof(vertex_t);
  size_t edge_bytes = order->inputs.count * sizeof(vertex_id_t);
  plan_t *plan = malloc(sizeof *plan + vertex_bytes + (2 * edge_bytes));
  if (!plan) return NULL;
  *plan = (plan_t){.vertex_count = order->vertices.count};
  plan->vertices = memcpy(plan + 1, order->vertices.at, vertex_bytes);
  plan->inputs = (vertex_id_t *)(plan->vertices + plan->vertex_count);
  plan->outputs = plan->inputs + order->inputs.count;
  if (edge_bytes) memcpy(plan->inputs, order->inputs.at, edge_bytes);
  link_outputs(plan);
  return plan;
}

static void admit_task(plan_t *plan, const task_t *task, const ring_t *ring) {
  for (int32_t i = 0; i < task->reference_count; ++i) {
    reference_t reference = task->references[i];
    task->slots[reference.slot] =
        (uintptr_t)plan->ring + ring->places[reference.temporary].offset + reference.offset;
  }
  const device_launch_t *launch = &task->launch;
  const task_t *rival = plan->most_together;
  if (launch->together &&
      (!rival || device_launch_programs(launch) > device_launch_programs(&rival->launch))) {
    plan->most_together = task;
  }
}

typedef struct job_t {
  const recording_t *recording;
  plan_t *plan;
  td_status_t status;
  td_error_t *error;
} job_t;

static td_status_t make_plan(arena_t *arena, job_t *job, td_error_t *error) {
  const recording_t *recording = job->recording;
  ring_t ring = {0};
  RETURN_IF_ERROR(ring_place(arena, recording, &ring, error));
  order_t order = find_order(arena, recording, &ring);
  plan_t *plan = job->plan = keep(&order);
  if (!plan) return error_out_of_memory(error);
  if (recording->temporary_count) {
    RETURN_IF_ERROR(td_memory_allocate(recording->device, ring.used_bytes, &plan->ring, error));
  }
  for (int32_t i = 0; i < recording->task_count; ++i) admit_task(plan, recording->tasks[i], &ring);
  return TD_OK;
}

static void do_job(arena_t *arena, void *context) {
  job_t *job = context;
  job->status = make_plan(arena, job, job->error);
}

td_status_t plan_create(const recording_t *recording, plan_t **out_plan, td_error_t *error) {
  job_t job = {.recording = recording, .error = error};
  if (!arena_run(do_job, &job)) job.status = error_out_of_memory(error);
  if (job.status == TD_OK) {
    *out_plan = job.plan;
  } else {
    plan_destroy(job.plan, recording->device);
  }
  return job.status;
}

void plan_destroy(plan_t *plan, td_device_t *device) {
  if (plan) td_memory_free(device, plan->ring);
  free(plan);
}
