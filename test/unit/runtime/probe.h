// The runtime is tested without the compiler, on a kernel written in C against abi.h.
// Its parameters are (action: i32, out: pointer to i64, ...).
#ifndef TDKIT_TEST_RUNTIME_PROBE_H
#define TDKIT_TEST_RUNTIME_PROBE_H

enum { PROBE_SCRATCH_BYTES = 1 << 20, PROBE_FAILING_X = 5 };

typedef enum probe_action_t {
  PROBE_COUNT,       // Adds 1 to this program's element of `out`.
  PROBE_COPY_SLOTS,  // Copies out[0] slots, from the third on, to `out`.
  PROBE_MEET,        // Waits for all programs to arrive, with its scratch filled. out[1] counts the
                     // programs that met the others and found their scratch untouched.
  PROBE_FAIL,        // Counts in out[0]; the program at PROBE_FAILING_X fails an assert.
  PROBE_PRINT,
  PROBE_SLEEP,      // For a millisecond.
  PROBE_LIBM,       // With `out` as doubles: out[0] = libm[out[0]](out[1], out[2]).
  PROBE_WORKSPACE,  // out[0] = the workspace's address, after writing its first 1000 bytes.
  PROBE_PAIR,       // Waits for another launch of the same; out[1] counts those that saw one.
  PROBE_FOLLOW,     // Waits for the program before, and sleeps. out[1] counts those that gave up.
  // Sleeps, but on the thread out[2] only waits until some other thread has begun.
  PROBE_SLOW_ELSEWHERE,
} probe_action_t;

#endif  // TDKIT_TEST_RUNTIME_PROBE_H
