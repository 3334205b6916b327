// Gathers, scatters and atomics whose pointers are contiguous in runs, as with rows from a table.
// The scalar unit works out the address, the mask and the length of each run, and a transfer moves
// it. Transfers begin at multiples of 32 bytes in UB, so what lies before one goes by element.
#include "lowering/analysis/pointer_access.h"
#include "lowering/analysis/runs.h"
#include "lowering/ascend/bufferize/bufferize.h"

// Fewer elements than these are loaded, or filled, sooner by the scalar unit.
enum { SHORTEST_LOAD = 8, SHORTEST_FILL = 64 };
enum { TILE_RATIO = 4 };

typedef struct {
  bufferizer_t *z;
  pointer_access_t access;
  int axis;           // Of the access, along which the runs lie.
  MlirValue lengths;  // Null if each row is one run.
  bool is_divided;    // A division cuts the rows, so their runs may be short.
  MlirValue buffer;   // Its rows lie along `axis`, so it may hold the transpose.
  MlirType stored;    // The tensor in `buffer`.
  matrix_t matrix;
  int columns;          // The axis of `stored` that stands for `axis`.
  position_t position;  // In the access, of the run's first element.
} mover_t;

static position_t stored_position(const mover_t *m, position_t position) {
  MlirValue column = position.at[m->axis];
  position.at[m->axis] = position.at[m->columns];
  position.at[m->columns] = column;
  return position;
}

static int64_t block_elements(const mover_t *m) {
  return ASCEND_BLOCK_BYTES / ir_element_bytes(m->matrix.element);
}

// A tile has a constant size, and a load may overwrite all of it. So a run takes the largest of a
// few sizes that ends within its row: the whole row, then powers of 4 blocks, and last 0.
static int64_t next_smaller_tile(const mover_t *m, int64_t size) {
  int64_t smaller = 0;
  for (int64_t each = block_elements(m); each < size; each *= TILE_RATIO) smaller = each;
  return smaller;
}

static MlirValue largest_tile(const mover_t *m, int64_t size) {
  ir_builder_t *b = m->z->b;
  MlirValue own = ir_i32(b, size);
  if (!next_smaller_tile(m, size)) return own;
  MlirValue smaller = largest_tile(m, next_smaller_tile(m, size));
  MlirValue fits = ir_cmpi_int(b, IR_SLE, m->position.at[m->axis], m->matrix.pitch - size);
  return ir_select(b, fits, own, smaller);
}

// `pointer` is that of the run's first element, or null if the run is masked off.
static void move_in_tile(const mover_t *m, MlirValue pointer, MlirValue count, int64_t size) {
  ir_builder_t *b = m->z->b;
  position_t position = stored_position(m, m->position);
  tile_t tile = {m->buffer, IR_NO_VALUE, LAYOUT_ROWS, m->matrix.element, 1, size};
  tile =
      tile_moved(b, tile, element_index(b, m->stored, &position), ir_element_bytes(tile.element));
  MlirValue one = ir_i32(b, 1);
  MlirValue view = view_part(b, tile, one, count);
  if (!IR_EXISTS(pointer)) {
    MlirValue fill = m->access.fill;
    PTO(b, PTO_TEXPANDS, view,
        IR_EXISTS(fill) ? element_first(m->z, fill) : ir_zero(b, tile.element));
    return;
  }
  transfer_t transfer = IR_EXISTS(m->access.value) ? TRANSFER_STORE : TRANSFER_LOAD;
  if (ir_is(m->access.op, OP_TD_ATOMIC)) transfer = TRANSFER_ATOMIC_ADD;
  transfer_build(b, transfer, view, view_global(b, pointer, one, count, ir_i64(b, size)));
}

static void move_elements(const mover_t *m, MlirValue pointer, MlirValue count) {
  ir_builder_t *b = m->z->b;
  const pointer_access_t *a = &m->access;
  ir_loop_t loop = count_begin(b, ir_i32(b, 0), count);
  position_t position = m->position;
  position.at[m->axis] = ir_add(b, position.at[m->axis], loop.index);
  position_t stored = stored_position(m, position);
  if (IR_EXISTS(pointer)) pointer = access_advance(b, pointer, loop.index);
  if (IR_EXISTS(a->value)) {
    MlirValue element = element_get(b, m->buffer, m->stored, &stored);
    element_store(m->z, pointer, element, ir_is(a->op, OP_TD_ATOMIC));
  } else if (IR_EXISTS(pointer)) {
    element_set(b, m->buffer, m->stored, &stored,
                IR_CREATE_VALUE(b, OP_TD_GATHER, IR_VALUES(pointer), IR_TYPES(a->element),
                                IR_ATTRS({ACCESS_VOLATILE, ir_attr(a->op, ACCESS_VOLATILE)})));
  } else {
    element_set(b, m->buffer, m->stored, &stored,
                IR_EXISTS(a->fill) ? element_of(m->z, a->fill, &position) : ir_zero(b, a->element));
  }
  count_end(b, loop);
}

