// Random graphs against their launches in order. Half of them have launches that fail. Which others
// must then be left out is worked out byte by byte, so an edge too many shows as well as one too
// few.
#include <stdio.h>

#include "test/unit/runtime/mixing.h"

enum { GRAPHS = 10000, MOST_TASKS = 300, TEMPORARIES = 8 };

// Memory is a tensor, followed by the temporaries as the launches in order see them.
enum { TENSOR_BYTES = 1024, TEMPORARY_BYTES = 192 };
enum { MEMORY_BYTES = TENSOR_BYTES + (TEMPORARIES * TEMPORARY_BYTES) };

static uint64_t seed;
static int below(int limit) {
  seed = (seed * 6364136223846793005ULL) + 1442695040888963407ULL;
  return (int)((seed >> 33) % (uint64_t)limit);
}

// Its addresses are offsets into memory.
typedef struct step_t {
  mixing_t mixing;
  int extra, extra_bytes;  // No byte if `extra` is -1; no buffer if `extra_bytes` is 0.
  bool runs;
} step_t;

typedef struct bytes_t {
  bool has[MEMORY_BYTES];
  int list[MEMORY_BYTES], count;
  bool has_repeats;
} bytes_t;

static void add_byte(bytes_t *bytes, int at) {
  bytes->has_repeats |= bytes->has[at];
  if (!bytes->has[at]) bytes->list[bytes->count++] = at;
  bytes->has[at] = true;
}

static void clear_bytes(bytes_t *bytes) {
  while (bytes->count) bytes->has[bytes->list[--bytes->count]] = false;
  bytes->has_repeats = false;
}

static void add_view(bytes_t *bytes, const td_descriptor_t *view, int size) {
  for (int64_t i = 0; i < mixer_count(view->shape); ++i) {
    int at = (int)((intptr_t)view->base + (size * mixer_offset(view->shape, view->strides, i)));
    for (int byte = 0; byte < size; ++byte) add_byte(bytes, at + byte);
  }
}

static bool share_a_byte(const bytes_t *a, const bytes_t *b) {
  for (int i = 0; i < a->count; ++i) {
    if (b->has[a->list[i]]) return true;
  }
  return false;
}

// Where most launches conflict, a lost edge is implied by others. So some graphs have tiny regions,
// and a few long ones that each take in many of those.
static bool is_sparse;

static td_descriptor_t random_run(int start, int bytes, int size) {
  int most = bytes / size, count = 1 + below(below(size == 1 ? 3 : 20) ? 2 : most / 3);
  return (td_descriptor_t){(void *)(intptr_t)(start + (size * below(most - count + 1))), MIXER_RANK,
                           .shape = {1, 1, count}, .strides = {0, 0, 1}};
}

// Mostly blocks of a matrix of 32 bytes a row; else any strides, also zero and negative ones.
static td_descriptor_t random_view(int start, int bytes, int size) {
  if (is_sparse) return random_run(start, bytes, size);
  for (;;) {
    td_descriptor_t view = {.rank = MIXER_RANK, .strides = {128 / size, 32 / size, 1}};
    bool is_block = below(3) > 0;
    int64_t back = 0, ahead = 0;
    for (int axis = 0; axis < MIXER_RANK; ++axis) {
      view.shape[axis] = below(60) ? 1 + below(2 + axis) : 0;
      if (!is_block) view.strides[axis] = below(41) - 10;
      int64_t reach = max64(view.shape[axis] - 1, 0) * view.strides[axis];
      *(reach < 0 ? &back : &ahead) += llabs(reach);
    }
    int room = (int)((bytes / size) - back - ahead);
    if (room < 1) continue;
    view.base = (void *)(start + (size * (back + below(room))));
    return view;
  }
}

static int start_of(int temporary) { return TENSOR_BYTES + (temporary * TEMPORARY_BYTES); }

// Only the newest three temporaries are used, so that older ones leave the ring.
static td_descriptor_t view_anywhere(int temporaries, int size) {
  if (!temporaries || below(3)) return random_view(0, TENSOR_BYTES, size);
  int temporary = temporaries - 1 - below((int)min64(temporaries, 3));
  return random_view(start_of(temporary), TEMPORARY_BYTES, size);
}

static step_t random_step(const step_t *earlier, int count, int *temporaries, bool may_fail) {
  step_t step = {.mixing = {.salt = below(1000), .source = view_anywhere(*temporaries, 1)},
                 .extra = below(4) ? -1 : below(TENSOR_BYTES)};
  if (step.extra >= 0 && below(8))
    step.extra_bytes = 1 + below(min64(TENSOR_BYTES - step.extra, 200));
  mixing_t *mixing = &step.mixing;
  if (*temporaries < TEMPORARIES && !below(4)) {
    mixing->target = (td_descriptor_t){(void *)(intptr_t)start_of((*temporaries)++), MIXER_RANK,
                                       .shape = {1, 1, TEMPORARY_BYTES / 2}, .strides = {0, 0, 1}};
    mixing->flags = MIXER_OVERWRITES;
    return step;
  }
  mixing->target = view_anywhere(*temporaries, 2);
  if (count && !below(3)) {  // The same regions again, which share a leaf.
    const mixing_t *other = &earlier[below(count)].mixing;
    if ((intptr_t)other->source.base < TENSOR_BYTES) mixing->source = other->source;
    if ((intptr_t)other->target.base < TENSOR_BYTES && below(2)) mixing->target = other->target;
  }
  if (may_fail && !below(8)) mixing->flags = MIXER_FAILS;
  return step;
}

