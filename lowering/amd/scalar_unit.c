#include "lowering/amd/scalar_unit.h"

#include <llvm-c/Core.h>
#include <string.h>

#include "base/map.h"
#include "base/numbers.h"

typedef VEC(LLVMValueRef) values_t;

static bool calls(LLVMValueRef value, const char *prefix) {
  if (!LLVMIsACallInst(value)) return false;
  size_t length = 0;
  return strncmp(LLVMGetValueName2(LLVMGetCalledValue(value), &length), prefix, strlen(prefix)) ==
         0;
}

// The values that come from the thread's id. A wrong guess would cost only speed.
static map_t find_varying(arena_t *arena, values_t all) {
  map_t varying = {arena};
  values_t pending = {0};
  VEC_FOR_EACH(value, all)
    if (calls(value, "llvm.amdgcn.workitem.id")) VEC_PUSH(arena, &pending, value);
  while (pending.count) {
    LLVMValueRef value = pending.at[--pending.count];
    if (map_get(&varying, value) || calls(value, "llvm.amdgcn.readfirstlane") ||
        calls(value, "llvm.amdgcn.ballot"))
      continue;
    map_set(&varying, value, value);
    for (LLVMUseRef use = LLVMGetFirstUse(value); use; use = LLVMGetNextUse(use))
      VEC_PUSH(arena, &pending, LLVMGetUser(use));
  }
  return varying;
}

static bool is_signed_choice(LLVMValueRef value) {
  return calls(value, "llvm.smin.") || calls(value, "llvm.smax.");
}

// How many bits hold the i64 `value` as a signed number.
static int width_of(LLVMValueRef value, int depth) {
  if (LLVMIsAConstantInt(value)) return 64 - __builtin_clrsbll(LLVMConstIntGetSExtValue(value));
  if (depth == 0 || !LLVMIsAInstruction(value)) return 64;
  LLVMOpcode opcode = LLVMGetInstructionOpcode(value);
  if (opcode == LLVMSExt || opcode == LLVMZExt)
    return (int)LLVMGetIntTypeWidth(LLVMTypeOf(LLVMGetOperand(value, 0))) + (opcode == LLVMZExt);
  bool adds = opcode == LLVMAdd || opcode == LLVMSub;
  bool chooses = opcode == LLVMSelect || is_signed_choice(value);
  if (opcode == LLVMAShr && LLVMIsAConstantInt(LLVMGetOperand(value, 1)))
    return (int)max64(1, width_of(LLVMGetOperand(value, 0), depth - 1) -
                             LLVMConstIntGetSExtValue(LLVMGetOperand(value, 1)));
  if (!adds && !chooses && opcode != LLVMMul) return 64;
  unsigned first = opcode == LLVMSelect;
  int x = width_of(LLVMGetOperand(value, first), depth - 1);
  int y = width_of(LLVMGetOperand(value, first + 1), depth - 1);
  return (int)min64(64, opcode == LLVMMul ? x + y : max64(x, y) + adds);
}

static LLVMValueRef half_of(LLVMBuilderRef b, LLVMValueRef x, bool is_high) {
  LLVMTypeRef i32 = LLVMInt32TypeInContext(LLVMGetTypeContext(LLVMTypeOf(x)));
  if (is_high) x = LLVMBuildLShr(b, x, LLVMConstInt(LLVMTypeOf(x), 32, false), "");
  return LLVMBuildTrunc(b, x, i32, "");
}

static LLVMValueRef is_negative(LLVMBuilderRef b, LLVMValueRef x) {
  LLVMValueRef high = half_of(b, x, true);
  return LLVMBuildICmp(b, LLVMIntSLT, high, LLVMConstNull(LLVMTypeOf(high)), "");
}

