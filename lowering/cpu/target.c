// The CPU target: its options, its pipeline, and its last step, to a shared object.

#include "lowering/cpu/machine.h"
#include "lowering/cpu/passes.h"
#include "lowering/llvm/codegen.h"
#include "lowering/llvm/to_llvm.h"
#include "lowering/transforms/passes.h"

static const option_info_t OPTIONS[] = {
    {"cpu", "The instruction set, such as avx2 or neon; host by default"},
    {"check", "Fail the launch at an access outside the buffers passed in", 0, 1},
    {"lanes", "f32 lanes in a vector, if not the CPU's own number", 2, 32},
    {"registers", "Vector registers, if not the CPU's own number", 8, 32},
    {"panel", "Rows that go through a chain of dots together", 1, 4096},
    {"contract", "Whether a product and a sum may become one FMA", 0, 1},
    {"prefetch", "Whether loops with dots fetch their next blocks ahead", 0, 1},
    {"piece", "Ops in each function of a kernel that is over ten times as long", 1, 1 << 24},
    {"bf16-dot", "Whether dots may use bf16 instructions, which flush subnormals", 0, 1},
    {0},
};

static const pipeline_step_t PIPELINE[] = {
    {&pass_batch_trips, .is_optimisation = true},
    {&pass_check_accesses},
    {&pass_cpu_trim_tiles, .is_optimisation = true},
    {&pass_cpu_widen_floats},
    {&pass_cpu_skip_roundings, .is_optimisation = true},
    {&pass_find_runs, .is_optimisation = true},
    {&pass_canonicalize, .is_optimisation = true},
    {&pass_cpu_bound_stores, .is_optimisation = true},
    {&pass_cpu_stream_dots, .is_optimisation = true},
    {&pass_cpu_widen_factors},
    {&pass_canonicalize},
    {&pass_cse},
    {&pass_cpu_mask_dots, .is_optimisation = true},
    {&pass_cpu_fuse_elementwise, .is_optimisation = true},
    {&pass_cpu_assign_lanes, .is_optimisation = true},
    {&pass_cpu_pack_factors},
    {&pass_cpu_insert_transposes, .is_optimisation = true},
    {&pass_cpu_fuse_panels, .is_optimisation = true, .stage = "schedule"},
    {&pass_count_trips},
    {&pass_cpu_bufferize},
    {&pass_cpu_plan_dots},
    {&pass_cpu_skip_padding, .is_optimisation = true},
    {&pass_cpu_limit_buffers, .is_optimisation = true},
    {&pass_cpu_read_in_place, .is_optimisation = true},
    {&pass_cpu_cut_chunks, .is_optimisation = true},
    {&pass_cpu_prefetch},
    {&pass_cpu_prefetch_along},
    {&pass_cpu_place_scratch, .stage = "storage"},
    {&pass_cpu_vectorize, .stage = "vector"},
    {&pass_cpu_outline, .is_optimisation = true},
    {.list = to_llvm_pipeline},
    {&pass_cpu_return_on_failure},
    {0},
};

static const char *const FORMATS[] = {"llvm", "asm", NULL};

// The loops are already as we want them. These only tidy up, and none invents a library call.
static const char LLVM_PASSES[] =
    "function(lower-expect,early-cse,simplifycfg,instcombine<no-verify-fixpoint>,"
    "loop(loop-rotate),loop-mssa(licm),early-cse,simplifycfg)";

static bool emit(pass_t *pass, MlirOperation module, const char *format, text_t *code,
                 artifact_t *artifact) {
  cpu_machine_t machine;
  if (!cpu_machine_of(pass, module, &machine)) return false;
  cpu_features_text_t features = cpu_features_format(machine.features & ~CPU_ARCHITECTURES, "+");
  llvm_machine_t llvm = {machine.triple, machine.llvm_cpu, features.text, LLVM_PASSES};

  if (!llvm_compile(module, &llvm, llvm_output_named(format), code)) return false;
  static const artifact_setting_t checked = {ARTIFACT_CHECKED, 1};
  artifact->settings = &checked;
  artifact->setting_count = (size_t)pass_int_option(pass->settings, "check", 0);
  artifact->cpu_features = machine.features;
  artifact->scratch_bytes = (uint64_t)ir_int_attr(module, CPU_SCRATCH_BYTES, 0);
  return true;
}

const target_t cpu_target = {TARGET_CPU, OPTIONS, PIPELINE, FORMATS, emit};
