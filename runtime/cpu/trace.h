// A timeline of launches and programs, one track a thread, in the JSON format that Perfetto opens.
#ifndef TDKIT_RUNTIME_CPU_TRACE_H
#define TDKIT_RUNTIME_CPU_TRACE_H

#include <tdkit/runtime.h>

typedef struct trace_t trace_t;

// `path` is borrowed until trace_close, which is when the file appears there.
td_status_t trace_open(const char *path, trace_t **out_trace, td_error_t *error);

// Accepts NULL.
td_status_t trace_close(trace_t *trace, td_error_t *error);

// Records that this thread has worked on `name` since `start`, a time from clock_now. `label` says
// what `point` is: "grid" or "program".
void trace_span(trace_t *trace, const char *name, int64_t start, const char *label,
                const int32_t point[3]);

#endif  // TDKIT_RUNTIME_CPU_TRACE_H