// The fewest elements that are worth an instruction.
static int64_t shortest_in_tile(const mover_t *m, bool is_masked_off) {
  if (!is_masked_off) return IR_EXISTS(m->access.value) ? 1 : SHORTEST_LOAD;
  MlirValue fill = m->access.fill;
  bool is_one_value =
      !IR_EXISTS(fill) || IR_EXISTS(ir_constant_of(fill)) || ir_is(ir_producer(fill), OP_TD_SPLAT);
  int bits = ir_bits(m->matrix.element);
  return is_one_value && (bits == 16 || bits == 32) ? SHORTEST_FILL : INT32_MAX;
}

// `room` is the size of the tile to use, or 0 if none can begin here.
static void move_piece(const mover_t *m, MlirValue pointer, MlirValue count, MlirValue room) {
  ir_builder_t *b = m->z->b;
  int64_t shortest = shortest_in_tile(m, !IR_EXISTS(pointer));
  MlirValue is_long = ir_cmpi_int(b, IR_SGE, ir_binary(b, OP_MINSI, count, room), shortest);
  for (branch_t in_tile = branch_on(shortest <= m->matrix.columns ? is_long : ir_bool(b, false));
       branch_next(b, &in_tile);) {
    if (!in_tile.holds) {
      move_elements(m, pointer, count);
      continue;
    }
    for (int64_t size = m->matrix.pitch; size >= shortest; size = next_smaller_tile(m, size)) {
      MlirOperation branch = ir_if_begin(b, ir_cmpi_int(b, IR_EQ, room, size));
      move_in_tile(m, pointer, count, size);
      ir_if_end(b, branch, IR_NONE);
    }
  }
}

// From 1 to the i32 `most`.
static MlirValue length_at(bufferizer_t *z, MlirValue lengths, const position_t *position,
                           MlirValue most) {
  MlirValue length = element_of(z, lengths, position);
  MlirValue one = ir_i64(z->b, 1);
  return ir_resize_signed(z->b, ir_clamp(z->b, length, one, ir_resize_signed(z->b, most, 64)), 32);
}

// Moves as much of the run at the mover's position as one step can, and returns how much that is.
static MlirValue move_run(const mover_t *m) {
  bufferizer_t *z = m->z;
  ir_builder_t *b = z->b;
  MlirValue column = m->position.at[m->axis];
  MlirValue count = ir_sub(b, ir_i32(b, m->matrix.columns), column);
  if (IR_EXISTS(m->lengths)) count = length_at(z, m->lengths, &m->position, count);
  MlirValue in_block = ir_binary_int(b, OP_ANDI, column, block_elements(m) - 1);
  MlirValue is_aligned = ir_cmpi_int(b, IR_EQ, in_block, 0);
  MlirValue tile = largest_tile(m, m->matrix.pitch);
  MlirValue to_block = ir_sub(b, ir_i32(b, block_elements(m)), in_block);
  count = ir_binary(b, OP_MINSI, count, ir_select(b, is_aligned, tile, to_block));
  MlirValue room = ir_select(b, is_aligned, tile, ir_i32(b, 0));

  MlirValue mask = m->access.mask;
  for (branch_t wanted =
           branch_on(IR_EXISTS(mask) ? element_of(z, mask, &m->position) : ir_bool(b, true));
       branch_next(b, &wanted);) {
    if (wanted.holds) move_piece(m, element_of(z, m->access.pointers, &m->position), count, room);
    if (!wanted.holds && !IR_EXISTS(m->access.value)) move_piece(m, IR_NO_VALUE, count, room);
  }
  return count;
}

// From left to right, since a load leaves junk after its last element.
static void move_row(mover_t *m) {
  ir_builder_t *b = m->z->b;
  MlirValue zero = ir_i32(b, 0);
  m->position.at[m->axis] = zero;
  if (!IR_EXISTS(m->lengths)) {
    move_run(m);
    return;
  }
  ir_types_t types = IR_TYPES(ir_type(zero));
  MlirOperation loop = IR_CREATE(b, OP_SCF_WHILE, IR_VALUES(zero), types, .regions = 2);
  *b = ir_builder_at_end(b->arena, ir_add_block(b, loop, 0, types), b->location);
  MlirValue column = ir_argument(b->block, 0);
  IR_CREATE(b, OP_SCF_CONDITION,
            IR_VALUES(ir_cmpi_int(b, IR_SLT, column, m->matrix.columns), column));
  *b = ir_builder_at_end(b->arena, ir_add_block(b, loop, 1, types), b->location);
  column = m->position.at[m->axis] = ir_argument(b->block, 0);
  IR_CREATE(b, OP_SCF_YIELD, IR_VALUES(ir_add(b, column, move_run(m))));
  *b = ir_builder_after(b->arena, loop);
}

