#include "tools/common/files.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static td_status_t cannot(const char *verb, const char *path, td_error_t *error) {
  return error_set(error, TD_IO_ERROR, "cannot %s %s: %s", verb, path, strerror(errno));
}

static td_status_t read_stream(arena_t *arena, FILE *file, const char *path, size_t limit,
                               bytes_t *out_bytes, td_error_t *error) {
  struct stat info;
  size_t expected = !fstat(fileno(file), &info) && S_ISREG(info.st_mode) ? info.st_size : 0;
  bytes_t bytes = {"", 0};
  // A pipe has no size, so grow until a read comes up short.
  for (size_t room = expected + 4096; expected <= limit && bytes.size <= limit; room *= 2) {
    char *data = ARENA_NEW(arena, char, room + 1);
    memcpy(data, bytes.data, bytes.size);
    bytes = (bytes_t){data, bytes.size + fread(data + bytes.size, 1, room - bytes.size, file)};
    if (ferror(file)) return cannot("read", path, error);
    if (feof(file)) break;
  }
  if (expected > limit || bytes.size > limit) {
    return error_set(error, TD_UNSUPPORTED, "%s is larger than the limit of %zu MiB", path,
                     limit >> 20);
  }
  *out_bytes = bytes;
  return TD_OK;
}

td_status_t file_read(arena_t *arena, const char *path, size_t limit, bytes_t *out_bytes,
                      td_error_t *error) {
  if (!strcmp(path, "-")) {
    return read_stream(arena, stdin, "standard input", limit, out_bytes, error);
  }
  FILE *file = fopen(path, "rb");
  if (!file) return cannot("read", path, error);
  td_status_t status = read_stream(arena, file, path, limit, out_bytes, error);
  (void)fclose(file);
  return status;
}

static bool write_parts(FILE *file, const bytes_t *parts, int part_count) {
  for (int i = 0; i < part_count; ++i) {
    if (fwrite(parts[i].data, 1, parts[i].size, file) != parts[i].size) return false;
  }
  return !fflush(file);
}

static bool write_new(const char *path, const bytes_t *parts, int part_count) {
  FILE *file = fopen(path, "wb");
  if (!file) return false;
  bool is_written = write_parts(file, parts, part_count);
  return !fclose(file) && is_written;
}

static bool replace(const char *path, const bytes_t *parts, int part_count) {
  char resolved[PATH_MAX], partial[PATH_MAX + 32];
  if (realpath(path, resolved)) path = resolved;  // A symbolic link stays one.
  (void)snprintf(partial, sizeof partial, "%s.%d.partial", path, getpid());
  if (write_new(partial, parts, part_count) && !rename(partial, path)) return true;
  int cause = errno;
  unlink(partial);
  errno = cause;
  return false;
}

td_status_t file_write(const char *path, const bytes_t *parts, int part_count, td_error_t *error) {
  if (!strcmp(path, "-")) {
    return write_parts(stdout, parts, part_count) ? TD_OK : cannot("write", "the output", error);
  }
  struct stat info;
  bool is_special = !stat(path, &info) && !S_ISREG(info.st_mode);  // A pipe, or /dev/null.
  bool is_written = (is_special ? write_new : replace)(path, parts, part_count);
  return is_written ? TD_OK : cannot("write", path, error);
}

td_status_t file_make_folder(arena_t *arena, const char *path, td_error_t *error) {
  char *prefix = arena_format(arena, "%s/", path);
  for (char *slash = strchr(prefix + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
    *slash = '\0';
    if (mkdir(prefix, 0777) && errno != EEXIST) return cannot("create", prefix, error);
    *slash = '/';
  }
  return TD_OK;
}

const char *file_beside(arena_t *arena, const char *origin, const char *name) {
  const char *slash = strrchr(origin, '/');
  if (!slash || name[0] == '/') return name;
  return arena_format(arena, "%.*s/%s", (int)(slash - origin), origin, name);
}
