#include "sim/ascend/sync.h"

#include <inttypes.h>
#include <math.h>

#include "base/numbers.h"

// The cross-core modes that are modelled.
enum { VECTORS_OF_A_BLOCK = 1, CUBE_WITH_ITS_VECTORS = 2 };

static void join(npu_clock_t *into, const npu_clock_t *other) {
  for (int core = 0; core < NPU_CORES; ++core) {
    for (int pipe = 0; pipe < NPU_PIPES; ++pipe) {
      into->finished[core][pipe] = max64(into->finished[core][pipe], other->finished[core][pipe]);
    }
    into->waits[core] = max64(into->waits[core], other->waits[core]);
  }
  into->cycle = fmax(into->cycle, other->cycle);
}

static npu_clock_t *scalar_clock(npu_machine_t *m) { return &m->core->pipes[NPU_PIPE_S].clock; }

static bool core_has(const npu_core_t *core, npu_pipe_t pipe) {
  if (pipe == NPU_PIPE_S || pipe == NPU_PIPE_MTE2 || pipe == NPU_PIPE_MTE3) return true;
  return pipe != NPU_PIPE_ALL && (core->index == 0) != (pipe == NPU_PIPE_V);
}

// The scalar unit issues every instruction, at one a cycle, so each pipe inherits all that the
// scalar unit has waited for. Its own reads and writes are not inherited: they need a flag like any
// others.
static npu_pipe_state_t *dispatch(npu_machine_t *m, npu_pipe_t pipe) {
  NPU_REQUIRE(m, core_has(m->core, pipe), "needs pipe %s, which this core lacks",
              npu_pipe_names[pipe]);
  scalar_clock(m)->cycle += 1;
  join(&m->core->pipes[pipe].clock, scalar_clock(m));
  return &m->core->pipes[pipe];
}

// What holds once everything issued to the pipe so far has finished.
static npu_clock_t drained_clock(npu_machine_t *m, npu_pipe_t pipe) {
  const npu_pipe_state_t *state = &m->core->pipes[pipe];
  npu_clock_t clock = state->clock;
  clock.finished[m->core->index][pipe] = state->last_event;
  clock.cycle = fmax(clock.cycle, state->drained);
  return clock;
}

static void log_event(npu_machine_t *m, npu_pipe_t pipe, double start, double cycles) {
  if (m->event_count + 1 >= m->event_capacity) {
    if (m->event_capacity >> 30) npu_fail(m, "out of memory", "is one instruction too many");
    m->event_capacity = max64(1024, 2 * m->event_capacity);
    m->events = npu_resize(m, m->events, m->event_capacity * sizeof *m->events);
  }
  m->events[++m->event_count] = (npu_event_t){.name = m->name,
                                              .site = m->site,
                                              .start = start,
                                              .cycles = (float)cycles,
                                              .block = m->block,
                                              .core = m->core->index,
                                              .pipe = pipe};
}

void npu_issue(npu_machine_t *m, npu_pipe_t pipe, npu_cost_t cost) {
  npu_pipe_state_t *state = dispatch(m, pipe);
  log_event(m, pipe, state->clock.cycle, cost.busy);
  state->last_event = m->event_count;
  state->clock.cycle += cost.busy;
  state->drained = fmax(state->drained, state->clock.cycle + cost.latency);
}

void npu_retire_in_order(npu_machine_t *m) {
  npu_pipe_t pipe = npu_current_event(m)->pipe;
  m->core->pipes[pipe].clock.finished[m->core->index][pipe] = m->event_count;
}

void npu_involve_scalar_unit(npu_machine_t *m) {
  NPU_REQUIRE(m,
              !m->core->flags[NPU_PIPE_V][NPU_PIPE_S][0].is_set &&
                  !m->core->flags[NPU_PIPE_S][NPU_PIPE_V][0].is_set,
              "uses event 0 between S and V, which is set");
  scalar_clock(m)->cycle = m->core->pipes[NPU_PIPE_V].clock.cycle;
}

