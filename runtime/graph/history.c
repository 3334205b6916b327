// The distinct regions of a graph are the leaves of a tree. Each node knows where the uses below it
// have been so far, so that a search skips what is elsewhere, and has a join of those uses, so that
// a launch that conflicts with all of them needs one edge.
//
// A node splits its regions by address, or by address modulo one of their strides. The second tells
// apart the columns of a matrix, whose address ranges all overlap.
#include "runtime/graph/history.h"

#include <string.h>

#include "base/hash.h"
#include "base/map.h"
#include "base/numbers.h"

// What a use has to wait for: a read for WRITES, a write for ALL_USES.
typedef enum conflict_t { WRITES, ALL_USES, CONFLICT_KINDS } conflict_t;

// The uses of one kind below a node.
typedef struct summary_t {
  span_t addresses, residues;  // The second is modulo the node's `modulus`.
  // The latest start and the earliest end among their first runs. A run that reaches past both
  // overlaps every one of the uses.
  span_t core;
  vertex_id_t latest;  // VERTEX_START if there is none.
  vertex_id_t join;    // Out of date if it is lower than `latest`.
} summary_t;

typedef struct node_t {
  struct node_t *parent, *children[2];  // A leaf has no children.
  int64_t modulus;                      // The one that its parent was split by.
  summary_t uses[CONFLICT_KINDS];
} node_t;

typedef struct leaf_t {
  node_t node;  // First, so that a node without children can be cast to its leaf.
  const region_t *region;
  vertex_list_t users;  // Its readers since its latest write, or else the writer.
  // The writes up to vertex `known_until` that overlap it are all done once `known_join` is.
  vertex_id_t known_until, known_join;
} leaf_t;

struct history_t {
  order_t *order;
  node_t *root;
  VEC(leaf_t *) leaf_of_use;  // For the uses of all tasks, in order.
  int next_use;
  VEC(node_t *) found;  // Room for `search`,
  vertex_list_t parts;  // and for `gather`.
};

// ---- Building the tree ----

typedef struct member_t {
  leaf_t *leaf;
  int64_t modulus, centre;  // The centre is doubled. It is kept while splits use that modulus.
} member_t;

static member_t member_of(leaf_t *leaf, int64_t modulus) {
  span_t span = region_modulo(leaf->region, modulus);
  return (member_t){leaf, modulus, span.start + (span.end - 1)};
}

enum { SAMPLE_SIZE = 16 };

// About how many of the regions fit side by side, modulo `modulus`.
static double spread_of(const member_t *members, int count, int64_t modulus) {
  int64_t lowest = INT64_MAX, highest = 0;
  double lengths = 0;
  for (int i = 0; i < count; i += 1 + (count / SAMPLE_SIZE)) {
    span_t span = region_modulo(members[i].leaf->region, modulus);
    lowest = min64(lowest, span.start);
    highest = max64(highest, span.start);
    lengths += (double)(span.end - span.start);
  }
  return (double)(highest - lowest) / lengths;
}

static int64_t best_modulus(const member_t *members, int count) {
  const region_t *typical = members[count / 2].leaf->region;
  int64_t best = 0;
  double widest = typical->rank ? spread_of(members, count, 0) : 0;
  for (int i = 0; i < typical->rank; ++i) {
    double spread = spread_of(members, count, typical->axes[i].stride);
    if (spread <= widest) continue;
    widest = spread;
    best = typical->axes[i].stride;
  }
  return best;
}

// Moves the members in the lower half of their range to the front, and returns how many they are.
static int partition(member_t *members, int count, int64_t modulus) {
  int64_t lowest = INT64_MAX, highest = 0;
  for (int i = 0; i < count; ++i) {
    if (members[i].modulus != modulus) members[i] = member_of(members[i].leaf, modulus);
    lowest = min64(lowest, members[i].centre);
    highest = max64(highest, members[i].centre);
  }
  int lower = 0;
  for (int i = 0; i < count; ++i) {
    if (members[i].centre > lowest + ((highest - lowest) / 2)) continue;
    member_t moved = members[i];
    members[i] = members[lower];
    members[lower++] = moved;
  }
  return lower < count ? lower : count / 2;
}

