#include "sim/common/timeline.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "sim/common/exports.h"

// A stream past these is named again at each launch, which only takes room.
enum { REMEMBERED_TRACKS = 2 * TIMELINE_TRACKS };

struct timeline {
  struct timeline *next;
  const char *path;
  char *partial_path;
  FILE *file;
  pid_t owner;     // A forked child neither adds to the timeline nor finishes it.
  int failure;     // The errno of a failed write.
  int64_t origin;  // The cycle that is shown as time 0.
  int clock_mhz;
  int64_t arrow_count;
  bool is_named[REMEMBERED_TRACKS];
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static timeline_t *timelines;

// Nothing stays in the buffer between calls, where a forked child would write it a second time.
static void flush(timeline_t *timeline) {
  if ((fflush(timeline->file) != 0 || ferror(timeline->file)) && !timeline->failure)
    timeline->failure = errno ? errno : EIO;
}

static int discard(timeline_t *timeline, int failure) {
  free(timeline->partial_path);
  free(timeline);
  return failure;
}

static void name_process(const timeline_t *timeline, int process, const char *name) {
  (void)fprintf(timeline->file,
                "\n{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":%d,"
                "\"args\":{\"name\":\"%s (estimated)\"}}",
                process, name);
}

int td_sim_open_timeline(const char *path, void **out_timeline) {
  timeline_t *timeline = calloc(1, sizeof *timeline);
  if (!timeline ||
      asprintf(&timeline->partial_path, "%s.%" PRId64 ".partial", path, clock_now()) < 0) {
    free(timeline);
    return ENOMEM;
  }
  timeline->path = path;
  timeline->owner = getpid();
  timeline->origin = order_host_cycle();
  timeline->file = fopen(timeline->partial_path, "wxe");
  if (!timeline->file) return discard(timeline, errno);
  (void)fputs("{\"traceEvents\":[", timeline->file);
  name_process(timeline, 0, "streams");
  flush(timeline);
  pthread_mutex_lock(&mutex);
  timeline->next = timelines;
  *out_timeline = timelines = timeline;
  pthread_mutex_unlock(&mutex);
  return 0;
}

int td_sim_close_timeline(void *handle) {
  timeline_t *timeline = handle;
  pthread_mutex_lock(&mutex);
  timeline_t **link = &timelines;
  while (*link != timeline) link = &(*link)->next;
  *link = timeline->next;
  pthread_mutex_unlock(&mutex);
  if (timeline->owner != getpid()) {
    (void)fclose(timeline->file);
    return discard(timeline, 0);
  }
  (void)fputs("\n]}\n", timeline->file);
  flush(timeline);
  if (fclose(timeline->file) != 0 && !timeline->failure) timeline->failure = errno;
  if (!timeline->failure && rename(timeline->partial_path, timeline->path) != 0)
    timeline->failure = errno;
  if (timeline->failure) unlink(timeline->partial_path);
  return discard(timeline, timeline->failure);
}

bool timeline_has_track(const timeline_t *timeline, track_t track) {
  return track.number < REMEMBERED_TRACKS && timeline->is_named[track.number];
}

void timeline_name_track(timeline_t *timeline, track_t track, const char *process,
                         const char *name) {
  if (track.number < REMEMBERED_TRACKS) timeline->is_named[track.number] = true;
  if (process) {
    (void)fputc(',', timeline->file);
    name_process(timeline, track.process, process);
  }
  (void)fprintf(timeline->file,
                ",\n{\"ph\":\"M\",\"name\":\"thread_name\",\"pid\":%d,\"tid\":%d,"
                "\"args\":{\"name\":\"%s\"}}",
                track.process, track.number, name);
}

// Whole nanoseconds, so that rounding cannot make neighbours overlap.
static int64_t nanoseconds(const timeline_t *timeline, double cycles) {
  return cycles > 0 ? (int64_t)(cycles * 1000 / timeline->clock_mhz) : 0;
}

static int64_t time_of(const timeline_t *timeline, int64_t cycle, double later) {
  return nanoseconds(timeline, (double)(cycle - timeline->origin) + later);
}

// In microseconds, without the locale's decimal mark.
static void write_time(const timeline_t *timeline, const char *key, int64_t time) {
  (void)fprintf(timeline->file, ",\"%s\":%" PRId64 ".%03d", key, time / 1000, (int)(time % 1000));
}

// Writes all of an event but its end. What JSON would have to escape in `name` becomes an
// underscore.
static void begin_event(const timeline_t *timeline, char phase, const char *name, track_t track,
                        int64_t time) {
  (void)fprintf(timeline->file, ",\n{\"ph\":\"%c\",\"name\":\"", phase);
  for (; *name; ++name) {
    bool is_plain = *name >= ' ' && *name <= '~' && !strchr("\"\\", *name);
    (void)fputc(is_plain ? *name : '_', timeline->file);
  }
  (void)fprintf(timeline->file, "\",\"pid\":%d,\"tid\":%d", track.process, track.number);
  write_time(timeline, "ts", time);
}

void timeline_add_instruction(timeline_t *timeline, const order_launch_t *launch, track_t track,
                              const char *name, int line, double start, double cycles) {
  begin_event(timeline, 'X', name, track, time_of(timeline, launch->slot.start, start));
  write_time(timeline, "dur", nanoseconds(timeline, cycles));
  (void)fprintf(timeline->file, ",\"args\":{\"line\":%d,\"cycles\":%.0f}}", line, cycles);
}

static track_t track_of(const slot_t *slot) {
  return (track_t){0, TIMELINE_TRACKS + slot->id.stream};
}

// An end of an arrow belongs to the slice that it lies in, so it goes in the middle of one.
static void add_arrow_end(const timeline_t *timeline, char phase, const slot_t *slot) {
  begin_event(timeline, phase, "event", track_of(slot),
              time_of(timeline, slot->start, (double)(slot->end - slot->start) / 2));
  (void)fprintf(timeline->file, ",\"cat\":\"event\",\"bp\":\"e\",\"id\":%" PRId64 "}",
                timeline->arrow_count);
}

static void add_launch(timeline_t *timeline, const order_launch_t *launch) {
  const slot_t *slot = &launch->slot;
  if (!timeline_has_track(timeline, track_of(slot))) {
    char name[32];
    (void)snprintf(name, sizeof name, "stream %d", slot->id.stream);
    timeline_name_track(timeline, track_of(slot), NULL, name);
  }
  int64_t start = time_of(timeline, slot->start, 0);
  begin_event(timeline, 'X', launch->kernel, track_of(slot), start);
  write_time(timeline, "dur", time_of(timeline, slot->end, 0) - start);
  (void)fprintf(timeline->file, ",\"args\":{\"cycles\":%" PRId64 "}}", launch->cycles);
  for (int i = 0; i < launch->awaited.count; ++i, ++timeline->arrow_count) {
    add_arrow_end(timeline, 's', &launch->awaited.at[i]);
    add_arrow_end(timeline, 'f', slot);
  }
}

void timeline_add_launch(const order_launch_t *launch, int clock_mhz, timeline_detail_t *detail,
                         const void *context) {
  pthread_mutex_lock(&mutex);
  for (timeline_t *timeline = timelines; timeline; timeline = timeline->next) {
    if (timeline->owner != getpid()) continue;
    timeline->clock_mhz = clock_mhz;
    add_launch(timeline, launch);
    if (detail) detail(timeline, launch, context);
    flush(timeline);
  }
  pthread_mutex_unlock(&mutex);
}
