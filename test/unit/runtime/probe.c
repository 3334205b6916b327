#include "test/unit/runtime/probe.h"

#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <string.h>
#include <tdkit/abi.h>
#include <unistd.h>

#include "base/clock.h"

static void count(int64_t *counter) { __atomic_fetch_add(counter, 1, __ATOMIC_SEQ_CST); }

// Returns false if it gives up.
static bool await_count(const int64_t *counter, int64_t least) {
  if (__atomic_load_n(counter, __ATOMIC_SEQ_CST) >= least) return true;
  int64_t deadline = clock_now() + 20000000000LL;
  while (__atomic_load_n(counter, __ATOMIC_SEQ_CST) < least) {
    if (clock_now() > deadline) return false;
    sched_yield();
  }
  return true;
}

static void sleep_and_count(int64_t *counter) {
  usleep(1000);
  count(counter);
}

static void meet(const td_abi_call_t *call, int32_t x, int64_t *out) {
  unsigned char *scratch = memset(call->scratch, x, PROBE_SCRATCH_BYTES);
  count(&out[0]);
  if (!await_count(&out[0], call->grid[0])) return;
  bool is_intact = scratch[0] == x && scratch[PROBE_SCRATCH_BYTES - 1] == x;
  if (is_intact && (uintptr_t)scratch % 64 == 0) count(&out[1]);
}

static void print(const td_abi_call_t *call) {
  const int32_t indices[] = {3, 4};
  call->host->print(call, " hello", NULL, 0, TD_DTYPE_ANY, 0);
  call->host->print(call, " a: ", indices, 2, TD_DTYPE_I8 | TD_ABI_PRINT_SIGNED, 0xff);
  call->host->print(call, " b: ", NULL, 0, TD_DTYPE_I8, UINT64_MAX);
  call->host->print(call, " c: ", indices, 1, TD_DTYPE_I16 | TD_ABI_PRINT_HEX, 0xab);
  call->host->print(call, "%s: ", NULL, 0, TD_DTYPE_BF16, 0xbfc0);
}

__attribute__((visibility("default"))) void td_kernel_main(const td_abi_call_t *call, int32_t x,
                                                           int32_t y, int32_t z) {
  int64_t *out = (int64_t *)call->slots[1];
  double *reals = (double *)call->slots[1];
  switch ((probe_action_t)call->slots[0]) {
    case PROBE_COUNT: count(&out[x + (call->grid[0] * (y + (call->grid[1] * z)))]); break;
    case PROBE_COPY_SLOTS: memcpy(out, call->slots + 2, out[0] * sizeof *out); break;
    case PROBE_MEET: meet(call, x, out); break;
    case PROBE_FAIL:
      count(out);
      if (x == PROBE_FAILING_X) call->host->fail(call, "kernel.py", 12, "x must not be 5");
      break;
    case PROBE_PAIR:
      count(&out[0]);
      if (await_count(&out[0], 2)) count(&out[1]);
      break;
    case PROBE_FOLLOW: sleep_and_count(await_count(&out[0], x) ? &out[0] : &out[1]); break;
    case PROBE_SLOW_ELSEWHERE:
      if (pthread_equal(pthread_self(), (pthread_t)out[2])) {
        await_count(&out[0], 1);
      } else {
        sleep_and_count(&out[0]);
      }
      break;
    case PROBE_SLEEP: usleep(1000); break;
    case PROBE_PRINT: print(call); break;
    case PROBE_LIBM: reals[0] = call->host->libm[(int)reals[0]](reals[1], reals[2]); break;
    case PROBE_WORKSPACE: out[0] = (intptr_t)memset(call->workspace, 1, 1000); break;
  }
}
