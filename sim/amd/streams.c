#include "sim/amd/streams.h"

#include <stdlib.h>

struct event {
  struct event *next;
  point_t point;
  capture_t *capture;  // The one that it was last recorded in, until that ends.
  size_t node;         // Where in that capture's graph.
};

static stream_t *streams;
static order_stream_t null_stream;
static event_t *events;
static _Thread_local int thread_mode = HIP_CAPTURE_GLOBAL;

static hip_result_t refuse(hip_result_t failure, const char *message, finding_t *finding) {
  finding_report(finding, "%s", message);
  return failure;
}

static hip_result_t check_memory(bool was_enough, finding_t *finding) {
  return was_enough ? HIP_SUCCESS : refuse(HIP_OUT_OF_MEMORY, "out of memory", finding);
}

// Captures.

static void invalidate(capture_t *capture, const char *call, finding_t *finding) {
  capture->status = HIP_CAPTURE_INVALIDATED;
  finding_report(finding, "%s is not allowed during a stream capture, and has invalidated it",
                 call);
}

static bool is_own_strict_capture(const capture_t *capture) {
  return capture->mode != HIP_CAPTURE_RELAXED && pthread_equal(capture->thread, pthread_self());
}

hip_result_t capture_check_unsafe(const char *call, finding_t *finding) {
  if (thread_mode == HIP_CAPTURE_RELAXED) return HIP_SUCCESS;
  for (stream_t *stream = streams; stream; stream = stream->next) {
    capture_t *capture = stream->capture;
    if (!capture) continue;
    bool is_global = thread_mode == HIP_CAPTURE_GLOBAL && capture->mode == thread_mode;
    if (is_global || is_own_strict_capture(capture)) invalidate(capture, call, finding);
  }
  return finding_exists(finding) ? HIP_CAPTURE_UNSUPPORTED : HIP_SUCCESS;
}

hip_result_t capture_check_none(const char *call, hip_result_t failure, finding_t *finding) {
  for (stream_t *stream = streams; stream; stream = stream->next)
    if (stream->capture) invalidate(stream->capture, call, finding);
  return finding_exists(finding) ? failure : HIP_SUCCESS;
}

int capture_exchange_mode(int mode) {
  int previous = thread_mode;
  thread_mode = mode;
  return previous;
}

hip_result_t capture_begin(stream_t *stream, int mode, finding_t *finding) {
  HIP_TRY(stream_check(stream, finding));
  if (!stream) return refuse(HIP_CAPTURE_UNSUPPORTED, "the null stream is never captured", finding);
  if (mode < HIP_CAPTURE_GLOBAL || mode > HIP_CAPTURE_RELAXED)
    return refuse(HIP_INVALID_VALUE, "unknown capture mode", finding);
  if (stream->capture)
    return refuse(HIP_ILLEGAL_STATE, "the stream is already being captured", finding);
  graph_t *graph = NULL;
  HIP_TRY(graph_create(false, &graph, finding));
  stream->capture = malloc(sizeof *stream->capture);
  if (!stream->capture) {
    graph_destroy(graph, false, finding);
    return check_memory(false, finding);
  }
  static uint64_t captures;
  *stream->capture = (capture_t){graph, HIP_CAPTURE_ACTIVE, mode, pthread_self(), ++captures};
  stream->branch = 0;
  return HIP_SUCCESS;
}

static hip_result_t check_still_valid(const capture_t *capture, finding_t *finding) {
  if (capture->status == HIP_CAPTURE_ACTIVE) return HIP_SUCCESS;
  return refuse(HIP_CAPTURE_WAS_INVALIDATED, "an earlier call invalidated the stream's capture",
                finding);
}

static hip_result_t capture_node(const stream_t *stream, node_t node, finding_t *finding) {
  HIP_TRY(check_still_valid(stream->capture, finding));
  node.branch = stream->branch;
  return graph_append(stream->capture->graph, node, finding);
}

hip_result_t capture_launch(stream_t *stream, const dispatch_t *dispatch, finding_t *finding) {
  return capture_node(stream, (node_t){NODE_LAUNCH, .dispatch = *dispatch}, finding);
}

hip_result_t capture_graph(stream_t *stream, const graph_t *executable, finding_t *finding) {
  HIP_TRY(check_still_valid(stream->capture, finding));
  HIP_TRY(graph_check(executable, true, finding));
  return graph_append_all(stream->capture->graph, stream->branch, executable, finding);
}

// Ends a capture on all its streams, and returns its graph.
static graph_t *dissolve(capture_t *capture) {
  for (stream_t *stream = streams; stream; stream = stream->next)
    if (stream->capture == capture) stream->capture = NULL;
  for (event_t *event = events; event; event = event->next)
    if (event->capture == capture) event->capture = NULL;
  graph_t *graph = capture->graph;
  free(capture);
  return graph;
}

