// The registers of one wave, in a single numbering, and sets of them.
#ifndef TDKIT_SIM_AMD_REGISTERS_H
#define TDKIT_SIM_AMD_REGISTERS_H

#include <stdbool.h>
#include <stdint.h>

enum {
  LANES = 64,
  REG_VCC = 106,
  REG_M0 = 124,
  REG_EXEC = 126,
  REG_SCC = 128,
  REG_VGPR = 256,
  REG_AGPR = 512,
  REG_COUNT = 768,
};

typedef struct {
  uint32_t scalar[REG_VGPR];
  uint32_t vector[REG_COUNT - REG_VGPR][LANES];
  bool saturates;  // The mode FP16_OVFL: a narrow float that overflows becomes the largest.
} registers_t;

static inline uint64_t registers_pair(const registers_t *registers, int reg) {
  return registers->scalar[reg] | (uint64_t)registers->scalar[reg + 1] << 32;
}

static inline uint64_t registers_exec(const registers_t *registers) {
  return registers_pair(registers, REG_EXEC);
}

static inline bool has_lane(uint64_t mask, int lane) { return (mask >> lane & 1) != 0; }

#define FOR_EACH_LANE(lane, mask)               \
  for (int(lane) = 0; (lane) < LANES; ++(lane)) \
    if (has_lane(mask, lane))

enum { REGSET_WORDS = REG_COUNT / 64 };

typedef struct {
  uint64_t words[REGSET_WORDS];
} regset_t;

static inline bool regset_has(const regset_t *set, int reg) {
  return (set->words[reg / 64] >> (reg % 64) & 1) != 0;
}

static inline void regset_add(regset_t *set, int first, int count) {
  for (int reg = first; reg < first + count; ++reg) set->words[reg / 64] |= 1ULL << (reg % 64);
}

static inline void regset_remove(regset_t *set, int reg) {
  set->words[reg / 64] &= ~(1ULL << (reg % 64));
}

static inline void regset_unite(regset_t *set, const regset_t *other) {
  for (int word = 0; word < REGSET_WORDS; ++word) set->words[word] |= other->words[word];
}

static inline bool regset_meets(const regset_t *left, const regset_t *right) {
  uint64_t common = 0;
  for (int word = 0; word < REGSET_WORDS; ++word) common |= left->words[word] & right->words[word];
  return common != 0;
}

// The lowest member from `reg` on, or REG_COUNT.
static inline int regset_next(const regset_t *set, int reg) {
  for (; reg < REG_COUNT; reg = (reg | 63) + 1) {
    uint64_t rest = set->words[reg / 64] >> (reg % 64);
    if (rest) return reg + __builtin_ctzll(rest);
  }
  return REG_COUNT;
}

#define FOR_EACH_REGISTER(reg, set) \
  for (int(reg) = regset_next(set, 0); (reg) < REG_COUNT; (reg) = regset_next(set, (reg) + 1))

#endif
