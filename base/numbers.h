// Integer arithmetic that C leaves out.
#ifndef TDKIT_BASE_NUMBERS_H
#define TDKIT_BASE_NUMBERS_H

#include <stdbool.h>
#include <stdint.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

static inline int64_t min64(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t max64(int64_t a, int64_t b) { return a > b ? a : b; }

// For a >= 0 and b > 0.
static inline int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }
static inline int64_t round_up(int64_t a, int64_t b) { return ceil_div(a, b) * b; }

static inline bool is_power_of_two(int64_t a) { return a > 0 && (a & (a - 1)) == 0; }
// The largest power of two that divides `a`.
static inline int64_t largest_power_of_two_in(int64_t a) { return a & -a; }
static inline int floor_log2(int64_t a) { return 63 - __builtin_clzll((uint64_t)a); }

#endif
