// Each event is one append to a file, so threads need no lock and memory does not grow.
#include "runtime/cpu/trace.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/thread_id.h"

struct trace_t {
  const char *path;
  char *partial_path;
  int file;
  pid_t owner;          // A forked child neither adds to the trace nor finishes it.
  _Atomic int failure;  // The errno of a failed write.
};

static void append(trace_t *trace, const char *text) {
  size_t size = strlen(text);
  ssize_t written = write(trace->file, text, size);
  if (written != (ssize_t)size) trace->failure = written < 0 ? errno : ENOSPC;
}

static td_status_t discard(trace_t *trace, int failure, td_error_t *error) {
  if (failure) error_format(error, "cannot write %s: %s", trace->path, strerror(failure));
  free(trace->partial_path);
  free(trace);
  return failure ? TD_IO_ERROR : TD_OK;
}

td_status_t trace_open(const char *path, trace_t **out_trace, td_error_t *error) {
  trace_t *trace = calloc(1, sizeof *trace);
  if (!trace || asprintf(&trace->partial_path, "%s.%" PRId64 ".partial", path, clock_now()) < 0) {
    free(trace);
    return error_out_of_memory(error);
  }
  trace->path = path;
  trace->owner = getpid();
  trace->file = open(trace->partial_path, O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0666);
  if (trace->file < 0) return discard(trace, errno, error);
  append(trace, "[{\"ph\":\"M\",\"pid\":0,\"name\":\"process_name\",\"args\":{\"name\":\"cpu\"}}");
  *out_trace = trace;
  return TD_OK;
}

td_status_t trace_close(trace_t *trace, td_error_t *error) {
  if (!trace) return TD_OK;
  if (trace->owner != getpid()) {
    close(trace->file);
    return discard(trace, 0, error);
  }
  append(trace, "]\n");
  if (close(trace->file)) trace->failure = errno;
  if (!trace->failure && rename(trace->partial_path, trace->path)) trace->failure = errno;
  if (trace->failure) unlink(trace->partial_path);
  return discard(trace, trace->failure, error);
}

// A kernel's name is only a label here: what JSON would have to escape becomes an underscore.
static void copy_label(char *label, size_t size, const char *name) {
  size_t length = 0;
  for (; name[length] && length + 1 < size; ++length) {
    bool is_plain = name[length] >= ' ' && name[length] <= '~' && !strchr("\"\\", name[length]);
    label[length] = (char)(is_plain ? name[length] : '_');
  }
  label[length] = '\0';
}

void trace_span(trace_t *trace, const char *name, int64_t start, const char *label,
                const int32_t point[3]) {
  int64_t length = clock_now() - start;
  if (trace->owner != getpid()) return;
  char plain_name[128], event[384];
  copy_label(plain_name, sizeof plain_name, name);
  (void)snprintf(event, sizeof event,
                 ",\n{\"ph\":\"X\",\"pid\":0,\"tid\":%d,\"name\":\"%s\",\"ts\":%" PRId64
                 ".%03d,\"dur\":%" PRId64 ".%03d,\"args\":{\"%s\":[%d,%d,%d]}}",
                 thread_id(), plain_name, start / 1000, (int)(start % 1000), length / 1000,
                 (int)(length % 1000), label, point[0], point[1], point[2]);
  append(trace, event);
}
