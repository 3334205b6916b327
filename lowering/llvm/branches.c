// td-make-branches: turns loops and ifs into blocks and branches. MLIR's own conversion moves all
// that follows an op each time it splits a block, which is quadratic; this moves each op once.
//
//   scf.for %i = %a to %b step %s {           llvm.br ^head(%a)
//     body                              =>  ^head(%i): llvm.cond_br (%i < %b), ^body, ^end
//   }                                       ^body:     body; llvm.br ^head(%i + %s)
//
// Needs:    functions of one block, whose scf ops carry only types of the llvm dialect.
// Promises: no scf op is left. A loop's LLVM_LOOP_HINTS are on its backward branch.
#include "lowering/analysis/loop.h"
#include "lowering/llvm/to_llvm.h"

typedef struct {
  MlirBlock block;
  ir_values_t arguments;
} edge_t;

// A block that receives values like `values`. It joins the function when it is entered.
static MlirBlock block_for(ir_builder_t *b, ir_values_t values) {
  MlirBlock block = mlirBlockCreate(0, NULL, NULL);
  VEC_FOR_EACH(value, values) mlirBlockAddArgument(block, ir_type(value), b->location);
  return block;
}

static void enter(ir_builder_t *b, MlirBlock block) {
  mlirRegionAppendOwnedBlock(mlirBlockGetParentRegion(b->block), block);
  b->block = block;
}

static MlirOperation add_edges(ir_builder_t *b, MlirOperationState *state, const edge_t *edges,
                               int count) {
  for (int i = 0; i < count; ++i) {
    ir_values_t arguments = edges[i].arguments;
    if (arguments.count) mlirOperationStateAddOperands(state, arguments.count, arguments.at);
    mlirOperationStateAddSuccessors(state, 1, &edges[i].block);
  }
  MlirOperation op = mlirOperationCreate(state);
  ir_insert(b, op);
  return op;
}

static MlirOperation jump(ir_builder_t *b, MlirBlock block, ir_values_t arguments) {
  MlirOperationState state = mlirOperationStateGet(ir_ref(op_name(OP_LLVM_BR)), b->location);
  return add_edges(b, &state, &(edge_t){block, arguments}, 1);
}

static void branch(ir_builder_t *b, MlirValue condition, edge_t then, edge_t otherwise) {
  MlirOperationState state = mlirOperationStateGet(ir_ref(op_name(OP_LLVM_COND_BR)), b->location);
  mlirOperationStateAddOperands(&state, 1, &condition);
  const int32_t segments[] = {1, then.arguments.count, otherwise.arguments.count};
  ir_set_attr(add_edges(b, &state, (edge_t[]){then, otherwise}, 2), "operandSegmentSizes",
              ir_i32_array_attr(b, 3, segments));
}

static void jump_back(ir_builder_t *b, MlirOperation loop, MlirBlock head, ir_values_t arguments) {
  MlirOperation back = jump(b, head, arguments);
  if (ir_has_attr(loop, LLVM_LOOP_HINTS))
    ir_set_attr(back, LLVM_LOOP_HINTS, ir_attr(loop, LLVM_LOOP_HINTS));
}

// Moves all but the terminator of `body` to the builder, and returns the terminator's operands.
static ir_values_t move_body(ir_builder_t *b, MlirBlock body);

// Jumps to a new loop header, whose arguments replace those of the loop's first region. Returns
// them.
static ir_values_t enter_head(ir_builder_t *b, MlirOperation loop, ir_values_t initial) {
  MlirBlock head = block_for(b, initial);
  jump(b, head, initial);
  enter(b, head);
  ir_values_t arguments = ir_arguments(b->arena, head);
  ir_replace_uses(ir_arguments(b->arena, ir_body(loop, 0)), arguments);
  return arguments;
}

