// Makes an artifact of a handwritten PTO-ISA kernel, so that the baseline and the simulator's tests
// take the same way through the runtime as compiled kernels. It is not installed.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/artifact.h"
#include "runtime/ascend/acl.h"

enum { FIRST_PARAM = 3, MAX_PARAMS = 32 };

static const char usage[] =
    "Usage: wrap-pto NAME WORKSPACE_BYTES [TYPE | *TYPE]... < SOURCE > ARTIFACT\n"
    "The source defines " ACL_LAUNCH_SYMBOL ".\n";

static bool parse_param(const char *text, td_param_t *param) {
  bool is_pointer = *text == '*';
  for (td_dtype_t dtype = TD_DTYPE_I1; td_dtype_name(dtype); ++dtype) {
    if (strcmp(text + is_pointer, td_dtype_name(dtype)) != 0) continue;
    *param = (td_param_t){text, is_pointer ? TD_KIND_POINTER : TD_KIND_SCALAR, dtype};
    if (is_pointer) param->access = TD_ACCESS_READ_WRITE;
    return true;
  }
  return false;
}

int main(int argc, char **argv) {
  td_param_t params[MAX_PARAMS];
  int count = argc - FIRST_PARAM;
  bool ok = count >= 0 && count <= MAX_PARAMS;
  for (int i = 0; ok && i < count; ++i) ok = parse_param(argv[FIRST_PARAM + i], &params[i]);
  char *source = NULL;
  size_t capacity = 0;
  ssize_t length = ok ? getdelim(&source, &capacity, '\0', stdin) : -1;
  if (length < 0) {
    fputs(usage, stderr);
    free(source);
    return 2;
  }
  const artifact_t artifact = {.target = "ascend910b",
                               .entry = argv[1],
                               .workspace_bytes = strtoull(argv[2], NULL, 10),
                               .params = params,
                               .param_count = count,
                               .code = source,
                               .code_bytes = length};
  void *bytes = NULL;
  size_t size = 0;
  ok = artifact_serialize(&artifact, &bytes, &size, NULL) == TD_OK &&
       fwrite(bytes, 1, size, stdout) == size && fflush(stdout) == 0;
  if (!ok) fputs("wrap-pto: cannot write the artifact\n", stderr);
  free(bytes);
  free(source);
  return !ok;
}
