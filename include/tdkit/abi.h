// The contract between compiled kernels and the runtime. It depends on nothing, and kernels that
// are compiled just in time or ahead of time see the same one. Structs and lists here grow only at
// their end, with a new TD_ABI_VERSION, so that a runtime can run every older kernel.
#ifndef TDKIT_ABI_H
#define TDKIT_ABI_H

#include <stdint.h>

#define TD_ABI_VERSION 1
#define TD_MAX_RANK 5

// Element types. Integers are signless, as in MLIR; an i1 takes one byte in memory.
typedef enum td_dtype_t {
  TD_DTYPE_ANY,  // Only in a launch argument: "do not check the element type".
  TD_DTYPE_I1,
  TD_DTYPE_I8,
  TD_DTYPE_I16,
  TD_DTYPE_I32,
  TD_DTYPE_I64,
  TD_DTYPE_F8E4M3,  // MLIR's f8E4M3FN.
  TD_DTYPE_F8E5M2,
  TD_DTYPE_F16,
  TD_DTYPE_BF16,
  TD_DTYPE_F32,
  TD_DTYPE_F64,
  TD_DTYPE_F8E4M3FNUZ,  // This and the next are MI300's: no infinity, no -0, and 0x80 is NaN.
  TD_DTYPE_F8E5M2FNUZ,
} td_dtype_t;

// Arguments reach a kernel as 8-byte little-endian slots with the value in the low bytes. A scalar
// or a pointer takes one. A descriptor takes its base, `rank` extents (i32), `rank` strides (i64,
// in elements) and a flag that asks for NaN padding (i32). A checked kernel then takes two more
// for each pointer and descriptor: the address of its buffer and the buffer's size in bytes. Device
// targets append two hidden parameters: the address of the status record and that of the workspace.
typedef uint64_t td_abi_slot_t;
#define TD_ABI_DESCRIPTOR_SLOTS(rank) ((2 * (rank)) + 2)
#define TD_ABI_MAX_SLOTS 512

// How a running kernel reports a failed assert or check. It is all zeros at launch.
typedef struct td_abi_status_t {
  uint32_t failed;  // Nonzero once something fails. A device writes 1 + the index of the check in
                    // its artifact's list, which has the source line and the message.
  int32_t program[3];
} td_abi_status_t;

// The C math functions that a CPU kernel may call, as X(name, operand count). All take and return
// doubles, integers included (ldexp, ilogb). `nextafterf` steps in f32.
// clang-format off
#define TD_ABI_LIBM(X)                                                                          \
  X(acos, 1) X(acosh, 1) X(asin, 1) X(asinh, 1) X(atan, 1) X(atan2, 2) X(atanh, 1) X(cbrt, 1)   \
  X(ceil, 1) X(copysign, 2) X(cos, 1) X(cosh, 1) X(cyl_bessel_i0, 1) X(cyl_bessel_i1, 1)        \
  X(erf, 1) X(erfc, 1) X(erfinv, 1) X(exp, 1) X(exp10, 1) X(exp2, 1) X(expm1, 1) X(fabs, 1)     \
  X(fdim, 2) X(floor, 1) X(fmod, 2) X(hypot, 2) X(ilogb, 1) X(j0, 1) X(j1, 1) X(ldexp, 2)       \
  X(lgamma, 1) X(log, 1) X(log10, 1) X(log1p, 1) X(log2, 1) X(logb, 1) X(nextafter, 2)          \
  X(nextafterf, 2) X(pow, 2) X(remainder, 2) X(round, 1) X(roundeven, 1) X(rsqrt, 1) X(sin, 1)  \
  X(sinh, 1) X(sqrt, 1) X(tan, 1) X(tanh, 1) X(tgamma, 1) X(trunc, 1) X(y0, 1) X(y1, 1)
// clang-format on

typedef enum td_abi_libm_t {
#define TD_ABI_LIBM_INDEX(name, operands) TD_ABI_LIBM_##name,
  TD_ABI_LIBM(TD_ABI_LIBM_INDEX)
#undef TD_ABI_LIBM_INDEX
      TD_ABI_LIBM_COUNT
} td_abi_libm_t;

// The `format` of a printed element: its td_dtype_t, or-ed with these flags. TD_DTYPE_ANY prints
// the prefix alone.
enum { TD_ABI_PRINT_DTYPE = 0xff, TD_ABI_PRINT_SIGNED = 0x100, TD_ABI_PRINT_HEX = 0x200 };

typedef struct td_abi_call_t td_abi_call_t;

// What the host does for a CPU kernel, which therefore imports no symbol.
typedef struct td_abi_host_t {
  // Records a failure at `file`:`line` and stops handing out programs. The first failure of a
  // launch is the one reported. The call returns; the kernel should then return too.
  void (*fail)(const td_abi_call_t *call, const char *file, int32_t line, const char *message);
  // Prints one element, whose bits are the low bytes of `bits`. `indices` holds its position in
  // its tensor: `rank` values, none for a scalar.
  void (*print)(const td_abi_call_t *call, const char *prefix, const int32_t *indices, int32_t rank,
                int32_t format, uint64_t bits);
  double (*fma)(double, double, double);
  float (*fmaf)(float, float, float);
  double (*libm[TD_ABI_LIBM_COUNT])(double, double);  // Unary ones ignore the second operand.
} td_abi_host_t;

// What a CPU kernel is called with. Each worker has its own.
struct td_abi_call_t {
  const td_abi_slot_t *slots;
  void *scratch;    // This worker's alone, 64-byte aligned, of the size that the artifact states.
  void *workspace;  // Shared by the launch, likewise. Neither is initialised.
  td_abi_status_t *status;
  const td_abi_host_t *host;
  int32_t grid[3];
};

// The one symbol of a CPU kernel. A call runs the program (x, y, z).
#define TD_ABI_CPU_ENTRY "td_kernel_main"
typedef void (*td_abi_cpu_entry_t)(const td_abi_call_t *call, int32_t x, int32_t y, int32_t z);

#endif  // TDKIT_ABI_H