static void enter_if(ir_builder_t *b, MlirValue condition, MlirBlock otherwise) {
  MlirBlock then = block_for(b, IR_NONE);
  branch(b, condition, (edge_t){then}, (edge_t){otherwise});
  enter(b, then);
}

// These three return the values that replace the op's results.

static ir_values_t lower_for(ir_builder_t *b, MlirOperation loop) {
  ir_values_t initial = ir_values_from(ir_operands(b->arena, loop), LOOP_FIRST_INITIAL);
  MlirValue from = ir_operand(loop, LOOP_FROM);
  ir_values_t state = enter_head(b, loop, ir_values_join(b->arena, IR_VALUES(from), initial));
  MlirBlock head = b->block;
  MlirBlock end = block_for(b, IR_NONE);
  enter_if(b, ir_cmpi(b, IR_SLT, state.at[0], ir_operand(loop, LOOP_TO)), end);
  ir_values_t carried = move_body(b, ir_body(loop, 0));
  MlirValue next = ir_binary(b, OP_ADDI, state.at[0], ir_operand(loop, LOOP_STEP));
  jump_back(b, loop, head, ir_values_join(b->arena, IR_VALUES(next), carried));
  enter(b, end);
  return ir_values_from(state, 1);
}

static ir_values_t lower_while(ir_builder_t *b, MlirOperation loop) {
  enter_head(b, loop, ir_operands(b->arena, loop));
  MlirBlock head = b->block;
  MlirBlock end = block_for(b, IR_NONE);
  ir_values_t tested = move_body(b, ir_body(loop, 0));
  enter_if(b, tested.at[0], end);
  ir_replace_uses(ir_arguments(b->arena, ir_body(loop, 1)), ir_values_from(tested, 1));
  jump_back(b, loop, head, move_body(b, ir_body(loop, 1)));
  enter(b, end);
  return ir_values_from(tested, 1);
}

static ir_values_t lower_if(ir_builder_t *b, MlirOperation op) {
  MlirBlock end = block_for(b, ir_results(b->arena, op));
  bool has_else = IR_EXISTS(ir_body(op, 1));
  MlirBlock otherwise = has_else ? block_for(b, IR_NONE) : end;
  enter_if(b, ir_operand(op, 0), otherwise);
  jump(b, end, move_body(b, ir_body(op, 0)));
  if (has_else) {
    enter(b, otherwise);
    jump(b, end, move_body(b, ir_body(op, 1)));
  }
  enter(b, end);
  return ir_arguments(b->arena, end);
}

static ir_values_t move_body(ir_builder_t *b, MlirBlock body) {
  ir_ops_t ops = ir_block_ops(b->arena, body);
  for (int i = 0; i < ops.count - 1; ++i) {
    MlirOperation op = ops.at[i];
    b->location = mlirOperationGetLocation(op);
    if (ir_is(op, OP_SCF_FOR))
      ir_replace(op, lower_for(b, op));
    else if (ir_is(op, OP_SCF_WHILE))
      ir_replace(op, lower_while(b, op));
    else if (ir_is(op, OP_SCF_IF))
      ir_replace(op, lower_if(b, op));
    else
      ir_insert(b, op);
  }
  return ir_operands(b->arena, ops.at[ops.count - 1]);
}

static bool make_branches(pass_t *pass, MlirOperation module) {
  IR_FOR_EACH_OP(function, ir_body(module, 0)) {
    MlirBlock body = ir_body(function, 0);
    if (!IR_IS_ANY(function, OP_FUNC_FUNC, OP_LLVM_FUNC) || !IR_EXISTS(body)) continue;
    MlirOperation last = mlirBlockGetTerminator(body);
    ir_builder_t b = ir_builder_at_end(pass->arena, body, mlirOperationGetLocation(function));
    move_body(&b, body);
    ir_insert(&b, last);
  }
  return true;
}

const pass_info_t pass_make_branches = {"td-make-branches", "Turn loops and ifs into branches",
                                        .on_module = make_branches};
