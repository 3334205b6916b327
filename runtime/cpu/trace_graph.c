#include "runtime/cpu/trace_graph.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"

static void trace_edge(const trace_run_t *run, vertex_id_t from, vertex_id_t to, char phase,
                       int64_t time) {
  if (from == VERTEX_START) return;
  trace_event(run->trace, phase, "after", time,
              "\"cat\":\"graph\",\"bp\":\"e\",\"id\":\"%" PRId64 ":%d:%d\"", run->start, from, to);
}

void trace_vertex(const trace_run_t *run, vertex_id_t id, trace_part_t part) {
  const plan_t *plan = run->plan;
  const vertex_t *vertex = &plan->vertices[id];
  for (int32_t i = 0; part.is_first && i < vertex->inputs.count; ++i) {
    trace_edge(run, plan->inputs[vertex->inputs.first + i], id, 'f', part.start);
  }
  for (int32_t i = 0; part.is_last && i < vertex->outputs.count; ++i) {
    trace_edge(run, id, plan->outputs[vertex->outputs.first + i], 's', clock_now());
  }
  const task_t *task = vertex->task;
  const char *name = vertex->kind == VERTEX_RING ? "room in the ring" : "join";
  char arguments[TRACE_ARGUMENT_BYTES];
  int length = snprintf(arguments, sizeof arguments, "\"vertex\":%d", id);
  if (task) {
    name = part.is_left_out ? "left out" : task->launch.artifact->entry;
    (void)snprintf(arguments + length, sizeof arguments - length, ",\"launch\":%d,\"label\":\"%s\"",
                   task->number, trace_plain(task->label).text);
  }
  trace_slice(run->trace, name, part.start, arguments);
}
