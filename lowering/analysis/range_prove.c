// Answers questions about linear expressions from the facts that range.c has gathered.
#include "lowering/analysis/range.h"

// To bound its cost, a query uses only the first variables that it reaches from its condition.
enum { MAX_VARIABLES = 14, MAX_CASE_SPLITS = 2 };

static const wide_t LARGEST_DIVISOR = (wide_t)1 << 20;

interval_t ranges_interval(const ranges_t *ranges, const linear_t *expression) {
  interval_t sum = {expression->constant, expression->constant};
  for (int i = 0; i < expression->count; ++i) {
    linear_term_t term = expression->terms[i];
    interval_t part = ranges->variables.at[term.variable]->interval;
    sum.min += term.factor * (term.factor > 0 ? part.min : part.max);
    sum.max += term.factor * (term.factor > 0 ? part.max : part.min);
  }
  return sum;
}

int64_t ranges_divisor(const ranges_t *ranges, const linear_t *expression) {
  wide_t divisor = wide_abs(expression->constant);
  for (int i = 0; i < expression->count; ++i) {
    linear_term_t term = expression->terms[i];
    divisor = wide_gcd(divisor, (wide_t)term.factor * ranges->variables.at[term.variable]->divisor);
  }
  // Zero is a multiple of anything: offer one that the usual tile sizes divide.
  if (divisor == 0) return (int64_t)LARGEST_DIVISOR * 3 * 3 * 5 * 7;
  return (int64_t)(divisor > INT32_MAX ? wide_gcd(divisor, LARGEST_DIVISOR) : divisor);
}

typedef struct {
  const ranges_t *ranges;
  int variables[MAX_VARIABLES];
  int variable_count;
  linear_t rows[LINEAR_MAX_SYSTEM];
  int row_count;
} question_t;

static bool is_included(const question_t *question, int variable) {
  for (int i = 0; i < question->variable_count; ++i) {
    if (question->variables[i] == variable) return true;
  }
  return false;
}

// Adds `condition` as a row. A variable that is a multiple of d enters as d * x, which is how the
// solver learns of divisibility.
static void include(question_t *question, linear_t condition) {
  linear_t row = linear_constant(condition.constant);
  for (int i = 0; i < condition.count; ++i) {
    linear_term_t term = condition.terms[i];
    if (!is_included(question, term.variable)) {
      if (question->variable_count == MAX_VARIABLES) return;
      question->variables[question->variable_count++] = term.variable;
    }
    linear_t units = linear_variable(term.variable);
    wide_t factor = (wide_t)term.factor * question->ranges->variables.at[term.variable]->divisor;
    if (!linear_add(&row, factor, &units)) return;
  }
  if (question->row_count < LINEAR_MAX_SYSTEM) question->rows[question->row_count++] = row;
}

// Includes the conditions that mention variable number `position` but none before it.
static void include_those_about(question_t *question, conditions_t conditions, int position) {
  for (int i = 0; i < conditions.count; ++i) {
    int first = 0;
    while (first <= position && !linear_factor(&conditions.at[i], question->variables[first])) {
      ++first;
    }
    if (first == position) include(question, conditions.at[i]);
  }
}

static void include_facts(question_t *question, conditions_t assumed) {
  for (int i = 0; i < question->variable_count; ++i) {
    const variable_t *variable = question->ranges->variables.at[question->variables[i]];
    linear_t self = linear_variable(question->variables[i]);
    include(question, linear_plus(self, -variable->interval.min));
    include(question, linear_plus(linear_negated(self), variable->interval.max));
    for (int j = 0; j < variable->facts.count; ++j) include(question, variable->facts.at[j]);
    include_those_about(question, assumed, i);
    include_those_about(question, question->ranges->facts, i);
  }
}

static bool is_min_or_max(const variable_t *variable) {
  return variable->kind == VARIABLE_MINIMUM || variable->kind == VARIABLE_MAXIMUM;
}

// A minimum or maximum equals one of its operands, so refuting both cases refutes the whole. Splits
// on at most `splits` such variables, from number `position` on.
static bool refute_by_cases(question_t *question, int position, int splits) {
  if (linear_is_contradictory(question->rows, question->row_count)) return true;
  variable_t *const *variables = question->ranges->variables.at;
  while (position < question->variable_count &&
         !is_min_or_max(variables[question->variables[position]])) {
    ++position;
  }
  if (splits == 0 || position == question->variable_count) return false;
  const variable_t *variable = variables[question->variables[position]];
  int row_count = question->row_count;
  for (int side = 0; side < 2; ++side) {
    linear_t excess = linear_variable(question->variables[position]);
    if (!linear_add(&excess, -1, &variable->operands[side])) return false;
    include(question, variable->kind == VARIABLE_MINIMUM ? excess : linear_negated(excess));
    if (!refute_by_cases(question, position + 1, splits - 1)) return false;
    question->row_count = row_count;
  }
  return true;
}

bool ranges_refute(const ranges_t *ranges, linear_t condition, conditions_t assumed) {
  if (ranges_interval(ranges, &condition).max < 0) return true;
  if (condition.count == 0) return false;
  question_t question;
  question.ranges = ranges;
  question.variable_count = question.row_count = 0;
  include(&question, condition);
  include_facts(&question, assumed);
  return refute_by_cases(&question, 0, MAX_CASE_SPLITS);
}

bool ranges_prove(const ranges_t *ranges, linear_t condition) {
  return ranges_refute(ranges, linear_plus(linear_negated(condition), -1), (conditions_t){0});
}

bool ranges_prove_flag(ranges_t *ranges, MlirValue flag, bool truth) {
  conditions_t sufficient = {0};
  if (ranges_conditions(ranges, flag, truth, &sufficient)) {
    for (int i = 0; i < sufficient.count; ++i) {
      if (!ranges_prove(ranges, sufficient.at[i])) return false;
    }
    return true;
  }
  conditions_t otherwise = {0};
  ranges_conditions(ranges, flag, !truth, &otherwise);
  for (int i = 0; i < otherwise.count; ++i) {
    if (ranges_refute(ranges, otherwise.at[i], otherwise)) return true;
  }
  return false;
}
