// A graph's run in the timeline: a slice for each vertex, and an arrow for each edge.
#ifndef TDKIT_RUNTIME_CPU_TRACE_GRAPH_H
#define TDKIT_RUNTIME_CPU_TRACE_GRAPH_H

#include "runtime/cpu/trace.h"
#include "runtime/graph/plan.h"

typedef struct trace_run_t {
  trace_t *trace;  // NULL unless tracing.
  const plan_t *plan;
  int64_t start;  // It also tells the arrows of this run from those of others.
} trace_run_t;

// Which part of a vertex a thread has done. Arrows end in the first part and start in the last.
typedef struct trace_part_t {
  int64_t start;
  bool is_first, is_last, is_left_out;
} trace_part_t;

void trace_vertex(const trace_run_t *run, vertex_id_t id, trace_part_t part);

#endif  // TDKIT_RUNTIME_CPU_TRACE_GRAPH_H
