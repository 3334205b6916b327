// td-compile: a kernel's IR in, an artifact or one of its stages out.
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/artifact.h"
#include "tools/common/cli.h"

static const char synopsis[] =
    "Usage: td-compile KERNEL [--target NAME] -o FILE\n"
    "       td-compile KERNEL [--target NAME] --emit STAGE [-o FILE]\n"
    "       td-compile KERNEL [--target NAME] --explain\n\n"
    "Compiles KERNEL, a file of Triton IR or td IR ('-' for standard input), into an artifact\n"
    "that the runtime loads, and reports the resources it needs. No device is needed.\n";

static const char epilogue[] =
    "Examples:\n"
    "  td-compile kernel.ttir -o kernel.tdk\n"
    "  td-compile kernel.ttir --target gfx942 --emit hsaco -o kernel.hsaco\n";

typedef struct request_t {
  const char *output, *stage;
} request_t;

static td_status_t compile(const cli_t *cli, const request_t *request, td_error_t *error) {
  bytes_t source, result;
  const char *report = NULL;
  RETURN_IF_ERROR(file_read(cli->arena, cli->operand, CLI_MAX_TEXT_BYTES, &source, error));
  if (artifact_has_magic(source.data, source.size)) {
    return REJECT("%s is already compiled", cli->operand);
  }
  RETURN_IF_ERROR(cli_compile(cli, cli->operand, source, request->stage, &result, &report, error));

  bool to_stdout = request->output && !strcmp(request->output, "-");
  if (to_stdout && isatty(STDOUT_FILENO) && memchr(result.data, '\0', result.size)) {
    return REJECT("the output is binary: name a file with -o");
  }
  if (request->output) RETURN_IF_ERROR(file_write(request->output, &result, 1, error));
  (void)fputs(report, to_stdout ? stderr : stdout);
  return TD_OK;
}

// The library does not list its passes, so it is asked to stop an empty kernel there.
static bool can_stop_at(const char *target, const char *name) {
  for (size_t i = 0; td_stage_name(target, i); ++i) {
    if (!strcmp(td_stage_name(target, i), name)) return true;
  }
  static const char empty[] = "func.func @empty() { return }";
  td_compile_options_t options = {.size = sizeof options, .target = target, .stage = name};
  td_compilation_t *compilation = NULL;
  td_status_t status = td_compile(empty, strlen(empty), &options, &compilation, NULL);
  td_compilation_destroy(compilation);
  return status != TD_INVALID_ARGUMENT;
}

static cli_exit_t run(cli_t *cli, void *context) {
  request_t *request = context;
  const char *target = cli->target ? cli->target : TARGET_CPU;
  if (!cli->operand) return cli_bad_usage("name a kernel file");
  if (request->stage && !can_stop_at(target, request->stage)) {
    return cli_bad_usage("target %s has no stage '%s'", target, request->stage);
  }
  if (request->stage && !request->output) request->output = "-";
  if (!request->output && !cli->explain) return cli_bad_usage("give -o, --emit or --explain");
  td_error_t error;
  return cli_finish(compile(cli, request, &error), &error);
}

int main(int argc, char **argv) {
  request_t request = {0};
  const cli_flag_t flags[] = {
      {"-o", "FILE", "where to write ('-' for standard output)", .text = &request.output},
      {"--emit", "STAGE", "print a stage, listed below, or the IR after a pass",
       .text = &request.stage},
      {NULL},
  };
  return cli_main(&(cli_tool_t){synopsis, epilogue, flags, run, &request}, argc, argv);
}
