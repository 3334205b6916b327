// What code generation needs to know about a CPU. One generator serves all of them.
#ifndef TDKIT_LOWERING_CPU_MACHINE_H
#define TDKIT_LOWERING_CPU_MACHINE_H

#include "base/cpu_features.h"
#include "lowering/pass.h"

enum { CPU_CACHE_LINE = 64 };

typedef struct {
  const char *triple, *llvm_cpu;
  cpu_features_t features;
  int lanes;         // f32 elements in a vector register.
  int registers;     // How many of those there are.
  int panel;         // Rows that go through a chain of dots together.
  int atomic_bytes;  // In the widest compare-and-swap.
  bool has_fma, has_rounding, has_f16_conversions;
  bool has_avx512;              // False if `lanes` is not the CPU's own number.
  cpu_features_t dot_features;  // Those whose rows of dots.def the settings allow.
} cpu_machine_t;

// From the options `cpu`, `lanes`, `registers`, `panel` and `bf16-dot`. An error is reported at
// `where`.
bool cpu_machine_of(pass_t *pass, MlirOperation where, cpu_machine_t *out_machine);

// The most elements that one load takes: a dot may want four terms in each lane.
static inline int cpu_widest_load(const cpu_machine_t *machine) { return 4 * machine->lanes; }

// The widest vector that divides `extent`, so that no loop has a ragged end.
static inline int cpu_lanes_for(const cpu_machine_t *machine, int64_t extent) {
  return (int)min64(machine->lanes, largest_power_of_two_in(extent));
}

#endif
