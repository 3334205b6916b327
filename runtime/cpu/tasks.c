// Ready launches wait in one queue. All threads claim programs from the launch at its head, and
// move on once those are all taken. So a launch whose programs start together gets each thread as
// it comes free, and two such launches never hold half of the threads each.
//
// A thread that makes a one-program launch ready runs it next, without the queue: a chain of them
// then shares nothing with the other threads.
#include "runtime/cpu/tasks.h"

#include <limits.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/clock.h"
#include "runtime/cpu/beacon.h"
#include "runtime/cpu/programs.h"
#include "runtime/cpu/trace_graph.h"

// How long a thread may follow a chain while other launches wait in the queue.
enum { TURN_NANOSECONDS = 50000 };

// In the queue: an entry that is about to be written, and the one that follows the last launch.
enum { PENDING = VERTEX_START, FINISHED = -1 };

// A vertex during one run. It starts as zeros.
typedef struct state_t {
  progress_t progress;
  _Atomic uint64_t finished_programs;
  beacon_t gathered;  // The threads that hold a program, if all start together.
  _Atomic int32_t finished_inputs;
  _Atomic bool follows_failure;
  _Atomic bool is_abandoned;  // Its programs that are claimed from now on do not run.
  vertex_id_t next_to_retire;
} state_t;

typedef struct run_t {
  team_t team;
  graph_run_t *graph;
  const plan_t *plan;
  trace_run_t trace;
  state_t *states;
  _Atomic vertex_id_t *queue;  // No vertex enters twice, so it never wraps.
  _Alignas(64) _Atomic uint32_t head;
  _Alignas(64) beacon_t tail;
  _Atomic int32_t unfinished_ends;
} run_t;

static void enqueue(run_t *run, vertex_id_t entry, int threads_to_wake) {
  atomic_store_explicit(&run->queue[run->tail.value++], entry, memory_order_release);
  beacon_wake(&run->tail, threads_to_wake);
}

static void fail(run_t *run, vertex_id_t vertex, td_status_t status, const td_error_t *cause) {
  run->states[vertex].progress.failed = true;
  graph_run_note_failure(run->graph, run->plan->vertices[vertex].task, status, cause);
}

// How many programs a vertex runs, now that its inputs are done.
static uint64_t admit(run_t *run, vertex_id_t vertex) {
  const task_t *task = run->plan->vertices[vertex].task;
  state_t *state = &run->states[vertex];
  if (!task || run->graph->stop.is_requested) return 0;
  if (state->follows_failure) {
    ++run->graph->skipped;
    return 0;
  }
  size_t bytes = task->launch.artifact->workspace_bytes;
  if (bytes && posix_memalign(&state->progress.workspace, SCRATCH_ALIGNMENT, bytes)) {
    td_error_t cause;
    fail(run, vertex, error_out_of_memory(&cause), &cause);
    return 0;
  }
  return device_launch_programs(&task->launch);
}

// Counts one input of `vertex` as done, and returns whether it was the last.
static bool arrive(run_t *run, vertex_id_t vertex, bool with_failure) {
  const vertex_t *target = &run->plan->vertices[vertex];
  state_t *state = &run->states[vertex];
  if (with_failure && target->kind != VERTEX_RING) state->follows_failure = true;
  return target->inputs.count == 1 || ++state->finished_inputs == target->inputs.count;
}

// Marks `vertex` as done, and with it the joins and the skipped launches that only waited for that.
// Queues the launches that are then ready, but may return one of a single program instead.
static vertex_id_t retire(run_t *run, vertex_id_t vertex, bool may_keep) {
  vertex_id_t kept = PENDING;
  do {
    state_t *state = &run->states[vertex];
    edges_t outputs = run->plan->vertices[vertex].outputs;
    bool has_failed = state->progress.failed || state->follows_failure;
    free(state->progress.workspace);
    vertex = state->next_to_retire;
    for (int32_t i = 0; i < outputs.count; ++i) {
      vertex_id_t output = run->plan->outputs[outputs.first + i];
      if (!arrive(run, output, has_failed)) continue;
      uint64_t programs = admit(run, output);
      if (!programs) {
        if (run->trace.trace)
          trace_vertex(&run->trace, output, (trace_part_t){clock_now(), true, true, true});
        run->states[output].next_to_retire = vertex;
        vertex = output;
      } else if (programs == 1 && may_keep && kept == PENDING) {
        kept = output;
      } else {
        enqueue(run, output, programs < INT_MAX ? (int)programs : INT_MAX);
      }
    }
    if (!outputs.count && --run->unfinished_ends == 0) enqueue(run, FINISHED, INT_MAX);
  } while (vertex != VERTEX_START);
  return kept;
}

static void gather(run_t *run, beacon_t *gathered, uint64_t programs) {
  uint32_t count = ++gathered->value;
  if (count == programs) beacon_wake(gathered, INT_MAX);
  for (; count < programs; count = gathered->value) {
    beacon_await_change(gathered, count, run->team.stop);
  }
}

