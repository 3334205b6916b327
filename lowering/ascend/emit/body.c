// The statements of a core's function.
#include <inttypes.h>
#include <string.h>

#include "lowering/analysis/flow.h"
#include "lowering/analysis/loop.h"
#include "lowering/ascend/emit/emit.h"

enum { MAX_INLINE_LENGTH = 44 };

void cxx_line(emitter_t *e, const char *format, ...) {
  va_list args;
  va_start(args, format);
  text_printf(e->out, "%*s", format[0] ? 2 * e->depth : 0, "");
  text_vprintf(e->out, format, args);
  text_append(e->out, "\n", 1);
  va_end(args);
}

static const char *operand(const emitter_t *e, MlirOperation op, int index) {
  return cxx_value(e, ir_operand(op, index));
}

// Without the parentheses around the whole of it, where it stands alone.
static const char *bare(const emitter_t *e, const char *expression) {
  return expression[0] == '(' ? FORMAT(e, "%.*s", (int)strlen(expression) - 2, expression + 1)
                              : expression;
}

static const char *new_name(emitter_t *e, MlirValue value, const char *prefix) {
  const char *name = FORMAT(e, "%s%d", prefix, e->next_name++);
  map_set(&e->names, value.ptr, name);
  return name;
}

static void define(emitter_t *e, MlirValue value, const char *expression) {
  cxx_line(e, "const %s %s = %s;", cxx_type(e, ir_type(value)), new_name(e, value, "v"),
           bare(e, expression));
}

// A short expression with one use is written there, in place of a variable.
static bool emit_pure(emitter_t *e, MlirOperation op) {
  const char *expression = cxx_expression(e, op);
  if (!expression)
    return pass_error(e->pass, op, "ascend910b has no instruction for '%s'", ir_name(op));
  MlirValue result = ir_result(op, 0);
  MlirOperation user = ir_only_user(result);
  bool is_short = strlen(expression) <= MAX_INLINE_LENGTH && IR_EXISTS(user) &&
                  IR_SAME(mlirOperationGetBlock(user), mlirOperationGetBlock(op));
  if (is_short || IR_IS_ANY(op, OP_CONSTANT, OP_TD_NUM_PROGRAMS)) {
    map_set(&e->names, result.ptr, expression);
  } else {
    define(e, result, expression);
  }
  return true;
}

// Control flow.

static void declare(emitter_t *e, MlirValue variable) {
  cxx_line(e, "%s %s{};", cxx_type(e, ir_type(variable)), new_name(e, variable, "x"));
}

// Assigns the operands of `op` to their variables. At the end of a trip they go through
// temporaries, since one may be computed from another variable's old value.
static void assign(emitter_t *e, MlirOperation op) {
  bool is_staged = flow_is_loop(ir_parent(op)) && !flow_is_control(op) && ir_operand_count(op) > 1;
  for (int step = is_staged ? 0 : 1; step < 2; ++step) {
    for (int i = 0; i < ir_operand_count(op); ++i) {
      if (!IR_EXISTS(flow_destination(op, i))) continue;
      const char *name = cxx_value(e, flow_destination(op, i));
      const char *value =
          step == 1 && is_staged ? FORMAT(e, "next_%s", name) : bare(e, operand(e, op, i));
      cxx_line(e, step ? "%s = %s;" : "const auto next_%s = %s;", name, value);
    }
  }
}

static bool emit_nested(emitter_t *e, MlirBlock block) {
  ++e->depth;
  bool ok = cxx_block(e, block);
  --e->depth;
  return ok;
}

static void name_arguments(emitter_t *e, MlirBlock body, int first) {
  for (int i = first; i < ir_argument_count(body); ++i)
    map_set(&e->names, ir_argument(body, i).ptr, cxx_value(e, flow_variable(ir_argument(body, i))));
}

