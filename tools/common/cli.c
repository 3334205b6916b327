#include "tools/common/cli.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct invocation_t {
  const cli_tool_t *tool;
  char **arguments;  // Those not yet read; ends in NULL.
  cli_exit_t status;
} invocation_t;

typedef VEC(cli_flag_t) flags_t;

cli_exit_t cli_bad_usage(const char *format, ...) {
  const char *tool = program_invocation_short_name;
  (void)fprintf(stderr, "%s: ", tool);
  va_list args;
  va_start(args, format);
  (void)vfprintf(stderr, format, args);
  va_end(args);
  (void)fprintf(stderr, "\nTry '%s --help'.\n", tool);
  return CLI_BAD_USAGE;
}

cli_exit_t cli_finish(td_status_t status, const td_error_t *error) {
  if (status == TD_OK) return CLI_SUCCESS;
  (void)fflush(stdout);
  (void)fprintf(stderr, "%s: %s\n", program_invocation_short_name, error->message);
  return CLI_FAILURE;
}

static void print_help(arena_t *arena, const cli_tool_t *tool, const flags_t *flags) {
  printf("%s\nFlags:\n", tool->synopsis);
  for (int i = 0; i < flags->count; ++i) {
    const cli_flag_t *flag = &flags->at[i];
    const char *value = flag->value_name ? flag->value_name : "";
    printf("  %-18s %s\n", arena_format(arena, "%s %s", flag->name, value), flag->help);
  }
  printf("\n%s\nTargets%s:\n", tool->epilogue, tool->reads_no_kernel ? "" : " and their stages");
  for (size_t i = 0; td_target_name(i); ++i) {
    printf("  %-11s", td_target_name(i));
    for (size_t j = 0; !tool->reads_no_kernel && td_stage_name(td_target_name(i), j); ++j) {
      printf(" %s", td_stage_name(td_target_name(i), j));
    }
    printf("\n");
  }
  printf("\nExit status: 0 on success, 1 on failure, 2 on bad usage.\n");
}

static cli_exit_t store(arena_t *arena, const cli_flag_t *flag, const char *value) {
  if (flag->text) *flag->text = value;
  if (flag->list) VEC_PUSH(arena, flag->list, value);
  if (!flag->positive) return CLI_SUCCESS;
  char *rest = NULL;
  long number = strtol(value, &rest, 10);
  if (*rest || number < 1 || number > INT32_MAX) {
    return cli_bad_usage("%s needs a positive integer, not '%s'", flag->name, value);
  }
  *flag->positive = (int32_t)number;
  return CLI_SUCCESS;
}

// Reads `argument`, which is "--flag" or "--flag=VALUE", and the value that may follow it.
static cli_exit_t read_flag(arena_t *arena, invocation_t *invocation, const flags_t *flags,
                            const char *argument) {
  size_t length = strcspn(argument, "=");
  const char *value = argument[length] ? argument + length + 1 : NULL;
  for (int i = 0; i < flags->count; ++i) {
    const cli_flag_t *flag = &flags->at[i];
    if (strlen(flag->name) != length || strncmp(flag->name, argument, length) != 0) continue;
    if (flag->is_set) {
      *flag->is_set = true;
      return value ? cli_bad_usage("%s takes no value", flag->name) : CLI_SUCCESS;
    }
    if (!value && *invocation->arguments) value = *invocation->arguments++;
    if (!value || !*value) return cli_bad_usage("%s needs a value", flag->name);
    return store(arena, flag, value);
  }
  return cli_bad_usage("unknown flag '%s'", argument);
}

static cli_exit_t read_arguments(cli_t *cli, invocation_t *invocation, const flags_t *flags) {
  cli_exit_t status = CLI_SUCCESS;
  while (status == CLI_SUCCESS && *invocation->arguments) {
    const char *argument = *invocation->arguments++;
    if (!strcmp(argument, "-h")) argument = "--help";
    if (argument[0] == '-' && argument[1]) {
      status = read_flag(cli->arena, invocation, flags, argument);
    } else if (cli->operand) {
      status = cli_bad_usage("expected one file, got '%s' and '%s'", cli->operand, argument);
    } else {
      cli->operand = argument;
    }
  }
  return status;
}

static void add_flags(arena_t *arena, flags_t *flags, const cli_flag_t *more) {
  for (; more->name; ++more) VEC_PUSH(arena, flags, *more);
}

