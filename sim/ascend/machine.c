// Runs a launch: each core is a coroutine that goes on until it waits for another.
#include "sim/ascend/machine.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sim/ascend/hazards.h"
#include "sim/ascend/matrix.h"
#include "sim/ascend/sync.h"

enum { STACK_BYTES = 4 << 20, MAX_BLOCKS = 65535 };

static _Thread_local npu_machine_t *running;

const int npu_capacities[] = {NPU_UB_BYTES, 512 << 10, 64 << 10, 64 << 10, 128 << 10};
const char *const npu_memory_names[] = {"UB", "L1", "L0A", "L0B", "L0C", "GM"};
const char *const npu_core_names[] = {"cube core", "vector core 0", "vector core 1"};
const char *const npu_pipe_names[] = {"S", "V", "M", "MTE1", "MTE2", "MTE3", "FIX", "ALL"};

npu_machine_t *npu_enter(const char *name, npu_site_t site) {
  running->name = name;
  running->site = site;
  return running;
}

npu_position_t npu_position(void) {
  int core = running->core->index;
  return (npu_position_t){running->block, (int)running->kernel->block_count, core == 2,
                          core == 0 ? 1 : running->vector_cores};
}

void npu_yield(npu_machine_t *m) { swapcontext(&m->contexts[m->core->index], &m->scheduler); }

void npu_fail(npu_machine_t *m, const char *kind, const char *format, ...) {
  char detail[NPU_MESSAGE_BYTES / 2];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(detail, sizeof detail, format, arguments);
  va_end(arguments);
  snprintf(m->finding, NPU_MESSAGE_BYTES, "%s:%d: %s: %s %s (%s of block %d)", m->site.file,
           m->site.line, kind, m->name, detail, npu_core_names[m->core->index], m->block);
  for (;;) npu_yield(m);  // The scheduler resumes no core after a finding.
}

void *npu_resize(npu_machine_t *m, void *memory, size_t bytes) {
  void *resized = realloc(memory, bytes);
  if (!resized) npu_fail(m, "out of memory", "needs %zu more bytes to be simulated", bytes);
  return resized;
}

static bool others_have_returned(const npu_machine_t *m) {
  for (int i = 0; i < NPU_CORES; ++i) {
    if (i != m->core->index && !m->cores[i].has_returned) return false;
  }
  return true;
}

static void run_core(void) {
  npu_machine_t *m = running;
  (m->core->index == 0 ? m->kernel->cube : m->kernel->vector)(m->kernel->arguments);
  if (others_have_returned(m)) npu_check_leftover_flags(m);
  m->core->has_returned = true;
}

static void reset_core(npu_machine_t *m, int index, char *stack, double start) {
  npu_core_t *core = &m->cores[index];
  memset(core, 0, sizeof *core);
  core->index = index;
  core->has_returned = index > m->vector_cores;
  core->pipes[NPU_PIPE_S].clock.cycle = start;
  for (npu_memory_t memory = 0; memory < NPU_GM; ++memory) {
    if (m->buffers[index][memory]) npu_poison(m->buffers[index][memory], npu_capacities[memory]);
  }
  ucontext_t *context = &m->contexts[index];
  getcontext(context);
  context->uc_stack.ss_sp = stack;
  context->uc_stack.ss_size = STACK_BYTES;
  context->uc_link = &m->scheduler;
  makecontext(context, run_core, 0);
}

static void report_deadlock(npu_machine_t *m) {
  int length = 0;
  for (int i = 0; i < NPU_CORES && length < NPU_MESSAGE_BYTES; ++i) {
    const npu_core_t *core = &m->cores[i];
    if (core->has_returned) continue;
    length += snprintf(m->finding + length, NPU_MESSAGE_BYTES - length,
                       "%s%s:%d: deadlock: wait_flag_dev waits for cross-core flag %d, which no "
                       "core will set (%s of block %d)",
                       length ? "\n" : "", core->awaited_at.file, core->awaited_at.line,
                       core->awaited_id, npu_core_names[i], m->block);
  }
}

// Gives each core a turn. Returns whether any has more to do.
static bool take_turns(npu_machine_t *m) {
  bool unfinished = false;
  for (int i = 0; i < NPU_CORES && !*m->finding; ++i) {
    m->core = &m->cores[i];
    if (!m->core->has_returned) swapcontext(&m->scheduler, &m->contexts[i]);
    unfinished |= !m->core->has_returned;
  }
  return unfinished && !*m->finding;
}

