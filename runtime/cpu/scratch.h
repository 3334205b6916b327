// Scratch memory for tiles. Each thread keeps one block between launches, so it stays in that
// thread's cache, also when the thread is the host's. It is freed when the thread ends.
#ifndef TDKIT_RUNTIME_CPU_SCRATCH_H
#define TDKIT_RUNTIME_CPU_SCRATCH_H

#include <stddef.h>

enum { SCRATCH_ALIGNMENT = 64 };

typedef struct scratch_t {
  size_t capacity;
  _Alignas(SCRATCH_ALIGNMENT) char bytes[];
} scratch_t;

// Takes this thread's block, grown to at least `bytes`. Returns NULL if memory runs out.
scratch_t *scratch_take(size_t bytes);
void scratch_give_back(scratch_t *scratch);

#endif  // TDKIT_RUNTIME_CPU_SCRATCH_H
