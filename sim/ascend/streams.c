#include "sim/ascend/streams.h"

#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sim/ascend/exports.h"
#include "sim/ascend/timeline.h"
#include "sim/common/tally.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static npu_stream_t *faulted_streams;  // The earliest fault comes first.
static npu_stream_t default_stream;

npu_stream_t *npu_stream_of(void *handle) { return handle ? handle : &default_stream; }

// The link to the first stream with a fault that comes before the next work on `stream`, or to the
// list's end. The caller holds the lock.
static npu_stream_t **link_to_fault(const npu_stream_t *stream) {
  npu_stream_t **link = &faulted_streams;
  while (*link && *link != stream && !order_follows(&stream->order, (*link)->faulted))
    link = &(*link)->next_faulted;
  return link;
}

static bool follows_a_fault(const npu_stream_t *stream) {
  pthread_mutex_lock(&lock);
  bool follows = *link_to_fault(stream) != NULL;
  pthread_mutex_unlock(&lock);
  return follows;
}

static void keep_finding(npu_stream_t *stream, launch_id_t launch, const char *finding) {
  pthread_mutex_lock(&lock);
  npu_stream_t **link = link_to_fault(stream);
  if (!*link) {
    snprintf(stream->finding, sizeof stream->finding, "%s", finding);
    stream->faulted = launch;
    stream->next_faulted = NULL;
    *link = stream;
  }
  pthread_mutex_unlock(&lock);
}

bool npu_stream_wait(npu_stream_t *stream, char out_finding[NPU_MESSAGE_BYTES]) {
  bool is_clean = true;
  pthread_mutex_lock(&lock);
  for (npu_stream_t **link; *(link = link_to_fault(stream)); *link = (*link)->next_faulted) {
    if (is_clean) memcpy(out_finding, (*link)->finding, NPU_MESSAGE_BYTES);
    is_clean = false;
  }
  pthread_mutex_unlock(&lock);
  if (order_wait(&stream->order) || !is_clean) return is_clean;
  snprintf(out_finding, NPU_MESSAGE_BYTES, "a wait: out of memory");
  return false;
}

void npu_stream_destroy(npu_stream_t *stream) {
  pthread_mutex_lock(&lock);
  npu_stream_t **link = &faulted_streams;
  while (*link && *link != stream) link = &(*link)->next_faulted;
  if (*link) *link = stream->next_faulted;
  pthread_mutex_unlock(&lock);
  order_destroy_stream(&stream->order);
  free(stream);
}

static tally_t counters_of(const npu_report_t *report) {
  const double *cube = report->busy[0];
  const double *vector = report->busy[1];
  return (tally_t){{
      {"cycles", llround(report->cycles)},
      {"cube_mte2_cycles", llround(cube[NPU_PIPE_MTE2])},
      {"cube_mte1_cycles", llround(cube[NPU_PIPE_MTE1])},
      {"cube_m_cycles", llround(cube[NPU_PIPE_M])},
      {"cube_fix_cycles", llround(cube[NPU_PIPE_FIX])},
      {"vector_mte2_cycles", llround(vector[NPU_PIPE_MTE2])},
      {"vector_v_cycles", llround(vector[NPU_PIPE_V])},
      {"vector_mte3_cycles", llround(vector[NPU_PIPE_MTE3])},
  }};
}

// Gives a launch that has run its place among the others. A race is its finding, if it has no
// other.
static launch_id_t submit(npu_stream_t *stream, const npu_kernel_t *kernel, npu_report_t *report) {
  int blocks = (int)fmin(kernel->block_count, NPU_BLOCKS_AT_ONCE);
  order_launch_t launch = {kernel->name, report->footprint, llround(report->cycles), blocks,
                           NPU_BLOCKS_AT_ONCE};
  char race[ORDER_MESSAGE_BYTES];
  if (!order_submit(&stream->order, &launch, race) && !*report->finding)
    snprintf(report->finding, NPU_MESSAGE_BYTES, "the end of a launch: %s", race);
  tally_t counters = counters_of(report);
  tally_add(&launch.slot, &counters);
  npu_add_to_timelines(&launch, report);
  return launch.slot.id;
}

void npu_launch(const npu_kernel_t *kernel, void *handle) {
  npu_stream_t *stream = npu_stream_of(handle);
  if (follows_a_fault(stream)) return;
  npu_report_t report;
  npu_run(kernel, &report);
  launch_id_t id = {.number = UINT64_MAX};  // For a launch that never started, which none awaits.
  if (report.footprint) id = submit(stream, kernel, &report);
  if (*report.finding) keep_finding(stream, id, report.finding);
  footprint_destroy(report.footprint);
  free(report.events);
}

void ascend_sim_counters(acl_counter_t out_counters[ACL_COUNTERS]) {
  tally_t tally = tally_latest();
  for (int i = 0; i < ACL_COUNTERS; ++i)
    out_counters[i] = (acl_counter_t){tally.at[i].name, tally.at[i].value};
}
