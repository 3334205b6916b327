// run_mapped ARTIFACT X Y Z ARG...: launches an artifact with the runtime alone, so that it can be
// built for another architecture. An ARG is a number, or the absolute path of a file, which is
// mapped into memory and so keeps what the kernel writes.
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <tdkit/runtime.h>

enum { FIRST_ARG = 5, MAX_ARGS = 64 };

static void *map_file(const char *path, size_t *out_size) {
  struct stat status;
  int file = open(path, O_RDWR);
  if (file < 0 || fstat(file, &status) != 0) {
    perror(path);
    exit(1);
  }
  *out_size = (size_t)status.st_size;
  return mmap(NULL, *out_size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
}

static td_arg_t parse_arg(const char *text) {
  size_t size = 0;
  if (text[0] == '/') return td_arg_pointer(map_file(text, &size), TD_DTYPE_ANY);
  return strchr(text, '.') ? td_arg_float(strtod(text, NULL)) : td_arg_int(strtoll(text, NULL, 10));
}

int main(int argc, char **argv) {
  if (argc < FIRST_ARG || argc > FIRST_ARG + MAX_ARGS) return 2;
  td_grid_t grid = {strtol(argv[2], NULL, 10), strtol(argv[3], NULL, 10),
                    strtol(argv[4], NULL, 10)};
  td_arg_t args[MAX_ARGS];
  for (int i = FIRST_ARG; i < argc; ++i) args[i - FIRST_ARG] = parse_arg(argv[i]);

  size_t size = 0;
  const void *artifact = map_file(argv[1], &size);
  td_device_t *device = NULL;
  td_kernel_t *kernel = NULL;
  td_error_t error;
  if (td_device_open(NULL, &device, &error) ||
      td_kernel_load(device, artifact, size, &kernel, &error) ||
      td_kernel_launch(kernel, NULL, grid, args, (size_t)(argc - FIRST_ARG), &error)) {
    (void)fprintf(stderr, "%s\n", error.message);
    return 1;
  }
  td_kernel_destroy(kernel);
  return td_device_close(device, NULL) != TD_OK;
}
