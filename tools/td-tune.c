// td-tune: finds the best tiles and target settings for a call of the kernel library.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "td_kernels/host/library.h"
#include "td_kernels/host/tiles.h"
#include "tools/tune/search.h"

static const char synopsis[] =
    "Usage: td-tune attention|backward|gemm [FLAGS]\n"
    "Searches tile sizes and target settings for one call of the kernel library, and stores the\n"
    "winners under TDKIT_CACHE_DIR, where the library finds them.\n";

static const char epilogue[] =
    "A device's candidates are timed; a simulator's are ranked by its estimate of cycles. Each is\n"
    "first checked against the CPU's result. --set KEY=A,B gives a setting's values to try, in\n"
    "place of the target's usual ones. Up to 16 queries are decode, which is tuned apart.\n"
    "  td-tune attention --dtype bf16 --heads 32 --kv-heads 8 --causal\n"
    "  td-tune gemm --target gfx942 --simulate --m 256 --n 256 --k 512 --set waves=4,8\n";

static const char *const call_names[] = {"attention", "backward", "gemm"};

typedef struct {
  workload_shape_t shape;
  const char *dtype;
  bool simulate, dry_run, print_ir;
  int32_t max_trials;
} request_t;

// A device with a library and the workload on it.
typedef struct {
  td_device_t *device;
  td_library_t *library;
  workload_t workload;
} bench_t;

static td_status_t bench_open(arena_t *arena, td_device_options_t device,
                              const workload_shape_t *shape, bench_t *bench, td_error_t *error) {
  td_library_options_t options = {.size = sizeof options, .compiler = td_kernel_compiler()};
  device.size = sizeof device;
  RETURN_IF_ERROR(td_device_open(&device, &bench->device, error));
  RETURN_IF_ERROR(td_library_open(bench->device, &options, &bench->library, error));
  RETURN_IF_ERROR(workload_create(arena, bench->library, shape, &bench->workload, error));
  return workload_run(&bench->workload, bench->library, error);
}

static void bench_close(bench_t *bench) {
  workload_destroy(&bench->workload);
  td_library_close(bench->library);
  td_device_close(bench->device, NULL);
}

static td_status_t print_ir(const td_library_t *library, const loaded_t *loaded,
                            td_error_t *error) {
  void *ir = NULL;
  RETURN_IF_ERROR(
      library->compiler->write_ir(library->profile, &loaded->variant, &loaded->tiles, &ir, error));
  printf("// %s\n%s", variant_text(&loaded->variant).text, (const char *)ir);
  free(ir);
  return TD_OK;
}

static td_status_t store(const profile_t *profile, const variant_t *variant, const tiles_t *tiles,
                         td_error_t *error) {
  RETURN_IF_ERROR(tiles_write_tuned(profile, variant, tiles, error));
  text_t path = {0};
  tiles_tuned_path(profile, variant, &path);
  printf("stored in %s\n", text_string(&path));
  text_free(&path);
  return TD_OK;
}

// The library never prints, and silently falls back to its default tiles.
static void warn_of_unread_tiles(const profile_t *profile, const variant_t *variant) {
  td_error_t error;
  td_status_t status = tiles_read_tuned(profile, variant, &(tiles_t){0}, &error);
  if (status != TD_OK && status != TD_UNAVAILABLE)
    (void)fprintf(stderr, "td-tune: warning: %s. The default tiles are used.\n", error.message);
}

static td_status_t tune(const request_t *request, search_t search, const td_library_t *library,
                        td_error_t *error) {
  bool saw_wrong_result = false;
  for (const loaded_t *loaded = library->loaded; loaded; loaded = loaded->next) {
    if (request->shape.call == CALL_BACKWARD && loaded->variant.kernel == KERNEL_FORWARD) continue;
    warn_of_unread_tiles(library->profile, &loaded->variant);
    if (request->print_ir) {
      RETURN_IF_ERROR(print_ir(library, loaded, error));
      continue;
    }
    printf("%s on %s%s\n", variant_kernel_names[loaded->variant.kernel], library->profile->target,
           search.is_simulated ? ", simulated" : "");
    search.variant = &loaded->variant;
    search.start = loaded->tiles;
    tiles_t best;
    RETURN_IF_ERROR(search_run(&search, &best, &saw_wrong_result, error));
    tiles_t fitted = tiles_fit(library->profile, search.variant, best);
    printf("best: %s\n", search_describe(search.arena, &fitted));
    if (!request->dry_run) RETURN_IF_ERROR(store(library->profile, search.variant, &best, error));
  }
  return saw_wrong_result ? error_set(error, TD_INTERNAL, "a candidate gave a wrong result")
                          : TD_OK;
}

static void default_to(int32_t *size, int32_t fallback) {
  if (!*size) *size = fallback;
}

// A simulator gets a smaller problem, since it runs a thousand times slower.
static void complete_shape(workload_shape_t *s, bool is_simulated) {
  int32_t length = is_simulated ? 512 : 2048;
  default_to(&s->batch, 1);
  default_to(&s->heads, is_simulated ? 1 : 8);
  default_to(&s->kv_heads, s->heads);
  default_to(&s->keys, (int32_t)max64(length, s->queries));
  default_to(&s->queries, s->keys);
  default_to(&s->head_size, 128);
  default_to(&s->value_size, s->head_size);
  default_to(&s->m, length / 2);
  default_to(&s->n, length / 2);
  default_to(&s->k, length / 2);
}

