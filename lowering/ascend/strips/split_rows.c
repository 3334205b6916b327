// td-ascend-split-rows: cuts tensors into strips, along an axis across which no op combines
// elements: first so that both vector cores of a block have work, then until everything fits UB.
// Failing that, it also cuts an axis that is reduced or scanned (carry_folds.c).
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

enum { SMALLEST_STRIP_BYTES = 512, MAX_BUSY_HALVINGS = 2 };

typedef struct {
  cut_t cut;
  thrift_t thrift;
  bool spills;          // What outlives a loop over strips may lie in the workspace.
  bool may_hold_tiles;  // As for ascend_order_strips.
} plan_t;

typedef struct {
  plan_t plan;
  uint64_t hash;  // Of its cut.
  int64_t bytes;  // Of UB.
} trial_t;

typedef struct {
  pass_t *pass;
  MlirOperation function;
  VEC(trial_t) trials;
  trial_t best;  // The first that fits, or else the one that comes nearest.
  MlirOperation best_copy;
  bool holds_tiles;
} search_t;

// Returns as ascend_order_strips does. The marks on `function` are for the later passes.
static bool split(arena_t *arena, MlirOperation function, plan_t plan) {
  ir_set_int_attr(function, ASCEND_THRIFT, plan.thrift);
  if (plan.spills) ir_set_int_attr(function, ASCEND_SPILL_BYTES, 0);
  ascend_cut_strips(arena, function, plan.cut);
  bool holds_tiles = ascend_order_strips(arena, function, plan.may_hold_tiles);
  order_remove_dead(arena, function);
  ascend_group_strips(arena, function);
  return holds_tiles;
}

typedef struct {
  search_t *search;
  trial_t *trial;
  MlirOperation copy;
} measurement_t;

// The room that a plan needs is found by trial, not estimated. It depends on which instructions are
// picked and their scratch, on which buffers merge or get a copy for each strip, and on the queues.
// An estimate would repeat all those rules, and where it erred, the kernel would be refused or run
// in needlessly small strips.
static void measure(arena_t *arena, void *data) {
  measurement_t *m = data;
  m->search->holds_tiles |= split(arena, m->copy, m->trial->plan);
  m->trial->bytes = ascend_trial_bytes(&(pass_t){arena, m->search->pass->settings}, m->copy);
}

static int64_t ub_bytes(void) { return ascend_memories[MEMORY_UB].bytes; }

// Whether the failure of `earlier` makes `trial` pointless. No thrift saves more than all of UB.
static bool rules_out(const trial_t *earlier, const trial_t *trial) {
  return earlier->hash == trial->hash && earlier->plan.spills == trial->plan.spills &&
         earlier->plan.may_hold_tiles == trial->plan.may_hold_tiles &&
         earlier->plan.cut.busy_halvings == trial->plan.cut.busy_halvings &&
         (earlier->plan.thrift == trial->plan.thrift || earlier->bytes > 2 * ub_bytes());
}

static bool fits(search_t *s, plan_t plan, uint64_t hash) {
  plan.spills &= hash != 0;
  trial_t trial = {plan, hash, INT64_MAX};
  VEC_FOR_EACH(earlier, s->trials)
    if (rules_out(&earlier, &trial)) return false;
  measurement_t measurement = {s, &trial, mlirOperationClone(s->function)};
  arena_run(measure, &measurement);  // A trial that runs out of memory does not fit.
  MlirOperation loser = measurement.copy;
  if (!s->trials.count || trial.bytes < s->best.bytes) {
    loser = s->best_copy;
    s->best = trial;
    s->best_copy = measurement.copy;
  }
  if (IR_EXISTS(loser)) mlirOperationDestroy(loser);
  VEC_PUSH(s->pass->arena, &s->trials, trial);
  return trial.bytes <= ub_bytes();
}

// All sizes that hold the largest tensor whole give the same code, so one trial does for them.
static int64_t largest_useful_strip(arena_t *arena, MlirOperation function) {
  int64_t largest = max64(SMALLEST_STRIP_BYTES, ascend_largest_tensor(arena, function));
  int64_t bytes = ASCEND_SLOT_LIMIT;
  while (bytes / 2 >= largest) bytes /= 2;
  return bytes;
}

