#include "sim/amd/graphs.h"

#include <stdlib.h>
#include <string.h>

static graph_t *graphs;

static hip_result_t out_of_memory(finding_t *finding) {
  finding_report(finding, "out of memory");
  return HIP_OUT_OF_MEMORY;
}

hip_result_t graph_create(bool is_executable, graph_t **out_graph, finding_t *finding) {
  graph_t *graph = malloc(sizeof *graph);
  if (!graph) return out_of_memory(finding);
  *graph = (graph_t){graphs, .branch_count = 1, .is_executable = is_executable};
  *out_graph = graphs = graph;
  return HIP_SUCCESS;
}

hip_result_t graph_append(graph_t *graph, node_t node, finding_t *finding) {
  if (graph->node_count == graph->node_capacity) {
    size_t capacity = (2 * graph->node_capacity) + 16;
    node_t *nodes = realloc(graph->nodes, capacity * sizeof *nodes);
    if (!nodes) return out_of_memory(finding);
    graph->nodes = nodes;
    graph->node_capacity = capacity;
  }
  if (node.kind == NODE_LAUNCH) {
    void *copy = malloc(node.dispatch.argument_bytes + 1);
    if (!copy) return out_of_memory(finding);
    node.dispatch.arguments = memcpy(copy, node.dispatch.arguments, node.dispatch.argument_bytes);
  }
  graph->nodes[graph->node_count++] = node;
  return HIP_SUCCESS;
}

hip_result_t graph_append_all(graph_t *graph, int branch, const graph_t *other,
                              finding_t *finding) {
  int branch_offset = graph->branch_count - 1;
  size_t node_offset = graph->node_count;
  graph->branch_count += other->branch_count - 1;
  for (size_t i = 0; i < other->node_count; ++i) {
    const node_t *node = &other->nodes[i];
    node_t copy = {node->kind, node->branch ? node->branch + branch_offset : branch, node->dispatch,
                   node->record + node_offset};
    HIP_TRY(graph_append(graph, copy, finding));
  }
  return HIP_SUCCESS;
}

hip_result_t graph_check(const graph_t *graph, bool is_executable, finding_t *finding) {
  for (const graph_t *known = graphs; known; known = known->next)
    if (known == graph && known->is_executable == is_executable) return HIP_SUCCESS;
  finding_report(finding, "%s", is_executable ? "not an instantiated graph" : "not a graph");
  return HIP_INVALID_VALUE;
}

hip_result_t graph_destroy(graph_t *graph, bool is_executable, finding_t *finding) {
  HIP_TRY(graph_check(graph, is_executable, finding));
  graph_t **link = &graphs;
  while (*link != graph) link = &(*link)->next;
  *link = graph->next;
  for (size_t i = 0; i < graph->node_count; ++i) {
    free((void *)graph->nodes[i].dispatch.arguments);
    order_destroy_event(&graph->nodes[i].event);
  }
  for (int i = 0; graph->branches && i < graph->branch_count; ++i)
    order_destroy_stream(&graph->branches[i]);
  free(graph->branches);
  free(graph->nodes);
  free(graph);
  return HIP_SUCCESS;
}

hip_result_t graph_instantiate(const graph_t *graph, graph_t **out_executable, finding_t *finding) {
  graph_t *copy = NULL;
  HIP_TRY(graph_check(graph, false, finding));
  HIP_TRY(graph_create(true, &copy, finding));
  hip_result_t result = graph_append_all(copy, 0, graph, finding);
  copy->branches = calloc(copy->branch_count, sizeof *copy->branches);
  if (!copy->branches) result = out_of_memory(finding);
  if (result == HIP_SUCCESS)
    *out_executable = copy;
  else
    graph_destroy(copy, true, finding);
  return result;
}

// Going backwards, a branch is joined from the last of its records that a joined branch awaits.
hip_result_t graph_check_joined(graph_t *graph, finding_t *finding) {
  bool *is_joined = calloc(graph->branch_count, sizeof *is_joined);
  if (!is_joined) return out_of_memory(finding);
  is_joined[0] = true;
  bool all_are = true;
  for (size_t i = graph->node_count; i-- > 0;) {
    const node_t *node = &graph->nodes[i];
    if (node->kind == NODE_RECORD) is_joined[node->branch] |= node->is_joined;
    if (node->kind == NODE_AWAIT) graph->nodes[node->record].is_joined |= is_joined[node->branch];
    if (node->kind == NODE_LAUNCH) all_are &= is_joined[node->branch];
  }
  free(is_joined);
  if (all_are) return HIP_SUCCESS;
  finding_report(finding, "the capture ends without awaiting a launch on another of its streams");
  return HIP_CAPTURE_UNJOINED;
}

hip_result_t graph_replay(graph_t *executable, order_stream_t *stream, graph_launcher_t *launch,
                          finding_t *finding) {
  HIP_TRY(graph_check(executable, true, finding));
  for (size_t i = 0; i < executable->node_count; ++i) {
    node_t *node = &executable->nodes[i];
    order_stream_t *branch = node->branch ? &executable->branches[node->branch] : stream;
    if (node->kind == NODE_RECORD) {
      if (!order_record(&node->event, branch)) return out_of_memory(finding);
    } else if (node->kind == NODE_AWAIT) {
      if (!order_await(branch, &executable->nodes[node->record].event))
        return out_of_memory(finding);
    } else if (node->dispatch.kernel) {
      HIP_TRY(launch(branch, &node->dispatch));
    } else {
      finding_report(finding, "the graph holds a kernel that has been unloaded");
      return HIP_INVALID_VALUE;
    }
  }
  return HIP_SUCCESS;
}

void graphs_forget(const code_object_t *unloaded) {
  for (graph_t *graph = graphs; graph; graph = graph->next) {
    for (size_t i = 0; i < graph->node_count; ++i) {
      dispatch_t *dispatch = &graph->nodes[i].dispatch;
      if (dispatch->kernel && dispatch->kernel->decoder.image == unloaded->image)
        dispatch->kernel = NULL;
    }
  }
}
