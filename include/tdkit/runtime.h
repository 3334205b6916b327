// The tdkit runtime: loads compiled kernels and launches them. It needs no LLVM.
//
// Every function may be called from several threads at once, and the CPU device also works on both
// sides of a fork. A function that fails returns its reason, leaves its `out_` results alone and,
// unless `error` is NULL, describes the cause there. Nothing exits, aborts or prints, except
// that LLVM, which the gfx942 simulator loads, ends the process if it runs out of memory. A NULL
// where something is needed is TD_INVALID_ARGUMENT; functions without a status then do nothing, or
// give NULL or 0. Kernels, streams and memory should go before their device does. A kernel or a
// stream that outlives it refuses work and can still be destroyed, but leaks what it held on an
// accelerator.
//
// In all of tdkit's headers, a program keeps working with later releases, without being rebuilt:
// - A struct that starts with `size` may gain fields at its end. Set `size` to its sizeof, and
//   start all else at zero.
// - Other structs never change, except td_param_t, which only the library makes.
// - An enum may gain values. Take an unknown status for a failure.
#ifndef TDKIT_RUNTIME_H
#define TDKIT_RUNTIME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <tdkit/abi.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TD_API __attribute__((visibility("default")))

// ---- Errors ----

typedef enum td_status_t {
  TD_OK,
  TD_INVALID_ARGUMENT,  // The call, or the IR given to it, is wrong.
  TD_UNSUPPORTED,       // Valid, but beyond this target, this CPU or a stated limit.
  TD_UNAVAILABLE,       // A device or its vendor's software is missing.
  TD_OUT_OF_MEMORY,
  TD_IO_ERROR,
  TD_BAD_ARTIFACT,   // Damaged, or of a format that this version does not read.
  TD_KERNEL_FAILED,  // An assert or a check failed in a running kernel.
  TD_DEVICE_ERROR,   // The vendor's runtime, or a simulator, reported a fault.
  TD_INTERNAL,       // A fault in tdkit.
  TD_CANCELLED,      // The device's `should_stop` hook ended the call.
} td_status_t;

typedef struct td_error_t {
  char message[2048];  // NUL-terminated. It is for people: the wording may change.
} td_error_t;

// This library's version, such as "0.1.0".
TD_API const char *td_version(void);

// The short name of `dtype` ("i32", "bf16", "f8e4m3"), or NULL past the last one.
TD_API const char *td_dtype_name(td_dtype_t dtype);

// The bytes that one element takes in memory.
TD_API size_t td_dtype_size(td_dtype_t dtype);

// ---- Devices ----

typedef struct td_device_t td_device_t;

// Zero means the default in every field but `size`.
typedef struct td_device_options_t {
  size_t size;         // sizeof(td_device_options_t)
  const char *target;  // "cpu" (the default), "gfx942" or "ascend910b".
  int32_t ordinal;     // Which of the machine's devices.
  int32_t threads;     // CPU: the default is TDKIT_NUM_THREADS, or the CPUs the process may use.
  bool simulate;       // Use tdkit's simulator in place of the vendor's library.
  // Receives each line that a kernel prints, without its newline, on any thread. A launch passes
  // one line at a time. Without this hook the lines are dropped.
  void (*print)(void *user, const char *line);
  void *print_user;
  // A file for a timeline that Perfetto opens, complete once the device is closed. The CPU and the
  // simulators write one; for a real accelerator it is TD_UNSUPPORTED.
  const char *trace_path;
  // Asked about every 10 ms by the thread that is in a graph's run, or in a launch on the CPU. If
  // it returns true, the programs that have begun finish, few others start, and the call returns
  // TD_CANCELLED. So to cancel from another thread or a signal handler, set a flag that this reads.
  bool (*should_stop)(void *user);
  void *stop_user;
} td_device_options_t;

// Opens a device; NULL `options` give the CPU. A device that is missing is TD_UNAVAILABLE, never a
// silent simulation.
TD_API td_status_t td_device_open(const td_device_options_t *options, td_device_t **out_device,
                                  td_error_t *error);

// Closes `device` whatever the result, which says whether its trace could be written and whether
// the vendor's library released all memory, streams and kernels.
TD_API td_status_t td_device_close(td_device_t *device, td_error_t *error);

// The target that `device` runs, valid as long as the library is loaded.
TD_API const char *td_device_target(const td_device_t *device);

// How many programs `device` runs at once: threads on the CPU, cores or compute units elsewhere.
TD_API int32_t td_device_concurrency(const td_device_t *device);

// Calls `visit` with each figure that a simulator counted during the latest launch, or library
// call, or bracket. "cycles" is its estimate of the time. "host_waits" is a running total instead:
// the calls in this process that would have blocked the host. The other names may change. A real
// device has none.
typedef void (*td_counter_visitor_t)(void *user, const char *name, int64_t value);
TD_API void td_device_visit_counters(td_device_t *device, td_counter_visitor_t visit, void *user);

