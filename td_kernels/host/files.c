#include "td_kernels/host/files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/hash.h"
#include "base/thread_id.h"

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

static td_status_t read_all(const char *path, text_t *bytes, td_error_t *error) {
  FILE *file = fopen(path, "rbe");
  if (!file && errno == ENOENT) return error_set(error, TD_UNAVAILABLE, "%s is missing", path);
  char chunk[4096];
  while (file && !feof(file) && !ferror(file) && !bytes->failed)
    text_append(bytes, chunk, fread(chunk, 1, sizeof chunk, file));
  td_status_t status = bytes->failed ? error_out_of_memory(error) : TD_OK;
  if (!file || ferror(file))
    status = error_set(error, TD_IO_ERROR, "cannot read %s: %s", path, strerror(errno));
  if (file) (void)fclose(file);
  return status;
}

static td_status_t open_record(file_format_t format, const char *path, const text_t *bytes,
                               text_t *contents, td_error_t *error) {
  const char *at = text_string(bytes), *end = at + bytes->size;
  at += text_byte_order_mark(at, bytes->size);
  char start[32];
  int length = snprintf(start, sizeof start, "tdkit %s ", format.name);
  if (strncmp(at, start, length) != 0)
    return error_set(error, TD_BAD_ARTIFACT, "%s is damaged: it does not start with '%s'", path,
                     start);
  char *rest = NULL;
  long version = strtol(at + length, &rest, 10);
  if (version > format.version)
    return error_set(error, TD_UNSUPPORTED,
                     "%s has format %ld, but this library reads format %d: it needs a newer tdkit",
                     path, version, format.version);
  uint64_t checksum = strtoull(rest, &rest, 16);
  rest += strcspn(rest, "\r\n");
  if (rest < end) text_append(contents, rest + 1, end - rest - 1);
  if (format.restore) format.restore(contents);
  if (contents->failed) return error_out_of_memory(error);
  if (version > 0 && checksum == hash_bytes(text_string(contents), contents->size)) return TD_OK;
  return error_set(error, TD_BAD_ARTIFACT, "%s is damaged or was edited: its checksum is wrong",
                   path);
}

td_status_t files_read(file_format_t format, const text_t *path, text_t *contents,
                       td_error_t *error) {
  if (path->failed) return error_out_of_memory(error);
  text_t bytes = {0};
  td_status_t status = read_all(path->data, &bytes, error);
  if (status == TD_OK) status = open_record(format, path->data, &bytes, contents, error);
  text_free(&bytes);
  return status;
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
  bool written = fprintf(file, "tdkit %s %d %016" PRIx64 "\n", format.name, format.version,
                         hash_bytes(text_string(contents), contents->size)) > 0 &&
                 fwrite(contents->data, 1, contents->size, file) == contents->size;
  return fclose(file) == 0 && written;
}

td_status_t files_write(file_format_t format, const text_t *path, const text_t *contents,
                        td_error_t *error) {
  // Writes a temporary file and renames it. Two machines that share a directory could pick the same
  // temporary name; the checksum then catches the mixed contents.
  text_t draft = {0};
  text_printf(&draft, "%s.%d.draft", text_string(path), thread_id());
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