// The loop over programs, where td-ascend-deal-programs has found them uneven.
static void open_dealt_programs(emitter_t *e, MlirOperation op, int64_t axis) {
  static const char *const strides[] = {"1", "grid_x", "int64_t{grid_x} * grid_y"};
  const char *count = operand(e, op, LOOP_TO);
  const char *workers = operand(e, op, LOOP_STEP);
  cxx_line(e, "for (int64_t slot = %s; slot < %s; slot += %s) {", operand(e, op, LOOP_FROM), count,
           workers);
  cxx_line(e, "  const int64_t %s = deal(slot, %s, %s, grid_%c, %s);", e->program, workers, count,
           'x' + (int)axis, strides[axis]);
}

static void open_for(emitter_t *e, MlirOperation op) {
  MlirValue index = loop_index(op);
  const char *type = cxx_type(e, ir_type(index));
  const char *name = new_name(e, index, "i");
  if (ir_is(ir_parent(op), OP_FUNC_FUNC)) e->program = name;
  if (ir_has_attr(ir_parent(op), ASCEND_UNEVEN_AXIS) && ir_has_attr(op, ASCEND_PARALLEL)) {
    open_dealt_programs(e, op, ir_int_attr(ir_parent(op), ASCEND_UNEVEN_AXIS, 0));
    return;
  }
  name_arguments(e, ir_body(op, 0), 1);
  const char *test = FORMAT(e, "%s < %s", name, operand(e, op, 1));
  const char *step = ir_equals_int(ir_operand(op, LOOP_STEP), 1)
                         ? FORMAT(e, "++%s", name)
                         : FORMAT(e, "%s += %s", name, operand(e, op, LOOP_STEP));
  cxx_line(e, "for (%s %s = %s; %s; %s) {", type, name, operand(e, op, 0), test, step);
}

static bool emit_control(emitter_t *e, MlirOperation op) {
  for (int i = 0; i < ir_result_count(op); ++i) declare(e, ir_result(op, i));
  if (ir_is(op, OP_SCF_WHILE)) {
    for (int i = 0; i < ir_operand_count(op); ++i) declare(e, flow_destination(op, i));
    name_arguments(e, ir_body(op, 1), 0);
  }
  assign(e, op);
  if (ir_is(op, OP_SCF_FOR)) open_for(e, op);
  if (ir_is(op, OP_SCF_WHILE)) cxx_line(e, "for (;;) {");
  if (ir_is(op, OP_SCF_IF)) cxx_line(e, "if (%s) {", bare(e, operand(e, op, 0)));
  bool ok = emit_nested(e, ir_body(op, 0));
  if (IR_EXISTS(ir_body(op, 1))) {
    if (ir_is(op, OP_SCF_IF)) cxx_line(e, "} else {");
    ok = ok && emit_nested(e, ir_body(op, 1));
  }
  cxx_line(e, "}");
  return ok;
}

// Tiles and instructions.

// The TASSIGN that gives a tile its address. The vendor's headers check only the template form, so
// that is used wherever the address is a constant.
static const char *binding(emitter_t *e, MlirOperation view, const char *tile) {
  MlirOperation owner = ir_producer(ir_operand(view, 0));
  int64_t address = ir_int_attr(owner, ASCEND_ADDRESS, 0);
  if (ir_is(owner, OP_TILE_BUFFER) && ir_equals_int(ir_operand(view, 1), 0))
    return FORMAT(e, "TASSIGN<0x%" PRIx64 ">(%s)", address, tile);
  const char *base = ir_is(owner, OP_TILE_BUFFER) ? FORMAT(e, "0x%" PRIx64, address)
                                                  : FORMAT(e, "%s.address", operand(e, view, 0));
  if (ir_equals_int(ir_operand(view, 1), 0)) return FORMAT(e, "TASSIGN(%s, %s)", tile, base);
  return FORMAT(e, "TASSIGN(%s, %s + %s)", tile, base, operand(e, view, 1));
}

// Whether a valid extent can be part of its tile's type. Code that never runs may have a constant
// of 0, with which the vendor's headers do not compile.
static bool fits_type(MlirValue extent, int64_t size) {
  int64_t number = 0;
  return ir_match_int(extent, &number) && number > 0 && number <= size;
}

