// td-cpu-stream-dots: finds the dots with so few rows, or columns, that each element of the large
// factor is used at once or not at all. Copying or transposing that factor would cost more than
// the arithmetic, so it is read where it lies and unpacked in registers. If its terms lie side by
// side, vectors run along them.
//
// Where only the bounds of a store say that few rows are wanted, the loop gets a second version:
//
//   %c = scf.for ... {                    %c = scf.if (%rows > 4) { <the same loop> } else {
//     %next = td.dot %x, %w, %acc    =>     scf.for ... {
//   }                                         %few = tile.live %acc to %rows axis 0
//   tile.write %c ... to [%rows, ...]         %next = td.dot %x, %w, %few {cpu.streams = 1}
//
// Needs:    td-find-runs and td-cpu-bound-stores, if they run.
// Promises: the same results, but for the order in which a dot adds its terms.
#include "lowering/analysis/access.h"
#include "lowering/analysis/flow.h"
#include "lowering/cpu/dots.h"
#include "lowering/cpu/passes.h"
#include "lowering/cpu/plan/schedule.h"
#include "lowering/cpu/plan/used_extent.h"

enum { FEW_ROWS = 4, FEWEST_TERMS = 16, MOST_STEPS = 24 };

// Whether the vectors of the loads behind `tile` run along `axis`. Of several operands it follows
// the first that varies along that axis and along the other.
static bool lies_along(MlirValue tile, int axis, int other, int *steps) {
  MlirOperation op = ir_producer(tile);
  if (access_is_guard(op)) tile = ir_operand(ir_terminator(op, 0), ir_position(tile));
  if (!ir_has(op, TRAIT_ELEMENTWISE) && !axes_is_view(op)) return cpu_lane_axis(tile) == axis;
  for (int i = 0; i < ir_operand_count(op) && --*steps > 0; ++i) {
    int own = axes_to_operand(op, i, axis);
    int own_other = axes_to_operand(op, i, other);
    bool varies = own != NO_AXIS && own_other != NO_AXIS;
    if (varies && !IR_EXISTS(ir_constant_of(ir_operand(op, i))) &&
        lies_along(ir_operand(op, i), own, own_other, steps))
      return true;
  }
  return false;
}

static bool lies_along_terms(MlirOperation dot, int operand) {
  int terms = dot_contracted_axis(dot, operand);
  int steps = MOST_STEPS;
  MlirValue factor = ir_operand(dot, operand);
  return ir_size(ir_type(factor), terms) % FEWEST_TERMS == 0 &&
         lies_along(factor, terms, 1 - terms, &steps);
}

static void stream(MlirOperation dot, int operand) {
  ir_set_int_attr(dot, CPU_STREAMS, operand);
  if (lies_along_terms(dot, operand)) cpu_set_across(dot, true);
}

// Whether one register block can hold every row of a column of vectors, beside what it takes to
// unpack the factor. An instruction that takes several terms is still faster.
static bool fits_registers(const cpu_machine_t *machine, MlirOperation dot, int64_t rows) {
  return rows <= machine->registers / 2 && dot_instruction_for(machine, dot)->terms == 1 &&
         !lies_along_terms(dot, DOT_RHS);
}

static void add_version_for_few_rows(arena_t *arena, MlirOperation loop, MlirOperation dot) {
  ir_builder_t b = ir_builder_before(arena, loop);
  MlirValue rows = cpu_used_extent(&b, ir_result(dot, 0), 0);
  if (IR_EXISTS(ir_constant_of(rows))) return;
  MlirOperation branch = ir_if_begin(&b, ir_cmpi_int(&b, IR_SGT, rows, FEW_ROWS));
  ir_else(&b, &branch, ir_results(arena, ir_clone(&b, loop, &(map_t){arena})));
  MlirOperation version = ir_clone(&b, loop, &(map_t){arena});
  ir_replace(loop, ir_if_end(&b, branch, ir_results(arena, version)));

  dot = ir_collect(arena, version, OP_TD_DOT).at[0];
  b = ir_builder_before(arena, dot);
  mlirOperationSetOperand(dot, DOT_ACC, cpu_live_part(&b, ir_operand(dot, DOT_ACC), 0, rows));
  stream(dot, DOT_RHS);
}

static void consider(arena_t *arena, const cpu_machine_t *machine, MlirOperation dot,
                     bool is_alone) {
  MlirType type = ir_type(ir_result(dot, 0));
  if (ir_rank(type) != 2) return;
  int64_t rows = ir_size(type, 0);
  int64_t columns = ir_size(type, 1);
  MlirOperation loop = ir_parent(dot);
  bool is_fresh = !IR_EXISTS(flow_reusing_loop(ir_operand(dot, DOT_RHS), dot));
  if (columns <= FEW_ROWS && columns < rows)
    stream(dot, DOT_LHS);
  else if (rows <= FEW_ROWS || (is_alone && is_fresh && fits_registers(machine, dot, rows)))
    stream(dot, DOT_RHS);
  if (rows > FEW_ROWS && columns > FEW_ROWS && is_alone && is_fresh && ir_is(loop, OP_SCF_FOR))
    add_version_for_few_rows(arena, loop, dot);
}

static bool stream_dots(pass_t *pass, MlirOperation function) {
  cpu_machine_t machine;
  if (!cpu_machine_of(pass, function, &machine)) return false;
  ir_ops_t dots = ir_collect(pass->arena, function, OP_TD_DOT);
  // A chain of dots, as in attention, keeps its tiles in the layout that suits them all. The dots
  // within one op are neighbours in the list.
  bool *is_alone = ARENA_NEW(pass->arena, bool, dots.count);
  for (int i = 0; i < dots.count; ++i)
    is_alone[i] = (i == 0 || !ir_is_inside(dots.at[i - 1], ir_parent(dots.at[i]))) &&
                  (i + 1 == dots.count || !ir_is_inside(dots.at[i + 1], ir_parent(dots.at[i])));
  for (int i = 0; i < dots.count; ++i) consider(pass->arena, &machine, dots.at[i], is_alone[i]);
  return true;
}

const pass_info_t pass_cpu_stream_dots = {
    "td-cpu-stream-dots", "Read the large factor of a thin dot once", .on_function = stream_dots};
