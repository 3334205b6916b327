#include "sim/amd/races.h"

#include <string.h>

void races_clear(races_t *races) {
  for (int direction = 0; direction < DIRECTION_COUNT; ++direction)
    memset(races->waves[direction], 0, races->extent * sizeof races->waves[0][0]);
  races->extent = 0;
}

void races_mark(races_t *races, const lds_access_t *access) {
  FOR_EACH_LANE(lane, access->lanes) {
    for (int part = 0; part < access->part_count; ++part) {
      uint32_t first = access->addresses[part][lane];
      uint32_t end = first + access->bytes;
      uint16_t *waves = races->waves[access->direction];
      uint16_t own = (uint16_t)(1 << access->wave);
      for (size_t byte = first; byte < end; ++byte) waves[byte] |= own;
      for (size_t word = first / 4; word * 4 < end; ++word)
        races->latest[access->direction][word] = access->instruction;
      if (end > races->extent) races->extent = end;
    }
  }
}

// The waves whose earlier access in `direction` conflicts with this one.
static unsigned conflicting_waves(const races_t *races, const lds_access_t *access,
                                  direction_t direction, uint32_t byte, bool changes) {
  unsigned own = 1U << access->wave;
  unsigned others = races->waves[direction][byte] & ~own;
  unsigned writers = races->waves[STORE][byte];
  if (direction == access->direction) return changes ? others : 0;
  if (access->direction == LOAD && direction == STORE && writers & own) return 0;
  if (access->direction == STORE && direction == LOAD && !changes) return others & ~writers;
  return others;
}

// A quick filter: whether any other wave's access to these bytes could conflict.
static bool is_contested(const races_t *races, const lds_access_t *access, uint32_t address) {
  unsigned waves = 0;
  for (size_t byte = address; byte < (size_t)address + access->bytes; ++byte) {
    waves |= races->waves[STORE][byte] | races->waves[ATOMIC][byte];
    if (access->direction != LOAD) waves |= races->waves[LOAD][byte];
  }
  return (waves & ~(1U << access->wave)) != 0;
}

bool races_check(const races_t *races, const lds_access_t *access, uint32_t address, bool changes,
                 finding_t *finding) {
  static const char *const verbs[] = {[LOAD] = "read", [STORE] = "wrote", [ATOMIC] = "updated"};
  if (!is_contested(races, access, address)) return true;
  for (uint32_t byte = address; byte < address + access->bytes; ++byte) {
    for (direction_t direction = 0; direction < DIRECTION_COUNT; ++direction) {
      unsigned waves = conflicting_waves(races, access, direction, byte, changes);
      if (!waves) continue;
      const instruction_t *other = races->latest[direction][byte / 4];
      return finding_report(finding,
                            "LDS race: wave %d %s byte %u, with no wait and barrier since (the "
                            "latest to do so is `%s` at 0x%x)",
                            __builtin_ctz(waves), verbs[direction], byte, other->text,
                            other->address);
    }
  }
  return true;
}
