// Workspace that needs no wait. Launches on a stream run in order, so a block that one has finished
// with can go to the next at once, while the first is still queued. Blocks are therefore kept until
// the stream is destroyed. Their sizes are powers of two, so growing needs leave only a few behind.
//
// A HIP graph may be replayed at any time and on any stream, so the blocks of a capture serve that
// capture alone, and last as long as the device.
#include <stdlib.h>

#include "runtime/handles.h"

struct workspace_t {
  workspace_t *next;
  void *address;
  size_t bytes;
  uint64_t capture;
  bool is_taken;
};

static td_status_t add_block(td_stream_t *stream, size_t bytes, uint64_t capture,
                             td_error_t *error) {
  enum { SMALLEST = 4096 };
  workspace_t block = {stream->workspaces, .bytes = SMALLEST, .capture = capture};
  while (block.bytes < bytes) block.bytes = block.bytes > SIZE_MAX / 2 ? bytes : 2 * block.bytes;
  workspace_t *kept = malloc(sizeof *kept);
  if (!kept) return error_out_of_memory(error);
  td_status_t status = td_memory_allocate(stream->device, block.bytes, &block.address, error);
  if (status != TD_OK) {
    free(kept);
    return status;
  }
  *kept = block;
  stream->workspaces = kept;
  return TD_OK;
}

td_status_t workspace_take(td_stream_t *stream, size_t bytes, void **out_address,
                           td_error_t *error) {
  uint64_t capture = stream_capture(stream);
  workspace_t *best = NULL;
  for (workspace_t *block = stream->workspaces; block; block = block->next) {
    bool fits = !block->is_taken && block->capture == capture && block->bytes >= bytes;
    if (fits && (!best || block->bytes < best->bytes)) best = block;
  }
  if (!best) {
    RETURN_IF_ERROR(add_block(stream, bytes, capture, error));
    best = stream->workspaces;
  }
  best->is_taken = true;
  *out_address = best->address;
  return TD_OK;
}

void workspace_give_back(td_stream_t *stream, const void *address) {
  for (workspace_t *block = stream->workspaces; block; block = block->next)
    if (block->address == address) block->is_taken = false;
}

void workspace_free_all(td_stream_t *stream) {
  td_device_t *device = stream->device;
  td_stream_t *heir = device_is_open(device) ? device->default_stream : stream;
  for (workspace_t *block = stream->workspaces, *next = NULL; block; block = next) {
    next = block->next;
    if (block->capture && heir != stream) {
      pthread_mutex_lock(&heir->mutex);
      block->next = heir->workspaces;
      heir->workspaces = block;
      pthread_mutex_unlock(&heir->mutex);
    } else {
      td_memory_free(device, block->address);
      free(block);
    }
  }
}

td_status_t td_stream_allocate(td_stream_t *stream, size_t bytes, void **out_address,
                               td_error_t *error) {
  REJECT_IF_NULL(stream);
  REJECT_IF_NULL(out_address);
  RETURN_IF_ERROR(device_require_open(stream->device, error));
  if (!device_has_queues(stream->device))
    return td_memory_allocate(stream->device, bytes, out_address, error);
  pthread_mutex_lock(&stream->mutex);
  td_status_t status = workspace_take(stream, bytes, out_address, error);
  pthread_mutex_unlock(&stream->mutex);
  return status;
}

void td_stream_free(td_stream_t *stream, void *address) {
  if (!stream) return;
  if (!device_has_queues(stream->device)) {
    td_memory_free(stream->device, address);
    return;
  }
  pthread_mutex_lock(&stream->mutex);
  workspace_give_back(stream, address);
  pthread_mutex_unlock(&stream->mutex);
}
