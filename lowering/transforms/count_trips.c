// td-count-trips: rewrites a loop to step by 1 if index + step could overflow after the last
// iteration. The index would wrap around to below the bound, and the loop would never end.
//
//   scf.for %k = 0 to %n step 64       scf.for %trip = 0 to ceil(%n / 64) step 1
//     ...                         =>     %k = arith.muli %trip, 64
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