static node_t *build(arena_t *arena, member_t *members, int count, node_t *parent,
                     int64_t modulus) {
  node_t *node = count == 1 ? &members->leaf->node : ARENA_NEW(arena, node_t, 1);
  node->parent = parent;
  node->modulus = modulus;
  if (count == 1) return node;
  int64_t split_by = best_modulus(members, count);
  int lower = partition(members, count, split_by);
  node->children[0] = build(arena, members, lower, node, split_by);
  node->children[1] = build(arena, members + lower, count - lower, node, split_by);
  return node;
}

// The leaf of `region`. A new one has no region yet.
static leaf_t *find_leaf(map_t *leaves, const region_t *region) {
  uintptr_t key = (uintptr_t)hash_bytes(region, sizeof *region) | 1;
  for (;; key += 2) {
    leaf_t *leaf = MAP_RECORD(leaves, (const void *)key, leaf_t);
    if (!leaf->region || !memcmp(leaf->region, region, sizeof *region)) return leaf;
  }
}

history_t *history_create(order_t *order, const recording_t *recording) {
  arena_t *arena = order->arena;
  history_t *history = ARENA_NEW(arena, history_t, 1);
  history->order = order;
  map_t leaves = {arena};
  VEC(member_t) members = {0};
  for (int32_t number = 0; number < recording->task_count; ++number) {
    const task_t *task = recording->tasks[number];
    for (int32_t i = 0; i < task->use_count; ++i) {
      leaf_t *leaf = find_leaf(&leaves, &task->uses[i].region);
      VEC_PUSH(arena, &history->leaf_of_use, leaf);
      if (leaf->region) continue;
      leaf->region = &task->uses[i].region;
      VEC_PUSH(arena, &members, member_of(leaf, 0));
    }
  }
  if (members.count) history->root = build(arena, members.at, members.count, NULL, 0);
  return history;
}

// ---- Searching it ----

typedef struct query_t {
  const leaf_t *leaf;
  conflict_t kind;
  vertex_id_t after;  // Earlier uses are already accounted for.
} query_t;

static span_t first_run_of(const region_t *region) {
  return (span_t){region->span.start, region->span.start + region->run};
}

// Adds to `found` the nodes whose uses conflict. Returns whether all uses below `node` do.
static bool search(history_t *history, node_t *node, const query_t *query) {
  const summary_t *uses = &node->uses[query->kind];
  const region_t *region = query->leaf->region;
  if (uses->latest == VERTEX_START) return true;
  if (uses->latest <= query->after || !spans_overlap(uses->addresses, region->span)) return false;
  if (node->modulus && !spans_overlap(uses->residues, region_modulo(region, node->modulus))) {
    return false;
  }
  int found_before = history->found.count;
  bool is_covered = spans_overlap(first_run_of(region), uses->core);
  if (!is_covered && node->children[0]) {
    bool first = search(history, node->children[0], query);
    if (!search(history, node->children[1], query) || !first) return false;
    if (history->found.count == found_before + 1) return true;
  } else if (!is_covered && !regions_overlap(((leaf_t *)node)->region, region)) {
    return false;
  }
  history->found.count = found_before;
  VEC_PUSH(history->order->arena, &history->found, node);
  return true;
}

// Adds vertices to `parts` that stand for the uses below `node` that are later than `after`.
static void gather(history_t *history, node_t *node, conflict_t kind, vertex_id_t after) {
  summary_t *uses = &node->uses[kind];
  if (uses->latest <= after) return;
  if (uses->join < uses->latest && node->children[0]) {
    for (int i = 0; i < 2; ++i) gather(history, node->children[i], kind, after);
    return;
  }
  if (uses->join < uses->latest) {
    uses->join =
        kind == WRITES ? uses->latest : order_join(history->order, &((leaf_t *)node)->users);
  }
  VEC_PUSH(history->order->arena, &history->parts, uses->join);
}