static bool has_sizes_of_another_call(const workload_shape_t *s) {
  if (s->call != CALL_GEMM) return s->m || s->n || s->k;
  return s->heads || s->kv_heads || s->keys || s->queries || s->head_size || s->value_size ||
         s->page_size || s->causal;
}

static bool is_choice(const char *setting) {
  const char *equals = strchr(setting, '=');
  return equals && equals[1] && !strchr(setting, ' ');
}

static cli_exit_t read_request(cli_t *cli, request_t *request) {
  workload_shape_t *shape = &request->shape;
  while (shape->call <= CALL_GEMM &&
         (!cli->operand || strcmp(cli->operand, call_names[shape->call]) != 0))
    ++shape->call;
  if (shape->call > CALL_GEMM)
    return cli_bad_usage("name what to tune: attention, backward or gemm");
  if (has_sizes_of_another_call(shape))
    return cli_bad_usage("gemm's shape is --batch, --m, --n and --k; the rest is attention's");
  if (!cli->target) cli->target = TARGET_CPU;
  if (!request->dtype) request->dtype = strcmp(cli->target, TARGET_CPU) == 0 ? "f32" : "f16";
  for (td_dtype_t dtype = TD_DTYPE_F16; dtype <= TD_DTYPE_F32; ++dtype)
    if (strcmp(request->dtype, td_dtype_name(dtype)) == 0) shape->dtype = dtype;
  if (!shape->dtype) return cli_bad_usage("--dtype is f32, f16 or bf16, not '%s'", request->dtype);
  complete_shape(shape, request->simulate);

  for (int i = 0; i < cli->settings.count; ++i)
    if (!is_choice(cli->settings.at[i]))
      return cli_bad_usage("--set needs KEY=VALUE[,VALUE...], not '%s'", cli->settings.at[i]);
  if (cli->settings.count) return CLI_SUCCESS;
  const char *const *choices = TARGETS[targets_find(cli->target, NULL)].tuning;
  for (; *choices; ++choices) VEC_PUSH(cli->arena, &cli->settings, *choices);
  return CLI_SUCCESS;
}

static cli_exit_t run(cli_t *cli, void *context) {
  request_t *request = context;
  cli_exit_t usage = read_request(cli, request);
  if (usage != CLI_SUCCESS) return usage;
  td_error_t error;
  bench_t reference = {0};
  bench_t bench = {0};
  td_device_options_t device = {.target = cli->target, .simulate = request->simulate};
  td_status_t status = bench_open(cli->arena, device, &request->shape, &bench, &error);
  if (status == TD_OK)
    status = bench_open(cli->arena, (td_device_options_t){0}, &request->shape, &reference, &error);
  search_t search = {cli->arena,
                     &bench.workload,
                     &reference.workload,
                     request->simulate && strcmp(cli->target, TARGET_CPU) != 0,
                     .settings = cli->settings,
                     .max_trials = request->max_trials};
  if (status == TD_OK) status = tune(request, search, bench.library, &error);
  bench_close(&bench);
  bench_close(&reference);
  return cli_finish(status, &error);
}

int main(int argc, char **argv) {
  request_t r = {.max_trials = 64};
  workload_shape_t *s = &r.shape;
  const cli_flag_t flags[] = {
      {"--dtype", "TYPE", "f32, f16 or bf16 (default: f32 on the CPU, else f16)", .text = &r.dtype},
      {"--batch", "N", "sequences or matrices (default: 1)", .positive = &s->batch},
      {"--heads", "N", "query heads (default: 8; simulated, 1)", .positive = &s->heads},
      {"--kv-heads", "N", "key and value heads (default: as many)", .positive = &s->kv_heads},
      {"--keys", "N", "keys in a sequence (default: 2048; simulated, 512)", .positive = &s->keys},
      {"--queries", "N", "queries in a sequence (default: as many)", .positive = &s->queries},
      {"--head-size", "N", "of queries and keys (default: 128)", .positive = &s->head_size},
      {"--value-size", "N", "of values (default: the same)", .positive = &s->value_size},
      {"--page-size", "N", "keep the keys in pages of this size", .positive = &s->page_size},
      {"--causal", NULL, "hide later keys", .is_set = &s->causal},
      {"--m", "N", "GEMM's rows (default: 1024; simulated, 256)", .positive = &s->m},
      {"--n", "N", "GEMM's columns, likewise", .positive = &s->n},
      {"--k", "N", "GEMM's depth, likewise", .positive = &s->k},
      {"--simulate", NULL, "use the target's simulator", .is_set = &r.simulate},
      {"--trials", "N", "the most candidates for a kernel (default: 64)",
       .positive = &r.max_trials},
      {"--dry-run", NULL, "store nothing", .is_set = &r.dry_run},
      {"--print-ir", NULL, "print the td IR of the call's kernels instead", .is_set = &r.print_ir},
      {NULL},
  };
  return cli_main(&(cli_tool_t){synopsis, epilogue, flags, run, &r, .reads_no_kernel = true}, argc,
                  argv);
}