static LLVMValueRef is_less(LLVMBuilderRef b, bool is_signed, LLVMValueRef x, LLVMValueRef y) {
  enum { DEPTH = 6 };
  LLVMIntPredicate less = is_signed ? LLVMIntSLT : LLVMIntULT;
  int width = (int)max64(width_of(x, DEPTH), width_of(y, DEPTH));
  if (width <= 32) return LLVMBuildICmp(b, less, half_of(b, x, false), half_of(b, y, false), "");
  if (is_signed && LLVMIsNull(y)) return is_negative(b, x);
  if (is_signed && width < 64) return is_negative(b, LLVMBuildSub(b, x, y, ""));
  // The low halves decide if the high ones are equal. A flipped top bit orders them as if signed.
  LLVMValueRef highs[2] = {half_of(b, x, true), half_of(b, y, true)};
  LLVMValueRef ties = LLVMBuildICmp(b, LLVMIntEQ, highs[0], highs[1], "");
  LLVMValueRef flip = LLVMConstInt(LLVMTypeOf(highs[0]), is_signed ? 1U << 31 : 0, false);
  LLVMValueRef deciding[2];
  for (int i = 0; i < 2; ++i) {
    LLVMValueRef low = LLVMBuildXor(b, half_of(b, i ? y : x, false), flip, "");
    deciding[i] = LLVMBuildSelect(b, ties, low, highs[i], "");
  }
  return LLVMBuildICmp(b, less, deciding[0], deciding[1], "");
}

static LLVMValueRef compare(LLVMBuilderRef b, LLVMIntPredicate p, LLVMValueRef x, LLVMValueRef y) {
  bool is_signed = p >= LLVMIntSGT;
  bool swaps = p == LLVMIntSGT || p == LLVMIntUGT || p == LLVMIntSLE || p == LLVMIntULE;
  bool negates = p == LLVMIntSGE || p == LLVMIntUGE || p == LLVMIntSLE || p == LLVMIntULE;
  LLVMValueRef less = is_less(b, is_signed, swaps ? y : x, swaps ? x : y);
  return negates ? LLVMBuildNot(b, less, "") : less;
}

// NULL if `op` orders nothing.
static LLVMValueRef in_halves(LLVMBuilderRef b, LLVMValueRef op) {
  LLVMValueRef x = LLVMGetOperand(op, 0);
  LLVMValueRef y = LLVMGetOperand(op, 1);
  if (LLVMIsAICmpInst(op)) {
    LLVMIntPredicate predicate = LLVMGetICmpPredicate(op);
    return predicate == LLVMIntEQ || predicate == LLVMIntNE ? NULL : compare(b, predicate, x, y);
  }
  if (calls(op, "llvm.abs."))
    return LLVMBuildSelect(b, is_negative(b, x), LLVMBuildNeg(b, x, ""), x, "");
  bool is_minimum = calls(op, "llvm.smin.") || calls(op, "llvm.umin.");
  if (!is_minimum && !calls(op, "llvm.smax.") && !calls(op, "llvm.umax.")) return NULL;
  LLVMValueRef less = is_less(b, is_signed_choice(op), x, y);
  return LLVMBuildSelect(b, less, is_minimum ? x : y, is_minimum ? y : x, "");
}

void amd_keep_comparisons_scalar(arena_t *arena, LLVMModuleRef module) {
  values_t all = {0};
  for (LLVMValueRef f = LLVMGetFirstFunction(module); f; f = LLVMGetNextFunction(f))
    for (LLVMBasicBlockRef at = LLVMGetFirstBasicBlock(f); at; at = LLVMGetNextBasicBlock(at))
      for (LLVMValueRef op = LLVMGetFirstInstruction(at); op; op = LLVMGetNextInstruction(op))
        VEC_PUSH(arena, &all, op);
  map_t varying = find_varying(arena, all);
  LLVMContextRef context = LLVMGetModuleContext(module);
  LLVMBuilderRef b = LLVMCreateBuilderInContext(context);
  VEC_FOR_EACH(op, all) {
    if (LLVMGetNumOperands(op) < 2 || map_get(&varying, op) ||
        LLVMTypeOf(LLVMGetOperand(op, 0)) != LLVMInt64TypeInContext(context))
      continue;
    LLVMPositionBuilderBefore(b, op);
    LLVMValueRef replacement = in_halves(b, op);
    if (!replacement) continue;
    LLVMReplaceAllUsesWith(op, replacement);
    LLVMInstructionEraseFromParent(op);
  }
  LLVMDisposeBuilder(b);
}
