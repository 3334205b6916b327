#include "lowering/analysis/linear.h"

// A constant times a factor must stay well inside wide_t.
static const wide_t FACTOR_LIMIT = (wide_t)1 << 40;
static const wide_t CONSTANT_LIMIT = (wide_t)1 << 80;

wide_t wide_gcd(wide_t a, wide_t b) {
  while (b != 0) {
    wide_t remainder = a % b;
    a = b;
    b = remainder;
  }
  return wide_abs(a);
}

linear_t linear_constant(wide_t constant) { return (linear_t){.constant = constant}; }

linear_t linear_variable(int variable) { return (linear_t){.count = 1, .terms = {{variable, 1}}}; }

linear_t linear_negated(linear_t expression) {
  expression.constant = -expression.constant;
  for (int i = 0; i < expression.count; ++i) expression.terms[i].factor *= -1;
  return expression;
}

linear_t linear_plus(linear_t expression, wide_t constant) {
  expression.constant += constant;
  return expression;
}

static bool append_term(linear_t *expression, int variable, wide_t factor) {
  if (factor == 0) return true;
  if (expression->count == LINEAR_MAX_TERMS || wide_abs(factor) > FACTOR_LIMIT) return false;
  expression->terms[expression->count++] = (linear_term_t){variable, (int64_t)factor};
  return true;
}

bool linear_add(linear_t *sum, wide_t scale, const linear_t *addend) {
  if (wide_abs(scale) > FACTOR_LIMIT) return false;
  linear_t result = linear_constant(sum->constant + scale * addend->constant);
  if (wide_abs(result.constant) > CONSTANT_LIMIT) return false;
  int left = 0;
  int right = 0;
  while (left < sum->count || right < addend->count) {
    int in_left = left < sum->count ? sum->terms[left].variable : INT32_MAX;
    int in_right = right < addend->count ? addend->terms[right].variable : INT32_MAX;
    wide_t factor = 0;
    if (in_left <= in_right) factor += sum->terms[left++].factor;
    if (in_right <= in_left) factor += scale * addend->terms[right++].factor;
    if (!append_term(&result, in_left < in_right ? in_left : in_right, factor)) return false;
  }
  *sum = result;
  return true;
}

int64_t linear_factor(const linear_t *expression, int variable) {
  for (int i = 0; i < expression->count; ++i) {
    if (expression->terms[i].variable == variable) return expression->terms[i].factor;
  }
  return 0;
}

bool linear_substitute(linear_t *expression, int variable, const linear_t *replacement) {
  int64_t factor = linear_factor(expression, variable);
  linear_t old = linear_variable(variable);
  linear_t result = *expression;
  if (!linear_add(&result, -factor, &old) || !linear_add(&result, factor, replacement)) {
    return false;
  }
  *expression = result;
  return true;
}

// Fourier-Motzkin elimination. Forgetting a row can only hide a contradiction, never invent one,
// so rows that grow too large or too many are simply dropped.
typedef struct {
  linear_t rows[LINEAR_MAX_SYSTEM];
  int count;
  bool contradictory;
} system_t;

// Divides a row by the gcd of its factors, rounding the constant down: over the integers, 64 x - 1
// >= 0 implies x - 1 >= 0. Proofs that depend on alignment need this step.
static linear_t tightened(linear_t row) {
  int64_t divisor = 0;
  for (int i = 0; i < row.count; ++i) divisor = (int64_t)wide_gcd(divisor, row.terms[i].factor);
  if (divisor <= 1) return row;
  for (int i = 0; i < row.count; ++i) row.terms[i].factor /= divisor;
  row.constant = (row.constant - (row.constant < 0 ? divisor - 1 : 0)) / divisor;
  return row;
}

static bool same_terms(const linear_t *a, const linear_t *b) {
  if (a->count != b->count) return false;
  for (int i = 0; i < a->count; ++i) {
    if (a->terms[i].variable != b->terms[i].variable) return false;
    if (a->terms[i].factor != b->terms[i].factor) return false;
  }
  return true;
}

static void add_row(system_t *system, linear_t row) {
  if (row.count == 0) {
    system->contradictory |= row.constant < 0;
    return;
  }
  row = tightened(row);
  for (int i = 0; i < system->count; ++i) {
    if (same_terms(&system->rows[i], &row)) {
      system->rows[i].constant = wide_min(system->rows[i].constant, row.constant);
      return;
    }
  }
  if (system->count < LINEAR_MAX_SYSTEM) system->rows[system->count++] = row;
}

// How many rows eliminating `variable` makes. With factors other than 1 on both sides the step
// forgets that the variable is an integer, so such variables go last.
static int elimination_cost(const system_t *system, int variable) {
  int rows[2] = {0, 0};
  bool scaled[2] = {false, false};
  for (int i = 0; i < system->count; ++i) {
    int64_t factor = linear_factor(&system->rows[i], variable);
    rows[factor > 0] += factor != 0;
    scaled[factor > 0] |= wide_abs(factor) > 1;
  }
  return rows[0] * rows[1] + (scaled[0] && scaled[1] ? LINEAR_MAX_SYSTEM : 0);
}

static int cheapest_variable(const system_t *system) {
  int best = 0;
  int best_cost = INT32_MAX;
  uint64_t seen = 0;
  for (int i = 0; i < system->count; ++i) {
    for (int j = 0; j < system->rows[i].count; ++j) {
      int variable = system->rows[i].terms[j].variable;
      uint64_t bit = UINT64_C(1) << (variable % 64);  // a collision only costs a worse choice
      int cost = seen & bit ? INT32_MAX : elimination_cost(system, variable);
      seen |= bit;
      if (cost < best_cost) {
        best = variable;
        best_cost = cost;
      }
    }
  }
  return best;
}

static void eliminate(const system_t *system, int variable, system_t *result) {
  result->count = 0;
  result->contradictory = false;
  for (int i = 0; i < system->count; ++i) {
    if (linear_factor(&system->rows[i], variable) == 0) add_row(result, system->rows[i]);
  }
  for (int i = 0; i < system->count; ++i) {
    int64_t rising = linear_factor(&system->rows[i], variable);
    for (int j = 0; rising > 0 && j < system->count; ++j) {
      int64_t falling = -linear_factor(&system->rows[j], variable);
      if (falling <= 0) continue;
      wide_t common = wide_gcd(rising, falling);
      linear_t row = linear_constant(0);
      if (linear_add(&row, falling / common, &system->rows[i]) &&
          linear_add(&row, rising / common, &system->rows[j])) {
        add_row(result, row);
      }
    }
  }
}

bool linear_is_contradictory(const linear_t *system, int count) {
  system_t systems[2];
  system_t *current = &systems[0];
  current->count = 0;
  current->contradictory = false;
  for (int i = 0; i < count; ++i) add_row(current, system[i]);
  while (current->count > 0 && !current->contradictory) {
    system_t *next = current == &systems[0] ? &systems[1] : &systems[0];
    eliminate(current, cheapest_variable(current), next);
    current = next;
  }
  return current->contradictory;
}
