// The exported functions that need no device.
#include <tdkit/runtime.h>

#include "base/dtype.h"

const char *td_version(void) { return TDKIT_VERSION; }
const char *td_dtype_name(td_dtype_t dtype) { return dtype_name(dtype); }
size_t td_dtype_size(td_dtype_t dtype) { return dtype_size(dtype); }
