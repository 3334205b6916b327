// Linear expressions over the mathematical integers, and a test for systems of them.
// Nothing here knows about IR: a variable is a number that the caller gives meaning to.
#ifndef TDKIT_LOWERING_ANALYSIS_LINEAR_H
#define TDKIT_LOWERING_ANALYSIS_LINEAR_H

#include <stdbool.h>
#include <stdint.h>

// Wide enough to say that a 64-bit sum overflows.
typedef __int128 wide_t;

enum { LINEAR_MAX_TERMS = 8, LINEAR_MAX_SYSTEM = 96 };

typedef struct {
  int variable;
  int64_t factor;  // never 0
} linear_term_t;

// constant + the sum of factor * variable. Terms are sorted by variable.
typedef struct {
  wide_t constant;
  int count;
  linear_term_t terms[LINEAR_MAX_TERMS];
} linear_t;

static inline wide_t wide_min(wide_t a, wide_t b) { return a < b ? a : b; }
static inline wide_t wide_max(wide_t a, wide_t b) { return a > b ? a : b; }
static inline wide_t wide_abs(wide_t a) { return a < 0 ? -a : a; }
wide_t wide_gcd(wide_t a, wide_t b);

linear_t linear_constant(wide_t constant);
linear_t linear_variable(int variable);
linear_t linear_negated(linear_t expression);
linear_t linear_plus(linear_t expression, wide_t constant);

// sum += scale * addend. Returns false, leaving `sum` as it was, if the result would have too many
// terms or numbers too large to go on computing with.
bool linear_add(linear_t *sum, wide_t scale, const linear_t *addend);

// The factor of `variable`, 0 if it does not occur.
int64_t linear_factor(const linear_t *expression, int variable);

// Puts `replacement` in the place of `variable`. Fails as linear_add does.
bool linear_substitute(linear_t *expression, int variable, const linear_t *replacement);

// True only if no integers make all `count` expressions non-negative. False means "not shown".
bool linear_is_contradictory(const linear_t *system, int count);

#endif