bool npu_is_ordered(const npu_machine_t *m, uint32_t event) {
  if (event == m->event_count) return true;
  if (event < m->first_event_of_block) return false;
  const npu_event_t *then = &m->events[event];
  const npu_event_t *now = &m->events[m->event_count];
  if (then->core == now->core && then->pipe == NPU_PIPE_S && now->pipe == NPU_PIPE_S) return true;
  return event <= m->core->pipes[now->pipe].clock.finished[then->core][then->pipe];
}

void npu_barrier(npu_pipe_t pipe, npu_site_t site) {
  npu_machine_t *m = npu_enter("pipe_barrier", site);
  if (pipe != NPU_PIPE_ALL) {
    NPU_REQUIRE(m, pipe != NPU_PIPE_S, "does not apply to the scalar unit");
    npu_pipe_state_t *state = dispatch(m, pipe);
    state->clock = drained_clock(m, pipe);
    return;
  }
  for (npu_pipe_t each = 0; each < NPU_PIPE_ALL; ++each) {
    npu_clock_t drained = drained_clock(m, each);
    join(scalar_clock(m), &drained);
  }
}

static npu_flag_t *find_flag(npu_machine_t *m, npu_pipe_t from, npu_pipe_t to, int id) {
  NPU_REQUIRE(m, from != to && core_has(m->core, from) && core_has(m->core, to),
              "cannot go from %s to %s on this core", npu_pipe_names[from], npu_pipe_names[to]);
  NPU_REQUIRE(m, id >= 0 && id < NPU_FLAG_IDS, "takes event ids 0 to %d, not %d", NPU_FLAG_IDS - 1,
              id);
  return &m->core->flags[from][to][id];
}

void npu_set_flag(npu_pipe_t from, npu_pipe_t to, int id, npu_site_t site) {
  npu_machine_t *m = npu_enter("set_flag", site);
  npu_flag_t *flag = find_flag(m, from, to, id);
  if (flag->is_set) {
    npu_fail(m, "lost flag", "sets event %d from %s to %s, which is still set from line %d", id,
             npu_pipe_names[from], npu_pipe_names[to], flag->site.line);
  }
  dispatch(m, from);
  *flag = (npu_flag_t){drained_clock(m, from), site, true};
}

// The set must already have been issued. The other order would work on the hardware only while the
// waiting pipe's queue has room, so it counts as a deadlock.
void npu_wait_flag(npu_pipe_t from, npu_pipe_t to, int id, npu_site_t site) {
  npu_machine_t *m = npu_enter("wait_flag", site);
  npu_flag_t *flag = find_flag(m, from, to, id);
  if (!flag->is_set) {
    npu_fail(m, "deadlock", "waits for event %d from %s to %s, which nothing has set", id,
             npu_pipe_names[from], npu_pipe_names[to]);
  }
  join(&dispatch(m, to)->clock, &flag->clock);
  flag->is_set = false;
}

void npu_set_control_address(uint64_t address, npu_site_t site) {
  npu_machine_t *m = npu_enter("set_ffts_base_addr", site);
  NPU_REQUIRE(m, address == NPU_CONTROL_ADDRESS,
              "got 0x%" PRIx64 ", not the address from rtGetC2cCtrlAddr", address);
  m->core->has_control_address = true;
}

static void check_signal(npu_machine_t *m, int id) {
  NPU_REQUIRE(m, m->core->has_control_address, "comes before set_ffts_base_addr");
  NPU_REQUIRE(m, id >= 0 && id < NPU_SIGNAL_IDS, "takes flags 0 to %d, not %d", NPU_SIGNAL_IDS - 1,
              id);
}

// A flag counts at most NPU_SIGNAL_DEPTH signals. It could overflow under some timing unless the
// wait that makes room for this signal is known to be over.
static void send(npu_machine_t *m, const npu_clock_t *clock, int receiver, int id) {
  npu_channel_t *channel = &m->cores[receiver].inbox[m->core->index][id];
  uint32_t slot = channel->sent % NPU_SIGNAL_DEPTH;
  if (channel->sent - channel->taken == NPU_SIGNAL_DEPTH ||
      channel->taken_by_wait[slot] > clock->waits[receiver]) {
    npu_fail(m, "lost flag", "can take cross-core flag %d past its limit of %d", id,
             NPU_SIGNAL_DEPTH);
  }
  channel->pending[slot] = (npu_flag_t){*clock, m->site, true};
  ++channel->sent;
  ++m->progress;
}