// A bracket: between a call with `begins` and one without, a simulator counts all the launches of
// the calling thread as one. Brackets nest. Other devices ignore them.
TD_API void td_device_bracket_counters(td_device_t *device, bool begins);

// A host's own threads, so that the CPU device does not compete with them for the cores.
typedef struct td_parallel_for_t {
  size_t size;  // sizeof(td_parallel_for_t)
  // How many threads a launch from the calling thread may use now.
  int32_t (*thread_count)(void *user);
  // Calls `body(context)` on at least one and at most `threads` threads, and returns when every
  // call has. If NULL, the device's own threads are used. `should_stop` is asked only if one of
  // the threads is the caller.
  void (*run)(void *user, int32_t threads, void (*body)(void *context), void *context);
  void *user;
} td_parallel_for_t;

// Makes later launches use `parallel_for`, which is borrowed until the device is closed. NULL
// restores the device's own threads. Devices other than the CPU ignore it.
TD_API td_status_t td_device_set_parallel_for(td_device_t *device,
                                              const td_parallel_for_t *parallel_for,
                                              td_error_t *error);

// ---- Device memory ----
// The CPU device takes any host address, so these are needed only by code for several targets.

// Allocates `bytes` (0 is allowed), uninitialised and aligned to at least 64.
TD_API td_status_t td_memory_allocate(td_device_t *device, size_t bytes, void **out_address,
                                      td_error_t *error);
TD_API void td_memory_free(td_device_t *device, void *address);

// Copy to and from the device, and return when done. They do not wait for streams.
TD_API td_status_t td_memory_write(td_device_t *device, void *address, const void *host,
                                   size_t bytes, td_error_t *error);
TD_API td_status_t td_memory_read(td_device_t *device, const void *address, void *host,
                                  size_t bytes, td_error_t *error);

// Maps host memory for `device`, whose kernels find it at `*out_address`: the memory itself where
// the device can reach it, otherwise a copy. Ranges that are mapped at once must not overlap.
TD_API td_status_t td_memory_map(td_device_t *device, void *host, size_t bytes, void **out_address,
                                 td_error_t *error);

// Ends the mapping, whatever the result. If `was_written`, the bytes of a copy that have changed
// are first copied back. No other byte of `host` is written.
TD_API td_status_t td_memory_unmap(td_device_t *device, void *host, size_t bytes, void *address,
                                   bool was_written, td_error_t *error);

// ---- Streams ----

// A queue of launches that run in order.
typedef struct td_stream_t td_stream_t;

TD_API td_status_t td_stream_create(td_device_t *device, td_stream_t **out_stream,
                                    td_error_t *error);

// Borrows the host's hipStream_t or aclrtStream, which must outlive the result.
TD_API td_status_t td_stream_wrap(td_device_t *device, void *native, td_stream_t **out_stream,
                                  td_error_t *error);

// Waits for every launch on `stream`, and reports a fault in any of them. Returns TD_UNSUPPORTED
// while the host is capturing the stream in a HIP graph.
TD_API td_status_t td_stream_synchronize(td_stream_t *stream, td_error_t *error);

// With `defers`, later launches of kernels that hold asserts are only queued, like any other. The
// next td_stream_synchronize then returns TD_KERNEL_FAILED for the first that failed; those behind
// it have run all the same. The CPU has no queue, so there the launch itself still fails.
TD_API void td_stream_defer_asserts(td_stream_t *stream, bool defers);

// Workspace for the launches that are queued on `stream` until td_stream_free, which may come as
// soon as they are queued. Neither call waits. The stream keeps the memory for later use, and frees
// it when it is destroyed; what is taken during a capture lasts as long as the device.
TD_API td_status_t td_stream_allocate(td_stream_t *stream, size_t bytes, void **out_address,
                                      td_error_t *error);
TD_API void td_stream_free(td_stream_t *stream, void *address);

// Waits for `stream`, then frees it. A deferred failure that was not collected is lost.
TD_API void td_stream_destroy(td_stream_t *stream);

// ---- Kernels ----

typedef struct td_kernel_t td_kernel_t;

typedef enum td_kind_t { TD_KIND_SCALAR, TD_KIND_POINTER, TD_KIND_DESCRIPTOR } td_kind_t;

// What a kernel may do to memory, as bits.
typedef enum td_access_t {
  TD_ACCESS_NONE,
  TD_ACCESS_READ,
  TD_ACCESS_WRITE,
  TD_ACCESS_READ_WRITE,
} td_access_t;

