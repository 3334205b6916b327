#include "td_kernels/host/files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "runtime/error.h"

uint64_t files_hash(const void *bytes, size_t size) { return XXH64(bytes, size, 0); }

bool files_cache_root(text_t *path) {
  static const char *const choices[][2] = {
      {"TDKIT_CACHE_DIR", ""}, {"XDG_CACHE_HOME", "/tdkit"}, {"HOME", "/.cache/tdkit"}};
  for (size_t i = 0; i < sizeof choices / sizeof *choices; ++i) {
    const char *directory = secure_getenv(choices[i][0]);
    if (!directory || !*directory) continue;
    text_printf(path, "%s%s", directory, choices[i][1]);
    return true;
  }
  return false;
}

typedef struct {
  char text[64];
} header_t;

static header_t header_for(file_format_t format, const text_t *contents) {
  header_t header;
  (void)snprintf(header.text, sizeof header.text, "tdkit %s %d %016" PRIx64 "\n", format.name,
                 format.version, files_hash(text_string(contents), contents->size));
  return header;
}

bool files_read(file_format_t format, const text_t *path, text_t *contents) {
  FILE *file = path->failed ? NULL : fopen(path->data, "rbe");
  if (!file) return false;
  header_t header;
  bool has_header = fgets(header.text, sizeof header.text, file);
  char chunk[4096];
  while (has_header && !feof(file) && !ferror(file) && !contents->failed)
    text_append(contents, chunk, fread(chunk, 1, sizeof chunk, file));
  (void)fclose(file);
  return has_header && !contents->failed &&
         strcmp(header.text, header_for(format, contents).text) == 0;
}

// Failures show when the file is opened.
static void make_parents(char *path) {
  for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
    *slash = '\0';
    mkdir(path, 0777);
    *slash = '/';
  }
}

static bool write_record(file_format_t format, const char *path, const text_t *contents) {
  FILE *file = fopen(path, "wbe");
  if (!file) return false;
  bool written = fputs(header_for(format, contents).text, file) >= 0 &&
                 fwrite(contents->data, 1, contents->size, file) == contents->size;
  return fclose(file) == 0 && written;
}

td_status_t files_write(file_format_t format, const text_t *path, const text_t *contents,
                        td_error_t *error) {
  // Machines that share a directory could pick one draft name; the checksum then catches the mix.
  text_t draft = {0};
  text_printf(&draft, "%s.%d.draft", text_string(path), gettid());
  td_status_t status = TD_OK;
  if (path->failed || contents->failed || draft.failed) {
    status = error_out_of_memory(error);
  } else {
    make_parents(draft.data);
    if (!write_record(format, draft.data, contents) || rename(draft.data, path->data) != 0) {
      status = error_set(error, TD_IO_ERROR, "cannot write %s: %s", path->data, strerror(errno));
      unlink(draft.data);
    }
  }
  text_free(&draft);
  return status;
}