static cli_exit_t parse_and_run(arena_t *arena, invocation_t *invocation) {
  cli_t cli = {.arena = arena};
  bool wants_help = false, wants_version = false;
  const cli_flag_t for_a_kernel[] = {
      {"--entry", "NAME", "the function to compile, if there are several", .text = &cli.entry},
      {"-O0", NULL, "switch off every optimisation", .is_set = &cli.unoptimized},
      {"--disable", "PASS", "switch off one optimisation; may be repeated", .list = &cli.disabled},
      {"--explain", NULL, "say what was done to each access and loop", .is_set = &cli.explain},
      {NULL},
  };
  const cli_flag_t for_all[] = {
      {"--target", "NAME", "the target, listed below (default: cpu)", .text = &cli.target},
      {"--set", "KEY=VALUE", "a compiler setting; may be repeated", .list = &cli.settings},
      {"--version", NULL, "print the version", .is_set = &wants_version},
      {"--help", NULL, "print this text", .is_set = &wants_help},
      {NULL},
  };
  const cli_tool_t *tool = invocation->tool;
  flags_t flags = {0};
  add_flags(arena, &flags, tool->flags);
  if (!tool->reads_no_kernel) add_flags(arena, &flags, for_a_kernel);
  add_flags(arena, &flags, for_all);

  cli_exit_t status = read_arguments(&cli, invocation, &flags);
  if (status != CLI_SUCCESS) return status;
  if (wants_help) print_help(arena, tool, &flags);
  if (wants_version) printf("tdkit %s\n", td_version());
  if (wants_help || wants_version) return CLI_SUCCESS;
  td_error_t error;
  if (targets_find(cli.target, &error) < 0) return cli_bad_usage("%s", error.message);
  return tool->run(&cli, tool->context);
}

static void run_in_arena(arena_t *arena, void *data) {
  invocation_t *invocation = data;
  invocation->status = parse_and_run(arena, invocation);
}

int cli_main(const cli_tool_t *tool, int argc, char **argv) {
  invocation_t invocation = {.tool = tool, .arguments = argv + (argc > 0)};
  if (arena_run(run_in_arena, &invocation)) return (int)invocation.status;
  return (int)cli_finish(TD_OUT_OF_MEMORY, &(td_error_t){"out of memory"});
}

static cli_list_t settings_of(const cli_t *cli) {
  cli_list_t all = {0};
  for (int i = 0; i < cli->settings.count; ++i) VEC_PUSH(cli->arena, &all, cli->settings.at[i]);
  for (int i = 0; i < cli->disabled.count; ++i) {
    VEC_PUSH(cli->arena, &all, arena_format(cli->arena, "disable=%s", cli->disabled.at[i]));
  }
  if (cli->explain) VEC_PUSH(cli->arena, &all, "explain=1");
  return all;
}

// Prints the warnings, and returns the other lines.
static const char *without_warnings(arena_t *arena, const char *report) {
  char *rest = ARENA_NEW(arena, char, strlen(report) + 1);
  for (char *end = rest; *report;) {
    int length = (int)strcspn(report, "\n");
    length += report[length] == '\n';
    if (!strncmp(report, "warning: ", strlen("warning: "))) {
      (void)fprintf(stderr, "%s: %.*s", program_invocation_short_name, length, report);
    } else {
      end = mempcpy(end, report, length);
    }
    report += length;
  }
  return rest;
}

bool cli_steers_compiler(const cli_t *cli) { return cli->unoptimized || settings_of(cli).count; }

td_status_t cli_compile(const cli_t *cli, const char *path, bytes_t source, const char *stage,
                        bytes_t *out_bytes, const char **out_report, td_error_t *error) {
  cli_list_t settings = settings_of(cli);
  td_compile_options_t options = {
      .size = sizeof options,
      .target = cli->target,
      .optimization = cli->unoptimized ? TD_OPTIMIZE_NONE : TD_OPTIMIZE_FULL,
      .entry = cli->entry,
      .source_name = path,
      .stage = stage,
      .settings = settings.at,
      .setting_count = (size_t)settings.count,
  };
  td_compilation_t *compilation = NULL;
  RETURN_IF_ERROR(td_compile(source.data, source.size, &options, &compilation, error));
  size_t size = 0;
  const void *output = td_compilation_output(compilation, &size);
  *out_bytes = (bytes_t){memcpy(ARENA_NEW(cli->arena, char, size + 1), output, size), size};
  *out_report = without_warnings(cli->arena, td_compilation_report(compilation));
  td_compilation_destroy(compilation);
  return TD_OK;
}
