// What a kernel is called in its code object, for the compiler and the device to agree on.
#ifndef TDKIT_RUNTIME_HIP_SYMBOL_H
#define TDKIT_RUNTIME_HIP_SYMBOL_H

#include <string.h>

// Its own name, which profilers show, unless LLVM or the linker could read more into that: as into
// "llvm.trap", ".Lx" or "a@b".
static inline const char *hip_symbol(const char *name) {
  static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
  return name[0] && !name[strspn(name, plain)] ? name : "td_kernel";
}

#endif  // TDKIT_RUNTIME_HIP_SYMBOL_H
