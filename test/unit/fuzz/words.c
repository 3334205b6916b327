// A mutator for text. Changing bytes hardly ever gets past a parser, so most changes here keep the
// syntax: a word becomes another of its kind, a number becomes an awkward one, or a line goes.
#include <ctype.h>
#include <string.h>

#include "base/numbers.h"
#include "test/unit/fuzz/fuzz.h"

typedef struct {
  char *bytes;
  size_t size, room;
  unsigned seed;
} input_t;

typedef struct {
  size_t start, length;
} span_t;

enum { MAX_WORD = 64, MAX_TRIES = 200 };

static size_t below(input_t *input, size_t count) { return (size_t)rand_r(&input->seed) % count; }

static bool is_in_number(char c) { return isdigit((unsigned char)c); }
static bool is_in_word(char c) { return isalnum((unsigned char)c) || (c && strchr("%_.@^!", c)); }
static bool is_in_line(char c) { return c != '\n'; }

// A run of characters that all `belong`; empty if none was found.
static span_t pick(input_t *input, bool (*belongs)(char)) {
  for (int i = 0; i < MAX_TRIES; ++i) {
    size_t start = below(input, input->size);
    if (!belongs(input->bytes[start])) continue;
    size_t end = start;
    while (start > 0 && belongs(input->bytes[start - 1])) --start;
    while (end < input->size && belongs(input->bytes[end])) ++end;
    return (span_t){start, end - start};
  }
  return (span_t){0};
}

static void replace(input_t *input, span_t span, const char *text) {
  size_t length = strnlen(text, MAX_WORD), end = span.start + span.length;
  if (input->size - span.length + length > input->room) return;
  memmove(input->bytes + span.start + length, input->bytes + end, input->size - end);
  memcpy(input->bytes + span.start, text, length);
  input->size += length - span.length;
}

static void replace_with(input_t *input, span_t span, const char *source, span_t part) {
  char text[MAX_WORD + 1] = {0};
  memcpy(text, source + part.start, part.length < MAX_WORD ? part.length : MAX_WORD);
  replace(input, span, text);
}

// A size or a type has to change wherever it stands, or the IR no longer verifies.
static void replace_all(input_t *input, span_t span, const char *text) {
  char old[MAX_WORD];
  if (span.length == 0 || span.length > MAX_WORD) return;
  memcpy(old, input->bytes + span.start, span.length);
  for (size_t end = input->size; end >= span.length; --end) {
    size_t start = end - span.length;
    if (memcmp(input->bytes + start, old, span.length) != 0) continue;
    bool is_whole =
        (end == input->size || !is_in_number(input->bytes[end])) &&
        (start == 0 || !is_in_word(input->bytes[start - 1]) || input->bytes[start - 1] == 'x');
    if (!is_whole) continue;
    replace(input, (span_t){start, span.length}, text);
    end = start + 1;
  }
}

static void change_number(input_t *input) {
  static const char *const numbers[] = {"0",
                                        "1",
                                        "2",
                                        "3",
                                        "5",
                                        "7",
                                        "17",
                                        "33",
                                        "64",
                                        "1000",
                                        "4096",
                                        "65536",
                                        "-1",
                                        "2147483647",
                                        "-2147483648",
                                        "4294967296",
                                        "9223372036854775807",
                                        "-9223372036854775808"};
  const char *number = numbers[below(input, COUNT_OF(numbers))];
  (below(input, 2) ? replace : replace_all)(input, pick(input, is_in_number), number);
}

static void change_type(input_t *input) {
  static const char *const types[] = {"i1",  "i8",   "i16", "i32", "i64",
                                      "f16", "bf16", "f32", "f64", "f8E5M2"};
  for (int i = 0; i < MAX_TRIES; ++i) {
    const char *old = types[below(input, COUNT_OF(types))];
    const char *found = memmem(input->bytes, input->size, old, strlen(old));
    if (!found) continue;
    replace_all(input, (span_t){(size_t)(found - input->bytes), strlen(old)},
                types[below(input, COUNT_OF(types))]);
    return;
  }
}

// Words of a kind begin alike: "%x" and "%y", "arith.addi" and "arith.muli".
static void change_word(input_t *input) {
  span_t word = pick(input, is_in_word);
  for (int i = 0; i < MAX_TRIES; ++i) {
    span_t other = pick(input, is_in_word);
    if (other.start == word.start || input->bytes[other.start] != input->bytes[word.start])
      continue;
    replace_with(input, word, input->bytes, other);
    return;
  }
}

// Ops of a family take the same operands, so this reaches ops that no seed has.
static void change_op(input_t *input) {
  static const char *const families[] = {
      "arith.addi arith.subi arith.muli arith.divsi arith.divui arith.remsi arith.remui "
      "arith.minsi arith.minui arith.maxsi arith.maxui arith.andi arith.ori arith.xori arith.shli "
      "arith.shrsi arith.shrui",
      "arith.addf arith.subf arith.mulf arith.divf arith.remf arith.minimumf arith.maximumf "
      "arith.minnumf arith.maxnumf math.copysign math.powf math.atan2",
      "arith.negf math.absf math.sqrt math.rsqrt math.cbrt math.floor math.ceil math.trunc "
      "math.round math.roundeven math.exp math.exp2 math.expm1 math.log math.log2 math.log1p "
      "math.sin math.cos math.tanh math.erf",
      "math.absi math.ctlz math.cttz math.ctpop",
      "arith.extsi arith.extui arith.sitofp arith.uitofp arith.bitcast",
      "arith.trunci arith.truncf arith.fptosi arith.fptoui",
  };
  for (int i = 0; i < MAX_TRIES; ++i) {
    span_t word = pick(input, is_in_word);
    const char *family = families[below(input, COUNT_OF(families))];
    input_t members = {(char *)family, strlen(family), .seed = input->seed};
    if (word.length <= strlen("arith.") ||
        !memmem(family, members.size, input->bytes + word.start, word.length))
      continue;
    replace_with(input, word, family, pick(&members, is_in_word));
    return;
  }
}

static void drop_line(input_t *input) { replace(input, pick(input, is_in_line), ""); }

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed) {
  static void (*const changes[])(input_t *) = {
      change_number, change_number, change_type, change_word, change_word, change_op, drop_line};
  input_t input = {(char *)data, size, room, seed};
  size_t choice = below(&input, COUNT_OF(changes) + 1);
  if (size == 0 || choice == COUNT_OF(changes)) return LLVMFuzzerMutate(data, size, room);
  changes[choice](&input);
  return input.size;
}
