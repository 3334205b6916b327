// What the compiler refuses as too large. Each limit lies far above real kernels, and below the
// point where MLIR would overflow its stack or a compilation would not end.
#ifndef TDKIT_LOWERING_LIMITS_H
#define TDKIT_LOWERING_LIMITS_H

enum {
  LIMIT_SOURCE_BYTES = 64 << 20,
  LIMIT_NESTING = 256,            // Of brackets in the text, of regions, and of calls.
  LIMIT_LOOP_NESTING = 64,        // The time that LLVM takes grows with its square, or faster.
  LIMIT_ALIAS_BYTES = 16 << 20,   // Of one `#alias = ...`, with those that it uses expanded.
  LIMIT_NUMBER_LENGTH = 4096,     // Characters of one literal.
  LIMIT_RESULTS = 1 << 10,        // MLIR's time is quadratic in the values that a loop carries.
  LIMIT_INLINED_OPS = 1 << 18,    // That inlining copies, in all functions together.
  LIMIT_OPS = 1 << 16,            // Of a kernel, with its calls inlined.
  LIMIT_LARGE_OPS = 1 << 12,      // Accesses, dots, reductions, loops and branches.
  LIMIT_TILE_ELEMENTS = 1 << 22,  // Triton's own limit is 1 << 20.
  // For one thread on gfx942, which has 512 registers.
  LIMIT_THREAD_OPS = 1 << 17,
  LIMIT_THREAD_VALUES = 1 << 11,  // Alive at once.
};

#endif