// The search gives up more in each round. A round takes the largest size that fits in any way.
typedef struct {
  thrift_t least, most;
  bool cuts_folds;  // And, if that is not enough, spills.
  const char *remark;
} round_t;

static const round_t ROUNDS[] = {
    {THRIFT_NONE, THRIFT_COMPUTE_IN_LOADS, false, ""},
    {THRIFT_NO_QUEUES, THRIFT_NO_QUEUES, false, ", even without queues"},
    {THRIFT_NONE, THRIFT_COMPUTE_IN_LOADS, true, ", even if reduced axes are cut"},
    {THRIFT_NO_QUEUES, THRIFT_NO_QUEUES, true, ", even if reduced axes are cut, without queues"},
    {THRIFT_NO_LOOKUPS, THRIFT_NO_LOOKUPS, true, ", even if the scalar unit rearranges them"},
};

static bool fits_in_size(search_t *s, const round_t *round, int64_t bytes, bool may_hold_tiles) {
  cut_t cut = {bytes, round->cuts_folds};
  uint64_t hash = ascend_hash_cut(s->pass->arena, s->function, cut);
  for (int spills = 0; spills <= round->cuts_folds; ++spills) {
    for (thrift_t thrift = round->least; thrift <= round->most; ++thrift)
      if (fits(s, (plan_t){cut, thrift, spills, may_hold_tiles}, hash)) return true;
  }
  // One stage with many temporary values, such as a masked one, need not slow down all the others.
  if (round != ROUNDS || bytes < ASCEND_SLOT_LIMIT || !ascend_has_rings(s->function)) return false;
  while (++cut.busy_halvings <= MAX_BUSY_HALVINGS) {
    if (!fits(s, (plan_t){cut, round->most, false, may_hold_tiles}, hash)) continue;
    pass_remark(s->pass, s->function, "the busiest stages take strips of %d bytes",
                (int)(bytes >> cut.busy_halvings));
    return true;
  }
  return false;
}

static bool find_fit(search_t *s, bool may_hold_tiles) {
  int64_t chosen = pass_int_option(s->pass->settings, "strip-bytes", 0);
  if (chosen)
    return fits_in_size(s, &(round_t){THRIFT_NONE, THRIFT_NONE, true}, chosen, may_hold_tiles);
  int64_t largest = largest_useful_strip(s->pass->arena, s->function);
  for (int i = 0; i < COUNT_OF(ROUNDS); ++i) {
    for (int64_t bytes = largest; bytes >= SMALLEST_STRIP_BYTES; bytes /= 2) {
      int earlier_trials = s->trials.count;
      if (fits_in_size(s, &ROUNDS[i], bytes, may_hold_tiles)) return true;
      if (s->trials.count > earlier_trials)
        pass_remark(s->pass, s->function, "strips of %d bytes do not fit UB%s", (int)bytes,
                    ROUNDS[i].remark);
      cut_t finest = {SMALLEST_STRIP_BYTES, ROUNDS[i].cuts_folds};
      if (bytes == largest && !ascend_hash_cut(s->pass->arena, s->function, finest)) break;
    }
  }
  return false;
}

static bool split_rows(pass_t *pass, MlirOperation function) {
  if (ascend_on_cube(function)) return true;
  search_t s = {pass, function};
  if (!find_fit(&s, true) && s.holds_tiles && find_fit(&s, false))
    pass_remark(pass, function,
                "a transposed tile is too large for UB, so its source and its destination must "
                "not overlap");
  // The nearest trial already has the buffers that the error names.
  bool is_refused = s.best.bytes > ub_bytes() && s.best.bytes < INT64_MAX &&
                    !pass_ascend_place.on_function(pass, s.best_copy);
  mlirOperationDestroy(s.best_copy);
  if (is_refused) return false;
  if (s.best.plan.spills)
    pass_remark(pass, function, "between the loops over strips, tiles wait in global memory");
  split(pass->arena, function, s.best.plan);
  return true;
}

const pass_info_t pass_ascend_split_rows = {"td-ascend-split-rows",
                                            "Cut tensors into strips that fit the vector cores",
                                            .on_function = split_rows};
