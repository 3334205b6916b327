// Stands where CANN's libraries would, so that tests can take the runtime's way to a real device.
// It passes each call on to the simulator, except the one that FAIL names.
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

// Every function here takes at most five integers or pointers.
typedef int (*function_t)(void *, void *, void *, void *, void *);

static int forward(const char *name, void *a, void *b, void *c, void *d, void *e) {
  const char *failing = getenv("FAIL");
  if (failing && strcmp(failing, name) == 0) return 500123;
  return ((function_t)dlsym(RTLD_NEXT, name))(a, b, c, d, e);
}

#define FORWARD(name) \
  int name(void *a, void *b, void *c, void *d, void *e) { return forward(#name, a, b, c, d, e); }

FORWARD(aclInit)
FORWARD(aclrtSetDevice)
FORWARD(aclrtResetDevice)
FORWARD(aclrtGetCurrentContext)
FORWARD(aclrtSetCurrentContext)
FORWARD(aclrtMalloc)
FORWARD(aclrtFree)
FORWARD(aclrtMemcpy)
FORWARD(aclrtCreateStream)
FORWARD(aclrtDestroyStream)
FORWARD(aclrtSynchronizeStream)
FORWARD(aclrtCreateEventExWithFlag)
FORWARD(aclrtDestroyEvent)
FORWARD(aclrtRecordEvent)
FORWARD(aclrtStreamWaitEvent)
FORWARD(rtGetC2cCtrlAddr)

const char *aclrtGetSocName(void) { return getenv("CHIP") ? getenv("CHIP") : "Ascend910B1"; }
