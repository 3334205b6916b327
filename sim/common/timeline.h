// Timelines in the Trace Event format, which Perfetto opens. Each has a track for each stream, with
// a slice for each launch and an arrow for each event that it waited for. A simulator may add
// tracks for what happens inside its launches.
#ifndef TDKIT_SIM_COMMON_TIMELINE_H
#define TDKIT_SIM_COMMON_TIMELINE_H

#include "sim/common/order.h"

typedef struct timeline timeline_t;

// Process 0 is the streams'. A simulator's own tracks have numbers of their own, below this.
enum { TIMELINE_TRACKS = 1000 };

typedef struct {
  int process, number;
} track_t;

typedef void timeline_detail_t(timeline_t *timeline, const order_launch_t *launch,
                               const void *context);

// Adds a launch that order_submit has placed to every open timeline, and then calls `detail`,
// unless that is NULL.
void timeline_add_launch(const order_launch_t *launch, int clock_mhz, timeline_detail_t *detail,
                         const void *context);

// The rest are for `detail`. A track is named before its first slice.
bool timeline_has_track(const timeline_t *timeline, track_t track);
void timeline_name_track(timeline_t *timeline, track_t track, const char *process,
                         const char *name);

// `start` is in cycles from the start of `launch`.
void timeline_add_instruction(timeline_t *timeline, const order_launch_t *launch, track_t track,
                              const char *name, int line, double start, double cycles);

#endif  // TDKIT_SIM_COMMON_TIMELINE_H
