// Persistent threads that help one caller at a time. They start on first use, and again after a
// fork. Between jobs they spin briefly, then sleep.
#ifndef TDKIT_RUNTIME_CPU_POOL_H
#define TDKIT_RUNTIME_CPU_POOL_H

#include "runtime/stop.h"

enum { POOL_MAX_THREADS = 1024 };

typedef struct pool_t pool_t;

// Returns NULL if memory runs out.
pool_t *pool_create(void);
void pool_destroy(pool_t *pool);

// Calls `body(context)` on this thread, and on up to `threads - 1` others that arrive before it
// returns here, then waits for those. Returns false, having called nothing, if the pool is in use.
bool pool_try_run(pool_t *pool, int32_t threads, void (*body)(void *), void *context);

// Like pool_try_run, but waits for the pool, ahead of all who only try, and `body` can count on all
// `threads` arriving. If `stop` is requested during that wait, returns TD_OK having called nothing.
td_status_t pool_run_on_all(pool_t *pool, int32_t threads, void (*body)(void *), void *context,
                            stop_t *stop, td_error_t *error);

// The CPUs that this process may use, by its affinity mask and its container's quota.
int32_t pool_available_cpus(void);

#endif  // TDKIT_RUNTIME_CPU_POOL_H
