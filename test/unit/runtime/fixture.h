// What the runtime's tests share. A failed check prints its place and ends the process.
#ifndef TDKIT_TEST_RUNTIME_FIXTURE_H
#define TDKIT_TEST_RUNTIME_FIXTURE_H

#include <stdlib.h>
#include <string.h>
#include <tdkit/graph.h>

#include "base/artifact.h"
#include "base/numbers.h"
#include "test/unit/runtime/probe.h"

// Defines a test, which main runs with the rest.
#define TEST(name)                                                 \
  static void name(void);                                          \
  __attribute__((constructor)) static void register_##name(void) { \
    fixture_register(#name, name);                                 \
  }                                                                \
  static void name(void)
void fixture_register(const char *name, void (*test)(void));

// Where calls under test leave their messages.
extern _Thread_local td_error_t error;

#define CHECK(condition) fixture_check(condition, #condition, __FILE__, __LINE__)
#define CHECK_OK(call) CHECK((call) == TD_OK)
#define CHECK_FAILS(call, status, text) CHECK((call) == (status) && strstr(error.message, text))
void fixture_check(bool holds, const char *text, const char *file, int line);

// Reads all of a file, and returns its size.
size_t fixture_read(const char *path, char *bytes, size_t room);

// The probe kernel, with its first two parameters.
artifact_t probe_artifact(void);
td_status_t probe_load(td_device_t *device, const artifact_t *artifact, td_kernel_t **out_kernel);

typedef struct probe_t {
  td_device_t *device;
  td_kernel_t *kernel;
} probe_t;

// A NULL `artifact` stands for probe_artifact().
probe_t probe_open(td_device_options_t options, const artifact_t *artifact);
void probe_close(probe_t probe);
td_status_t probe_launch(probe_t probe, td_grid_t grid, probe_action_t action, void *out);
// The probe's signature declares no access, so these launches never wait for each other.
td_status_t probe_record(probe_t probe, td_graph_t *graph, int64_t programs, probe_action_t action,
                         void *out, bool together);

#endif  // TDKIT_TEST_RUNTIME_FIXTURE_H
