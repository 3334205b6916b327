#include "runtime/cpu/cpu.h"

#include "base/sized.h"

// All zeros unless the host has lent its threads.
static td_parallel_for_t hook_of(const cpu_t *cpu) {
  const td_parallel_for_t *given = cpu->parallel_for;
  td_parallel_for_t hook = {0};
  if (given) SIZED_READ(td_parallel_for_t, given, &hook, NULL);
  return hook;
}

int32_t cpu_thread_count(const cpu_t *cpu) {
  td_parallel_for_t hook = hook_of(cpu);
  int32_t threads = hook.thread_count ? hook.thread_count(hook.user) : cpu->threads;
  return threads > 1 ? threads : 1;
}

bool cpu_try_run(const cpu_t *cpu, int32_t threads, void (*body)(void *), void *context) {
  td_parallel_for_t hook = hook_of(cpu);
  if (!hook.run) return pool_try_run(cpu->pool, threads, body, context);
  hook.run(hook.user, threads, body, context);
  return true;
}
