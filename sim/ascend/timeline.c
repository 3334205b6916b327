#include "sim/ascend/timeline.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/thread_id.h"

static int process_of(int block, int core) { return block * NPU_CORES + core + 1; }
static int track_of(int process, int pipe) { return process * NPU_PIPES + pipe; }

static void write_names(FILE *file, int block, int core) {
  int process = process_of(block, core);
  fprintf(file,
          "%s\n{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":%d,"
          "\"args\":{\"name\":\"block %d %s (estimated)\"}}",
          process > 1 ? "," : "", process, block, npu_core_names[core]);
  for (npu_pipe_t pipe = 0; pipe < NPU_PIPE_ALL; ++pipe) {
    fprintf(file,
            ",\n{\"ph\":\"M\",\"name\":\"thread_name\",\"pid\":%d,\"tid\":%d,"
            "\"args\":{\"name\":\"%s\"}}",
            process, track_of(process, (int)pipe), npu_pipe_names[pipe]);
  }
}

// Whole nanoseconds, so that rounding cannot make neighbours overlap, printed without the locale's
// decimal mark.
static long long nanoseconds(double cycle) { return (long long)(cycle * 1000 / NPU_CLOCK_MHZ); }

static void write_event(FILE *file, const npu_event_t *event) {
  int process = process_of(event->block, event->core);
  long long start = nanoseconds(event->start);
  long long length = nanoseconds(event->cycles);
  fprintf(file,
          ",\n{\"ph\":\"X\",\"name\":\"%s\",\"pid\":%d,\"tid\":%d,\"ts\":%lld.%03lld,"
          "\"dur\":%lld.%03lld,\"args\":{\"line\":%d,\"cycles\":%.0f}}",
          event->name, process, track_of(process, event->pipe), start / 1000, start % 1000,
          length / 1000, length % 1000, event->site.line, event->cycles);
}

bool npu_write_timeline(const npu_machine_t *m, const char *path) {
  char partial[PATH_MAX + 16];
  snprintf(partial, sizeof partial, "%s.%d", path, thread_id());
  FILE *file = fopen(partial, "we");
  if (!file) return false;
  fputs("{\"traceEvents\":[", file);
  for (int block = 0; block < m->block; ++block) {
    for (int core = 0; core < NPU_CORES; ++core) write_names(file, block, core);
  }
  for (uint32_t i = 1; i <= m->event_count; ++i) write_event(file, &m->events[i]);
  fputs("\n]}\n", file);
  bool ok = !ferror(file);
  ok = fclose(file) == 0 && ok && rename(partial, path) == 0;
  if (!ok) unlink(partial);
  return ok;
}
