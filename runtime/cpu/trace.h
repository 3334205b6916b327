// A timeline of launches and programs, one track a thread, in the JSON format that Perfetto opens.
#ifndef TDKIT_RUNTIME_CPU_TRACE_H
#define TDKIT_RUNTIME_CPU_TRACE_H

#include <tdkit/runtime.h>

typedef struct trace_t trace_t;

// `path` is borrowed until trace_close, which is when the file appears there.
td_status_t trace_open(const char *path, trace_t **out_trace, td_error_t *error);

// Accepts NULL.
td_status_t trace_close(trace_t *trace, td_error_t *error);

// A name is only a label here: it is cut short, and what JSON would have to escape becomes `_`.
typedef struct trace_text_t {
  char text[128];
} trace_text_t;
trace_text_t trace_plain(const char *text);

enum { TRACE_ARGUMENT_BYTES = 256 };

// Adds an event on this thread's track. `time` is from clock_now, and `format` gives its further
// members as JSON.
__attribute__((format(printf, 5, 6))) void trace_event(trace_t *trace, char phase, const char *name,
                                                       int64_t time, const char *format, ...);

// Records that this thread has worked on `name` since `start`. `arguments` are members of a JSON
// object, in under TRACE_ARGUMENT_BYTES.
void trace_slice(trace_t *trace, const char *name, int64_t start, const char *arguments);

// A slice whose argument is a point. `label` says what that is: "grid" or "program".
void trace_span(trace_t *trace, const char *name, int64_t start, const char *label,
                const int32_t point[3]);

#endif  // TDKIT_RUNTIME_CPU_TRACE_H
