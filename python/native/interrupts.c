#include <Python.h>

#include "python/native/interrupts.h"

#include "base/clock.h"
#include "base/thread_id.h"

// Getting the GIL from a busy thread takes 5 ms, during which this one runs no program.
enum { NANOSECONDS_BETWEEN_CHECKS = 100000000 };

bool interrupts_should_stop(void *Py_UNUSED(user)) {
  static int64_t next_check;
  bool runs_handlers = thread_id() == getpid();  // Only the main thread does.
  if (!runs_handlers || clock_now() < next_check) return false;
  PyGILState_STATE state = PyGILState_Ensure();
  bool has_raised = PyErr_CheckSignals() < 0;
  PyGILState_Release(state);
  next_check = clock_now() + NANOSECONDS_BETWEEN_CHECKS;
  return has_raised;
}
