// A loaded .hsaco and its kernels, as LLVM's AMDGPUUsage describes them.
#ifndef TDKIT_SIM_AMD_CODE_OBJECT_H
#define TDKIT_SIM_AMD_CODE_OBJECT_H

#include "sim/amd/decoder.h"
#include "sim/amd/metadata.h"

typedef struct {
  uint32_t lds_bytes, scratch_bytes, kernarg_bytes, reserved0;
  int64_t entry_offset;
  uint8_t reserved1[20];
  uint32_t resources3, resources1, resources2;
  uint16_t properties, preload;
  uint32_t reserved2;
} kernel_descriptor_t;

_Static_assert(sizeof(kernel_descriptor_t) == 64, "the layout is the hardware's");

typedef struct kernel {
  struct kernel *next;
  char *name;
  kernel_descriptor_t descriptor;
  metadata_t metadata;
  uint64_t entry;
  decoder_t decoder;
} kernel_t;

typedef struct {
  uint8_t *image;  // The loadable segments, each at its virtual address.
  size_t image_bytes;
  uint64_t code_begin, code_end;
  uint64_t symbols, symbol_count, names;  // The dynamic symbol table, within the image.
  metadata_t metadata;
  kernel_t *kernels;
} code_object_t;

// As in HIP, the file's own headers say how long it is. NULL after a finding.
code_object_t *code_object_load(const void *file, finding_t *finding);
void code_object_destroy(code_object_t *object);

// The kernel lives as long as `object`. NULL after a finding.
kernel_t *code_object_kernel(code_object_t *object, const char *name, finding_t *finding);

#endif
