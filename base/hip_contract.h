// What the gfx942 compiler and device agree on, beyond abi.h.
#ifndef TDKIT_BASE_HIP_CONTRACT_H
#define TDKIT_BASE_HIP_CONTRACT_H

#include <string.h>

// After a kernel's own slots come the status record, the workspace, and a slot for each axis of the
// grid. The low half of that slot is the axis's extent. A grid too large for HIP is launched in
// parts: the high half is the id of the part's first program, which the kernel adds to its
// workgroup id.
enum { HIP_STATUS_SLOT, HIP_WORKSPACE_SLOT, HIP_GRID_SLOT, HIP_HIDDEN_SLOTS = HIP_GRID_SLOT + 3 };
enum { HIP_ORIGIN_SHIFT = 32 };

// Settings of an artifact: the threads in a workgroup, and 1 if its kernel reads those high halves.
// Kernels from the first release do not.
#define HIP_SETTING_THREADS "threads"
#define HIP_SETTING_TAKES_ORIGIN "takes_origin"

// The symbol of a kernel in its code object. That is its own name, for profilers to show, unless
// the name could mean something special to LLVM or the linker, as "llvm.trap", ".Lx" or "a@b" do.
static inline const char *hip_symbol(const char *name) {
  static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
  return name[0] && !name[strspn(name, plain)] ? name : "td_kernel";
}

#endif  // TDKIT_BASE_HIP_CONTRACT_H
