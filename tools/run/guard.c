#include "tools/run/guard.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/numbers.h"

// The guard is wide so that an access some rows outside does not land in the next tensor.
enum { GUARD_BYTES = 16 << 20, ALIGNMENT = 16, FILLER = 0xff };

td_status_t guard_allocate(const char *name, size_t bytes, guard_side_t side, guarded_t *out_buffer,
                           td_error_t *error) {
  size_t page_bytes = (size_t)round_up((int64_t)bytes, sysconf(_SC_PAGESIZE));
  size_t total = page_bytes + (2 * (size_t)GUARD_BYTES);
  char *mapping = mmap(NULL, total, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED ||
      mprotect(mapping + GUARD_BYTES, page_bytes, PROT_READ | PROT_WRITE)) {
    error_format(error, "cannot map %zu bytes for tensor '%s': %s", bytes, name, strerror(errno));
    if (mapping != MAP_FAILED) munmap(mapping, total);
    return TD_OUT_OF_MEMORY;
  }
  char *pages = memset(mapping + GUARD_BYTES, FILLER, page_bytes);
  size_t offset = side == GUARD_START ? 0 : (page_bytes - bytes) / ALIGNMENT * ALIGNMENT;
  *out_buffer = (guarded_t){name, pages + offset, bytes, pages, page_bytes};
  return TD_OK;
}

void guard_free(guarded_t *buffer) {
  if (!buffer->pages) return;
  munmap(buffer->pages - GUARD_BYTES, buffer->page_bytes + (2 * (size_t)GUARD_BYTES));
  *buffer = (guarded_t){0};
}

static const char *first_written(const char *begin, const char *end) {
  for (; begin < end; ++begin) {
    if ((unsigned char)*begin != FILLER) return begin;
  }
  return NULL;
}

td_status_t guard_check(const guarded_t *buffer, td_error_t *error) {
  const char *stray = first_written(buffer->pages, buffer->data);
  if (!stray)
    stray = first_written(buffer->data + buffer->bytes, buffer->pages + buffer->page_bytes);
  if (!stray) return TD_OK;
  return error_set(error, TD_KERNEL_FAILED,
                   "stray write at byte %td of tensor '%s', which has %zu bytes",
                   stray - buffer->data, buffer->name, buffer->bytes);
}

static const guarded_t *watched;
static int watched_count;

// The fault is in a kernel, which holds none of libc's locks, so formatting a message is safe.
static void report_fault(int signal_number, siginfo_t *info, void *context) {
  (void)signal_number, (void)context;
  static atomic_flag is_reported = ATOMIC_FLAG_INIT;
  while (atomic_flag_test_and_set(&is_reported)) pause();
  for (int i = 0; i < watched_count; ++i) {
    intptr_t offset = (intptr_t)info->si_addr - (intptr_t)watched[i].data;
    intptr_t from_pages = (intptr_t)info->si_addr - (intptr_t)watched[i].pages;
    if (from_pages < -GUARD_BYTES || from_pages >= (intptr_t)watched[i].page_bytes + GUARD_BYTES) {
      continue;
    }
    dprintf(STDERR_FILENO, "td-run: stray access at byte %td of tensor '%s', which has %zu bytes\n",
            offset, watched[i].name, watched[i].bytes);
    _exit(EXIT_FAILURE);
  }
  dprintf(STDERR_FILENO, "td-run: stray access at %p, far from any tensor\n", info->si_addr);
  _exit(EXIT_FAILURE);
}

void guard_watch(const guarded_t *buffers, int count) {
  watched = buffers;
  watched_count = count;
  struct sigaction action = {.sa_flags = SA_SIGINFO};
  action.sa_sigaction = report_fault;
  if (!count) action = (struct sigaction){0};
  sigaction(SIGSEGV, &action, NULL);
}
