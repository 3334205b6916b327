// td-cpu-vectorize: turns each statement of the storage level into loops over register-sized
// vectors. It makes no choices. The code grows with the number of ops, not with their tiles.
//
//   %y = arith.addf %x, %x             scf.for %i = 0 to 64 step 8 {
//        : tensor<64xf32>        =>      %v = llvm.load <element %i of %x> : vector<8xf32>
//   cpu.store %y into %buffer            %sum = arith.addf %v, %v
//                                        llvm.store %sum, <element %i of %buffer>
//                                      }
//
// Needs:    td-cpu-place-scratch.
// Promises: a function with the CPU entry's signature, with no tensor and none of our own ops in
//           it. Nothing in it would make LLVM call a library.
#include "lowering/cpu/emit/emitter.h"
#include "lowering/cpu/passes.h"

static void emit_program_id(emitter_t *e, MlirOperation op) {
  ir_map(&e->scalars, ir_result(op, 0), e->program[ir_int_attr(op, "axis", 0)]);
}

static void emit_num_programs(emitter_t *e, MlirOperation op) {
  ir_map(&e->scalars, ir_result(op, 0), emit_grid_size(e, (int)ir_int_attr(op, "axis", 0)));
}

static void emit_item(emitter_t *e, MlirOperation op) {
  ir_map(&e->scalars, ir_result(op, 0), emit_value(e, ir_operand(op, 0), &(point_t){.lanes = 1}));
}

static void emit_constant_op(emitter_t *e, MlirOperation op) {
  MlirValue result = ir_result(op, 0);
  if (ir_is_tensor(ir_type(result)))
    emit_table(e, op);
  else
    ir_map(&e->scalars, result, emit_constant(e, ir_constant_of(result)));
}

static void emit_nothing(emitter_t *e, MlirOperation op) { (void)e, (void)op; }

// In a combiner, the scalars stand for whole vectors.
static void emit_scalar_elementwise(emitter_t *e, MlirOperation op) {
  ir_values_t operands = ir_mapped_operands(&e->scalars, op);
  ir_map_all(&e->scalars, ir_results(e->b->arena, op), emit_elementwise(e, op, operands));
}

typedef void (*emit_t)(emitter_t *e, MlirOperation op);

static const emit_t EMITTERS[OP_COUNT] = {
    [OP_CONSTANT] = emit_constant_op,
    [OP_CPU_BUFFER] = emit_buffer,
    [OP_CPU_COPY] = emit_copy,
    [OP_CPU_DOT] = emit_dot,
    [OP_CPU_LINKED] = emit_linked,
    [OP_CPU_PREFETCH] = emit_prefetch,
    [OP_CPU_STORE] = emit_store,
    [OP_CPU_TRUE_RANGE] = emit_true_range,
    [OP_CPU_VIEW] = emit_view,
    [OP_SCF_FOR] = emit_for,
    [OP_SCF_IF] = emit_if,
    [OP_SCF_WHILE] = emit_while,
    [OP_TD_ASSERT] = emit_assert,
    [OP_TD_ATOMIC] = emit_pointer_access,
    [OP_TD_ATOMIC_CAS] = emit_pointer_access,
    [OP_TD_BARRIER] = emit_nothing,  // One thread runs the whole program, in order.
    [OP_TD_CONCAT] = emit_concat,
    [OP_TD_GATHER] = emit_pointer_access,
    [OP_TD_HISTOGRAM] = emit_histogram,
    [OP_TD_ITEM] = emit_item,
    [OP_TD_NUM_PROGRAMS] = emit_num_programs,
    [OP_TD_PRINT] = emit_print,
    [OP_TD_PROGRAM_ID] = emit_program_id,
    [OP_TD_REDUCE] = emit_reduce,
    [OP_TD_RESHAPE] = emit_reshape,
    [OP_TD_SCAN] = emit_scan,
    [OP_TD_SCATTER] = emit_pointer_access,
    [OP_TD_SLICE] = emit_slice,
    [OP_TD_TAKE] = emit_take,
    [OP_TILE_PANELS] = emit_panels,
    [OP_TILE_READ] = emit_nothing,  // It only describes a block, for a copy or a view.
    [OP_TILE_WRITE] = emit_write,
};

