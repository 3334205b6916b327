#include "runtime/simulator.h"

#include <string.h>

#include "base/error.h"
#include "runtime/vendor.h"

static td_status_t check_timeline(const simulator_t *simulator, int failure, td_error_t *error) {
  if (!failure) return TD_OK;
  return error_set(error, TD_IO_ERROR, "cannot write the timeline %s: %s", simulator->trace_path,
                   strerror(failure));
}

td_status_t simulator_attach(simulator_t *simulator, void *library, const char *trace_path,
                             td_error_t *error) {
#define RESOLVE(result, name, ...) \
  RETURN_IF_ERROR(vendor_resolve(library, #name, (void *)&simulator->name, error));
  SIMULATOR_FUNCTIONS(RESOLVE)
#undef RESOLVE
  simulator->trace_path = trace_path;
  if (!trace_path) return TD_OK;
  return check_timeline(simulator,
                        simulator->td_sim_open_timeline(trace_path, &simulator->timeline), error);
}

td_status_t simulator_detach(const simulator_t *simulator, td_status_t status, td_error_t *error) {
  int failure = simulator->timeline ? simulator->td_sim_close_timeline(simulator->timeline) : 0;
  return status != TD_OK ? status : check_timeline(simulator, failure, error);
}
