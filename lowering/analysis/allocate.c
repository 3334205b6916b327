#include "lowering/analysis/allocate.h"

#include <stdlib.h>

#include "lowering/analysis/flow.h"

timeline_t timeline_of(arena_t *arena, MlirOperation function) {
  timeline_t timeline = {{arena}};
  ir_ops_t ops = ir_collect(arena, function, OP_ANY);
  for (int time = 0; time < ops.count; ++time) {
    MAP_RECORD(&timeline.spans, ops.at[time].ptr, lifetime_t)->first = time;
    for (MlirOperation op = ops.at[time]; !IR_SAME(op, function); op = ir_parent(op))
      MAP_RECORD(&timeline.spans, op.ptr, lifetime_t)->last = time;
  }
  return timeline;
}

lifetime_t timeline_span(const timeline_t *timeline, MlirOperation op) {
  const lifetime_t *span = map_get(&timeline->spans, op.ptr);
  return span ? *span : (lifetime_t){0};
}

void timeline_extend(const timeline_t *timeline, lifetime_t *lifetime, MlirOperation birth,
                     MlirOperation use) {
  MlirOperation outermost = use;
  for (MlirOperation op = use; IR_EXISTS(op) && !ir_is_inside(birth, op); op = ir_parent(op))
    if (flow_is_loop(op) || ir_is(op, OP_TILE_PANELS)) outermost = op;
  lifetime->last = (int)max64(lifetime->last, timeline_span(timeline, outermost).last);
}

static int larger_first(const void *left, const void *right) {
  const allocation_t *a = *(allocation_t *const *)left;
  const allocation_t *b = *(allocation_t *const *)right;
  if (a->bytes != b->bytes) return a->bytes > b->bytes ? -1 : 1;
  return (a > b) - (a < b);
}

static bool coexist(const allocation_t *a, const allocation_t *b) {
  return a->lifetime.first <= b->lifetime.last && b->lifetime.first <= a->lifetime.last;
}

// The lowest offset at which `buffer` fits among `placed`, which is sorted by offset.
static int64_t first_fit(allocation_t *const *placed, int count, const allocation_t *buffer,
                         int64_t alignment) {
  int64_t offset = 0;
  for (int i = 0; i < count && offset + buffer->bytes > placed[i]->offset; ++i)
    if (coexist(placed[i], buffer))
      offset = max64(offset, round_up(placed[i]->offset + placed[i]->bytes, alignment));
  return offset;
}

int64_t allocate_offsets(arena_t *arena, allocation_t *buffers, int count, int64_t alignment) {
  allocation_t **order = ARENA_NEW(arena, allocation_t *, count);
  for (int i = 0; i < count; ++i) order[i] = &buffers[i];
  qsort((void *)order, (size_t)count, sizeof(allocation_t *), larger_first);

  int64_t total = 0;
  for (int placed = 0; placed < count; ++placed) {
    allocation_t *buffer = order[placed];
    buffer->offset = first_fit(order, placed, buffer, alignment);
    total = max64(total, buffer->offset + buffer->bytes);
    int slot = placed;
    for (; slot > 0 && order[slot - 1]->offset > buffer->offset; --slot)
      order[slot] = order[slot - 1];
    order[slot] = buffer;
  }
  return total;
}
