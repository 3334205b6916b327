#include "sim/amd/streams.h"

#include <stdlib.h>
#include <string.h>

static stream_t *streams;
static graph_t *graphs;
static _Thread_local int thread_mode = HIP_CAPTURE_GLOBAL;

static hip_result_t refuse(hip_result_t failure, const char *message, finding_t *finding) {
  finding_report(finding, "%s", message);
  return failure;
}

// Graphs.

static hip_result_t graph_create(bool is_executable, graph_t **out_graph, finding_t *finding) {
  graph_t *graph = malloc(sizeof *graph);
  if (!graph) return refuse(HIP_OUT_OF_MEMORY, "out of memory", finding);
  *graph = (graph_t){graphs, .is_executable = is_executable};
  *out_graph = graphs = graph;
  return HIP_SUCCESS;
}

static hip_result_t graph_append(graph_t *graph, const dispatch_t *dispatch, finding_t *finding) {
  node_t *node = malloc(sizeof *node + dispatch->argument_bytes);
  if (!node) return refuse(HIP_OUT_OF_MEMORY, "out of memory", finding);
  *node = (node_t){NULL, *dispatch};
  node->dispatch.arguments = memcpy(node->arguments, dispatch->arguments, dispatch->argument_bytes);
  node_t **end = &graph->nodes;
  while (*end) end = &(*end)->next;
  *end = node;
  return HIP_SUCCESS;
}

static void graph_free(graph_t *graph) {
  graph_t **link = &graphs;
  while (*link != graph) link = &(*link)->next;
  *link = graph->next;
  while (graph->nodes) {
    node_t *node = graph->nodes;
    graph->nodes = node->next;
    free(node);
  }
  free(graph);
}

hip_result_t graph_check(const graph_t *graph, bool is_executable, finding_t *finding) {
  for (const graph_t *known = graphs; known; known = known->next)
    if (known == graph && known->is_executable == is_executable) return HIP_SUCCESS;
  return refuse(HIP_INVALID_VALUE, is_executable ? "not an instantiated graph" : "not a graph",
                finding);
}

hip_result_t graph_instantiate(const graph_t *graph, graph_t **out_executable, finding_t *finding) {
  graph_t *copy = NULL;
  hip_result_t result = graph_check(graph, false, finding);
  if (result == HIP_SUCCESS) result = graph_create(true, &copy, finding);
  if (result != HIP_SUCCESS) return result;
  for (const node_t *node = graph->nodes; node && result == HIP_SUCCESS; node = node->next)
    result = graph_append(copy, &node->dispatch, finding);
  if (result == HIP_SUCCESS)
    *out_executable = copy;
  else
    graph_free(copy);
  return result;
}

hip_result_t graph_destroy(graph_t *graph, bool is_executable, finding_t *finding) {
  hip_result_t result = graph_check(graph, is_executable, finding);
  if (result == HIP_SUCCESS) graph_free(graph);
  return result;
}

void graphs_forget(const code_object_t *unloaded) {
  for (graph_t *graph = graphs; graph; graph = graph->next)
    for (node_t *node = graph->nodes; node; node = node->next)
      if (node->dispatch.kernel && node->dispatch.kernel->decoder.image == unloaded->image)
        node->dispatch.kernel = NULL;
}

// Streams.

hip_result_t stream_create(stream_t **out_stream, finding_t *finding) {
  stream_t *stream = malloc(sizeof *stream);
  if (!stream) return refuse(HIP_OUT_OF_MEMORY, "out of memory", finding);
  *stream = (stream_t){streams};
  *out_stream = streams = stream;
  return HIP_SUCCESS;
}

hip_result_t stream_check(const stream_t *stream, finding_t *finding) {
  const stream_t *known = streams;
  while (known && known != stream) known = known->next;
  if (known == stream) return HIP_SUCCESS;
  return refuse(HIP_INVALID_VALUE, "not a stream of the simulator", finding);
}

hip_result_t stream_destroy(stream_t *stream, finding_t *finding) {
  if (!stream) return refuse(HIP_INVALID_VALUE, "the null stream cannot be destroyed", finding);
  hip_result_t result = stream_check(stream, finding);
  if (result != HIP_SUCCESS) return result;
  stream_t **link = &streams;
  while (*link != stream) link = &(*link)->next;
  *link = stream->next;
  if (stream->graph) graph_free(stream->graph);
  free(stream);
  return HIP_SUCCESS;
}

