#include "sim/common/tally.h"

#include "base/numbers.h"
#include "sim/common/exports.h"

static _Thread_local struct {
  int depth;     // Of brackets.
  bool is_open;  // The outermost bracket has had a launch.
  int64_t start, end;
  tally_t tally;
} call;

void td_sim_bracket(bool begins) {
  if (begins)
    ++call.depth;
  else if (call.depth > 0)
    --call.depth;
  if (call.depth == 0) call.is_open = false;
}

void tally_add(const slot_t *slot, const tally_t *counters) {
  if (call.is_open) {
    for (int i = 0; i < TALLY_COUNTERS; ++i) call.tally.at[i].value += counters->at[i].value;
    call.start = min64(call.start, slot->start);
    call.end = max64(call.end, slot->end);
  } else {
    call.tally = *counters;
    call.start = slot->start;
    call.end = slot->end;
  }
  call.tally.at[0].value = call.end - call.start;
  call.is_open = call.depth > 0;
}

tally_t tally_latest(void) { return call.tally; }
