#include "sim/amd/waits.h"

#include <string.h>

void waits_reset(waits_t *waits) {
  memset(waits->queues, 0, sizeof waits->queues);
  waits->pending = (regset_t){0};
}

static bool conflicts(const instruction_t *instruction, queue_id_t id, const regset_t *pending) {
  // Loads of one queue finish in order, so a later one may overwrite an earlier one's register.
  bool is_ordered = instruction->queue == id && id != QUEUE_SCALAR;
  return regset_meets(is_ordered ? &instruction->reads : &instruction->uses, pending);
}

bool waits_check(const waits_t *waits, const instruction_t *instruction, finding_t *finding) {
  if (!regset_meets(&instruction->uses, &waits->pending)) return true;
  for (queue_id_t id = 0; id < QUEUE_COUNT; ++id) {
    const queue_t *queue = &waits->queues[id];
    for (uint64_t i = queue->retired; i < queue->issued; ++i) {
      const instruction_t *load = queue->entries[i % QUEUE_LENGTH];
      if (!conflicts(instruction, id, &load->writes)) continue;
      return finding_report(finding, "missing wait: `%s` at 0x%x may not have finished", load->text,
                            load->address);
    }
  }
  return true;
}

void waits_retire(waits_t *waits, queue_id_t id, uint64_t remaining) {
  queue_t *queue = &waits->queues[id];
  if (queue->issued - queue->retired <= remaining) return;
  queue->retired = queue->issued - remaining;
  queue->pending = (regset_t){0};
  for (uint64_t i = queue->retired; i < queue->issued; ++i)
    regset_unite(&queue->pending, &queue->entries[i % QUEUE_LENGTH]->writes);
  waits->pending = (regset_t){0};
  for (int i = 0; i < QUEUE_COUNT; ++i) regset_unite(&waits->pending, &waits->queues[i].pending);
}

void waits_issue(waits_t *waits, const instruction_t *instruction) {
  // A wave whose counter is full stalls until the oldest operation is done, and LLVM relies on it.
  static const int limits[] = {
      [QUEUE_VECTOR] = 63, [QUEUE_LDS] = 15, [QUEUE_SCALAR] = QUEUE_LENGTH};
  waits_retire(waits, instruction->queue, limits[instruction->queue] - 1);
  queue_t *queue = &waits->queues[instruction->queue];
  queue->entries[queue->issued++ % QUEUE_LENGTH] = instruction;
  regset_unite(&queue->pending, &instruction->writes);
  regset_unite(&waits->pending, &instruction->writes);
  if (instruction->queue == QUEUE_LDS) waits_newest_lds_access(waits)->lanes = 0;
}

lds_access_t *waits_newest_lds_access(waits_t *waits) {
  return &waits->lds_accesses[(waits->queues[QUEUE_LDS].issued - 1) % QUEUE_LENGTH];
}

void waits_mark_unfinished(const waits_t *waits, races_t *races) {
  const queue_t *queue = &waits->queues[QUEUE_LDS];
  for (uint64_t i = queue->retired; i < queue->issued; ++i)
    races_mark(races, &waits->lds_accesses[i % QUEUE_LENGTH]);
}