static void invalidate(stream_t *stream, const char *call, finding_t *finding) {
  stream->capture_status = HIP_CAPTURE_INVALIDATED;
  finding_report(finding, "%s is not allowed during a stream capture, and has invalidated it",
                 call);
}

hip_result_t stream_synchronize(stream_t *stream, finding_t *finding) {
  hip_result_t result = stream_check(stream, finding);
  if (result != HIP_SUCCESS || !stream) return result;
  if (!stream_is_captured(stream)) return capture_check_unsafe("hipStreamSynchronize", finding);
  invalidate(stream, "hipStreamSynchronize", finding);
  return HIP_CAPTURE_UNSUPPORTED;
}

// Captures.

static bool is_own_strict_capture(const stream_t *stream) {
  return stream->capture_mode != HIP_CAPTURE_RELAXED &&
         pthread_equal(stream->capturing_thread, pthread_self());
}

hip_result_t capture_check_unsafe(const char *call, finding_t *finding) {
  if (thread_mode == HIP_CAPTURE_RELAXED) return HIP_SUCCESS;
  for (stream_t *stream = streams; stream; stream = stream->next) {
    bool is_global = thread_mode == HIP_CAPTURE_GLOBAL && stream->capture_mode == thread_mode;
    if (stream_is_captured(stream) && (is_global || is_own_strict_capture(stream)))
      invalidate(stream, call, finding);
  }
  return finding_exists(finding) ? HIP_CAPTURE_UNSUPPORTED : HIP_SUCCESS;
}

hip_result_t capture_check_none(const char *call, hip_result_t failure, finding_t *finding) {
  for (stream_t *stream = streams; stream; stream = stream->next)
    if (stream_is_captured(stream)) invalidate(stream, call, finding);
  return finding_exists(finding) ? failure : HIP_SUCCESS;
}

int capture_exchange_mode(int mode) {
  int previous = thread_mode;
  thread_mode = mode;
  return previous;
}

hip_result_t capture_begin(stream_t *stream, int mode, finding_t *finding) {
  hip_result_t result = stream_check(stream, finding);
  if (result != HIP_SUCCESS) return result;
  if (!stream) return refuse(HIP_CAPTURE_UNSUPPORTED, "the null stream is never captured", finding);
  if (mode < HIP_CAPTURE_GLOBAL || mode > HIP_CAPTURE_RELAXED)
    return refuse(HIP_INVALID_VALUE, "unknown capture mode", finding);
  if (stream_is_captured(stream))
    return refuse(HIP_ILLEGAL_STATE, "the stream is already being captured", finding);
  result = graph_create(false, &stream->graph, finding);
  if (result != HIP_SUCCESS) return result;
  stream->capture_status = HIP_CAPTURE_ACTIVE;
  stream->capture_mode = mode;
  stream->capturing_thread = pthread_self();
  return HIP_SUCCESS;
}

static hip_result_t refuse_invalidated(finding_t *finding) {
  return refuse(HIP_CAPTURE_WAS_INVALIDATED, "an earlier call invalidated the stream's capture",
                finding);
}

hip_result_t capture_launch(stream_t *stream, const dispatch_t *dispatch, finding_t *finding) {
  if (stream->capture_status == HIP_CAPTURE_INVALIDATED) return refuse_invalidated(finding);
  return graph_append(stream->graph, dispatch, finding);
}

hip_result_t capture_end(stream_t *stream, graph_t **out_graph, finding_t *finding) {
  hip_result_t result = stream_check(stream, finding);
  if (result != HIP_SUCCESS) return result;
  if (!stream_is_captured(stream))
    return refuse(HIP_ILLEGAL_STATE, "the stream is not being captured", finding);
  if (stream->capture_mode != HIP_CAPTURE_RELAXED && !is_own_strict_capture(stream))
    return refuse(HIP_CAPTURE_WRONG_THREAD, "another thread began this capture", finding);
  bool is_valid = stream->capture_status == HIP_CAPTURE_ACTIVE;
  *out_graph = is_valid ? stream->graph : NULL;
  if (!is_valid) graph_free(stream->graph);
  *stream = (stream_t){stream->next};
  return is_valid ? HIP_SUCCESS : refuse_invalidated(finding);
}