static void emit_view(emitter_t *e, MlirOperation op) {
  MlirValue tile = ir_result(op, 0);
  MlirType type = ir_type(tile);
  const char *element = cxx_type(e, mlirShapedTypeGetElementType(type));
  int64_t rows = mlirShapedTypeGetDimSize(type, 0);
  int64_t columns = mlirShapedTypeGetDimSize(type, 1);
  const char *extents = FORMAT(e, "%s, %s", operand(e, op, 2), operand(e, op, 3));
  bool is_static = fits_type(ir_operand(op, 2), rows) && fits_type(ir_operand(op, 3), columns);
  const char *valid = is_static ? FORMAT(e, ", %s", extents) : ", DYNAMIC, DYNAMIC";
  if (ir_equals_int(ir_operand(op, 2), rows) && ir_equals_int(ir_operand(op, 3), columns))
    valid = "";
  const char *name = new_name(e, tile, "t");
  cxx_line(e, "%s<%s, %" PRId64 ", %" PRId64 "%s> %s%s; %s;",
           ascend_layouts[ascend_layout_of(tile)].cxx_type, element, rows, columns, valid, name,
           is_static ? "" : FORMAT(e, "(%s)", extents), binding(e, op, name));
}

static void emit_instruction(emitter_t *e, MlirOperation op) {
  instruction_t instruction = ascend_instruction_of(op);
  const char *name = ascend_instructions[instruction].name;
  const char *mode = ir_string_attr(op, "mode");
  const char *arguments = operand(e, op, 0);
  for (int i = 1; i < ir_operand_count(op); ++i)
    arguments = FORMAT(e, "%s, %s", arguments, bare(e, operand(e, op, i)));
  bool stores = instruction == PTO_TSTORE;
  if (mode[0] && stores)
    name = FORMAT(e, "TSTORE<decltype(%s), decltype(%s), %s>", operand(e, op, 1), operand(e, op, 0),
                  mode);
  if (mode[0] && !stores) arguments = FORMAT(e, "%s, %s", arguments, mode);
  bool is_transfer = stores || instruction == PTO_TLOAD;
  cxx_line(e, "%s%s(%s);", e->can_fail && is_transfer ? "if (ok) " : "", name, arguments);
}

static void emit_order(emitter_t *e, MlirOperation op) {
  const char *first = ir_string_attr(op, "first");
  const char *then = ir_string_attr(op, "then");
  if (strcmp(first, then) == 0) {
    cxx_line(e, "pipe_barrier(PIPE_%s);", first);
  } else {
    cxx_line(e, "order<PIPE_%s, PIPE_%s>(%s);", first, then,
             ir_operand_count(op) ? FORMAT(e, "%s.event", operand(e, op, 0)) : "");
  }
}

static void emit_gather(emitter_t *e, MlirOperation op) {
  MlirValue result = ir_result(op, 0);
  const char *read =
      FORMAT(e, "%s(%s)", ir_has_attr(op, ACCESS_VOLATILE) ? "read_fresh" : "read_scalar",
             bare(e, operand(e, op, 0)));
  const char *wanted = ir_operand_count(op) > 1 ? operand(e, op, 1) : NULL;
  if (e->can_fail) wanted = wanted ? FORMAT(e, "ok && %s", wanted) : "ok";
  const char *other = ir_operand_count(op) > 2 ? operand(e, op, 2)
                                               : FORMAT(e, "%s{}", cxx_type(e, ir_type(result)));
  define(e, result, wanted ? FORMAT(e, "(%s ? %s : %s)", wanted, read, other) : read);
}

static void emit_assert(emitter_t *e, MlirOperation op) {
  ir_source_t source = ir_source(mlirOperationGetLocation(op));
  VEC_PUSH(e->pass->arena, &e->checks,
           (artifact_check_t){source.file, source.line, ir_string_attr(op, "message")});
  cxx_line(e, "if (ok && !%s) ok = fail(status, %d, %s, grid_x, grid_y);", operand(e, op, 0),
           e->checks.count, e->program);
}

static int ring_of(MlirOperation op) { return (int)ir_int_attr(op, "ring", 0); }

