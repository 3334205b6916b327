#include "runtime/ascend/build.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "runtime/temporary.h"

enum { PATH_BYTES = PATH_MAX + 32 };  // A longer path is cut, and then refused by the system.

typedef struct {
  char folder[PATH_MAX];
  char source[PATH_BYTES], library[PATH_BYTES], log[PATH_BYTES];
} files_t;

static const char *setting(const char *variable, const char *otherwise) {
  const char *value = getenv(variable);
  return value && *value ? value : otherwise;
}

const char *ascend_home(void) {
  return setting("ASCEND_HOME_PATH", "/usr/local/Ascend/ascend-toolkit/latest");
}

static td_status_t make_folder(files_t *files, td_error_t *error) {
  RETURN_IF_ERROR(temporary_folder_create(files->folder, error));
  snprintf(files->source, PATH_BYTES, "%s/kernel.cpp", files->folder);
  snprintf(files->library, PATH_BYTES, "%s/kernel.so", files->folder);
  snprintf(files->log, PATH_BYTES, "%s/log", files->folder);
  return TD_OK;
}

static void remove_folder(const files_t *files) {
  unlink(files->source);
  unlink(files->library);
  unlink(files->log);
  rmdir(files->folder);
}

static int start(const char *const *command, const char *log, pid_t *out_child) {
  posix_spawn_file_actions_t actions;
  int code = posix_spawn_file_actions_init(&actions);
  if (code) return code;
  code = posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log, O_WRONLY | O_CREAT, 0600);
  if (!code) code = posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  if (!code) {
    code = posix_spawnp(out_child, command[0], &actions, NULL, (char *const *)command, environ);
  }
  posix_spawn_file_actions_destroy(&actions);
  return code;
}

// A host that ignores SIGCHLD leaves no status to collect; a failure then shows when loading.
static bool succeeds(pid_t child) {
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  return WIFEXITED(status) && WEXITSTATUS(status) == 0;
}

static td_status_t report_failure(const char *compiler, const char *log, td_error_t *error) {
  char output[sizeof error->message] = "";
  FILE *file = fopen(log, "re");
  if (file) {
    output[fread(output, 1, sizeof output - 1, file)] = '\0';
    fclose(file);
  }
  return error_set(error, TD_DEVICE_ERROR, "%s could not build the kernel:\n%s", compiler, output);
}

static td_status_t build(const files_t *files, const char *source, const char *const *command,
                         const char *advice, void **out_library, td_error_t *error) {
  RETURN_IF_ERROR(temporary_file_write(files->source, source, strlen(source), error));
  pid_t child = 0;
  int code = start(command, files->log, &child);
  if (code) {
    return error_set(error, TD_UNAVAILABLE, "cannot run %s (%s): %s", command[0], strerror(code),
                     advice);
  }
  if (!succeeds(child)) return report_failure(command[0], files->log, error);
  void *library = dlopen(files->library, RTLD_NOW | RTLD_LOCAL);
  if (!library) {
    return error_set(error, TD_DEVICE_ERROR, "cannot load what %s built: %s", command[0],
                     dlerror());
  }
  *out_library = library;
  return TD_OK;
}

td_status_t ascend_build_for_device(const char *source, void **out_library, td_error_t *error) {
  char bundled[PATH_BYTES];
  char headers[PATH_BYTES];
  char libraries[PATH_BYTES];
  snprintf(bundled, PATH_BYTES, "%s/bin/bisheng", ascend_home());
  snprintf(headers, PATH_BYTES, "%s/include", setting("PTO_LIB_PATH", ascend_home()));
  snprintf(libraries, PATH_BYTES, "%s/lib64", ascend_home());
  files_t files;
  RETURN_IF_ERROR(make_folder(&files, error));
  // clang-format off
  const char *const command[] = {
      setting("TDKIT_BISHENG", access(bundled, X_OK) == 0 ? bundled : "bisheng"),
      "-std=gnu++17", "-O2", "-fPIC", "-shared", "-w", "-I", headers, "-DMEMORY_BASE",
      "-xcce", "--npu-arch=dav-2201", "-cce-enable-mix",
      "-mllvm", "-cce-aicore-stack-size=0x8000",
      "-mllvm", "-cce-aicore-function-stack-size=0x8000",
      "-mllvm", "-cce-aicore-addr-transform",
      "-mllvm", "-cce-aicore-dcci-insert-for-scalar=false",
      files.source, "-L", libraries, "-lruntime", "-o", files.library, NULL};
  // clang-format on
  td_status_t status = build(&files, source, command,
                             "source CANN's set_env.sh, or set TDKIT_BISHENG", out_library, error);
  remove_folder(&files);
  return status;
}

// -O0, because the kernel's own code only calls into the simulator: optimising it costs more than
// it saves. Signed overflow wraps, as the IR says, and there is no FMA contraction, as on the
// device's scalar unit.
td_status_t ascend_build_for_simulator(const char *source, const char *simulator_path,
                                       void **out_library, td_error_t *error) {
  files_t files;
  RETURN_IF_ERROR(make_folder(&files, error));
  // clang-format off
  const char *const command[] = {
      setting("TDKIT_CXX", "c++"),
      "-std=c++17", "-O0", "-fPIC", "-shared", "-w", "-pipe", "-fwrapv", "-ffp-contract=off",
      "-fno-exceptions", "-fvisibility-inlines-hidden", "-nostdlib",
      files.source, simulator_path, "-lgcc", "-o", files.library, NULL};
  // clang-format on
  td_status_t status =
      build(&files, source, command,
            "the Ascend simulator needs a C++17 compiler, as c++ or named by TDKIT_CXX",
            out_library, error);
  remove_folder(&files);
  return status;
}
