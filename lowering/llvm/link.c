// LLD is written to be a program: it works on named files, and takes over the process's signals.
#include "lowering/llvm/link.h"

#include <fcntl.h>
#include <llvm-c/Core.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "lowering/llvm/bridge.h"
#include "runtime/error.h"
#include "runtime/temporary.h"

typedef struct {
  struct sigaction actions[NSIG];
  stack_t stack;
} signals_t;

static void save_signals(signals_t *saved) {
  for (int i = 1; i < NSIG; ++i) sigaction(i, NULL, &saved->actions[i]);
  sigaltstack(NULL, &saved->stack);
}

static void restore_signals(const signals_t *saved) {
  for (int i = 1; i < NSIG; ++i) {
    struct sigaction now;
    if (sigaction(i, NULL, &now) == 0 && now.sa_handler != saved->actions[i].sa_handler)
      sigaction(i, &saved->actions[i], NULL);
  }
  sigaltstack(&saved->stack, NULL);
}

static void record_complaint(MlirStringRef message, void *error) {
  error_format(error, "linking failed: %.*s", (int)message.length, message.data);
}

// LLVM installs its handlers once in a process, so the first link is the only one to undo.
static bool run_linker(const char *input, const char *output, td_error_t *error) {
  static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  static bool has_linked;
  signals_t hosts;
  pthread_mutex_lock(&mutex);
  bool is_first = !has_linked;
  if (is_first) save_signals(&hosts);
  bool succeeded = bridge_link_shared(input, output, record_complaint, error);
  if (is_first) restore_signals(&hosts);
  has_linked |= succeeded;
  pthread_mutex_unlock(&mutex);
  return succeeded;
}

static td_status_t link_through(LLVMMemoryBufferRef object, const char *input, const char *output,
                                LLVMMemoryBufferRef *out_linked, td_error_t *error) {
  RETURN_IF_ERROR(
      temporary_file_write(input, LLVMGetBufferStart(object), LLVMGetBufferSize(object), error));
  if (!run_linker(input, output, error)) return TD_IO_ERROR;
  char *message = NULL;
  if (!LLVMCreateMemoryBufferWithContentsOfFile(output, out_linked, &message)) return TD_OK;
  error_format(error, "cannot read %s: %s", output, message);
  LLVMDisposeMessage(message);
  return TD_IO_ERROR;
}

td_status_t link_shared_object(LLVMMemoryBufferRef object, LLVMMemoryBufferRef *out_linked,
                               td_error_t *error) {
  char folder[PATH_MAX], input[64], output[64];
  RETURN_IF_ERROR(temporary_folder_create(folder, error));
  // LLD would take a % in the folder's own path for a pattern.
  int handle = open(folder, O_PATH | O_CLOEXEC);
  (void)snprintf(input, sizeof input, "/proc/self/fd/%d/kernel.o", handle);
  (void)snprintf(output, sizeof output, "/proc/self/fd/%d/kernel.so", handle);
  td_status_t status = link_through(object, input, output, out_linked, error);
  if (status != TD_OK)
    error_format(error, "in the temporary folder %s: %s", folder, error->message);
  unlink(input);
  unlink(output);
  if (handle >= 0) close(handle);
  rmdir(folder);
  return status;
}
