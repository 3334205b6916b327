// td-count-trips: makes loops with longer steps count their trips. An index that is advanced by
// the step can pass the end of its type on the last trip, wrap around, and never end the loop.
//
// Needs:    the passes that reason about a loop's index to have run.
// Promises: the same trips with the same indices. A loop whose index cannot wrap stays as it is.
#include "lowering/analysis/loop.h"
#include "lowering/transforms/passes.h"

static bool count_trips(pass_t *pass, MlirOperation function) {
  loop_prevent_wrapping(pass->arena, function);
  return true;
}

const pass_info_t pass_count_trips = {"td-count-trips", "Keep loop indices from wrapping around",
                                      .on_function = count_trips};
