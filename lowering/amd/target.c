// The AMD target: its pipeline, and its last step, to a code object.

#include "base/hip_contract.h"
#include "lowering/amd/passes.h"
#include "lowering/amd/resources.h"
#include "lowering/amd/scalar_unit.h"
#include "lowering/llvm/codegen.h"
#include "lowering/llvm/to_llvm.h"
#include "lowering/transforms/passes.h"
#include "lowering/transforms/pipeline_loops.h"

static const pipeline_step_t PIPELINE[] = {
    {&pass_batch_trips, .is_optimisation = true},
    {&pass_amd_legalize},
    {&pass_amd_order_programs, .is_optimisation = true},
    {&pass_unsign_divisions, .is_optimisation = true},
    {&pass_amd_plan_accesses},
    {&pass_amd_prefetch, .is_optimisation = true},
    {&pass_pipeline_loops},
    {&pass_amd_check_spans},
    {&pass_hoist_limits},
    {&pass_count_trips},
    {&pass_canonicalize},
    {&pass_cse},
    {&pass_amd_widen_gathers, .is_optimisation = true},
    {&pass_amd_assign_layouts},
    {&pass_amd_schedule, .is_optimisation = true},
    {&pass_amd_skip_unit_scales, .is_optimisation = true},
    {&pass_amd_retire_waves, .is_optimisation = true},
    {&pass_amd_allocate_shared},
    {&pass_amd_insert_barriers, .stage = "layouts"},
    {&pass_amd_check_size},
    {&pass_amd_distribute},
    {&pass_amd_share_reciprocals, .is_optimisation = true},
    {&pass_amd_pair_floats, .is_optimisation = true},
    {&pass_amd_expand_math, .stage = "threads"},
    {&pass_amd_check_size},
    {&pass_amd_cut_long_code},
    {.list = to_llvm_pipeline},
    {0},
};

static const char *const FORMATS[] = {"llvm", "asm", "hsaco", NULL};

// The code is already unrolled and vectorised as we want it. These only tidy up.
static const char LLVM_PASSES[] =
    "function(early-cse,simplifycfg,instcombine<no-verify-fixpoint>,lower-expect,"
    "loop-mssa(loop-rotate,licm),early-cse,simplifycfg,adce),amdgpu-attributor";

// LLVM's optimisations whose time grows with the square of a kernel's length, however short its
// blocks are. Only kernels far longer than attention do without them.
static const char *const QUADRATIC_PASSES[] = {"slsr", "nary-reassociate", "si-form-memory-clauses",
                                               NULL};
enum { MANY_OPS = 1 << 14, MANY_BLOCKS = 256 };

static bool is_long(MlirOperation kernel) {
  int64_t blocks = 0;
  int64_t length = 0;
  for (MlirBlock block = ir_body(kernel, 0); IR_EXISTS(block);
       block = mlirBlockGetNextInRegion(block)) {
    IR_FOR_EACH_OP(op, block) { length += !ir_is(op, OP_LLVM_MLIR_CONSTANT); }
    ++blocks;
  }
  return length > MANY_OPS || blocks > MANY_BLOCKS;
}

static MlirOperation kernel_in(MlirOperation module) {
  MlirOperation op = mlirBlockGetFirstOperation(ir_body(module, 0));
  while (!ir_is(op, OP_LLVM_FUNC)) op = mlirOperationGetNextInBlock(op);
  return op;
}

static void describe_kernel(pass_t *pass, const amd_config_t *config, MlirOperation module,
                            int waves_per_simd) {
  MlirOperation kernel = kernel_in(module);
  ir_builder_t b = ir_builder_before(pass->arena, kernel);
  int threads = config->waves * AMD_LANES;
  const char *attributes = arena_format(pass->arena,
                                        "[[\"amdgpu-flat-work-group-size\", \"%d,%d\"],"
                                        " [\"amdgpu-waves-per-eu\", \"%d\"],"
                                        " [\"uniform-work-group-size\", \"true\"]]",
                                        threads, threads, waves_per_simd);
  ir_set_attr(kernel, "passthrough", ir_parse_attr(&b, attributes));
}

static bool compile(const amd_config_t *config, MlirOperation module, llvm_output_t output,
                    text_t *code) {
  llvm_machine_t machine = {"amdgcn-amd-amdhsa", config->chip->name, "", LLVM_PASSES,
                            .finish = amd_keep_comparisons_scalar};
  if (is_long(kernel_in(module))) machine.omitted = QUADRATIC_PASSES;
  return llvm_compile(module, &machine, output, code);
}

// Two waves on a SIMD hide each other's waits, but spills cost more than that gains.
static bool compile_code_object(pass_t *pass, const amd_config_t *config, MlirOperation module,
                                text_t *code, amd_resources_t *used) {
  int fewest = (int)max64(config->waves_per_simd, ceil_div(config->waves, config->chip->simds));
  bool two_may_fit = ir_int_attr(module, AMD_REGISTERS, 0) < config->chip->registers / 2;
  for (int waves = config->waves_per_simd || !two_may_fit ? fewest : (int)max64(fewest, 2);;
       --waves) {
    describe_kernel(pass, config, module, waves);
    if (!compile(config, module, LLVM_OUTPUT_SHARED_OBJECT, code)) return false;
    *used = amd_resources_of(config, *code);
    if (used->spilled_registers == 0 || waves == fewest) return true;
  }
}

static void describe_artifact(pass_t *pass, const amd_config_t *config, MlirOperation module,
                              artifact_t *artifact) {
  artifact->setting_count = 2;
  artifact_setting_t *settings =
      ARENA_NEW(pass->arena, artifact_setting_t, artifact->setting_count);
  settings[0] = (artifact_setting_t){HIP_SETTING_THREADS, config->waves * AMD_LANES};
  settings[1] = (artifact_setting_t){HIP_SETTING_TAKES_ORIGIN, 1};
  artifact->settings = settings;

  MlirAttribute list = ir_attr(module, AMD_CHECKS);
  intptr_t count = mlirArrayAttrGetNumElements(list);
  artifact_check_t *checks = ARENA_NEW(pass->arena, artifact_check_t, count);
  for (intptr_t i = 0; i < count; ++i) {
    MlirAttribute check = mlirArrayAttrGetElement(list, i);
    ir_source_t source = ir_source(mlirLocationFromAttribute(mlirArrayAttrGetElement(check, 0)));
    checks[i] = (artifact_check_t){source.file, source.line,
                                   mlirStringAttrGetValue(mlirArrayAttrGetElement(check, 1)).data};
  }
  artifact->checks = checks;
  artifact->check_count = (size_t)count;
}

static bool emit(pass_t *pass, MlirOperation module, const char *format, text_t *code,
                 artifact_t *artifact) {
  amd_config_t config = amd_config(pass);
  amd_resources_t used;
  if (!compile_code_object(pass, &config, module, code, &used)) return false;
  llvm_output_t output = llvm_output_named(format);
  if (output != LLVM_OUTPUT_SHARED_OBJECT && !compile(&config, module, output, code)) return false;

  pass_report(pass,
              "%s: %d waves, %d vector and %d scalar registers, %d bytes of LDS, occupancy %d, "
              "%d spills (%d bytes of scratch)",
              config.chip->name, config.waves, used.vector_registers, used.scalar_registers,
              used.lds_bytes, used.occupancy, used.spilled_registers, used.scratch_bytes);
  describe_artifact(pass, &config, module, artifact);
  return true;
}

const target_t amd_target = {TARGET_AMD, amd_options, PIPELINE, FORMATS, emit};