// NULL if there is none.
static emit_t emitter_of(MlirOperation op) {
  if (storage_is_expression(op)) return emit_nothing;
  if (ir_has(op, TRAIT_ELEMENTWISE)) return emit_scalar_elementwise;
  return EMITTERS[ir_kind(op)];
}

void emit_block(emitter_t *e, MlirBlock block) {
  MlirOperation terminator = mlirBlockGetTerminator(block);
  IR_FOR_EACH_OP(op, block) {
    if (IR_SAME(op, terminator)) continue;
    e->b->location = mlirOperationGetLocation(op);
    e->panel.axis = (int)ir_int_attr(op, CPU_PANEL_AXIS, NO_AXIS);
    e->wants_segments = ir_has_attr(op, CPU_SEGMENTS);
    emitter_of(op)(e, op);
    e->filling = NULL;
  }
  e->panel.axis = NO_AXIS;
}

static bool can_emit(MlirOperation op) { return emitter_of(op) || ir_has(op, TRAIT_ENDS_BLOCK); }

static void begin_entry(emitter_t *e, MlirOperation kernel) {
  ir_builder_t *b = e->b;
  MlirType i32 = ir_int_type(b, 32);
  ir_types_t types = IR_TYPES(llvm_pointer_type(b), i32, i32, i32);

  MlirOperation entry =
      IR_CREATE(b, OP_FUNC_FUNC, .regions = 1,
                .attrs = IR_ATTRS({"sym_name", ir_text_attr(b, TD_ABI_CPU_ENTRY)}));
  *b = ir_builder_at_end(b->arena, ir_add_block(b, entry, 0, types), b->location);
  ir_set_signature(b, entry, IR_NONE);
  e->call = ir_argument(b->block, 0);
  for (int axis = 0; axis < 3; ++axis) e->program[axis] = ir_argument(b->block, axis + 1);

  e->scratch = llvm_load_field(b, e->call, offsetof(td_abi_call_t, scratch), types.at[0]);
  MlirValue slots = llvm_load_field(b, e->call, offsetof(td_abi_call_t, slots), types.at[0]);
  ir_values_t parameters = ir_arguments(b->arena, ir_body(kernel, 0));
  for (int i = 0; i < parameters.count; ++i) {
    MlirValue slot = llvm_offset(b, slots, i * (int64_t)sizeof(td_abi_slot_t));
    ir_map(&e->scalars, parameters.at[i], memory_load(e, slot, ir_type(parameters.at[i]), 1));
  }
}

static bool vectorize(pass_t *pass, MlirOperation kernel) {
  ir_ops_t ops = ir_collect(pass->arena, kernel, OP_ANY);
  for (int i = 0; i < ops.count; ++i)
    if (!can_emit(ops.at[i]))
      return pass_error(pass, ops.at[i], "the CPU target cannot compile '%s'", ir_name(ops.at[i]));

  ir_builder_t b = ir_builder_before(pass->arena, kernel);
  map_t empty = {pass->arena};
  emitter_t e = {.pass = pass,
                 .b = &b,
                 .scalars = empty,
                 .buffers = empty,
                 .recent = empty,
                 .panel = {.axis = NO_AXIS}};
  if (!cpu_machine_of(pass, kernel, &e.machine)) return false;
  begin_entry(&e, kernel);
  emit_block(&e, ir_body(kernel, 0));
  IR_CREATE(&b, OP_FUNC_RETURN);
  mlirOperationDestroy(kernel);
  return !e.failed;
}

const pass_info_t pass_cpu_vectorize = {"td-cpu-vectorize", "Turn tiles into loops over vectors",
                                        .on_function = vectorize};