hip_result_t capture_end(stream_t *stream, graph_t **out_graph, finding_t *finding) {
  HIP_TRY(stream_check(stream, finding));
  if (!stream_is_captured(stream))
    return refuse(HIP_ILLEGAL_STATE, "the stream is not being captured", finding);
  capture_t *capture = stream->capture;
  if (stream->branch != 0)
    return refuse(HIP_CAPTURE_UNMATCHED, "another stream began this capture", finding);
  if (capture->mode != HIP_CAPTURE_RELAXED && !is_own_strict_capture(capture))
    return refuse(HIP_CAPTURE_WRONG_THREAD, "another thread began this capture", finding);
  hip_result_t result = check_still_valid(capture, finding);
  if (result == HIP_SUCCESS) result = graph_check_joined(capture->graph, finding);
  graph_t *graph = dissolve(capture);
  *out_graph = result == HIP_SUCCESS ? graph : NULL;
  if (result != HIP_SUCCESS) graph_destroy(graph, false, finding);
  return result;
}

// Streams.

hip_result_t stream_create(bool is_blocking, stream_t **out_stream, finding_t *finding) {
  stream_t *stream = malloc(sizeof *stream);
  if (!stream) return check_memory(false, finding);
  *stream = (stream_t){streams, is_blocking};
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
  HIP_TRY(stream_check(stream, finding));
  if (stream->capture && stream->branch == 0)
    graph_destroy(dissolve(stream->capture), false, finding);
  stream_t **link = &streams;
  while (*link != stream) link = &(*link)->next;
  *link = stream->next;
  order_destroy_stream(&stream->order);
  free(stream);
  return HIP_SUCCESS;
}

hip_result_t stream_prepare(stream_t *stream, order_stream_t **out_order, finding_t *finding) {
  *out_order = stream ? &stream->order : &null_stream;
  bool ok = !stream || !stream->is_blocking || order_await(&stream->order, &null_stream.point);
  for (const stream_t *other = stream ? NULL : streams; other && ok; other = other->next)
    if (other->is_blocking) ok = order_await(&null_stream, &other->order.point);
  return check_memory(ok, finding);
}

hip_result_t stream_synchronize(stream_t *stream, finding_t *finding) {
  HIP_TRY(stream_check(stream, finding));
  if (stream_is_captured(stream)) {
    invalidate(stream->capture, "hipStreamSynchronize", finding);
    return HIP_CAPTURE_UNSUPPORTED;
  }
  if (stream) HIP_TRY(capture_check_unsafe("hipStreamSynchronize", finding));
  order_stream_t *order = NULL;
  HIP_TRY(stream_prepare(stream, &order, finding));
  return check_memory(order_wait(order), finding);
}

// Events.

hip_result_t event_create(event_t **out_event, finding_t *finding) {
  event_t *event = malloc(sizeof *event);
  if (!event) return check_memory(false, finding);
  *event = (event_t){events};
  *out_event = events = event;
  return HIP_SUCCESS;
}

// The link to `event` in the list; NULL, with a finding, if it is not there.
static event_t **link_to(const event_t *event, finding_t *finding) {
  for (event_t **link = &events; *link; link = &(*link)->next)
    if (*link == event) return link;
  finding_report(finding, "not an event of the simulator");
  return NULL;
}

hip_result_t event_destroy(event_t *event, finding_t *finding) {
  event_t **link = link_to(event, finding);
  if (!link) return HIP_INVALID_HANDLE;
  *link = event->next;
  order_destroy_event(&event->point);
  free(event);
  return HIP_SUCCESS;
}

hip_result_t event_record(event_t *event, stream_t *stream, finding_t *finding) {
  if (!link_to(event, finding)) return HIP_INVALID_HANDLE;
  HIP_TRY(stream_check(stream, finding));
  if (stream_is_captured(stream)) {
    HIP_TRY(capture_node(stream, (node_t){NODE_RECORD}, finding));
    event->capture = stream->capture;
    event->node = stream->capture->graph->node_count - 1;
    return HIP_SUCCESS;
  }
  event->capture = NULL;
  order_stream_t *order = NULL;
  HIP_TRY(stream_prepare(stream, &order, finding));
  return check_memory(order_record(&event->point, order), finding);
}

// As in HIP, a wait for an event from outside a capture is no part of its graph.
hip_result_t event_await(event_t *event, stream_t *stream, finding_t *finding) {
  if (!link_to(event, finding)) return HIP_INVALID_HANDLE;
  HIP_TRY(stream_check(stream, finding));
  if (!event->capture)
    return check_memory(order_await(stream ? &stream->order : &null_stream, &event->point),
                        finding);
  if (!stream) return refuse(HIP_INVALID_HANDLE, "the null stream is never captured", finding);
  if (!stream->capture) {
    stream->capture = event->capture;
    stream->branch = event->capture->graph->branch_count++;
  }
  if (stream->capture != event->capture)
    return refuse(HIP_CAPTURE_MERGE, "the event belongs to another capture", finding);
  return capture_node(stream, (node_t){NODE_AWAIT, .record = event->node}, finding);
}
