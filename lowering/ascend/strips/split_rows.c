// td-ascend-split-rows: cuts tensors into strips, along an axis across which no op combines
// elements: first so that both vector cores of a block have work, then until everything fits UB.
// Types shrink to one strip, and the code becomes that of any one strip. td-ascend-loop-strips
// later adds the loops.
//
//   %x = tile.read %p : 256x64      %row = 128 * tile.place "strip"
//   %y = math.exp %x : 256x64   =>  %x = tile.read %p + %row * %stride : 128x64
//                                   %y = math.exp %x {ascend.strips = [1, 2]} : 128x64
//
// Needs:    td-ascend-separate-cores.
// Promises: an op that runs once for each of several strips is marked. Between two waits or
//           signals, unmarked ops come first, and equally marked ones stand together. An effect
//           that is not split happens on one vector core, once the other has loaded what it
//           may overwrite.
#include "lowering/ascend/machine.h"
#include "lowering/ascend/order.h"
#include "lowering/ascend/passes.h"
#include "lowering/ascend/strips/strips.h"

enum { SMALLEST_STRIP_BYTES = 512 };

typedef struct {
  int64_t strip_bytes;
  bool may_hold_tiles;  // As for ascend_order_strips.
} plan_t;

static void split(arena_t *arena, MlirOperation function, plan_t plan) {
  ascend_cut_strips(arena, function, plan.strip_bytes);
  ascend_order_strips(arena, function, plan.may_hold_tiles);
  order_remove_dead(arena, function);
  ascend_group_strips(arena, function);
}

// The room that a plan needs is found by trial, not estimated. It depends on which instructions are
// picked and their scratch, on which buffers merge or get a copy for each strip, and on the queues.
// An estimate would repeat all those rules, and where it erred, the kernel would be refused or run
// in needlessly small strips.
static bool fits(const pass_t *pass, MlirOperation function, plan_t plan) {
  MlirOperation copy = mlirOperationClone(function);
  split(pass->arena, copy, plan);
  bool result = ascend_trial_fits(pass, copy);
  mlirOperationDestroy(copy);
  return result;
}

// All sizes that hold the largest tensor whole give the same code, so one trial does for them.
static int64_t largest_useful_strip(arena_t *arena, MlirOperation function) {
  int64_t largest = max64(SMALLEST_STRIP_BYTES, ascend_largest_tensor(arena, function));
  int64_t bytes = ASCEND_SLOT_LIMIT;
  while (bytes / 2 >= largest) bytes /= 2;
  return bytes;
}

// Looks for the largest size that fits with some thrift from `least` to `most`. It leaves the size
// in `plan`, and the thrift on `function` for the later passes.
static bool find_largest_fit(pass_t *pass, MlirOperation function, thrift_t least, thrift_t most,
                             plan_t *plan) {
  for (int64_t bytes = largest_useful_strip(pass->arena, function); bytes >= SMALLEST_STRIP_BYTES;
       bytes /= 2) {
    plan->strip_bytes = bytes;
    for (thrift_t thrift = least; thrift <= most; ++thrift) {
      ir_set_int_attr(function, ASCEND_THRIFT, thrift);
      if (fits(pass, function, *plan)) return true;
    }
    pass_remark(pass, function, "strips of %d bytes do not fit UB%s", (int)bytes,
                most == THRIFT_NO_QUEUES ? ", even without queues" : "");
  }
  return false;
}

// If nothing fits, `plan` is left at the smallest size tried.
static bool find_fit(pass_t *pass, MlirOperation function, plan_t *plan) {
  plan->strip_bytes = pass_int_option(pass->settings, "strip-bytes", 0);
  if (plan->strip_bytes) return fits(pass, function, *plan);
  return find_largest_fit(pass, function, THRIFT_NONE, THRIFT_COMPUTE_IN_LOADS, plan) ||
         find_largest_fit(pass, function, THRIFT_NO_QUEUES, THRIFT_NO_QUEUES, plan);
}

static bool split_rows(pass_t *pass, MlirOperation function) {
  if (ascend_on_cube(function)) return true;
  plan_t plan = {.may_hold_tiles = true};
  if (!find_fit(pass, function, &plan)) {
    plan.may_hold_tiles = false;
    if (find_fit(pass, function, &plan))
      pass_remark(pass, function,
                  "a transposed tile is too large for UB, so its source and its destination must "
                  "not overlap");
  }
  split(pass->arena, function, plan);
  return true;
}

const pass_info_t pass_ascend_split_rows = {"td-ascend-split-rows",
                                            "Cut tensors into strips that fit the vector cores",
                                            .on_function = split_rows};