// Whether runs are too short to be worth finding, as with `i % 3`. The tile may begin in the middle
// of one, so the second run is asked too.
static MlirValue are_runs_short(const mover_t *m) {
  ir_builder_t *b = m->z->b;
  if (!m->is_divided) return ir_bool(b, false);
  position_t position;
  for (int axis = 0; axis < ir_rank(m->stored); ++axis) position.at[axis] = ir_i32(b, 0);
  MlirValue last = ir_i32(b, m->matrix.columns - 1);
  MlirValue first = position.at[m->axis] = length_at(m->z, m->lengths, &position, last);
  MlirValue longer = ir_binary(b, OP_MAXSI, first, length_at(m->z, m->lengths, &position, last));
  return ir_cmpi_int(b, IR_SLT, longer, max64(SHORTEST_LOAD, block_elements(m)));
}

static void move_all(mover_t *m, bool in_runs) {
  bufferizer_t *z = m->z;
  MlirValue value = m->access.value;
  if (IR_EXISTS(value) && !in_runs) {
    bufferize_by_element(z, m->access.op);
    return;
  }
  if (IR_EXISTS(value)) {
    bool is_unstored = map_get(&z->unstored, ir_producer(value).ptr);
    m->buffer = is_unstored ? element_compute_all(z, value) : vector_buffer_of(z, value);
  }
  ir_shape_t shape = ir_shape(ir_type(m->access.pointers));
  if (in_runs) shape.size[m->axis] = 1;
  nest_t nest = nest_begin(z->b, ir_tensor_type(shape, m->access.element));
  m->position = nest.position;
  if (in_runs) {
    move_row(m);
  } else {
    position_t stored = stored_position(m, nest.position);
    element_set(z->b, m->buffer, m->stored, &stored,
                element_of(z, ir_result(m->access.op, 0), &nest.position));
  }
  nest_end(z->b, &nest);
}

// Sets the mover's axis and lengths, if the pointers and the mask have runs along `axis`. The
// lengths get no buffer, so only those at the start of a run are computed.
static bool find_runs(mover_t *m, int axis) {
  const pointer_access_t *a = &m->access;
  if (axis < 0 || ir_size(ir_type(a->pointers), axis) < SHORTEST_LOAD ||
      !runs_are_contiguous(m->z->arena, a->op, axis, &(int64_t){0}))
    return false;
  runs_finder_t f = runs_finder(m->z->b, a->pointers, axis);
  runs_t pointers;
  runs_t mask = {0};
  runs_find_contiguous(&f, a->pointers, axis, &pointers);
  if (IR_EXISTS(a->mask) && !runs_find(&f, a->mask, axis, &mask)) return false;
  runs_shorten(&f, &pointers, mask.length);
  m->axis = axis;
  m->lengths = pointers.length;
  m->is_divided = f.period < f.size;
  return true;
}

bool bufferize_runs(bufferizer_t *z, MlirOperation op) {
  mover_t m = {z, pointer_access_of(op)};
  MlirType element = m.access.element;
  MlirType type = ir_type(m.access.pointers);
  if (ir_rank(type) == 0 || ir_bits(element) == 1 || ir_is_ptr(element)) return false;
  type = ir_with_element(type, element);
  bool loads = ir_is(op, OP_TD_GATHER);
  m.columns = matrix_long_axis(type, ir_rank(type));
  // Of two stores to one address the later must win, so only a gather may go down the columns.
  if (!find_runs(&m, m.columns) && !(loads && find_runs(&m, vector_transposed_axis(type))))
    return false;

  ir_shape_t shape = ir_shape(type);
  shape.size[m.columns] = ir_size(type, m.axis);
  shape.size[m.axis] = ir_size(type, m.columns);
  m.stored = ir_tensor_type(shape, element);
  m.matrix = matrix_of(m.stored);
  if (loads) m.buffer = pto_buffer_for(z, m.stored);

  for (branch_t are_short = branch_on(are_runs_short(&m)); branch_next(z->b, &are_short);)
    move_all(&m, !are_short.holds);
  if (m.axis != m.columns) m.buffer = vector_transpose(z, m.buffer, m.matrix);
  if (loads) ir_map(&z->buffers, ir_result(op, 0), m.buffer);
  return true;
}