// The bytes of launches that failed or were left out.
static bytes_t spoilt_reads, spoilt_writes;

// Decides whether `step` runs, and how many programs it may have without racing itself.
static void foresee(step_t *step) {
  static bytes_t reads, writes;
  mixing_t *mixing = &step->mixing;
  clear_bytes(&reads), clear_bytes(&writes);
  add_view(&reads, &mixing->source, 1);
  add_view(&writes, &mixing->target, 2);
  int first = step->extra_bytes ? step->extra : 0;
  int end = step->extra_bytes ? first + step->extra_bytes : MEMORY_BYTES;
  for (int at = first; step->extra >= 0 && at < end; ++at) add_byte(&reads, at);
  bool may_share = !writes.has_repeats && !share_a_byte(&writes, &reads);
  mixing->programs = may_share && !below(3) ? 2 + below(6) : 1;
  step->runs = !share_a_byte(&reads, &spoilt_writes) && !share_a_byte(&writes, &spoilt_writes) &&
               !share_a_byte(&writes, &spoilt_reads);
  if (step->runs && !(mixing->flags & MIXER_FAILS)) return;
  for (int i = 0; i < reads.count; ++i) add_byte(&spoilt_reads, reads.list[i]);
  for (int i = 0; i < writes.count; ++i) add_byte(&spoilt_writes, writes.list[i]);
}

static void *address_of(const void *offset, char *tensor, char *const *temporaries) {
  intptr_t past = (intptr_t)offset - TENSOR_BYTES;
  if (past < 0) return tensor + (intptr_t)offset;
  return (void *)((intptr_t)temporaries[past / TEMPORARY_BYTES] + (past % TEMPORARY_BYTES));
}

static mixing_t placed(const step_t *step, char *tensor, char *const *temporaries, int *counter) {
  mixing_t mixing = step->mixing;
  mixing.counter = counter;
  mixing.source.base = address_of(mixing.source.base, tensor, temporaries);
  mixing.target.base = address_of(mixing.target.base, tensor, temporaries);
  if (step->extra >= 0) mixing.extra.as.pointer = tensor + step->extra;
  if (step->extra_bytes) {
    mixing.extra = td_arg_within(mixing.extra, tensor + step->extra, (size_t)step->extra_bytes);
  }
  return mixing;
}

static void check_run(probe_t mixer, td_graph_t *graph, const step_t *steps, int count,
                      const char *tensor, int *counters, char *expected) {
  char *temporaries[TEMPORARIES], message[64] = "";
  for (int i = 0; i < TEMPORARIES; ++i) temporaries[i] = expected + start_of(i);
  for (int i = 0, unused = 0; i < count; ++i) {
    mixing_t mixing = placed(&steps[i], expected, temporaries, &unused);
    if (!steps[i].runs || mixer_launch(mixer, &mixing) == TD_OK || *message) continue;
    (void)snprintf(message, sizeof message, "in launch %d of the graph", i);
  }
  memset(counters, 0, count * sizeof *counters);
  td_status_t status = td_graph_run(graph, &error);
  CHECK(*message ? status == TD_KERNEL_FAILED && strstr(error.message, message) : status == TD_OK);
  for (int i = 0; i < count; ++i) CHECK((counters[i] > 0) == steps[i].runs);
  CHECK(!memcmp(tensor, expected, TENSOR_BYTES));
}

static void check_graph(probe_t mixer, int number) {
  static step_t steps[MOST_TASKS];
  static int counters[MOST_TASKS];
  static _Alignas(2) char tensor[TENSOR_BYTES], expected[MEMORY_BYTES];
  for (int i = 0; i < TENSOR_BYTES; ++i) tensor[i] = expected[i] = (char)(i + number);
  clear_bytes(&spoilt_reads), clear_bytes(&spoilt_writes);

  td_graph_t *graph = NULL;
  td_graph_options_t options = {sizeof options, (size_t)(4 + below(3)) * TEMPORARY_BYTES};
  CHECK_OK(td_graph_create(mixer.device, &options, &graph, &error));
  char *stand_ins[TEMPORARIES];
  for (int i = 0; i < TEMPORARIES; ++i) {
    CHECK_OK(td_graph_temporary(graph, TEMPORARY_BYTES, (void **)&stand_ins[i], &error));
  }
  is_sparse = number % 7 == 0;
  int count = 1 + below(number % 200 < 2 ? MOST_TASKS : is_sparse ? 60 : 24), temporaries = 0;
  int early_run = below(4 * count);  // A graph may grow after it has run.
  for (int i = 0; i < count; ++i) {
    steps[i] = random_step(steps, i, &temporaries, number % 2);
    foresee(&steps[i]);
    mixing_t mixing = placed(&steps[i], tensor, stand_ins, &counters[i]);
    CHECK_OK(mixer_record(mixer, graph, &mixing, NULL));
    if (i == early_run) check_run(mixer, graph, steps, i + 1, tensor, counters, expected);
  }
  for (int runs = below(4) ? 1 : 2; runs; --runs) {
    check_run(mixer, graph, steps, count, tensor, counters, expected);
  }
  td_graph_destroy(graph);
}

TEST(random_graphs_equal_their_launches_in_order) {
  for (int threads = 1, number = 0; threads <= 4; ++threads) {
    probe_t mixer = mixer_open((td_device_options_t){.threads = threads});
    for (; number < GRAPHS * threads * threads / 16; ++number) check_graph(mixer, number);
    probe_close(mixer);
  }
}
