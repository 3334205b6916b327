#ifndef TDKIT_BASE_THREAD_ID_H
#define TDKIT_BASE_THREAD_ID_H

#include <sys/syscall.h>
#include <unistd.h>

// The number by which Linux knows the calling thread. glibc has gettid() only from 2.30, and the
// wheel runs on 2.28.
static inline int thread_id(void) { return (int)syscall(SYS_gettid); }

#endif  // TDKIT_BASE_THREAD_ID_H
