// The text of a kernel's print statements, in Triton's layout: "pid (0, 0, 0) idx (3) x: 1.5".
#ifndef TDKIT_RUNTIME_CPU_PRINT_H
#define TDKIT_RUNTIME_CPU_PRINT_H

#include <stdint.h>

typedef struct print_line_t {
  char text[1024];
} print_line_t;

// The arguments after `program` are those of td_abi_host_t's `print`.
print_line_t print_format(const int32_t program[3], const char *prefix, const int32_t *indices,
                          int32_t rank, int32_t format, uint64_t bits);

#endif  // TDKIT_RUNTIME_CPU_PRINT_H