void npu_signal_cores(npu_pipe_t pipe, uint64_t message, npu_site_t site) {
  npu_machine_t *m = npu_enter("ffts_cross_core_sync", site);
  int id = (int)(message >> 8);
  check_signal(m, id);
  bool among_vectors = m->core->index > 0 && (message & 0xff) == (VECTORS_OF_A_BLOCK << 4 | 1);
  NPU_REQUIRE(m, among_vectors || (message & 0xff) == (CUBE_WITH_ITS_VECTORS << 4 | 1),
              "is modelled only in mode %d, or on vector cores in mode %d, with a count of 1",
              CUBE_WITH_ITS_VECTORS, VECTORS_OF_A_BLOCK);
  dispatch(m, pipe);
  npu_clock_t clock = drained_clock(m, pipe);
  if (m->core->index == 0 || among_vectors) {
    send(m, &clock, 1, id);
    send(m, &clock, 2, id);
  } else {
    send(m, &clock, 0, id);
  }
}

// Whose signals a wait takes. The cube core takes those of both vector cores. So does a vector core
// that has itself signalled this flag in mode VECTORS_OF_A_BLOCK; otherwise it takes the cube's.
static bool waits_for_vectors(const npu_core_t *core, int id) {
  const npu_channel_t *own = &core->inbox[core->index][id];
  return core->index == 0 || own->taken < own->sent;
}

void npu_wait_cores(int id, npu_site_t site) {
  npu_machine_t *m = npu_enter("wait_flag_dev", site);
  check_signal(m, id);
  npu_core_t *core = m->core;
  core->awaited_id = id;
  core->awaited_at = site;
  npu_clock_t *clock = &dispatch(m, NPU_PIPE_S)->clock;
  double start = clock->cycle;
  uint32_t wait = ++clock->waits[core->index];
  bool hears_vectors = waits_for_vectors(core, id);
  for (int sender = hears_vectors; sender < (hears_vectors ? NPU_CORES : 1); ++sender) {
    npu_channel_t *channel = &core->inbox[sender][id];
    while (channel->taken == channel->sent) npu_yield(m);
    uint32_t slot = channel->taken++ % NPU_SIGNAL_DEPTH;
    join(clock, &channel->pending[slot].clock);
    channel->taken_by_wait[slot] = wait;
  }
  log_event(npu_enter("wait_flag_dev", site), NPU_PIPE_S, start, clock->cycle - start);
}

static void check_pipe_flags(npu_machine_t *m, npu_pipe_t from, npu_pipe_t to) {
  for (int id = 0; id < NPU_FLAG_IDS; ++id) {
    const npu_flag_t *flag = &m->core->flags[from][to][id];
    if (!flag->is_set) continue;
    npu_fail(npu_enter("set_flag", flag->site), "leftover flag",
             "sets event %d from %s to %s, which nothing waits for", id, npu_pipe_names[from],
             npu_pipe_names[to]);
  }
}

static void check_channels(npu_machine_t *m, int sender) {
  for (int id = 0; id < NPU_SIGNAL_IDS; ++id) {
    const npu_channel_t *channel = &m->core->inbox[sender][id];
    if (channel->taken == channel->sent) continue;
    npu_site_t site = channel->pending[channel->taken % NPU_SIGNAL_DEPTH].site;
    npu_fail(npu_enter("ffts_cross_core_sync", site), "leftover flag",
             "sets cross-core flag %d, which its receiver never waits for", id);
  }
}

void npu_check_leftover_flags(npu_machine_t *m) {
  npu_core_t *running = m->core;
  for (m->core = m->cores; m->core < m->cores + NPU_CORES; ++m->core) {
    for (npu_pipe_t from = 0; from < NPU_PIPE_ALL; ++from) {
      for (npu_pipe_t to = 0; to < NPU_PIPE_ALL; ++to) check_pipe_flags(m, from, to);
    }
    for (int sender = 0; sender < NPU_CORES; ++sender) check_channels(m, sender);
  }
  m->core = running;
}
