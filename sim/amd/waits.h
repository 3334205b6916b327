// A wave's unfinished memory operations. The simulator carries each one out at once, so a missing
// s_waitcnt would never show as a wrong answer. Instead, it is a finding to touch an operation's
// registers before a wait has retired it.
#ifndef TDKIT_SIM_AMD_WAITS_H
#define TDKIT_SIM_AMD_WAITS_H

#include "sim/amd/finding.h"
#include "sim/amd/instruction.h"
#include "sim/amd/races.h"

enum { QUEUE_LENGTH = 64 };  // No hardware counter goes this high.

typedef struct {
  const instruction_t *entries[QUEUE_LENGTH];
  uint64_t issued, retired;
  regset_t pending;
} queue_t;

typedef struct {
  queue_t queues[QUEUE_COUNT];
  regset_t pending;                         // Of all the queues.
  lds_access_t lds_accesses[QUEUE_LENGTH];  // Those of the LDS queue's entries.
} waits_t;

void waits_reset(waits_t *waits);

// False, with a finding, if `instruction` touches a register that is still being loaded.
bool waits_check(const waits_t *waits, const instruction_t *instruction, finding_t *finding);

void waits_issue(waits_t *waits, const instruction_t *instruction);

// Retires all but the newest `remaining` entries of a queue.
void waits_retire(waits_t *waits, queue_id_t id, uint64_t remaining);

// Where the LDS instruction that was issued last records what it touches.
lds_access_t *waits_newest_lds_access(waits_t *waits);

// A barrier does not wait for LDS operations, so those still in flight can race with accesses after
// it. This marks them again, after races_clear.
void waits_mark_unfinished(const waits_t *waits, races_t *races);

#endif
