// The frame of the emitted file: the prelude, a function for each kind of core, the kernel that
// calls them, and the C function that launches it.
#include "lowering/ascend/emit/emit.h"

#include <ctype.h>
#include <inttypes.h>

static const char prelude[] = {
#include "lowering/ascend/prelude.inc"
    0};

// Only letters, digits and underscores, so that no name can break out of the source.
static const char *identifier(const emitter_t *e, const char *prefix, const char *name) {
  char *text = FORMAT(e, "%s%s", prefix, name);
  for (char *c = text; *c; ++c)
    if ((unsigned char)*c > 127 || !isalnum((unsigned char)*c)) *c = '_';
  return text;
}

static const char *parameter_name(const emitter_t *e, int index) {
  const char *name = ir_parameter_name(e->function, index);
  return name ? identifier(e, FORMAT(e, "a%d_", index), name) : FORMAT(e, "a%d", index);
}

// How the kernel's parameters are listed: in a signature, in a call, or read from the launch's
// slots.
typedef enum { DECLARE, FORWARD, UNPACK } list_t;

// Narrow floats cross to the device as their bits.
static const char *parameter(const emitter_t *e, int index, list_t list, bool as_bits) {
  MlirType type = ir_type(ir_argument(ir_body(e->function, 0), index));
  bool is_narrow = ir_is_float(type) && ir_bits(type) == 16;
  const char *spelled = is_narrow && as_bits ? "uint16_t" : cxx_type(e, type);
  const char *name = parameter_name(e, index);
  if (list == DECLARE) return FORMAT(e, "%s %s", spelled, name);
  if (list == FORWARD) return is_narrow ? FORMAT(e, "bit_cast<%s>(%s)", spelled, name) : name;
  if (ir_is_ptr(type)) return FORMAT(e, "(%s)slots[%d]", spelled, index);
  return FORMAT(e, "argument<%s>(slots, %d)", spelled, index);
}

static void emit_list(emitter_t *e, const char *head, list_t list, bool as_bits, const char *tail) {
  static const char *const addresses[] = {
      [DECLARE] = "Pointer<uint8_t> workspace, Pointer<uint32_t> status",
      [FORWARD] = "workspace, status",
      [UNPACK] = "(Pointer<uint8_t>)workspace, (Pointer<uint32_t>)status"};
  static const char *const grid[] = {[DECLARE] = "int32_t grid_x, int32_t grid_y, int32_t grid_z",
                                     [FORWARD] = "grid_x, grid_y, grid_z",
                                     [UNPACK] = "grid[0], grid[1], grid[2]"};
  enum { PER_LINE = 4 };
  text_printf(e->out, "%s\n      %s,\n      %s", head, addresses[list], grid[list]);
  for (int i = 0; i < ir_argument_count(ir_body(e->function, 0)); ++i)
    text_printf(e->out, ",%s%s", i % PER_LINE ? " " : "\n      ", parameter(e, i, list, as_bits));
  text_printf(e->out, "%s\n", tail);
}

// Where a ring begins in a block's workspace.
static int64_t ring_start(MlirOperation function, int ring) {
  int64_t bytes = 0;
  for (int i = 0; i < ring && ascend_has_rings(function); ++i)
    bytes += ir_array_at(ir_attr(function, ASCEND_RING_BYTES), i);
  return bytes * ir_int_attr(function, ASCEND_RING_DEPTH, 0);
}

// After the rings, each vector core has an area for the strips that it spills. The vector cores'
// function is the module's first.
static int64_t spill_bytes(MlirOperation function) {
  MlirOperation first = mlirBlockGetFirstOperation(mlirOperationGetBlock(function));
  return ir_int_attr(first, ASCEND_SPILL_BYTES, 0);
}

static int64_t workspace_bytes(MlirOperation function) {
  return ring_start(function, ASCEND_RINGS) + (ASCEND_VECTOR_CORES * spill_bytes(function));
}

typedef VEC(const char *) names_t;