// One parameter of a kernel. Later releases may add fields at the end.
typedef struct td_param_t {
  const char *name;
  td_kind_t kind;
  td_dtype_t dtype;      // The scalar's type, or that of the elements.
  int32_t divisibility;  // The integer, or the address in bytes, is a multiple; 0 or 1 for any.
  int32_t rank;          // Descriptors only, as is `block`.
  int32_t block[TD_MAX_RANK];
  td_access_t access;  // Of a pointer or a descriptor. An artifact of version 1 gives both bits.
} td_param_t;

// Loads an artifact, as td-compile writes it. The bytes are copied. An artifact holds machine code:
// its checksum detects damage, not malice.
TD_API td_status_t td_kernel_load(td_device_t *device, const void *artifact, size_t bytes,
                                  td_kernel_t **out_kernel, td_error_t *error);

// No launch of `kernel` may still be running.
TD_API void td_kernel_destroy(td_kernel_t *kernel);

// The signature. Results live as long as `kernel`; an `index` past the end gives NULL.
TD_API const char *td_kernel_name(const td_kernel_t *kernel);
TD_API size_t td_kernel_param_count(const td_kernel_t *kernel);
TD_API const td_param_t *td_kernel_param(const td_kernel_t *kernel, size_t index);

// What `kernel` may do to memory that its parameters' `access` does not account for: through
// addresses that it loads or makes of integers, or outside the shape of a descriptor parameter.
TD_API td_access_t td_kernel_stray_access(const td_kernel_t *kernel);

// Whether `kernel` was compiled with the setting "check=1", and so needs td_arg_within.
TD_API bool td_kernel_is_checked(const td_kernel_t *kernel);

// A tensor as a kernel's descriptor parameter sees it. The block shape is the kernel's.
typedef struct td_descriptor_t {
  void *base;
  int32_t rank;
  bool pad_with_nan;  // Loads outside `shape` give NaN rather than zero.
  int64_t shape[TD_MAX_RANK];
  int64_t strides[TD_MAX_RANK];  // In elements.
} td_descriptor_t;

// One launch argument. Make it with the functions below.
typedef struct td_arg_t {
  td_kind_t kind;
  td_dtype_t dtype;
  union {
    int64_t integer;
    double real;
    const void *pointer;
    const td_descriptor_t *descriptor;
  } as;
  const void *buffer;
  size_t buffer_bytes;
} td_arg_t;

// For an integer parameter of any width that holds `value`, as signed or as unsigned.
static inline td_arg_t td_arg_int(int64_t value) {
  td_arg_t arg = {TD_KIND_SCALAR, TD_DTYPE_I64, {value}, NULL, 0};
  return arg;
}

// For a floating-point parameter of any width: `value` is rounded to it.
static inline td_arg_t td_arg_float(double value) {
  td_arg_t arg = {TD_KIND_SCALAR, TD_DTYPE_F64, {0}, NULL, 0};
  arg.as.real = value;
  return arg;
}

// A device address of `dtype` elements.
static inline td_arg_t td_arg_pointer(const void *address, td_dtype_t dtype) {
  td_arg_t arg = {TD_KIND_POINTER, dtype, {0}, NULL, 0};
  arg.as.pointer = address;
  return arg;
}

static inline td_arg_t td_arg_descriptor(const td_descriptor_t *descriptor, td_dtype_t dtype) {
  td_arg_t arg = {TD_KIND_DESCRIPTOR, dtype, {0}, NULL, 0};
  arg.as.descriptor = descriptor;
  return arg;
}

// `arg`, a pointer or a descriptor, with the memory that may be reached through it. A checked
// kernel needs this for each that is not NULL, and fails at an access outside. A graph orders its
// launches by it.
static inline td_arg_t td_arg_within(td_arg_t arg, const void *buffer, size_t bytes) {
  arg.buffer = buffer;
  arg.buffer_bytes = bytes;
  return arg;
}

// The number of programs along each axis. A zero makes the launch do nothing.
typedef struct td_grid_t {
  int64_t x, y, z;
} td_grid_t;

// Runs `kernel` once for each point of `grid`. `args` is borrowed for the call.
//
// With a NULL `stream` the call returns when all programs are done. So does any launch on the CPU,
// and any launch in which an assert could fail, unless the stream defers asserts. Others may return
// once they are queued.
// Returns TD_INVALID_ARGUMENT, having run nothing, if `args` does not fit the signature or a
// precondition of the target, and TD_KERNEL_FAILED with the source line if a check fails.
TD_API td_status_t td_kernel_launch(const td_kernel_t *kernel, td_stream_t *stream, td_grid_t grid,
                                    const td_arg_t *args, size_t arg_count, td_error_t *error);

#ifdef __cplusplus
}
#endif

#endif  // TDKIT_RUNTIME_H
