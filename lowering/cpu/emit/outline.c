// td-cpu-outline: cuts a very long kernel into functions of bounded size. Many of LLVM's passes
// take time that grows with the square of a function's length. Tiles are in scratch memory by now,
// so only registers cross a cut.
//
//   %a = ...                                          %a = ...
//   <a thousand ops that use %a and make %b>    =>    %b = <call a new function with %a>
//   ... %b ...                                        ... %b ...
//
// Needs:    td-cpu-vectorize.
// Promises: the same meaning. A kernel of usual length, and any short loop, stays in one piece. A
//           piece that can fail returns, last, whether it ran to its end.
#include "lowering/cpu/passes.h"
#include "lowering/llvm/ops.h"

// Lengths count ops other than constants. Attention is three to nine pieces long.
enum { PIECE_LENGTH = 1000, FEWEST_PIECES = 10 };

typedef struct {
  arena_t *arena;
  MlirOperation kernel;
  int64_t piece_length;
  int pieces;
} outliner_t;

static bool is_constant(MlirOperation op) { return ir_is(op, OP_CONSTANT); }

// Makes what `piece` uses from outside its parameters, or for constants its own copies.
static ir_values_t take_inputs(arena_t *arena, MlirOperation piece, ir_ops_t ops) {
  MlirBlock body = ir_body(piece, 0);
  ir_builder_t b = ir_builder_at_start(arena, body, mlirOperationGetLocation(piece));
  ir_values_t inputs = {0};
  map_t inside = {arena};
  for (int i = 0; i < ops.count; ++i) {
    for (int j = 0; j < ir_operand_count(ops.at[i]); ++j) {
      MlirValue value = ir_operand(ops.at[i], j);
      if (ir_defined_inside(value, piece)) continue;
      if (!map_get(&inside, value.ptr) && is_constant(ir_producer(value))) {
        ir_clone(&b, ir_producer(value), &inside);
      } else if (!map_get(&inside, value.ptr)) {
        ir_map(&inside, value, mlirBlockAddArgument(body, ir_type(value), b.location));
        VEC_PUSH(arena, &inputs, value);
      }
      mlirOperationSetOperand(ops.at[i], j, ir_mapped(&inside, value));
    }
  }
  return inputs;
}

static ir_ops_t users_outside(arena_t *arena, MlirValue value, MlirOperation piece) {
  ir_ops_t users = ir_users(arena, value);
  ir_ops_t outside = {0};
  for (int i = 0; i < users.count; ++i)
    if (!ir_is_inside(users.at[i], piece)) VEC_PUSH(arena, &outside, users.at[i]);
  return outside;
}

static ir_values_t find_outputs(arena_t *arena, MlirOperation piece) {
  ir_values_t outputs = {0};
  IR_FOR_EACH_OP(op, ir_body(piece, 0)) {
    for (int i = 0; i < ir_result_count(op); ++i)
      if (users_outside(arena, ir_result(op, i), piece).count)
        VEC_PUSH(arena, &outputs, ir_result(op, i));
  }
  return outputs;
}

static void hand_out(arena_t *arena, MlirOperation piece, MlirValue output, MlirValue result) {
  ir_ops_t users = users_outside(arena, output, piece);
  for (int i = 0; i < users.count; ++i) mlirOperationReplaceUsesOfWith(users.at[i], output, result);
}

static bool can_fail(ir_ops_t ops) {
  for (int i = 0; i < ops.count; ++i)
    if (ir_has_attr(ops.at[i], CPU_FAILS)) return true;
  return false;
}

static void fail_unless(ir_builder_t *b, MlirValue has_ended) {
  MlirOperation branch = ir_if_begin(b, ir_not(b, has_ended));
  llvm_intrinsic(b, "llvm.donothing", IR_NONE, IR_NO_TYPE);
  ir_set_flag(mlirBlockGetFirstOperation(b->block), CPU_FAILS);
  ir_if_end(b, branch, IR_NONE);
}

// Puts a call in the place of `run`, some consecutive ops.
static void outline_run(outliner_t *o, ir_ops_t run) {
  arena_t *arena = o->arena;
  ir_builder_t caller = ir_builder_after(arena, run.at[run.count - 1]);
  ir_builder_t b = ir_builder_after(arena, o->kernel);
  const char *name =
      arena_format(arena, "%s.%d", ir_string_attr(o->kernel, "sym_name"), ++o->pieces);
  MlirOperation piece =
      IR_CREATE(&b, OP_FUNC_FUNC, .regions = 1,
                .attrs = IR_ATTRS({"sym_name", ir_text_attr(&b, name)},
                                  {"llvm.linkage", ir_parse_attr(&b, "#llvm.linkage<internal>")}));
  b = ir_builder_at_end(arena, ir_add_block(&b, piece, 0, (ir_types_t){0}), b.location);
  for (int i = 0; i < run.count; ++i)
    if (!is_constant(run.at[i])) ir_insert(&b, run.at[i]);

  ir_ops_t ops = ir_collect(arena, piece, OP_ANY);
  ir_values_t inputs = take_inputs(arena, piece, ops);
  ir_values_t outputs = find_outputs(arena, piece);
  bool reports_end = can_fail(ops);
  if (reports_end) VEC_PUSH(arena, &outputs, ir_bool(&b, true));
  IR_CREATE(&b, OP_FUNC_RETURN, outputs);
  ir_set_signature(&b, piece, outputs);

  MlirOperation call =
      IR_CREATE(&caller, OP_FUNC_CALL, inputs, ir_types_of(arena, outputs),
                IR_ATTRS({"callee", mlirFlatSymbolRefAttrGet(b.context, ir_ref(name))}));
  for (int i = 0; i < outputs.count; ++i) hand_out(arena, piece, outputs.at[i], ir_result(call, i));
  if (reports_end) fail_unless(&caller, ir_result(call, outputs.count - 1));
}

static int shorten_block(outliner_t *o, MlirBlock block);

// These two return the length that is left.
static int shorten_op(outliner_t *o, MlirOperation op) {
  int length = !is_constant(op);
  for (int region = 0; region < ir_region_count(op); ++region)
    length += shorten_block(o, ir_body(op, region));
  return length;
}

static int shorten_block(outliner_t *o, MlirBlock block) {
  ir_ops_t ops = ir_block_ops(o->arena, block);
  int *lengths = ARENA_NEW(o->arena, int, ops.count);
  int total = 0;
  for (int i = 0; i < ops.count; ++i) total += lengths[i] = shorten_op(o, ops.at[i]);
  if (total < 2 * o->piece_length) return total;
  for (int first = 0, end = 1, length = 0; end < ops.count; ++end) {
    length += lengths[end - 1];
    if (length < o->piece_length) continue;
    outline_run(o, (ir_ops_t){ops.at + first, end - first});
    total -= length - 1;
    first = end;
    length = 0;
  }
  return total;
}

static bool outline(pass_t *pass, MlirOperation kernel) {
  int length = ir_collect(pass->arena, kernel, OP_ANY).count -
               ir_collect(pass->arena, kernel, OP_CONSTANT).count;
  outliner_t o = {pass->arena, kernel, pass_int_option(pass->settings, "piece", PIECE_LENGTH)};
  if (length > FEWEST_PIECES * o.piece_length) shorten_block(&o, ir_body(kernel, 0));
  return true;
}

const pass_info_t pass_cpu_outline = {"td-cpu-outline", "Cut a very long kernel into functions",
                                      .on_function = outline};
