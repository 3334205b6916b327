// What libFuzzer calls, and how a fuzzer tells it of a broken promise.
#ifndef TDKIT_TEST_FUZZ_FUZZ_H
#define TDKIT_TEST_FUZZ_FUZZ_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <tdkit/runtime.h>

// Returns FUZZ_KEEP, or FUZZ_SKIP for an input that must not enter the corpus.
enum { FUZZ_KEEP = 0, FUZZ_SKIP = -1 };
TD_API int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

TD_API size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

static inline void fuzz_require(bool holds, const char *otherwise) {
  if (holds) return;
  (void)fprintf(stderr, "broken promise: %s\n", otherwise);
  abort();
}

// Whether a reader took its input. If not, it must blame the input and say why.
static inline bool fuzz_accepted(td_status_t status, const td_error_t *error) {
  fuzz_require(status != TD_INTERNAL, error->message);
  fuzz_require(status == TD_OK || error->message[0], "a refusal has no message");
  return status == TD_OK;
}

#endif
