#include "sim/ascend/hazards.h"

#include <stdio.h>
#include <stdlib.h>

#include "sim/ascend/sync.h"
#include "sim/ascend/tile.h"

enum { CELL_BYTES = 32, PAGE_CELLS = 512, BUCKETS = 1 << 12 };

// One event's access to some bytes of a cell. Records are linked by index; 0 ends a list.
typedef struct {
  uint32_t next;
  uint32_t bytes;  // A mask, with one bit for each byte of the cell.
  uint32_t event;
  npu_access_t access;
} record_t;

typedef struct page {
  struct page *next;
  uintptr_t number;
  uint32_t cells[PAGE_CELLS];
} page_t;

// Keyed by host address, which serves the buffers and global memory alike.
struct npu_shadow {
  page_t *buckets[BUCKETS];
  record_t *records;
  uint32_t count, capacity, unused;
};

typedef struct {
  npu_machine_t *m;
  const npu_tile_t *tile;
  npu_access_t access;
} touch_t;

npu_shadow_t *npu_shadow_create(void) { return calloc(1, sizeof(npu_shadow_t)); }

void npu_shadow_destroy(npu_shadow_t *shadow) {
  if (!shadow) return;
  for (int i = 0; i < BUCKETS; ++i) {
    for (page_t *page = shadow->buckets[i], *next; page; page = next) {
      next = page->next;
      free(page);
    }
  }
  free(shadow->records);
  free(shadow);
}

static uint32_t *find_cell(npu_machine_t *m, uintptr_t cell) {
  uintptr_t number = cell / PAGE_CELLS;
  page_t **link = &m->shadow->buckets[number % BUCKETS];
  while (*link && (*link)->number != number) link = &(*link)->next;
  if (!*link) {
    *link = npu_resize(m, NULL, sizeof(page_t));
    **link = (page_t){.number = number};
  }
  return &(*link)->cells[cell % PAGE_CELLS];
}

static void add_record(npu_machine_t *m, uint32_t *cell, uint32_t bytes, npu_access_t access) {
  npu_shadow_t *shadow = m->shadow;
  uint32_t index = shadow->unused;
  if (index) {
    shadow->unused = shadow->records[index].next;
  } else {
    index = ++shadow->count;
    if (index >= shadow->capacity) {
      shadow->capacity = 2 * index + 4096;
      shadow->records = npu_resize(m, shadow->records, shadow->capacity * sizeof(record_t));
    }
  }
  shadow->records[index] = (record_t){*cell, bytes, m->event_count, access};
  *cell = index;
}

static bool overwrites(npu_access_t access) {
  return access == NPU_WRITES || access == NPU_CLOBBERS;
}

static bool conflict(npu_access_t earlier, npu_access_t now) {
  if (now == NPU_RESTATES) return earlier == NPU_READS || earlier == NPU_ATOMIC;
  return earlier != now || overwrites(now);
}

static _Noreturn void report_race(const touch_t *t, const record_t *record, uintptr_t address) {
  npu_machine_t *m = t->m;
  const npu_event_t *other = &m->events[record->event];
  char place[32] = "global memory";
  if (t->tile) {
    snprintf(place, sizeof place, "%s byte %zu", npu_memory_names[t->tile->memory],
             (size_t)(address - (uintptr_t)m->buffers[m->core->index][t->tile->memory]));
  }
  npu_fail(m, "race",
           "on %s %s %s, and nothing orders it after the %s by %s at line %d, on %s of %s of "
           "block %d",
           npu_pipe_names[npu_current_event(m)->pipe], t->access == NPU_READS ? "reads" : "writes",
           place, record->access == NPU_READS ? "read" : "write", other->name, other->site.line,
           npu_pipe_names[other->pipe], npu_core_names[other->core], other->block);
}

static bool contains(npu_span_t outer, npu_span_t inner) {
  return outer.begin <= inner.begin && inner.end <= outer.end;
}

