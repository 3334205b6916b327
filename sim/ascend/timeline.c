#include "sim/ascend/timeline.h"

#include <stdio.h>

#include "sim/common/timeline.h"

_Static_assert((NPU_BLOCKS_AT_ONCE * NPU_CORES + 1) * NPU_PIPES <= TIMELINE_TRACKS,
               "each pipe has a track");

// Blocks are shown by their place on the chip, so those of two launches at once have tracks apart.
static void add_instructions(timeline_t *timeline, const order_launch_t *launch,
                             const void *context) {
  const npu_report_t *report = context;
  for (uint32_t i = 1; i <= report->event_count; ++i) {
    const npu_event_t *event = &report->events[i];
    int place = launch->cores[event->block % NPU_BLOCKS_AT_ONCE];
    int process = place * NPU_CORES + event->core + 1;
    track_t track = {process, process * NPU_PIPES + event->pipe};
    if (!timeline_has_track(timeline, track)) {
      char name[32];
      snprintf(name, sizeof name, "block %d %s", place, npu_core_names[event->core]);
      timeline_name_track(timeline, track, name, npu_pipe_names[event->pipe]);
    }
    timeline_add_instruction(timeline, launch, track, event->name, event->site.line, event->start,
                             event->cycles);
  }
}

void npu_add_to_timelines(const order_launch_t *launch, const npu_report_t *report) {
  timeline_add_launch(launch, NPU_CLOCK_MHZ, add_instructions, report);
}