// Programs that start together all run, or none does: each thread says before they gather whether
// it has a reason to abandon the launch.
static void run_programs(run_t *run, vertex_id_t vertex, claim_t claim) {
  const device_launch_t *launch = &run->plan->vertices[vertex].task->launch;
  state_t *state = &run->states[vertex];
  td_error_t cause;
  scratch_t *scratch = scratch_take(launch->artifact->scratch_bytes);
  if (!scratch) fail(run, vertex, programs_lack_scratch(launch->artifact, &cause), &cause);
  if (launch->together) {
    if (!scratch || run->graph->stop.is_requested) state->is_abandoned = true;
    gather(run, &state->gathered, device_launch_programs(launch));
  }
  if (!scratch) return;
  if (!state->is_abandoned &&
      programs_run(&run->team, launch, &state->progress, claim, scratch, &cause)) {
    fail(run, vertex, TD_KERNEL_FAILED, &cause);
  }
  scratch_give_back(scratch);
}

// Returns a launch for this thread to run next, or PENDING.
static vertex_id_t finish_claim(run_t *run, vertex_id_t vertex, claim_t claim, bool is_dropped) {
  int64_t start = run->trace.trace ? clock_now() : 0;
  if (!is_dropped) run_programs(run, vertex, claim);
  uint64_t programs = device_launch_programs(&run->plan->vertices[vertex].task->launch);
  bool is_last =
      claim.count == programs || (run->states[vertex].finished_programs += claim.count) == programs;
  if (run->trace.trace) {
    trace_vertex(&run->trace, vertex, (trace_part_t){start, !claim.first, is_last, is_dropped});
  }
  return is_last ? retire(run, vertex, true) : PENDING;
}

static void follow_chain(run_t *run, vertex_id_t vertex) {
  int64_t end_of_turn = 0;
  while (vertex != PENDING) {
    if (run->head != run->tail.value) {
      int64_t now = clock_now();
      if (!end_of_turn) end_of_turn = now + TURN_NANOSECONDS;
      if (now > end_of_turn) {
        enqueue(run, vertex, 1);
        return;
      }
    }
    vertex = finish_claim(run, vertex, (claim_t){0, 1}, false);
  }
}

static bool move_head(run_t *run, uint32_t from) {
  return atomic_compare_exchange_strong(&run->head, &from, from + 1);
}

// Works on the launch at `position` in the queue, and moves the head on once it is all claimed.
static void serve(run_t *run, uint32_t position, vertex_id_t vertex) {
  const device_launch_t *launch = &run->plan->vertices[vertex].task->launch;
  progress_t *progress = &run->states[vertex].progress;
  uint64_t programs = device_launch_programs(launch);
  bool is_dropped = !launch->together && (progress->failed || run->graph->stop.is_requested);
  claim_t claim = {0};
  if (programs == 1) {
    claim.count = move_head(run, position);
  } else if (is_dropped) {
    claim = programs_claim_rest(launch, progress);
  } else {
    uint64_t share = programs_fair_share(launch, progress, run->team.threads);
    claim = programs_claim(launch, progress, launch->together ? 1 : share);
  }
  if (programs > 1 && claim.first + claim.count >= programs) move_head(run, position);
  if (claim.count) follow_chain(run, finish_claim(run, vertex, claim, is_dropped));
}

// Does some work, or waits for some. Returns false once the graph is done.
static bool step(run_t *run) {
  uint32_t position = run->head;
  if (position == run->tail.value) beacon_await_change(&run->tail, position, run->team.stop);
  vertex_id_t vertex = atomic_load_explicit(&run->queue[position], memory_order_acquire);
  if (vertex == PENDING) {
    sched_yield();
  } else if (vertex != FINISHED) {
    serve(run, position, vertex);
  }
  return vertex != FINISHED;
}

static void work(void *run) {
  while (step(run)) {
  }
}

// A host that lends its threads does not promise that they all run at once, so programs that start
// together get the device's own.
static td_status_t share_out(run_t *run, td_error_t *error) {
  const cpu_t *cpu = run->team.cpu;
  retire(run, VERTEX_START, false);
  if (run->plan->most_together) {
    td_status_t status =
        pool_run_on_all(cpu->pool, run->team.threads, work, run, run->team.stop, error);
    for (uint32_t i = run->head; run->unfinished_ends && i < run->tail.value; ++i) {
      free(run->states[run->queue[i]].progress.workspace);  // The pool never came.
    }
    return status;
  }
  while ((run->team.threads == 1 || !cpu_try_run(cpu, run->team.threads, work, run)) && step(run)) {
  }
  return TD_OK;
}

td_status_t tasks_run(void *cpu, graph_run_t *graph, td_error_t *error) {
  const plan_t *plan = graph->plan;
  trace_t *trace = ((const cpu_t *)cpu)->trace;
  run_t run = {.team = {cpu, cpu_thread_count(cpu), &graph->stop, PTHREAD_MUTEX_INITIALIZER},
               .graph = graph,
               .plan = plan,
               .trace = {trace, plan, trace ? clock_now() : 0},
               .unfinished_ends = plan->end_count};
  if (plan->most_together) {  // The host may have lowered its thread count since the recording.
    RETURN_IF_ERROR(launch_check_together(&plan->most_together->launch, run.team.threads, error));
  }
  run.states = calloc(plan->vertex_count, sizeof *run.states + sizeof *run.queue);
  if (!run.states) return error_out_of_memory(error);
  run.queue = (_Atomic vertex_id_t *)(run.states + plan->vertex_count);
  td_status_t status = share_out(&run, error);
  if (trace) trace_slice(trace, "graph", run.trace.start, "");
  free(run.states);
  return status;
}