static const char *ring_type(const emitter_t *e, int ring, bool sends) {
  if (ring == ASCEND_MAILBOX) return "Mailbox";
  const char *sizes =
      FORMAT(e, "%d, %d, %" PRId64, (int)ir_int_attr(e->function, ASCEND_RING_DEPTH, 1),
             (int)ir_int_attr(e->function, ASCEND_RELEASE_PERIOD, 1),
             ir_array_at(ir_attr(e->function, ASCEND_RING_BYTES), ring));
  if (!sends) return FORMAT(e, "Receiver<%d, %s>", ring, sizes);
  return FORMAT(e, "Sender<%d, PIPE_%s, %s>", ring, ascend_on_cube(e->function) ? "FIX" : "MTE3",
                sizes);
}

static void open_rings(emitter_t *e, names_t *to_close) {
  for (int ring = 0; ring < ASCEND_RINGS; ++ring) {
    int64_t start = ring_start(e->function, ring);
    if (ring_start(e->function, ring + 1) == start) continue;
    bool sends =
        ring != ASCEND_MAILBOX && ascend_on_cube(e->function) == (ring < ASCEND_RINGS_EACH_WAY);
    cxx_line(e, "%s ring%d{workspace + get_block_idx() * int64_t{%" PRId64 "} + %" PRId64 "};",
             ring_type(e, ring, sends), ring, workspace_bytes(e->function), start);
    if (sends) VEC_PUSH(e->pass->arena, to_close, FORMAT(e, "ring%d", ring));
  }
  if (!ascend_on_cube(e->function) && spill_bytes(e->function))
    cxx_line(e,
             "Mailbox ring%d{workspace + get_block_idx() * int64_t{%" PRId64 "} + %" PRId64
             " + get_subblockid() * int64_t{%" PRId64 "}};",
             ASCEND_SPILL_AREA, workspace_bytes(e->function), ring_start(e->function, ASCEND_RINGS),
             spill_bytes(e->function));
}

static void open_queues(emitter_t *e, names_t *to_close) {
  map_t opened = {e->pass->arena};
  VEC_FOR_EACH(op, ir_collect(e->pass->arena, e->function, OP_TILE_ACQUIRE)) {
    const queue_info_t *queue = ascend_queue_of(op);
    if (map_get(&opened, queue)) continue;
    map_set(&opened, queue, queue);
    cxx_line(e, "Queue<PIPE_%s, PIPE_%s, %d, %d, 0x%" PRIx64 ", %" PRId64 "> %s;  // In %s.",
             ascend_pipe_names[queue->producer], ascend_pipe_names[queue->consumer],
             queue->first_event, (int)ir_int_attr(op, ASCEND_SLOTS, 1),
             ir_int_attr(op, ASCEND_ADDRESS, 0), ir_int_attr(op, ASCEND_SLOT_BYTES, 0), queue->name,
             ascend_memories[queue->memory].name);
    cxx_line(e, "%s.open();", queue->name);
    VEC_PUSH(e->pass->arena, to_close, queue->name);
  }
}

static const char *core_macro(MlirOperation function) {
  return ascend_on_cube(function) ? "__DAV_CUBE__" : "__DAV_VEC__";
}

static const char *core_function(MlirOperation function) {
  return ascend_on_cube(function) ? "run_cube" : "run_vector";
}

static bool emit_core(emitter_t *e) {
  MlirBlock body = ir_body(e->function, 0);
  for (int i = 0; i < ir_argument_count(body); ++i)
    map_set(&e->names, ir_argument(body, i).ptr, parameter_name(e, i));
  e->next_name = 0;
  e->can_fail = ir_collect(e->pass->arena, e->function, OP_TD_ASSERT).count > 0;
  cxx_line(e, "\n#if defined(%s)", core_macro(e->function));
  emit_list(e, FORMAT(e, "AICORE inline void %s(", core_function(e->function)), DECLARE, false,
            ") {");
  ++e->depth;
  if (!ascend_on_cube(e->function)) cxx_line(e, "set_mask_norm();\n  set_vector_mask(-1, -1);");
  cxx_line(e, "set_atomic_none();");
  if (e->can_fail) cxx_line(e, "bool ok = true;");
  names_t to_close = {0};
  open_rings(e, &to_close);
  open_queues(e, &to_close);
  if (!cxx_block(e, body)) return false;
  for (int i = 0; i < to_close.count; ++i) cxx_line(e, "%s.close();", to_close.at[i]);
  cxx_line(e, "pipe_barrier(PIPE_ALL);");
  --e->depth;
  cxx_line(e, "}\n#endif");
  return true;
}