// Returns the cycle at which the block ends.
static double run_block(npu_machine_t *m, char *stacks, double start) {
  m->first_event_of_block = m->event_count + 1;
  for (int i = 0; i < NPU_CORES; ++i) reset_core(m, i, stacks + (size_t)i * STACK_BYTES, start);
  for (uint64_t before = m->progress; take_turns(m); before = m->progress) {
    if (m->progress == before) report_deadlock(m);
  }
  double end = start;
  for (int i = 0; i < NPU_CORES; ++i) {
    for (int pipe = 0; pipe < NPU_PIPES; ++pipe) end = fmax(end, m->cores[i].pipes[pipe].drained);
  }
  return end;
}

static double run_blocks(npu_machine_t *m, char *stacks) {
  double free_at[NPU_BLOCKS_AT_ONCE] = {0};
  double end = 0;
  for (m->block = 0; m->block < (int)m->kernel->block_count && !*m->finding; ++m->block) {
    double *slot = &free_at[m->block % NPU_BLOCKS_AT_ONCE];
    *slot = run_block(m, stacks, *slot);
    end = fmax(end, *slot);
  }
  return end;
}

static bool allocate_parts(npu_machine_t *m) {
  bool ok = (m->shadow = npu_shadow_create()) != NULL;
  for (int i = 0; i < 3; ++i) ok &= (m->rows[i] = malloc(NPU_UB_BYTES * sizeof(double))) != NULL;
  for (int core = 0; core < NPU_CORES; ++core) {
    for (npu_memory_t memory = 0; memory < NPU_GM; ++memory) {
      if ((core == 0) == (memory == NPU_UB)) continue;
      m->buffers[core][memory] = aligned_alloc(NPU_BLOCK_BYTES, npu_capacities[memory]);
      ok &= m->buffers[core][memory] != NULL;
    }
  }
  if (ok) m->footprint = footprint_create();
  return m->footprint != NULL;
}

static void destroy_machine(npu_machine_t *m) {
  if (!m) return;
  for (int core = 0; core < NPU_CORES; ++core) {
    for (npu_memory_t memory = 0; memory < NPU_GM; ++memory) free(m->buffers[core][memory]);
  }
  for (int i = 0; i < 3; ++i) free(m->rows[i]);
  npu_shadow_destroy(m->shadow);
  free(m);
}

static void add_up_busy_cycles(const npu_machine_t *m, npu_report_t *report) {
  double blocks = fmin(m->kernel->block_count, NPU_BLOCKS_AT_ONCE);
  for (uint32_t i = 1; i <= m->event_count; ++i) {
    const npu_event_t *event = &m->events[i];
    bool on_vector = event->core > 0;
    report->busy[on_vector][event->pipe] +=
        event->cycles / (on_vector ? m->vector_cores * blocks : blocks);
  }
}

// A kernel that does not use the cube may be started with one vector core a block. 0 if the setting
// makes no sense.
static int vector_cores_to_start(void) {
  const char *setting = getenv("TDKIT_SIM_VECTOR_CORES");
  if (!setting || !*setting || strcmp(setting, "2") == 0) return 2;
  return strcmp(setting, "1") == 0 ? 1 : 0;
}

void npu_run(const npu_kernel_t *kernel, npu_report_t *report) {
  *report = (npu_report_t){0};
  char *finding = report->finding;
  npu_machine_t *m = calloc(1, sizeof *m);
  char *stacks = malloc((size_t)NPU_CORES * STACK_BYTES);
  int vector_cores = vector_cores_to_start();
  const char *table = getenv("TDKIT_SIM_BANDWIDTH");
  bool has_fitted_rates = table && strcmp(table, "fitted") == 0;
  if (table && *table && !has_fitted_rates && strcmp(table, "flat") != 0) {
    snprintf(finding, NPU_MESSAGE_BYTES, "its start: TDKIT_SIM_BANDWIDTH must be flat or fitted");
  } else if (!vector_cores) {
    snprintf(finding, NPU_MESSAGE_BYTES, "its start: TDKIT_SIM_VECTOR_CORES must be 1 or 2");
  } else if (kernel->block_count < 1 || kernel->block_count > MAX_BLOCKS) {
    snprintf(finding, NPU_MESSAGE_BYTES, "a launch takes 1 to %d blocks, not %u", MAX_BLOCKS,
             kernel->block_count);
  } else if (!m || !stacks || !allocate_parts(m)) {
    snprintf(finding, NPU_MESSAGE_BYTES, "out of memory for the simulated cores");
  } else {
    m->kernel = kernel;
    m->vector_cores = vector_cores;
    m->has_fitted_rates = has_fitted_rates;
    m->finding = finding;
    report->footprint = m->footprint;
    running = m;
    report->cycles = run_blocks(m, stacks);
    running = NULL;
    add_up_busy_cycles(m, report);
    report->events = m->events;
    report->event_count = m->event_count;
  }
  free(stacks);
  destroy_machine(m);
}