// A tile that is written and then read is live in between. Views of it or around it may write to
// it meanwhile; scratch, or a tile that straddles its edge, may not.
static void check_still_live(const touch_t *t, const record_t *record) {
  if (!t->tile->written_by || record->event <= t->tile->written_by) return;
  const npu_event_t *other = &t->m->events[record->event];
  npu_span_t span = npu_span_of(t->tile);
  bool is_view = contains(span, other->written) || contains(other->written, span);
  if (is_view && record->access != NPU_CLOBBERS) return;
  npu_fail(t->m, "overlap", "reads the tile at %s byte %d, which %s at line %d has overwritten%s",
           npu_memory_names[t->tile->memory], span.begin, other->name, other->site.line,
           record->access == NPU_CLOBBERS ? " with scratch values" : " in part");
}

// Whether whatever conflicts with the record would also conflict with the current access.
static bool supersedes(const touch_t *t, const record_t *record) {
  if (overwrites(t->access)) return true;
  if (record->access != t->access || record->event < t->m->first_event_of_block) return false;
  const npu_event_t *then = &t->m->events[record->event];
  const npu_event_t *now = npu_current_event(t->m);
  return then->core == now->core && then->pipe == now->pipe;
}

// Checks the access against one record, and takes from the record the bytes that the access
// supersedes. Returns the bytes for which the access needs no record of its own.
static uint32_t check_record(const touch_t *t, record_t *record, uint32_t bytes,
                             uintptr_t address) {
  bool of_earlier_block = record->event < t->m->first_event_of_block;
  if (t->tile && of_earlier_block) record->bytes = 0;  // That block had buffers of its own.
  uint32_t shared = record->bytes & bytes;
  if (!shared) return 0;
  if (conflict(record->access, t->access) && !npu_is_ordered(t->m, record->event)) {
    report_race(t, record, address + __builtin_ctz(shared));
  }
  if (t->tile && t->access == NPU_READS && overwrites(record->access)) check_still_live(t, record);
  if (supersedes(t, record)) record->bytes &= ~bytes;
  // Nothing is ever ordered after another block's access. If that is of the same kind as this one,
  // it already races with all that this one could.
  return of_earlier_block && record->access == t->access ? record->bytes & bytes : 0;
}

static void touch_cell(const touch_t *t, uintptr_t address, uint32_t bytes) {
  npu_shadow_t *shadow = t->m->shadow;
  uint32_t *cell = find_cell(t->m, address / CELL_BYTES);
  uint32_t covered = 0;
  for (uint32_t *link = cell; *link;) {
    uint32_t index = *link;
    record_t *record = &shadow->records[index];
    covered |= check_record(t, record, bytes, address);
    if (record->bytes) {
      link = &record->next;
    } else {
      *link = record->next;
      record->next = shadow->unused;
      shadow->unused = index;
    }
  }
  if (bytes & ~covered) add_record(t->m, cell, bytes & ~covered, t->access);
}

static void touch_run(const touch_t *t, uintptr_t begin, uintptr_t end) {
  if (!t->tile) footprint_add(t->m->footprint, begin, end - begin, t->access != NPU_READS);
  for (uintptr_t cell = begin - begin % CELL_BYTES; cell < end; cell += CELL_BYTES) {
    uint32_t bytes = UINT32_MAX;
    if (cell < begin) bytes &= UINT32_MAX << (begin - cell);
    if (end - cell < CELL_BYTES) bytes &= ~(UINT32_MAX << (end - cell));
    touch_cell(t, cell, bytes);
  }
}

void npu_touch(npu_machine_t *m, const npu_tile_t *tile, npu_matrix_t region, npu_access_t access) {
  const touch_t touch = {m, tile, access};
  int size = npu_size_of(region.type);
  if (region.across.inner != size || (region.cols == 1 && region.down.inner == size)) {
    region = npu_transposed(region);
  }
  int run = 1 << region.across.shift;
  for (int col = 0; col < region.cols; col += run) {
    size_t bytes = (size_t)(run < region.cols - col ? run : region.cols - col) * size;
    for (int row = 0; row < region.rows; ++row) {
      uintptr_t begin = (uintptr_t)npu_at(&region, row, col);
      touch_run(&touch, begin, begin + bytes);
    }
  }
}