static void emit_ring_wait(emitter_t *e, MlirOperation op, const char *method) {
  const char *element = cxx_type(e, ir_pointee(ir_type(ir_result(op, 0))));
  define(e, ir_result(op, 0), FORMAT(e, "ring%d.%s<%s>()", ring_of(op), method, element));
}

static void emit_condition(emitter_t *e, MlirOperation op) {
  const char *goes_on = FORMAT(e, "goes_on%d", e->next_name++);
  cxx_line(e, "const bool %s = %s;", goes_on, bare(e, operand(e, op, 0)));
  assign(e, op);
  cxx_line(e, "if (!%s) break;", goes_on);
}

// Without a cube, a program runs on one core, which has only its own pipes to wait for.
static void emit_barrier(emitter_t *e, const char *among_cores) {
  cxx_line(e, "%s;", ascend_has_rings(e->function) ? among_cores : "pipe_barrier(PIPE_ALL)");
}

static bool emit_op(emitter_t *e, MlirOperation op) {
  if (flow_is_control(op)) return emit_control(e, op);
  MlirValue result = ir_result(op, 0);
  switch (ir_kind(op)) {
    case OP_SCF_YIELD: assign(e, op); break;
    case OP_SCF_CONDITION: emit_condition(e, op); break;
    case OP_TD_GATHER: emit_gather(e, op); break;
    case OP_TD_ASSERT: emit_assert(e, op); break;
    case OP_TD_BARRIER: emit_barrier(e, "rendezvous()"); break;
    case OP_TILE_MEET: emit_barrier(e, "meet_other_vector_core()"); break;
    case OP_TILE_VIEW: emit_view(e, op); break;
    case OP_TILE_PTO: emit_instruction(e, op); break;
    case OP_TILE_ORDER: emit_order(e, op); break;
    case OP_TILE_RESERVE: emit_ring_wait(e, op, "reserve"); break;
    case OP_TILE_RECEIVE: emit_ring_wait(e, op, "receive"); break;
    case OP_TILE_SEND: cxx_line(e, "ring%d.send();", ring_of(op)); break;
    case OP_TILE_FREE: cxx_line(e, "ring%d.free();", ring_of(op)); break;
    case OP_TILE_GLOBAL:
      cxx_line(e, "auto %s = matrix(%s, %s, %s, %s);", new_name(e, result, "g"),
               bare(e, operand(e, op, 0)), operand(e, op, 1), operand(e, op, 2),
               bare(e, operand(e, op, 3)));
      break;
    case OP_TILE_ACQUIRE:
      cxx_line(e, "const Slot %s = %s.acquire();", new_name(e, result, "s"),
               ir_string_attr(op, "queue"));
      break;
    case OP_TILE_RELEASE:
      cxx_line(e, "%s.release(%s);", ir_string_attr(ir_producer(ir_operand(op, 0)), "queue"),
               operand(e, op, 0));
      break;
    case OP_TILE_GET:
      define(e, result, FORMAT(e, "%s.GetValue(%s)", operand(e, op, 0), operand(e, op, 1)));
      break;
    case OP_TILE_SET:
      cxx_line(e, "%s.SetValue(%s, %s);", operand(e, op, 0), operand(e, op, 1),
               bare(e, operand(e, op, 2)));
      break;
    case OP_TILE_BUFFER:  // Its views spell out its address.
    case OP_FUNC_RETURN: break;
    default: return emit_pure(e, op);
  }
  return true;
}

// Names the source line whenever the instructions move on to another.
static void emit_origin(emitter_t *e, MlirOperation op, int *line) {
  ir_source_t source = ir_source(mlirOperationGetLocation(op));
  if (!ir_is(op, OP_TILE_PTO) || source.line == *line || source.line == 0) return;
  *line = source.line;
  --e->out->size;  // Back over the newline.
  text_printf(e->out, "  // line %d\n", source.line);
}

bool cxx_block(emitter_t *e, MlirBlock block) {
  int line = 0;
  IR_FOR_EACH_OP(op, block) {
    if (!emit_op(e, op)) return false;
    if (!e->out->failed) emit_origin(e, op, &line);
  }
  return true;
}
