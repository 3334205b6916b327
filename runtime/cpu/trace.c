// Each event is one append to a file, so threads need no lock and memory does not grow.
#include "runtime/cpu/trace.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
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

trace_text_t trace_plain(const char *text) {
  trace_text_t plain = {0};
  for (size_t i = 0; text[i] && i + 1 < sizeof plain.text; ++i) {
    bool is_plain = text[i] >= ' ' && text[i] <= '~' && !strchr("\"\\", text[i]);
    plain.text[i] = (char)(is_plain ? text[i] : '_');
  }
  return plain;
}

void trace_event(trace_t *trace, char phase, const char *name, int64_t time, const char *format,
                 ...) {
  if (trace->owner != getpid()) return;
  char members[2 * TRACE_ARGUMENT_BYTES], event[4 * TRACE_ARGUMENT_BYTES];
  va_list args;
  va_start(args, format);
  (void)vsnprintf(members, sizeof members, format, args);
  va_end(args);
  (void)snprintf(
      event, sizeof event,
      ",\n{\"ph\":\"%c\",\"pid\":0,\"tid\":%d,\"name\":\"%s\",\"ts\":%" PRId64 ".%03d,%s}", phase,
      thread_id(), trace_plain(name).text, time / 1000, (int)(time % 1000), members);
  append(trace, event);
}

void trace_slice(trace_t *trace, const char *name, int64_t start, const char *arguments) {
  int64_t length = clock_now() - start;
  trace_event(trace, 'X', name, start, "\"dur\":%" PRId64 ".%03d,\"args\":{%s}", length / 1000,
              (int)(length % 1000), arguments);
}

void trace_span(trace_t *trace, const char *name, int64_t start, const char *label,
                const int32_t point[3]) {
  char arguments[TRACE_ARGUMENT_BYTES];
  (void)snprintf(arguments, sizeof arguments, "\"%s\":[%d,%d,%d]", label, point[0], point[1],
                 point[2]);
  trace_slice(trace, name, start, arguments);
}
