// LLD works only on named files, so it gets /proc/self/fd names for a memory file and a pipe. The
// output is a pipe because, given a regular file, LLD installs signal handlers in the host process
// to delete it on a crash, and never frees its record of that file.
#include "lowering/llvm/link.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"
#include "lowering/llvm/bridge.h"

typedef struct {
  int object;
  int pipe[2];
  // An eventfd that says LLD has finished. The pipe's end of file cannot say so: a child that the
  // host forks meanwhile would hold the pipe open.
  int is_done;
  text_t *linked;
} channels_t;

static void *collect_output(void *data) {
  const channels_t *channels = data;
  struct pollfd sources[] = {{channels->pipe[0], POLLIN}, {channels->is_done, POLLIN}};
  for (bool is_done = false; !is_done;) {
    is_done = poll(sources, 2, -1) > 0 && sources[1].revents;
    char chunk[4096];
    for (ssize_t size = 0; (size = read(channels->pipe[0], chunk, sizeof chunk)) > 0;)
      text_append(channels->linked, chunk, (size_t)size);
  }
  return NULL;
}

static td_status_t cannot(const char *action, int cause, td_error_t *error) {
  return error_set(error, TD_IO_ERROR, "cannot %s for the linker: %s", action, strerror(cause));
}

static td_status_t write_object(int file, const char *bytes, size_t size, td_error_t *error) {
  for (size_t done = 0; done < size;) {
    ssize_t written = write(file, bytes + done, size - done);
    if (written < 0) return cannot("write the code", errno, error);
    done += (size_t)written;
  }
  return TD_OK;
}

static void record_complaint(MlirStringRef message, void *error) {
  error_format(error, "linking failed: %.*s", (int)message.length, message.data);
}

static td_status_t run_linker(channels_t *channels, td_error_t *error) {
  char input[32], output[32];
  (void)snprintf(input, sizeof input, "/proc/self/fd/%d", channels->object);
  (void)snprintf(output, sizeof output, "/proc/self/fd/%d", channels->pipe[1]);
  pthread_t collector;
  int cause = pthread_create(&collector, NULL, collect_output, channels);
  if (cause) return cannot("start a thread", cause, error);
  bool succeeded = bridge_link_shared(input, output, record_complaint, error);
  eventfd_write(channels->is_done, 1);
  pthread_join(collector, NULL);
  if (!succeeded) return TD_IO_ERROR;
  return channels->linked->failed ? error_out_of_memory(error) : TD_OK;
}

td_status_t link_shared_object(const void *object, size_t size, text_t *linked, td_error_t *error) {
  channels_t channels = {.object = memfd_create("tdkit-object", MFD_CLOEXEC),
                         .pipe = {-1, -1},
                         .is_done = eventfd(0, EFD_CLOEXEC),
                         .linked = linked};
  // Only our reads are non-blocking: LLD opens the pipe again by name, without that flag.
  bool is_open = channels.object >= 0 && channels.is_done >= 0 &&
                 pipe2(channels.pipe, O_CLOEXEC | O_NONBLOCK) == 0;
  td_status_t status = is_open ? write_object(channels.object, object, size, error)
                               : cannot("open files", errno, error);
  if (status == TD_OK) status = run_linker(&channels, error);
  const int files[] = {channels.object, channels.pipe[0], channels.pipe[1], channels.is_done};
  for (size_t i = 0; i < sizeof files / sizeof *files; ++i)
    if (files[i] >= 0) close(files[i]);
  return status;
}
