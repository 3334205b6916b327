// Sets of small numbers, for data-flow analyses.
#ifndef TDKIT_BASE_BITSET_H
#define TDKIT_BASE_BITSET_H

#include <stdint.h>
#include <string.h>

#include "base/arena.h"

typedef struct {
  uint64_t *words;
  int count;
} bitset_t;

static inline bitset_t bitset_new(arena_t *arena, int size) {
  int count = (size / 64) + 1;
  return (bitset_t){ARENA_NEW(arena, uint64_t, count), count};
}

static inline bool bitset_has(bitset_t set, int n) { return (set.words[n / 64] >> (n % 64)) & 1; }
static inline void bitset_add(bitset_t set, int n) { set.words[n / 64] |= UINT64_C(1) << (n % 64); }
static inline void bitset_remove(bitset_t set, int n) {
  set.words[n / 64] &= ~(UINT64_C(1) << (n % 64));
}

// Returns whether `set` grew.
static inline bool bitset_join(bitset_t set, bitset_t other) {
  uint64_t added = 0;
  for (int i = 0; i < set.count; ++i) {
    added |= other.words[i] & ~set.words[i];
    set.words[i] |= other.words[i];
  }
  return added != 0;
}

static inline void bitset_clear(bitset_t set) {
  memset(set.words, 0, (size_t)set.count * sizeof *set.words);
}

static inline void bitset_assign(bitset_t set, bitset_t other) {
  memcpy(set.words, other.words, (size_t)set.count * sizeof *set.words);
}

static inline void bitset_intersect(bitset_t set, bitset_t other) {
  for (int i = 0; i < set.count; ++i) set.words[i] &= other.words[i];
}

static inline void bitset_subtract(bitset_t set, bitset_t other) {
  for (int i = 0; i < set.count; ++i) set.words[i] &= ~other.words[i];
}

static inline bitset_t bitset_copy(arena_t *arena, bitset_t set) {
  bitset_t copy = {ARENA_NEW(arena, uint64_t, set.count), set.count};
  bitset_assign(copy, set);
  return copy;
}

// The smallest member of both from `n` on, or -1.
static inline int bitset_next_in_both(bitset_t set, bitset_t other, int n) {
  for (int i = n / 64; i < set.count; ++i) {
    uint64_t word = set.words[i] & other.words[i] & (UINT64_MAX << (i == n / 64 ? n % 64 : 0));
    if (word) return (i * 64) + __builtin_ctzll(word);
  }
  return -1;
}

static inline int bitset_next(bitset_t set, int n) { return bitset_next_in_both(set, set, n); }

// NOLINTNEXTLINE(bugprone-macro-parentheses): `n` is being declared.
#define BITSET_FOR_EACH(n, set) for (int n = -1; ((n) = bitset_next(set, (n) + 1)) >= 0;)

#endif
