#include "runtime/cpu/loader.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "runtime/vendor.h"

enum { PATH_BYTES = 192 };

static bool write_all(int file, const char *bytes, size_t size) {
  while (size) {
    ssize_t written = write(file, bytes, size);
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) return false;
    bytes += written;
    size -= (size_t)written;
  }
  return true;
}

// dlopen caches libraries by path, and /proc/self/fd/N recurs once the file is closed, so a new
// kernel would get an old one's code. Keeping each file open would cap the number of kernels.
// Instead the path is made unique: it spells the file's inode number in binary, with "./" for 1 and
// "/" for 0, neither of which changes where it leads.
static bool unique_path(int file, char path[PATH_BYTES]) {
  struct stat info;
  if (fstat(file, &info)) return false;
  char *end = stpcpy(path, "/proc/self/fd/");
  for (uint64_t bits = info.st_ino; bits; bits >>= 1) end = stpcpy(end, bits & 1 ? "./" : "/");
  return snprintf(end, PATH_BYTES - (size_t)(end - path), "%d", file) > 0;
}

static td_status_t open_library(const artifact_t *artifact, void **out_library, td_error_t *error) {
  char path[PATH_BYTES];
  td_status_t status = TD_OK;
  int file = memfd_create("tdkit-kernel", MFD_CLOEXEC);
  if (file >= 0 && write_all(file, artifact->code, artifact->code_bytes) &&
      unique_path(file, path)) {
    *out_library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!*out_library) status = error_set(error, TD_BAD_ARTIFACT, "%s", dlerror());
  } else {
    status = error_set(error, TD_IO_ERROR, "%s", strerror(errno));
  }
  if (file >= 0) close(file);
  return status;
}

td_status_t loader_load(void *state, const artifact_t *artifact, void **out_code,
                        td_error_t *error) {
  cpu_features_t missing = artifact->cpu_features & ~cpu_features_of_host();
  if (missing) {
    return error_set(error, TD_UNSUPPORTED,
                     "kernel '%s' was compiled for features that this CPU lacks: %s",
                     artifact->entry, cpu_features_format(missing, "").text);
  }
  loaded_code_t *code = calloc(1, sizeof *code);
  if (!code) return error_out_of_memory(error);
  td_status_t status = open_library(artifact, &code->library, error);
  if (status == TD_OK &&
      vendor_resolve(code->library, TD_ABI_CPU_ENTRY, (void *)&code->entry, error) != TD_OK) {
    status = TD_BAD_ARTIFACT;
  }
  if (status != TD_OK) {
    loader_unload(state, code);
    return error_set(error, status, "cannot load the code of kernel '%s': %s", artifact->entry,
                     error ? error->message : "");
  }
  *out_code = code;
  return TD_OK;
}

void loader_unload(void *state, void *loaded) {
  (void)state;
  loaded_code_t *code = loaded;
  if (code->library) dlclose(code->library);
  free(code);
}
