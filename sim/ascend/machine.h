// The state of one simulated launch.
//
// Blocks run one after another, and a block's three cores take turns. An instruction takes effect
// as it is issued, so values never depend on timing. Whether the hardware would give the same
// values is decided apart, by vector clocks: each pipe knows which events must have finished
// before its next one starts.
#ifndef SIM_ASCEND_MACHINE_H
#define SIM_ASCEND_MACHINE_H

#include <ucontext.h>

#include "sim/ascend/instruction.h"
#include "sim/common/footprint.h"

enum {
  NPU_CORES = 3,  // The cube core, then the two vector cores.
  NPU_PIPES = NPU_PIPE_ALL,
  NPU_FLAG_IDS = 8,
  NPU_SIGNAL_IDS = 11,  // The hardware has 16; the vendor's library claims the last five.
  NPU_SIGNAL_DEPTH = 15,
  NPU_KEPT_TILES = 256,
  NPU_UB_BYTES = 192 << 10,
  NPU_CLOCK_MHZ = 1850,
  NPU_BLOCKS_AT_ONCE = 24,
  NPU_MESSAGE_BYTES = 1024,
};

// What rtGetC2cCtrlAddr hands out, and so what a kernel must pass on.
#define NPU_CONTROL_ADDRESS UINT64_C(0xc2c0000)

// A vector clock. An event is one issued instruction, and events are numbered from 1. Those of a
// pipe may finish in any order, but flags and barriers wait for all of them. So one number for each
// pipe is enough: all its events up to that one are known to have finished.
typedef struct {
  uint32_t finished[NPU_CORES][NPU_PIPES];
  uint32_t waits[NPU_CORES];  // How many cross-core waits each core is known to have passed.
  double cycle;
} npu_clock_t;

typedef struct {
  int32_t begin, end;
} npu_span_t;

typedef struct {
  const char *name;
  npu_site_t site;
  double start;
  float cycles;
  npu_span_t written;  // The bytes of its on-chip destination.
  uint16_t block;
  uint8_t core, pipe;
} npu_event_t;

typedef struct {
  npu_clock_t clock;  // What is known to have finished when its next instruction starts.
  uint32_t last_event;
  double drained;  // The cycle by which all that was issued has finished.
} npu_pipe_state_t;

typedef struct {
  npu_clock_t clock;
  npu_site_t site;
  bool is_set;
} npu_flag_t;

// The counter behind one cross-core flag, from one core to one other.
typedef struct {
  npu_flag_t pending[NPU_SIGNAL_DEPTH];
  uint32_t
      taken_by_wait[NPU_SIGNAL_DEPTH];  // Which of the receiver's waits last emptied each entry.
  uint32_t sent, taken;
} npu_channel_t;

// A tile between its TD_KEEP and its TD_DROP.
typedef struct {
  npu_memory_t memory;
  npu_span_t span;
  npu_site_t site;
} npu_kept_t;

typedef struct {
  int index;
  npu_pipe_state_t pipes[NPU_PIPES];
  npu_flag_t flags[NPU_PIPES][NPU_PIPES][NPU_FLAG_IDS];
  npu_channel_t inbox[NPU_CORES][NPU_SIGNAL_IDS];  // By sender.
  bool has_control_address;
  npu_kept_t kept[NPU_KEPT_TILES];
  int kept_count;
  bool has_returned;
  int awaited_id;  // Of the cross-core wait that it is blocked in.
  npu_site_t awaited_at;
} npu_core_t;

// Shadow memory: the recent accesses to each byte (hazards.c).
typedef struct npu_shadow npu_shadow_t;

typedef struct {
  const npu_kernel_t *kernel;
  int block;
  int vector_cores;       // How many each block runs on: 1 or 2.
  bool has_fitted_rates;  // Which table of bandwidths cost.c uses.
  npu_core_t cores[NPU_CORES];
  npu_core_t *core;  // The running one.
  uint8_t *buffers[NPU_CORES][NPU_GM];

  // The instruction being issued, for findings.
  const char *name;
  npu_site_t site;

  npu_event_t *events;  // Entry 0 is unused.
  uint32_t event_count, event_capacity;
  uint32_t first_event_of_block;
  npu_shadow_t *shadow;
  footprint_t *footprint;   // In global memory, for the order between streams.
  bool input_holds_poison;  // A tensor held poison (matrix.h), so storing some is no finding.

  double *rows[3];  // Room for the decoded elements of any tile.
  uint64_t scalar;  // Room for the current instruction's scalar operand, encoded.
  ucontext_t scheduler, contexts[NPU_CORES];
  uint64_t progress;  // Grows whenever a blocked core may have been freed.
  char *finding;      // NPU_MESSAGE_BYTES, empty while all is well.
} npu_machine_t;

// What an instruction costs: it occupies its pipe for `busy` cycles, and its result is complete
// `latency` cycles later.
typedef struct {
  double busy, latency;
} npu_cost_t;

typedef struct {
  char finding[NPU_MESSAGE_BYTES];  // The first one, or empty.
  double cycles;
  double busy[2][NPU_PIPES];  // Of the mean cube core and the mean vector core.
  // The caller frees these two. They are NULL if the launch did not start.
  footprint_t *footprint;
  npu_event_t *events;  // Entry 0 is unused.
  uint32_t event_count;
} npu_report_t;

// Runs every block.
void npu_run(const npu_kernel_t *kernel, npu_report_t *report);

// Starts the named instruction on the running core of this thread's machine.
npu_machine_t *npu_enter(const char *name, npu_site_t site);

// Lets the other cores run.
void npu_yield(npu_machine_t *m);

// Reports a finding of the given kind at the current instruction, and abandons the launch.
__attribute__((format(printf, 3, 4))) _Noreturn void npu_fail(npu_machine_t *m, const char *kind,
                                                              const char *format, ...);
#define NPU_REQUIRE(m, condition, ...) \
  ((condition) ? (void)0 : npu_fail(m, "illegal instruction", __VA_ARGS__))

// realloc, for running kernels: running out of memory is a finding.
void *npu_resize(npu_machine_t *m, void *memory, size_t bytes);

extern const int npu_capacities[NPU_GM];  // Of each on-chip memory, in bytes.
extern const char *const npu_memory_names[NPU_GM + 1];
extern const char *const npu_core_names[NPU_CORES];
extern const char *const npu_pipe_names[NPU_PIPE_ALL + 1];

static inline npu_event_t *npu_current_event(npu_machine_t *m) {
  return &m->events[m->event_count];
}

#endif  // SIM_ASCEND_MACHINE_H
