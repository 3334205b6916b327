#include <Python.h>

#include "python/native/torch_threads.h"

#include <dlfcn.h>
#include <pthread.h>

static int (*torch_thread_count)(void);
static int (*openmp_thread_number)(void);
static void (*openmp_parallel)(void (*body)(void *), void *data, unsigned threads, unsigned flags);

typedef struct job_t {
  int32_t threads;
  void (*body)(void *);
  void *context;
} job_t;

static void take_part(void *data) {
  const job_t *job = data;
  if (openmp_thread_number() < job->threads) job->body(job->context);
}

// Always starts the full OpenMP team, and lets the spare threads return at once: with a smaller
// team, GNU OpenMP would end the threads left out.
static void run(void *Py_UNUSED(user), int32_t threads, void (*body)(void *), void *context) {
  openmp_parallel(take_part, &(job_t){threads, body, context}, 0, 0);
}

static int32_t thread_count(void *Py_UNUSED(user)) { return torch_thread_count(); }

static td_parallel_for_t hook = {.size = sizeof hook, .thread_count = thread_count};

// GNU OpenMP hangs in a forked child; the runtime's own pool does not.
static bool is_forked;
static void leave_openmp(void) {
  is_forked = true;
  hook.run = NULL;
}
__attribute__((constructor)) static void watch_forks(void) {
  pthread_atfork(NULL, NULL, leave_openmp);
}

static bool resolve(void *library, const char *name, void *out_function) {
  void *function = dlsym(library, name);
  memcpy(out_function, (const void *)&function, sizeof function);
  return function != NULL;
}

static void find_functions(void) {
  void *torch = dlopen("libtorch_cpu.so", RTLD_LAZY | RTLD_NOLOAD);
  if (!torch || !resolve(torch, "_ZN2at15get_num_threadsEv", (void *)&torch_thread_count)) return;
  // LLVM's and Intel's OpenMP libraries have GNU's entry point too.
  if (!is_forked && resolve(torch, "GOMP_parallel", (void *)&openmp_parallel) &&
      resolve(torch, "omp_get_thread_num", (void *)&openmp_thread_number)) {
    hook.run = run;
  }
}

const td_parallel_for_t *torch_threads(void) {
  static bool has_looked;
  if (!has_looked && PyDict_GetItemString(PyImport_GetModuleDict(), "torch._C")) {
    has_looked = true;
    find_functions();
  }
  return torch_thread_count ? &hook : NULL;
}
