// td-structure: turns branches between blocks into scf.if. Triton emits them for early returns.
//
//     cf.cond_br %done, ^return, ^rest          scf.if %done {
//   ^return: tt.return                    =>    } else { tt.store ... }
//   ^rest:   tt.store ...; tt.return            tt.return
//
// Code is built from the entry block on. An "exit" is a branch from the code built so far to a
// block that is not yet placed. A block is placed once all the branches to it are among the exits.
// Until then, each scf.if yields a flag for each exit, which says whether that exit was taken. So
// no block is copied, however the branches join.
//
// Needs:    nothing.
// Promises: every region has at most one block. Branches that form a loop are an error.
#include "lowering/import/passes.h"
#include "lowering/limits.h"

typedef struct {
  MlirBlock target;  // Null for leaving the region.
  int edges;         // How many branches to `target` this stands for.
  MlirValue taken;   // An i1: whether control leaves this way. Null if it is the only exit.
  ir_values_t arguments;
} exit_t;

typedef VEC(exit_t) exits_t;

typedef struct {
  map_t edges_to;       // MlirBlock -> int, over reachable blocks.
  MlirOperation leave;  // One of the terminators that leave the region.
  int depth;
  bool is_too_deep;
} region_t;

static int *edges_to(region_t *region, MlirBlock block) {
  return MAP_RECORD(&region->edges_to, block.ptr, int);
}

static exits_t single_exit(arena_t *arena, exit_t exit) {
  exits_t exits = {0};
  exit.taken = IR_NO_VALUE;
  VEC_PUSH(arena, &exits, exit);
  return exits;
}

static exits_t edge(arena_t *arena, MlirOperation branch, int successor, int first_operand) {
  MlirBlock target = mlirOperationGetSuccessor(branch, successor);
  ir_values_t operands = ir_operands(arena, branch);
  ir_values_t arguments = {operands.at + first_operand, ir_argument_count(target)};
  return single_exit(arena, (exit_t){target, 1, .arguments = arguments});
}

static exit_t *find_exit(exits_t exits, MlirBlock target) {
  for (int i = 0; i < exits.count; ++i)
    if (IR_SAME(exits.at[i].target, target)) return &exits.at[i];
  return NULL;
}

static exits_t merge_exits(arena_t *arena, const exits_t arms[2]) {
  exits_t all = {0};
  for (int arm = 0; arm < 2; ++arm) {
    for (int i = 0; i < arms[arm].count; ++i) {
      exit_t *known = find_exit(all, arms[arm].at[i].target);
      if (known)
        known->edges += arms[arm].at[i].edges;
      else
        VEC_PUSH(arena, &all, arms[arm].at[i]);
    }
  }
  return all;
}

// Ends one arm of an scf.if. For each of `all` the exits of both arms it yields a flag and the
// block arguments, which are false and poison unless the exit is among this arm's `own`.
static ir_values_t yield_exits(ir_builder_t *b, exits_t own, exits_t all) {
  ir_values_t values = {0};
  for (int i = 0; i < all.count; ++i) {
    const exit_t *exit = find_exit(own, all.at[i].target);
    if (all.count > 1)
      VEC_PUSH(b->arena, &values, exit && own.count > 1 ? exit->taken : ir_bool(b, exit != NULL));
    for (int j = 0; j < all.at[i].arguments.count; ++j) {
      MlirType type = ir_type(all.at[i].arguments.at[j]);
      VEC_PUSH(
          b->arena, &values,
          exit ? exit->arguments.at[j] : IR_CREATE_VALUE(b, OP_UB_POISON, IR_NONE, IR_TYPES(type)));
    }
  }
  IR_CREATE(b, OP_SCF_YIELD, values);
  return values;
}

static exits_t place_ready_blocks(region_t *region, ir_builder_t *b, exits_t exits);

// Makes an scf.if whose arms continue from the exits `then` and `otherwise`, and returns its exits.
static exits_t build_if(region_t *region, ir_builder_t *b, MlirValue condition, exits_t then,
                        exits_t otherwise) {
  exits_t arms[2] = {then, otherwise};
  ir_builder_t builders[2];
  region->is_too_deep |= ++region->depth > LIMIT_NESTING;
  for (int arm = 0; arm < 2; ++arm) {
    builders[arm] = ir_builder_at_end(b->arena, mlirBlockCreate(0, NULL, NULL), b->location);
    arms[arm] = place_ready_blocks(region, &builders[arm], arms[arm]);
  }
  --region->depth;

  exits_t all = merge_exits(b->arena, arms);
  yield_exits(&builders[0], arms[0], all);
  ir_types_t types = ir_types_of(b->arena, yield_exits(&builders[1], arms[1], all));
  MlirOperation branch = IR_CREATE(b, OP_SCF_IF, IR_VALUES(condition), types, .regions = 2);
  for (int arm = 0; arm < 2; ++arm)
    mlirRegionAppendOwnedBlock(mlirOperationGetRegion(branch, arm), builders[arm].block);

  MlirValue *result = ir_results(b->arena, branch).at;
  for (int i = 0; i < all.count && result; ++i) {
    if (all.count > 1) all.at[i].taken = *result++;
    all.at[i].arguments.at = result;
    result += all.at[i].arguments.count;
  }
  return all;
}

