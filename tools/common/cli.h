// What the tools share: exit statuses, messages, and the flags that steer the compiler.
#ifndef TDKIT_TOOLS_COMMON_CLI_H
#define TDKIT_TOOLS_COMMON_CLI_H

#include <tdkit/compiler.h>

#include "base/targets.h"
#include "tools/common/files.h"

typedef enum cli_exit_t { CLI_SUCCESS, CLI_FAILURE, CLI_BAD_USAGE } cli_exit_t;

// The largest kernel or case file that the tools read.
enum { CLI_MAX_TEXT_BYTES = 256 << 20 };

typedef VEC(const char *) cli_list_t;

// One flag. Exactly one of the last four fields is set, and receives the flag's value.
typedef struct cli_flag_t {
  const char *name;        // "--target" or "-o".
  const char *value_name;  // For --help.
  const char *help;
  bool *is_set;
  const char **text;
  int32_t *positive;
  cli_list_t *list;
} cli_flag_t;

typedef struct cli_t {
  arena_t *arena;
  const char *operand;  // The one argument that is not a flag, or NULL.
  const char *target, *entry;
  bool unoptimized, explain;
  cli_list_t settings, disabled;
} cli_t;

typedef struct cli_tool_t {
  const char *synopsis, *epilogue;  // Around the flags in --help.
  const cli_flag_t *flags;          // Besides the shared ones; the last has no name.
  cli_exit_t (*run)(cli_t *cli, void *context);
  void *context;
  bool reads_no_kernel;  // Leaves out the flags that steer one compilation.
} cli_tool_t;

// Parses the command line and runs the tool. Returns the exit status.
int cli_main(const cli_tool_t *tool, int argc, char **argv);

__attribute__((format(printf, 1, 2))) cli_exit_t cli_bad_usage(const char *format, ...);

// Prints `error` unless `status` is TD_OK.
cli_exit_t cli_finish(td_status_t status, const td_error_t *error);

// Whether -O0, --set, --disable or --explain was given. They cannot apply to a compiled artifact.
bool cli_steers_compiler(const cli_t *cli);

// Compiles `source`, which came from `path`, as the flags say. A NULL `stage` gives an artifact.
// Warnings are printed, and the rest of the compiler's report is left in `*out_report`.
td_status_t cli_compile(const cli_t *cli, const char *path, bytes_t source, const char *stage,
                        bytes_t *out_bytes, const char **out_report, td_error_t *error);

#endif  // TDKIT_TOOLS_COMMON_CLI_H
