// What both simulators add to their vendor's interface, and a device's use of it.
#ifndef TDKIT_RUNTIME_SIMULATOR_H
#define TDKIT_RUNTIME_SIMULATOR_H

#include <tdkit/runtime.h>

// X(result type, name, parameters...)
// - Between the two ends of a bracket, a thread's launches are counted as one. Brackets nest.
// - An open timeline gets every launch on the simulated chip, and appears at `path` when it is
//   closed. Both calls return 0 or an errno.
#define SIMULATOR_FUNCTIONS(X)                                        \
  X(void, td_sim_bracket, bool begins)                                \
  X(int, td_sim_open_timeline, const char *path, void **out_timeline) \
  X(int, td_sim_close_timeline, void *timeline)

// All zeros on a real device, where the last two functions below do nothing.
typedef struct {
#define POINTER(result, name, ...) result (*name)(__VA_ARGS__);
  SIMULATOR_FUNCTIONS(POINTER)
#undef POINTER
  const char *trace_path;
  void *timeline;
} simulator_t;

// Finds the functions in `library`, and opens the timeline unless `trace_path` is NULL. That is
// borrowed until simulator_detach.
td_status_t simulator_attach(simulator_t *simulator, void *library, const char *trace_path,
                             td_error_t *error);

// Closes the timeline. Returns `status`, or if that is TD_OK, whether the timeline was written.
td_status_t simulator_detach(const simulator_t *simulator, td_status_t status, td_error_t *error);

static inline void simulator_bracket(const simulator_t *simulator, bool begins) {
  if (simulator->td_sim_bracket) simulator->td_sim_bracket(begins);
}

#endif  // TDKIT_RUNTIME_SIMULATOR_H