static exits_t exits_of(region_t *region, ir_builder_t *b, MlirOperation terminator) {
  b->location = mlirOperationGetLocation(terminator);
  if (ir_is(terminator, OP_CF_BR)) return edge(b->arena, terminator, 0, 0);
  if (!ir_is(terminator, OP_CF_COND_BR))
    return single_exit(b->arena, (exit_t){.arguments = ir_operands(b->arena, terminator)});
  exits_t then = edge(b->arena, terminator, 0, 1);
  exits_t otherwise = edge(b->arena, terminator, 1, 1 + then.at[0].arguments.count);
  return build_if(region, b, ir_operand(terminator, 0), then, otherwise);
}

static exits_t place_block(region_t *region, ir_builder_t *b, exit_t exit) {
  ir_replace_uses(ir_arguments(b->arena, exit.target), exit.arguments);
  ir_ops_t ops = ir_block_ops(b->arena, exit.target);
  for (int i = 0; i < ops.count - 1; ++i) ir_insert(b, ops.at[i]);
  return exits_of(region, b, ops.at[ops.count - 1]);
}

static const exit_t *find_ready_exit(region_t *region, exits_t exits) {
  for (int i = 0; i < exits.count && !region->is_too_deep; ++i) {
    const exit_t *exit = &exits.at[i];
    if (IR_EXISTS(exit->target) && exit->edges == *edges_to(region, exit->target)) return exit;
  }
  return NULL;
}

// Places each block that only `exits` lead to, and returns the exits that then remain.
static exits_t place_ready_blocks(region_t *region, ir_builder_t *b, exits_t exits) {
  for (;;) {
    const exit_t *ready = find_ready_exit(region, exits);
    if (!ready) return exits;
    exits_t others = {0};
    for (int i = 0; i < exits.count; ++i)
      if (&exits.at[i] != ready) VEC_PUSH(b->arena, &others, exits.at[i]);
    exits = others.count ? build_if(region, b, ready->taken, single_exit(b->arena, *ready), others)
                         : place_block(region, b, *ready);
  }
}

static bool return_same_types(arena_t *arena, MlirOperation first, MlirOperation second) {
  return ir_is(first, ir_kind(second)) &&
         ir_same_types(ir_operands(arena, first), ir_operands(arena, second));
}

static bool count_edges(pass_t *pass, region_t *region, MlirOperation owner, MlirBlock entry) {
  VEC(MlirBlock) reachable = {0};
  VEC_PUSH(pass->arena, &reachable, entry);
  for (int i = 0; i < reachable.count; ++i) {
    MlirOperation terminator = mlirBlockGetTerminator(reachable.at[i]);
    if (!IR_EXISTS(terminator)) return pass_error(pass, owner, "a block has no terminator");
    intptr_t successors = mlirOperationGetNumSuccessors(terminator);
    if (successors && !IR_IS_ANY(terminator, OP_CF_BR, OP_CF_COND_BR))
      return pass_error(pass, terminator, "unsupported branch '%s'", ir_name(terminator));
    if (!successors && IR_EXISTS(region->leave) &&
        !return_same_types(pass->arena, terminator, region->leave))
      return pass_error(pass, terminator, "this returns other types than another path does");
    if (!successors) region->leave = terminator;
    for (intptr_t j = 0; j < successors; ++j) {
      MlirBlock target = mlirOperationGetSuccessor(terminator, j);
      if (++*edges_to(region, target) == 1) VEC_PUSH(pass->arena, &reachable, target);
    }
  }
  return true;
}

// Dead blocks may use each other's values, so they can be destroyed only all at once, as a region.
static void erase_blocks_after(MlirBlock entry) {
  MlirRegion dead = mlirRegionCreate();
  while (IR_EXISTS(mlirBlockGetNextInRegion(entry))) {
    MlirBlock block = mlirBlockGetNextInRegion(entry);
    mlirBlockDetach(block);
    mlirRegionAppendOwnedBlock(dead, block);
  }
  mlirRegionDestroy(dead);
}

static bool structure_region(pass_t *pass, MlirOperation owner, MlirBlock entry) {
  region_t region = {.edges_to = {pass->arena}};
  if (!count_edges(pass, &region, owner, entry)) return false;
  MlirOperation terminator = mlirBlockGetTerminator(entry);
  ir_builder_t b = ir_builder_before(pass->arena, terminator);
  exits_t exits = place_ready_blocks(&region, &b, exits_of(&region, &b, terminator));
  if (region.is_too_deep)
    return pass_error(pass, owner, "branches nest more than %d deep", LIMIT_NESTING);
  for (int i = 0; i < exits.count; ++i) {
    if (IR_EXISTS(exits.at[i].target))
      return pass_error(pass, mlirBlockGetTerminator(exits.at[i].target),
                        "these branches form a loop; write it with scf.for or scf.while");
  }
  b.location = mlirOperationGetLocation(region.leave);
  IR_CREATE(&b, ir_kind(region.leave), exits.at[0].arguments);
  mlirOperationDestroy(terminator);
  erase_blocks_after(entry);
  return true;
}

static bool structure(pass_t *pass, MlirOperation module) {
  VEC_FOR_EACH(op, ir_collect_inner_first(pass->arena, module, OP_ANY)) {
    for (int region = 0; region < ir_region_count(op); ++region) {
      MlirBlock entry = ir_body(op, region);
      bool has_branches = IR_EXISTS(entry) && IR_EXISTS(mlirBlockGetNextInRegion(entry));
      if (has_branches && !structure_region(pass, op, entry)) return false;
    }
  }
  return true;
}

const pass_info_t pass_structure = {"td-structure", "Turn early returns and branches into scf.if",
                                    .on_module = structure};
