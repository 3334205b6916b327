// Any bytes are refused, or are an artifact that survives being written and read again. Its code
// is not loaded: that is machine code, which the runtime trusts.
#include "base/artifact.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "test/unit/fuzz/fuzz.h"

enum { CHECKSUM_OFFSET = 16, HEADER_BYTES = 24 };

// No mutation would get past the checksum by chance.
static void mend_checksum(uint8_t *bytes, size_t size) {
  if (size < HEADER_BYTES) return;
  uint64_t checksum = XXH64(bytes + HEADER_BYTES, size - HEADER_BYTES, 0);
  memcpy(bytes + CHECKSUM_OFFSET, &checksum, sizeof checksum);
}

static void write_and_read(const artifact_t *artifact) {
  void *bytes = NULL;
  size_t size = 0;
  artifact_t *again = NULL;
  td_error_t error = {0};
  fuzz_require(artifact_serialize(artifact, &bytes, &size, &error) == TD_OK, error.message);
  fuzz_require(artifact_parse(bytes, size, &again, &error) == TD_OK, error.message);
  fuzz_require(strcmp(again->entry, artifact->entry) == 0 &&
                   again->param_count == artifact->param_count &&
                   again->code_bytes == artifact->code_bytes &&
                   memcmp(again->code, artifact->code, again->code_bytes) == 0,
               "the artifact changed on its way through a file");
  artifact_destroy(again);
  free(bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  uint8_t *bytes = malloc(size ? size : 1);
  if (!bytes) return FUZZ_SKIP;
  mend_checksum(memcpy(bytes, data, size), size);
  artifact_t *artifact = NULL;
  td_error_t error = {0};
  if (fuzz_accepted(artifact_parse(bytes, size, &artifact, &error), &error))
    write_and_read(artifact);
  artifact_destroy(artifact);
  free(bytes);
  return FUZZ_KEEP;
}