// A vertex that is done when all uses of that kind below `node` are. It extends the previous one,
// so a cache that grows by a row at a time takes two edges for each row.
static vertex_id_t join_of(history_t *history, node_t *node, conflict_t kind) {
  summary_t *uses = &node->uses[kind];
  if (uses->join >= uses->latest) return uses->join;
  history->parts.count = 0;
  if (node->children[0]) VEC_PUSH(history->order->arena, &history->parts, uses->join);
  gather(history, node, kind, uses->join);
  uses->join = order_join(history->order, &history->parts);
  return uses->join;
}

static void add_conflicts(history_t *history, query_t query, vertex_list_t *inputs) {
  history->found.count = 0;
  search(history, history->root, &query);
  VEC_FOR_EACH(node, history->found) {
    VEC_PUSH(history->order->arena, inputs, join_of(history, node, query.kind));
  }
}

// The latest write of this very region waited for all that came before it.
static void prepare_write(history_t *history, leaf_t *leaf, vertex_list_t *inputs) {
  VEC_PUSH(history->order->arena, inputs, join_of(history, &leaf->node, ALL_USES));
  add_conflicts(history, (query_t){leaf, ALL_USES, leaf->node.uses[WRITES].latest}, inputs);
}

// What a read has to wait for is kept for the next read of the region.
static void prepare_read(history_t *history, leaf_t *leaf, vertex_list_t *inputs) {
  order_t *order = history->order;
  int first = inputs->count;
  VEC_PUSH(order->arena, inputs, leaf->known_join);
  add_conflicts(history, (query_t){leaf, WRITES, leaf->known_until}, inputs);
  leaf->known_join = order_add(order, VERTEX_JOIN, NULL, inputs->at + first, inputs->count - first);
  leaf->known_until = order->vertices.count - 1;
  inputs->at[first] = leaf->known_join;
  inputs->count = first + 1;
}

// ---- Recording uses ----

static void widen(span_t *bounds, span_t span) {
  if (!bounds->end) *bounds = span;
  *bounds = (span_t){min64(bounds->start, span.start), max64(bounds->end, span.end)};
}

static void narrow(span_t *core, span_t span) {
  if (!core->end) *core = span;
  *core = (span_t){max64(core->start, span.start), min64(core->end, span.end)};
}

// For the first use of its kind that `leaf` has.
static void extend_bounds(leaf_t *leaf, conflict_t kind) {
  int64_t modulus = 0;
  span_t residues = leaf->region->span;
  for (node_t *node = &leaf->node; node; node = node->parent) {
    narrow(&node->uses[kind].core, first_run_of(leaf->region));
    widen(&node->uses[kind].addresses, leaf->region->span);
    if (!node->modulus) continue;
    if (node->modulus != modulus) residues = region_modulo(leaf->region, modulus = node->modulus);
    widen(&node->uses[kind].residues, residues);
  }
}

static void mark(leaf_t *leaf, conflict_t kind, vertex_id_t vertex) {
  if (leaf->node.uses[kind].latest == VERTEX_START) extend_bounds(leaf, kind);
  for (node_t *node = &leaf->node; node; node = node->parent) node->uses[kind].latest = vertex;
}

static void record_use(arena_t *arena, leaf_t *leaf, bool writes, vertex_id_t vertex) {
  // Readers have waited for the writer, so it can go once there is one.
  bool follows_writer = leaf->node.uses[WRITES].latest == leaf->node.uses[ALL_USES].latest;
  if (writes || follows_writer) leaf->users.count = 0;
  VEC_PUSH(arena, &leaf->users, vertex);
  mark(leaf, ALL_USES, vertex);
  if (!writes) return;
  mark(leaf, WRITES, vertex);
  leaf->known_until = leaf->known_join = vertex;
}

vertex_id_t history_add(history_t *history, const task_t *task, vertex_list_t *inputs) {
  int first = history->next_use;
  history->next_use += task->use_count;
  for (int32_t i = 0; i < task->use_count; ++i) {
    (task->uses[i].writes ? prepare_write : prepare_read)(
        history, history->leaf_of_use.at[first + i], inputs);
  }
  vertex_id_t vertex = order_add(history->order, VERTEX_TASK, task, inputs->at, inputs->count);
  for (int32_t i = 0; i < task->use_count; ++i) {
    record_use(history->order->arena, history->leaf_of_use.at[first + i], task->uses[i].writes,
               vertex);
  }
  return vertex;
}
