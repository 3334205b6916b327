// td-run: compiles a kernel, launches it on a case's tensors, and checks or times the result.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/artifact.h"
#include "base/clock.h"
#include "tools/run/compare.h"
#include "tools/run/npy.h"
#include "tools/run/trial.h"

static const char synopsis[] =
    "Usage: td-run CASE.json [--kernel FILE] [--target NAME] [--simulate] [-O0] [--out DIR]\n"
    "       td-run --kernel FILE --grid X,Y,Z --arg VALUE...\n\n"
    "Runs a kernel on the tensors of a case and compares them with the results it expects.\n"
    "On the CPU, tensors lie against guard pages: the case runs once for each end.\n";

static const char epilogue[] =
    "Without a case, give one --arg for each parameter, in order:\n"
    "  1000, 0.5        a scalar\n"
    "  random:512x64    a tensor of that shape: floats from -1 to 1, or integers 0 and 1\n"
    "  values:0,512     a tensor of those values\n"
    "  FILE.npy         a tensor from a file\n\n"
    "Examples:\n"
    "  td-run test/corpus/prefill_descriptor/case.json --target gfx942 --simulate\n"
    "  td-run --kernel add.ttir --grid 4 --arg random:4096 --arg random:4096 --arg 4096 --time\n";

enum { MAX_TIMED_RUNS = 10000, MIN_TIMED_RUNS = 5, TIMING_NANOSECONDS = 500000000 };

typedef struct request_t {
  const char *kernel_path, *out_folder, *grid;
  cli_list_t values;
  bool wants_time;
  td_device_options_t device;
} request_t;

typedef struct session_t {
  cli_t *cli;
  const request_t *request;
  case_t test;
  td_device_t *device;
  td_kernel_t *kernel;
  bool is_repeat;  // Set after the first launch, so that later ones print nothing again.
} session_t;

static void print_line(void *user, const char *line) {
  if (!((const session_t *)user)->is_repeat) puts(line);
}

static void print_counter(void *user, const char *name, int64_t value) {
  (void)user;
  printf("simulated %s: %" PRId64 "\n", name, value);
}

static td_status_t open_device(session_t *session, const char *target, td_error_t *error) {
  td_device_options_t options = session->request->device;
  options.size = sizeof options;
  options.target = target;
  options.print = print_line;
  options.print_user = session;
  return td_device_open(&options, &session->device, error);
}

// An artifact runs on the target it was made for, unless the command line insists on another.
static td_status_t open_device_for(session_t *session, const char *path, bytes_t bytes,
                                   td_error_t *error) {
  artifact_t *artifact = NULL;
  td_status_t status = artifact_parse(bytes.data, bytes.size, &artifact, error);
  if (status != TD_OK) return error_set(error, status, "%s: %s", path, error->message);
  const char *target = session->cli->target;
  status = open_device(session, target ? target : artifact->target, error);
  artifact_destroy(artifact);
  return status;
}

static td_status_t load_kernel(session_t *session, td_error_t *error) {
  cli_t *cli = session->cli;
  const char *path = session->request->kernel_path;
  if (!path) path = file_beside(cli->arena, cli->operand, "kernel.ttir");
  if (!cli->entry) cli->entry = session->test.entry;
  bytes_t bytes;
  RETURN_IF_ERROR(file_read(cli->arena, path, CLI_MAX_TEXT_BYTES, &bytes, error));
  if (!artifact_has_magic(bytes.data, bytes.size)) {
    const char *report = NULL;
    RETURN_IF_ERROR(cli_compile(cli, path, bytes, NULL, &bytes, &report, error));
    if (cli->explain) (void)fputs(report, stdout);
  } else if (cli_steers_compiler(cli)) {
    return REJECT("%s is already compiled, so -O0, --set, --disable and --explain cannot apply",
                  path);
  }
  RETURN_IF_ERROR(open_device_for(session, path, bytes, error));
  return td_kernel_load(session->device, bytes.data, bytes.size, &session->kernel, error);
}

static td_status_t write_tensors(const trial_t *trial, const char *folder, td_error_t *error) {
  RETURN_IF_ERROR(file_make_folder(trial->arena, folder, error));
  for (int i = 0; i < trial->test->tensors.count; ++i) {
    array_t result = trial_result(trial, i);
    const char *name = trial->test->tensors.at[i].name;
    const char *path = arena_format(trial->arena, "%s/%s.npy", folder, name);
    RETURN_IF_ERROR(npy_write(trial->arena, path, &result, error));
  }
  return TD_OK;
}

static td_status_t judge(const trial_t *trial, bool is_quiet, td_error_t *error) {
  const char *failures = "";
  for (int i = 0; i < trial->test->tensors.count; ++i) {
    const case_tensor_t *tensor = &trial->test->tensors.at[i];
    array_t result = trial_result(trial, i);
    verdict_t verdict = compare_tensor(trial->arena, tensor, trial->test->sentinel, &result);
    if (!verdict.passed) {
      failures = arena_format(trial->arena, "%s\n  %s: %s", failures, tensor->name, verdict.text);
    } else if (verdict.text && !is_quiet) {
      printf("%s: %s\n", tensor->name, verdict.text);
    }
  }
  return *failures ? error_set(error, TD_KERNEL_FAILED, "mismatch%s", failures) : TD_OK;
}

