// The ascend910b target: from the middle layer to PTO-ISA C++ for one cube and two vector cores.
#include "lowering/ascend/machine.h"
#include "lowering/ascend/passes.h"
#include "lowering/transforms/passes.h"

// From the tensors of one strip to all the buffers that td-ascend-place must find room for. These
// steps run in every trial too, so each must be a function pass that always runs and cannot fail.
static const pipeline_step_t buffer_steps[] = {
    {&pass_ascend_flatten},
    {&pass_ascend_vectorize},
    {&pass_ascend_interleave, .stage = "cores"},
    {&pass_count_trips},
    {&pass_ascend_bufferize},
    {&pass_ascend_coalesce},
    {&pass_ascend_loop_strips},
    {&pass_ascend_rotate},
    {0},
};

int64_t ascend_trial_bytes(const pass_t *pass, MlirOperation copy) {
  pass_settings_t quiet = *pass->settings;
  quiet.report = NULL;
  for (const pipeline_step_t *step = buffer_steps; step->pass; ++step)
    step->pass->on_function(&(pass_t){pass->arena, &quiet}, copy);
  return ascend_ub_bytes(pass->arena, copy);
}

static const pipeline_step_t pipeline[] = {
    {&pass_ascend_assume_rows, .is_optimisation = true},
    {&pass_ascend_deal_programs, .is_optimisation = true},
    {&pass_split_guards, .is_optimisation = true},
    {.list = clean_up_pipeline},
    {&pass_sink_guards, .is_optimisation = true},
    {&pass_ascend_batch_trips, .is_optimisation = true},
    {&pass_simplify_peaks, .is_optimisation = true},
    // No CSE: a tensor that two axes of one size came to share would keep both from being cut.
    {&pass_canonicalize, .is_optimisation = true},
    {&pass_ascend_legalize},
    {&pass_ascend_flatten_masks, .is_optimisation = true},
    {&pass_ascend_split_dots},
    {&pass_ascend_assign_cores},
    {&pass_ascend_order_memory},
    {&pass_ascend_rematerialize},
    {&pass_ascend_cut_stages, .stage = "stages"},
    {&pass_ascend_build_rings},
    {&pass_ascend_skew, .is_optimisation = true},
    {&pass_ascend_separate_cores},
    {&pass_ascend_split_rows},  // Chooses its strips by trials of the next list.
    {.list = buffer_steps},
    {&pass_ascend_place},
    {&pass_canonicalize},
    {&pass_ascend_synchronize},
    {&pass_cse},
    {&pass_hoist_limits},
    {&pass_canonicalize, .stage = "buffers"},
    {0},
};

static const option_info_t options[] = {
    {"lookahead", "Trips by which a loop's early stages run ahead (default: up to 3)", 0, 7},
    {"ring-depth", "Slots in each ring between cores (default: as needed, at least 4)", 1,
     ASCEND_MAX_FLAG_COUNT},
    {"release-period", "Ring slots that are freed with one signal (default: 1)", 1,
     ASCEND_MAX_FLAG_COUNT},
    {"copies", "On-chip copies of each buffer between two pipes, where they fit (default: 2)", 1,
     ASCEND_QUEUE_EVENTS},
    {"strip-bytes", "The size to cut tensors down to in UB (default: the largest that fits)", 32,
     INT64_C(192) * KIB},
    {0},
};

static const char *const formats[] = {"pto", NULL};

const target_t ascend_target = {TARGET_ASCEND, options, pipeline, formats, ascend_emit};
