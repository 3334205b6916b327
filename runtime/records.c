// The status records of a stream's launches whose asserts have not been collected. Each launch has
// its own, so that a wait finds the first failure and knows whose it is. They come in pages, which
// are used again after each wait.
#include <stdlib.h>

#include "runtime/handles.h"

enum { PAGE_RECORDS = 128 };

// Ascend's cores write whole cache lines.
typedef struct {
  _Alignas(64) td_abi_status_t status;
} record_t;

struct records_t {
  records_t *next;
  record_t *on_device;
  bool is_clear;  // Zeros, but for what the `count` launches may write.
  int count;
  struct {
    artifact_t *artifact;  // Retained, as its kernel may be destroyed before the wait.
    size_t tag;
  } launches[PAGE_RECORDS];
};

// A launch that waits in any case clears the page by a copy. Others queue that on the stream.
static td_status_t prepare(td_stream_t *stream, records_t *page, bool may_wait, td_error_t *error) {
  const record_t zeros[PAGE_RECORDS] = {0};
  td_device_t *device = stream->device;
  if (!page->on_device)
    RETURN_IF_ERROR(td_memory_allocate(device, sizeof zeros, (void **)&page->on_device, error));
  RETURN_IF_ERROR(may_wait ? td_memory_write(device, page->on_device, zeros, sizeof zeros, error)
                           : device->ops->clear(device->state, page->on_device, sizeof zeros,
                                                stream->native, error));
  page->is_clear = true;
  return TD_OK;
}

td_status_t records_take(td_stream_t *stream, const artifact_t *artifact, size_t tag, bool may_wait,
                         void **out_record, td_error_t *error) {
  records_t *page = stream->latest_records;
  if (!page || page->count == PAGE_RECORDS) {
    records_t **next = page ? &page->next : &stream->records;
    if (!*next) *next = calloc(1, sizeof **next);
    page = *next;
    if (!page) return error_out_of_memory(error);
  }
  if (!page->is_clear) RETURN_IF_ERROR(prepare(stream, page, may_wait, error));
  page->launches[page->count].artifact = artifact_retain(artifact);
  page->launches[page->count].tag = tag;
  *out_record = page->on_device + page->count++;
  stream->latest_records = page;
  return TD_OK;
}

static td_status_t describe(const artifact_t *artifact, const td_abi_status_t *record,
                            td_error_t *error) {
  if (record->failed <= artifact->check_count)
    return device_report_failure(artifact, &artifact->checks[record->failed - 1], record, error);
  return error_set(error, TD_DEVICE_ERROR, "kernel '%s' overwrote its status record",
                   artifact->entry);
}

static td_status_t report_page(td_device_t *device, records_t *page, const failure_sink_t *sink,
                               td_error_t *error) {
  record_t records[PAGE_RECORDS];
  RETURN_IF_ERROR(td_memory_read(device, page->on_device, records,
                                 (size_t)page->count * sizeof *records, error));
  for (int i = 0; i < page->count; ++i) {
    if (!records[i].status.failed) continue;
    td_error_t cause;
    td_status_t status =
        describe(page->launches[i].artifact, &records[i].status, sink ? &cause : error);
    if (!sink) return status;
    sink->take(sink->user, page->launches[i].tag, status, &cause);
    page->is_clear = false;
  }
  return TD_OK;
}

td_status_t records_collect(td_stream_t *stream, td_status_t status, const failure_sink_t *sink,
                            td_error_t *error) {
  for (records_t *page = stream->records; page && page->count; page = page->next) {
    if (status == TD_OK) status = report_page(stream->device, page, sink, error);
    page->is_clear &= status == TD_OK;
    while (page->count) artifact_destroy(page->launches[--page->count].artifact);
  }
  stream->latest_records = NULL;
  return status;
}

void records_free_all(td_stream_t *stream) {
  (void)records_collect(stream, TD_DEVICE_ERROR, NULL, NULL);
  for (records_t *page = stream->records, *next = NULL; page; page = next) {
    next = page->next;
    td_memory_free(stream->device, page->on_device);
    free(page);
  }
}
