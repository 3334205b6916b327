// The host's side of the kernel in mixer.h.
#ifndef TDKIT_TEST_RUNTIME_MIXING_H
#define TDKIT_TEST_RUNTIME_MIXING_H

#include <tdkit/graph.h>

#include "test/unit/runtime/fixture.h"
#include "test/unit/runtime/mixer.h"

enum { MIXER_ARGS = 6 };

typedef struct mixing_t {
  int64_t salt, flags, programs;
  int *counter;
  td_descriptor_t source, target;
  td_arg_t extra;
} mixing_t;

probe_t mixer_open(td_device_options_t options);
td_status_t mixer_launch(probe_t mixer, const mixing_t *mixing);
td_status_t mixer_record(probe_t mixer, td_graph_t *graph, const mixing_t *mixing,
                         const char *label);

#endif  // TDKIT_TEST_RUNTIME_MIXING_H