static void emit_entries(emitter_t *e, ir_ops_t functions, const char *kernel) {
  cxx_line(e, "\n}  // namespace\n");
  emit_list(e, FORMAT(e, "extern \"C\" __global__ AICORE void %s(uint64_t ffts,", kernel), DECLARE,
            true, ") {");
  cxx_line(e, "  set_ffts_base_addr(ffts);");
  for (int i = 0; i < functions.count; ++i) {
    cxx_line(e, "#if defined(%s)", core_macro(functions.at[i]));
    emit_list(e, FORMAT(e, "  %s(", core_function(functions.at[i])), FORWARD, false, ");");
    cxx_line(e, "#endif");
  }
  cxx_line(e,
           "}\n\n"
           "// Returns 0, or the error of rtGetC2cCtrlAddr. Each block needs %" PRId64
           " bytes of workspace.\n"
           "extern \"C\" int td_ascend_launch(uint32_t blocks, void *stream, void *workspace, "
           "void *status,\n"
           "                                const int32_t grid[3], const uint64_t *slots) {\n"
           "  uint64_t ffts = 0;\n"
           "  uint32_t length = 0;\n"
           "  if (const int error = rtGetC2cCtrlAddr(&ffts, &length)) return error;",
           workspace_bytes(e->function));
  emit_list(e, FORMAT(e, "  %s<<<blocks, nullptr, stream>>>(ffts,", kernel), UNPACK, true, ");");
  cxx_line(e, "  return 0;\n}");
}

static void describe(const emitter_t *e, artifact_t *artifact) {
  artifact_setting_t *setting = ARENA_NEW(e->pass->arena, artifact_setting_t, 1);
  *setting = (artifact_setting_t){"programs_per_block",
                                  ascend_has_rings(e->function) ? 1 : ASCEND_VECTOR_CORES};
  artifact->settings = setting;
  artifact->setting_count = 1;
  artifact->workspace_bytes = (uint64_t)workspace_bytes(e->function);
  MlirAttribute slots = ir_attr(e->function, ASCEND_UNIT_STRIDES);
  artifact_precondition_t *preconditions =
      ARENA_NEW(e->pass->arena, artifact_precondition_t, ir_array_size(slots));
  for (int i = 0; i < ir_array_size(slots); ++i)
    preconditions[i] =
        (artifact_precondition_t){(uint32_t)ir_array_at(slots, i), 1, 1, 0,
                                  "the cube loads contiguous rows; for any other last stride, "
                                  "compile with disable=td-ascend-assume-rows"};
  artifact->preconditions = preconditions;
  artifact->precondition_count = (size_t)ir_array_size(slots);
  artifact->checks = e->checks.at;
  artifact->check_count = (size_t)e->checks.count;
}

bool ascend_emit(pass_t *pass, MlirOperation module, const char *format, text_t *code,
                 artifact_t *artifact) {
  emitter_t e = {pass, code, .names = {pass->arena}};
  ir_ops_t functions = ir_collect(pass->arena, module, OP_FUNC_FUNC);
  const char *kernel = identifier(&e, "td_kernel_", ir_string_attr(functions.at[0], "sym_name"));
  cxx_line(&e, "// %s for the Ascend 910B in PTO-ISA, written by tdkit (revision 2).", kernel);
  text_append(code, prelude, sizeof prelude - 1);
  for (int i = 0; i < functions.count; ++i) {
    e.function = functions.at[i];
    if (!emit_core(&e)) return false;
  }
  emit_entries(&e, functions, kernel);
  if (ascend_has_rings(e.function))
    pass_report(pass, "workspace: %" PRId64 " bytes for each block, in rings of %d slots",
                workspace_bytes(e.function), (int)ir_int_attr(e.function, ASCEND_RING_DEPTH, 0));
  if (!format) describe(&e, artifact);
  return true;
}
