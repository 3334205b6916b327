// Tensors that pass through control flow, or from strip to strip.
// Each such variable has a buffer of its own.
#include "lowering/analysis/flow.h"
#include "lowering/ascend/bufferize/bufferize.h"

static MlirValue new_variable(bufferizer_t *z, MlirValue variable) {
  MlirValue buffer = pto_buffer_for(z, ir_type(variable));
  MlirAttribute mark = ascend_strips_of(z->arena, variable);
  if (!IR_EXISTS(z->strips) && IR_EXISTS(mark))
    ir_set_attr(ir_producer(buffer), ASCEND_STRIPS, mark);
  return buffer;
}

static void declare_variable(bufferizer_t *z, MlirValue variable) {
  if (!ir_is_tensor(ir_type(variable))) return;
  MlirValue twin = flow_variable(variable);
  ir_map(&z->buffers, variable,
         IR_SAME(twin, variable) ? new_variable(z, variable) : ir_mapped(&z->buffers, twin));
}

void variables_declare(bufferizer_t *z, MlirOperation control) {
  for (int i = 0; i < ir_result_count(control); ++i) declare_variable(z, ir_result(control, i));
  for (int region = 0; flow_is_loop(control) && region < ir_region_count(control); ++region) {
    MlirBlock body = ir_body(control, region);
    for (int i = 0; i < ir_argument_count(body); ++i) declare_variable(z, ir_argument(body, i));
  }
}

typedef struct {
  MlirValue variable, to, from;
} move_t;

typedef VEC(move_t) moves_t;

static void copy_for(bufferizer_t *z, MlirValue variable, MlirValue to, MlirValue from) {
  MlirOperation first = strips_begin(z, ascend_strips_of(z->arena, variable));
  pto_copy(z->b, to, from);
  strips_end(z, first);
}

// The first move that overwrites nothing which another has yet to read; -1 if each does.
static int find_free_move(moves_t moves) {
  for (int i = 0; i < moves.count; ++i) {
    bool is_read = false;
    for (int j = 0; j < moves.count; ++j)
      is_read |= j != i && IR_SAME(moves.at[j].from, moves.at[i].to);
    if (!is_read) return i;
  }
  return -1;
}

// A parallel copy: all variables take their new values at once, and one's new value may be
// another's old one. A cycle of such moves is broken with a spare buffer.
void variables_assign(bufferizer_t *z, MlirOperation op) {
  moves_t moves = {0};
  for (int i = 0; i < ir_operand_count(op); ++i) {
    if (!ir_is_tensor(ir_type(ir_operand(op, i)))) continue;
    MlirValue variable = flow_destination(op, i);
    MlirOperation first = strips_begin(z, ascend_strips_of(z->arena, variable));
    VEC_PUSH(z->arena, &moves,
             (move_t){variable, ir_mapped(&z->buffers, variable),
                      vector_buffer_of(z, ir_operand(op, i))});
    strips_end(z, first);
  }
  while (moves.count) {
    int next = find_free_move(moves);
    if (next >= 0) {
      copy_for(z, moves.at[next].variable, moves.at[next].to, moves.at[next].from);
      moves.at[next] = moves.at[--moves.count];
      continue;
    }
    move_t *stuck = &moves.at[0];
    MlirValue spare = new_variable(z, stuck->variable);
    copy_for(z, stuck->variable, spare, stuck->from);
    stuck->from = spare;
  }
}

void variables_hold(bufferizer_t *z, MlirOperation hold) {
  MlirValue source = ir_operand(hold, 0);
  // This stays between two loops over strips, and so keeps them apart, even if the copy vanishes.
  if (ir_is(ir_producer(source), OP_TILE_CARRY)) pto_order(z->b, PIPE_V, PIPE_V);
  MlirValue buffer = pto_buffer_for(z, ir_type(source));
  pto_copy(z->b, buffer, vector_buffer_of(z, source));
  ir_map(&z->buffers, ir_result(hold, 0), buffer);
}

void variables_carry(bufferizer_t *z, MlirOperation carry) {
  ir_values_t buffers = ir_operands(z->arena, carry);
  for (int i = 0; i < buffers.count; ++i) buffers.at[i] = vector_buffer_of(z, buffers.at[i]);
  for (int i = 0; i < ir_result_count(carry); ++i) {
    pto_copy(z->b, buffers.at[i], buffers.at[ir_result_count(carry) + i]);
    ir_map(&z->buffers, ir_result(carry, i), buffers.at[i]);
  }
}

// The piece numbered `piece` of a vector, in a buffer that td-ascend-loop-strips will give a copy
// for each of the vector's strips.
static MlirValue view_piece(ir_builder_t *b, MlirValue buffer, MlirType strip, MlirValue piece,
                            int64_t size) {
  int64_t pieces = ir_element_count(strip) / size;
  tile_t tile = {buffer, IR_NO_VALUE, LAYOUT_ROWS, ir_element(strip), 1, size};
  tile =
      tile_moved(b, tile, ir_binary_int(b, OP_DIVUI, piece, pieces), ascend_buffer_bytes(buffer));
  return view_whole(b, tile_moved(b, tile, ir_binary_int(b, OP_REMUI, piece, pieces),
                                  size * ir_element_bytes(strip)));
}

void variables_restrip(bufferizer_t *z, MlirOperation restrip) {
  MlirValue source = ir_operand(restrip, 0);
  MlirValue result = ir_result(restrip, 0);
  MlirOperation first = strips_begin(z, ascend_strips_of(z->arena, source));
  MlirValue from = vector_buffer_of(z, source);
  strips_end(z, first);
  declare_variable(z, result);
  MlirValue finer =
      ir_element_count(ir_type(source)) < ir_element_count(ir_type(result)) ? source : result;
  int64_t size = ir_element_count(ir_type(finer));
  ir_loop_t loop = count_to(z->b, ir_array_at(ascend_strips_of(z->arena, finer), 1));
  ir_set_flag(loop.op, ASCEND_PARALLEL);
  MlirValue to =
      view_piece(z->b, ir_mapped(&z->buffers, result), ir_type(result), loop.index, size);
  PTO(z->b, PTO_TMOV, to, view_piece(z->b, from, ir_type(source), loop.index, size));
  count_end(z->b, loop);
}
