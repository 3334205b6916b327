#include "bench/graph/workloads.h"

void run_with_openmp(const step_t *steps, int count) {
#pragma omp parallel num_threads(2)
#pragma omp single
  for (int i = 0; i < count; ++i) {
    float *source = steps[i].source.base, *target = steps[i].target.base;
#pragma omp task depend(in : source[0]) depend(inout : target[0]) firstprivate(source, target)
    *target += *source;
  }
}