static int by_size(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static td_status_t time_launches(const trial_t *trial, td_error_t *error) {
  double *milliseconds = ARENA_NEW(trial->arena, double, MAX_TIMED_RUNS);
  int64_t deadline = clock_now() + TIMING_NANOSECONDS;
  int runs = 0;
  while (runs < MIN_TIMED_RUNS || (runs < MAX_TIMED_RUNS && clock_now() < deadline)) {
    int64_t start = clock_now();
    RETURN_IF_ERROR(trial_launch(trial, error));
    milliseconds[runs++] = (double)(clock_now() - start) * 1e-6;
  }
  qsort(milliseconds, (size_t)runs, sizeof *milliseconds, by_size);
  printf("time: median %.4g ms, fastest %.4g ms, slowest %.4g ms, of %d launches\n",
         milliseconds[runs / 2], milliseconds[0], milliseconds[runs - 1], runs);
  return TD_OK;
}

static td_status_t launch_and_judge(session_t *session, const trial_t *trial, bool is_last,
                                    td_error_t *error) {
  const request_t *request = session->request;
  RETURN_IF_ERROR(trial_launch(trial, error));
  RETURN_IF_ERROR(trial_collect(trial, error));
  if (request->out_folder && !session->is_repeat) {
    RETURN_IF_ERROR(write_tensors(trial, request->out_folder, error));
  }
  RETURN_IF_ERROR(judge(trial, session->is_repeat, error));
  session->is_repeat = true;
  if (!request->wants_time || !is_last) return TD_OK;
  if (!request->device.simulate) return time_launches(trial, error);
  td_device_visit_counters(session->device, print_counter, NULL);
  return TD_OK;
}

static td_status_t run_trial(session_t *session, guard_side_t side, bool *out_is_last,
                             td_error_t *error) {
  trial_t trial = {session->cli->arena, &session->test, session->device, session->kernel};
  *out_is_last = side == GUARD_START || !trial_is_on_host(&trial);
  td_status_t status = trial_prepare(&trial, side, error);
  if (status == TD_OK) status = launch_and_judge(session, &trial, *out_is_last, error);
  trial_release(&trial);
  return status;
}

static td_status_t run_session(session_t *session, td_error_t *error) {
  const cli_t *cli = session->cli;
  const request_t *request = session->request;
  if (cli->operand) {
    bytes_t text;
    RETURN_IF_ERROR(file_read(cli->arena, cli->operand, CLI_MAX_TEXT_BYTES, &text, error));
    RETURN_IF_ERROR(case_parse(cli->arena, cli->operand, text, &session->test, error));
  }
  RETURN_IF_ERROR(load_kernel(session, error));
  if (!cli->operand) {
    RETURN_IF_ERROR(case_from_flags(cli->arena, session->kernel, request->grid, &request->values,
                                    &session->test, error));
  }
  bool is_last = false;
  RETURN_IF_ERROR(run_trial(session, GUARD_END, &is_last, error));
  return is_last ? TD_OK : run_trial(session, GUARD_START, &is_last, error);
}

static bool expects_results(const case_t *test) {
  for (int i = 0; i < test->tensors.count; ++i) {
    if (test->tensors.at[i].expected.data) return true;
  }
  return false;
}

static cli_exit_t run(cli_t *cli, void *context) {
  const request_t *request = context;
  if (cli->operand && (request->grid || request->values.count)) {
    return cli_bad_usage("a case states its own grid and arguments");
  }
  if (!cli->operand && !(request->kernel_path && request->grid)) {
    return cli_bad_usage("name a case file, or give --kernel and --grid");
  }
  session_t session = {.cli = cli, .request = request};
  td_error_t error;
  td_status_t status = run_session(&session, &error);
  const char *target = session.device ? td_device_target(session.device) : NULL;
  td_kernel_destroy(session.kernel);
  td_status_t closed = td_device_close(session.device, status == TD_OK ? &error : NULL);
  if (status == TD_OK && closed == TD_OK) {
    printf("%s on %s%s\n", expects_results(&session.test) ? "passed" : "ran, unchecked,", target,
           request->device.simulate ? " (simulated)" : "");
  }
  return cli_finish(status == TD_OK ? closed : status, &error);
}

int main(int argc, char **argv) {
  request_t request = {0};
  td_device_options_t *device = &request.device;
  const cli_flag_t flags[] = {
      {"--kernel", "FILE", "IR or an artifact (default: kernel.ttir beside the case)",
       .text = &request.kernel_path},
      {"--simulate", NULL, "run a device target on its simulator", .is_set = &device->simulate},
      {"--out", "DIR", "write every tensor as DIR/NAME.npy", .text = &request.out_folder},
      {"--time", NULL, "time the kernel, or print a simulator's counts",
       .is_set = &request.wants_time},
      {"--threads", "N", "CPU threads (default: all)", .positive = &device->threads},
      {"--trace", "FILE", "write a timeline that Perfetto opens", .text = &device->trace_path},
      {"--grid", "X,Y,Z", "without a case: the number of programs", .text = &request.grid},
      {"--arg", "VALUE", "without a case: the next argument", .list = &request.values},
      {NULL},
  };
  return cli_main(&(cli_tool_t){synopsis, epilogue, flags, run, &request}, argc, argv);
}
