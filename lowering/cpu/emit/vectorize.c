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

static const struct {
  const char *name;
  emit_t emit;
} EMITTERS[] = {
    {"arith.constant", emit_constant_op},
    {"cpu.buffer", emit_buffer},
    {"cpu.copy", emit_copy},
    {"cpu.dot", emit_dot},
    {"cpu.prefetch", emit_prefetch},
    {"cpu.store", emit_store},
    {"cpu.true_range", emit_true_range},
    {"cpu.view", emit_view},
    {"scf.for", emit_for},
    {"scf.if", emit_if},
    {"scf.while", emit_while},
    {"td.assert", emit_assert},
    {"td.atomic", emit_pointer_access},
    {"td.atomic_cas", emit_pointer_access},
    {"td.barrier", emit_nothing},  // One thread runs the whole program, in order.
    {"td.concat", emit_concat},
    {"td.gather", emit_pointer_access},
    {"td.histogram", emit_histogram},
    {"td.item", emit_item},
    {"td.num_programs", emit_num_programs},
    {"td.print", emit_print},
    {"td.program_id", emit_program_id},
    {"td.reduce", emit_reduce},
    {"td.reshape", emit_reshape},
    {"td.scan", emit_scan},
    {"td.scatter", emit_pointer_access},
    {"td.slice", emit_slice},
    {"td.take", emit_take},
    {"tile.panels", emit_panels},
    {"tile.read", emit_nothing},  // It only describes a block, for a copy or a view.
    {"tile.write", emit_write},
};

// NULL if there is none.
static emit_t emitter_of(MlirOperation op) {
  if (storage_is_expression(op)) return emit_nothing;
  if (axes_is_elementwise(op)) return emit_scalar_elementwise;
  for (int i = 0; i < COUNT_OF(EMITTERS); ++i)
    if (ir_is(op, EMITTERS[i].name)) return EMITTERS[i].emit;
  return NULL;
}

void emit_block(emitter_t *e, MlirBlock block) {
  MlirOperation terminator = mlirBlockGetTerminator(block);
  IR_FOR_EACH_OP(op, block) {
    if (IR_SAME(op, terminator)) continue;
    e->b->location = mlirOperationGetLocation(op);
    e->panel.axis = (int)ir_int_attr(op, CPU_PANEL_AXIS, NO_AXIS);
    emitter_of(op)(e, op);
  }
  e->panel.axis = NO_AXIS;
}

static bool can_emit(MlirOperation op) {
  return emitter_of(op) ||
         IR_IS_ANY(op, "scf.yield", "scf.condition", "td.yield", "tile.yield", "func.return");
}

static void begin_entry(emitter_t *e, MlirOperation kernel) {
  ir_builder_t *b = e->b;
  MlirType i32 = ir_int_type(b, 32);
  ir_types_t types = IR_TYPES(llvm_pointer_type(b), i32, i32, i32);

  MlirOperation entry =
      IR_CREATE(b, "func.func", .regions = 1,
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
  ir_ops_t ops = ir_collect(pass->arena, kernel, NULL);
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
  IR_CREATE(&b, "func.return");
  mlirOperationDestroy(kernel);
  return !e.failed;
}

const pass_info_t pass_cpu_vectorize = {"td-cpu-vectorize", "Turn tiles into loops over vectors",
                                        .on_function = vectorize};
