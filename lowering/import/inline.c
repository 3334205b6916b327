// td-inline: picks the kernel among a module's functions and inlines all that it calls, in Triton
// IR or td alike. No target has a call stack for tiles, so `noinline` is ignored.
//
//   func @kernel(%x) { %y = call @twice(%x) ... }    =>   func @kernel(%x) { %y = addf %x, %x ... }
//   func private @twice(%a) { addf %a, %a }
//
// Needs:    one block in each function (td-structure).
// Promises: the module holds one public function and no call. Recursion is an error.
#include <string.h>

#include "lowering/import/passes.h"
#include "lowering/limits.h"

typedef struct {
  MlirOperation op;
  enum { UNVISITED, IN_PROGRESS, FREE_OF_CALLS } state;
} function_t;

typedef struct {
  pass_t *pass;
  map_t functions;  // Interned name -> function_t.
  int64_t copied_ops;
} inliner_t;

static bool is_function(MlirOperation op) { return IR_IS_ANY(op, OP_TT_FUNC, OP_FUNC_FUNC); }

static const char *name_of(MlirOperation function) { return ir_string_attr(function, "sym_name"); }

static function_t *function_named(inliner_t *inliner, MlirContext context, MlirStringRef name) {
  return MAP_RECORD(&inliner->functions, mlirIdentifierGet(context, name).ptr, function_t);
}

static bool is_entry(MlirOperation function, const char *wanted) {
  if (!IR_EXISTS(ir_body(function, 0))) return false;
  if (wanted) return strcmp(name_of(function), wanted) == 0;
  const char *visibility = ir_string_attr(function, "sym_visibility");
  return !visibility[0] || strcmp(visibility, "public") == 0;
}

// Null after an error.
static MlirOperation choose_entry(pass_t *pass, MlirOperation module, ir_ops_t functions) {
  const char *wanted = pass_option(pass->settings, "entry", NULL);
  MlirOperation entry = IR_NO_OP;
  VEC_FOR_EACH(function, functions) {
    if (!is_entry(function, wanted)) continue;
    if (IR_EXISTS(entry)) {
      pass_error(pass, function, "both '%s' and '%s' are public; name one as the entry",
                 name_of(entry), name_of(function));
      return IR_NO_OP;
    }
    entry = function;
  }
  if (!IR_EXISTS(entry) && wanted) pass_error(pass, module, "no function is named '%s'", wanted);
  if (!IR_EXISTS(entry) && !wanted) pass_error(pass, module, "there is no public function");
  return entry;
}

static bool call_fits(arena_t *arena, MlirOperation call, MlirOperation callee) {
  return ir_same_types(ir_operands(arena, call), ir_arguments(arena, ir_body(callee, 0))) &&
         ir_same_types(ir_results(arena, call), ir_operands(arena, ir_terminator(callee, 0)));
}

static int depth_of(MlirOperation op) {
  int depth = 0;
  for (; IR_EXISTS(op); op = ir_parent(op)) ++depth;
  return depth;
}

static bool replace_call(inliner_t *inliner, MlirOperation call, MlirOperation callee) {
  pass_t *pass = inliner->pass;
  ir_builder_t b = ir_builder_before(pass->arena, call);
  MlirBlock body = ir_body(callee, 0);
  MlirOperation terminator = ir_terminator(callee, 0);
  map_t values = {pass->arena};
  ir_map_all(&values, ir_arguments(pass->arena, body), ir_operands(pass->arena, call));
  IR_FOR_EACH_OP(op, body) {
    if (IR_SAME(op, terminator)) break;
    MlirOperation copy = ir_clone(&b, op, &values);
    ir_ops_t copies = ir_collect(pass->arena, copy, OP_ANY);
    VEC_PUSH(pass->arena, &copies, copy);
    VEC_FOR_EACH(copy, copies) {
      MlirLocation inside = mlirOperationGetLocation(copy);
      mlirOperationSetLocation(copy, mlirLocationCallSiteGet(inside, b.location));
      if (ir_region_count(copy) && depth_of(copy) > LIMIT_NESTING)
        return pass_error(pass, call, "inlined, regions nest more than %d deep", LIMIT_NESTING);
    }
    inliner->copied_ops += copies.count;
    if (inliner->copied_ops > LIMIT_INLINED_OPS)
      return pass_error(pass, call, "inlining copies more than %d ops", LIMIT_INLINED_OPS);
  }
  ir_replace(call, ir_mapped_operands(&values, terminator));
  return true;
}

static bool inline_calls_in(inliner_t *inliner, function_t *function, int depth);

static bool inline_call(inliner_t *inliner, MlirOperation call, int depth) {
  pass_t *pass = inliner->pass;
  MlirStringRef name = mlirFlatSymbolRefAttrGetValue(ir_attr(call, "callee"));
  function_t *callee = function_named(inliner, mlirOperationGetContext(call), name);
  if (!IR_EXISTS(ir_body(callee->op, 0)))
    return pass_error(pass, call, "'%.*s' is called but not defined", (int)name.length, name.data);
  if (callee->state == IN_PROGRESS)
    return pass_error(pass, call, "this call to '%s' is recursive, which a kernel cannot be",
                      name_of(callee->op));
  if (!IR_IS_ANY(ir_terminator(callee->op, 0), OP_TT_RETURN, OP_FUNC_RETURN) ||
      !call_fits(pass->arena, call, callee->op))
    return pass_error(pass, call, "this call does not fit the types of '%s'", name_of(callee->op));
  if (depth > LIMIT_NESTING)
    return pass_error(pass, call, "calls nest more than %d deep", LIMIT_NESTING);
  return inline_calls_in(inliner, callee, depth + 1) && replace_call(inliner, call, callee->op);
}

static bool inline_calls_in(inliner_t *inliner, function_t *function, int depth) {
  if (function->state == FREE_OF_CALLS) return true;
  if (IR_EXISTS(mlirBlockGetNextInRegion(ir_body(function->op, 0))))
    return pass_error(inliner->pass, function->op, "run td-structure before td-inline");
  function->state = IN_PROGRESS;
  VEC_FOR_EACH(op, ir_collect(inliner->pass->arena, function->op, OP_ANY))
    if (IR_IS_ANY(op, OP_TT_CALL, OP_FUNC_CALL) && !inline_call(inliner, op, depth)) return false;
  function->state = FREE_OF_CALLS;
  return true;
}

static bool inline_module(pass_t *pass, MlirOperation module) {
  inliner_t inliner = {pass, {pass->arena}};
  MlirContext context = mlirOperationGetContext(module);
  ir_ops_t functions = ir_block_ops(pass->arena, ir_body(module, 0));
  VEC_FOR_EACH(op, functions) {
    if (!is_function(op))
      return pass_error(pass, op, "expected a function, but found '%s'", ir_name(op));
    function_named(&inliner, context, ir_ref(name_of(op)))->op = op;
  }
  MlirOperation entry = choose_entry(pass, module, functions);
  if (!IR_EXISTS(entry)) return false;
  if (!inline_calls_in(&inliner, function_named(&inliner, context, ir_ref(name_of(entry))), 0))
    return false;
  ir_remove_attr(entry, "sym_visibility");
  VEC_FOR_EACH(function, functions)
    if (!IR_SAME(function, entry)) mlirOperationDestroy(function);
  return true;
}

const pass_info_t pass_inline = {"td-inline", "Inline every call and keep only the kernel",
                                 .on_module = inline_module};
