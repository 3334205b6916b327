#include "sim/amd/startup.h"

#include <stdlib.h>
#include <string.h>

#include "sim/amd/bits.h"

// kernel_descriptor_t.properties, in the order of the SGPRs that they ask for.
enum {
  WANTS_PACKET = 1 << 1,
  WANTS_QUEUE = 1 << 2,
  WANTS_ARGUMENTS = 1 << 3,
  WANTS_DISPATCH_ID = 1 << 4,
};

enum {
  FLOAT_MODE_IEEE = 0xf0,  // Round to nearest, keep denormals.
  CLAMPS_NAN_AND_IEEE = 1 << 21 | 1 << 23,
  WANTS_WORKGROUP_X = 1 << 7,
  WANTS_WORKGROUP_INFO = 1 << 10,
  PRELOAD_PROLOGUE_BYTES = 256,  // Code that loads the arguments, for firmware that does not.
};

static uint32_t preload_count(const kernel_descriptor_t *descriptor) {
  return descriptor->preload & 127;
}

static size_t explicit_argument_bytes(const kernel_t *kernel) {
  metadata_t arguments = metadata_field(kernel->metadata, ".args");
  size_t end = 0;
  for (size_t i = 0;; ++i) {
    metadata_t argument = metadata_element(arguments, i);
    if (!argument.at || metadata_begins(metadata_field(argument, ".value_kind"), "hidden_"))
      return end;
    end = metadata_number(metadata_field(argument, ".offset")) +
          metadata_number(metadata_field(argument, ".size"));
  }
}

void *startup_pack_arguments(dispatch_t *dispatch, void *const *parameters) {
  size_t bytes = dispatch->argument_bytes = explicit_argument_bytes(dispatch->kernel);
  uint8_t *packed = calloc(bytes + 1, 1);
  dispatch->arguments = packed;
  metadata_t arguments = metadata_field(dispatch->kernel->metadata, ".args");
  for (size_t i = 0; packed && metadata_element(arguments, i).at; ++i) {
    uint64_t offset = metadata_number(metadata_field(metadata_element(arguments, i), ".offset"));
    uint64_t size = metadata_number(metadata_field(metadata_element(arguments, i), ".size"));
    if (offset < bytes && size <= bytes - offset) memcpy(packed + offset, parameters[i], size);
  }
  return packed;
}

bool startup_check(const dispatch_t *dispatch, finding_t *finding) {
  const kernel_descriptor_t *descriptor = &dispatch->kernel->descriptor;
  if ((descriptor->resources1 >> 12 & 0xff) != FLOAT_MODE_IEEE ||
      (descriptor->resources1 & CLAMPS_NAN_AND_IEEE) != CLAMPS_NAN_AND_IEEE)
    return finding_report(finding, "only the IEEE floating-point mode is simulated");
  if (descriptor->properties &
          ~(WANTS_PACKET | WANTS_QUEUE | WANTS_ARGUMENTS | WANTS_DISPATCH_ID) ||
      descriptor->resources2 & WANTS_WORKGROUP_INFO)
    return finding_report(finding, "the descriptor asks for a dynamic stack or unknown SGPRs");
  size_t expected = explicit_argument_bytes(dispatch->kernel);
  if (dispatch->argument_bytes != expected || expected > descriptor->kernarg_bytes) {
    return finding_report(finding, "%s takes %zu bytes of arguments, but was given %zu",
                          dispatch->kernel->name, expected, dispatch->argument_bytes);
  }
  return true;
}

static uint32_t hidden_value(const dispatch_t *dispatch, metadata_t kind) {
  static const char *const counts[] = {"hidden_block_count_x", "hidden_block_count_y",
                                       "hidden_block_count_z"};
  static const char *const sizes[] = {"hidden_group_size_x", "hidden_group_size_y",
                                      "hidden_group_size_z"};
  for (int axis = 0; axis < 3; ++axis) {
    if (metadata_is(kind, counts[axis])) return dispatch->grid[axis];
    if (metadata_is(kind, sizes[axis])) return dispatch->block[axis];
  }
  if (metadata_is(kind, "hidden_dynamic_lds_size")) return dispatch->dynamic_lds_bytes;
  return metadata_is(kind, "hidden_grid_dims") ? 3 : 0;
}

static void fill_hidden_arguments(const dispatch_t *dispatch, uint8_t *bytes) {
  metadata_t arguments = metadata_field(dispatch->kernel->metadata, ".args");
  for (size_t i = 0; metadata_element(arguments, i).at; ++i) {
    metadata_t argument = metadata_element(arguments, i);
    uint32_t value = hidden_value(dispatch, metadata_field(argument, ".value_kind"));
    uint64_t offset = metadata_number(metadata_field(argument, ".offset"));
    size_t size = metadata_number(metadata_field(argument, ".size")) < sizeof value ? 2 : 4;
    if (value && offset < dispatch->kernel->descriptor.kernarg_bytes)
      memcpy(bytes + offset, &value, size);
  }
}

packet_t *startup_make_packet(const dispatch_t *dispatch) {
  const kernel_descriptor_t *descriptor = &dispatch->kernel->descriptor;
  int64_t preload_end = 4 * (int64_t)((descriptor->preload >> 7) + preload_count(descriptor));
  size_t bytes = sizeof(packet_t) + round_up(max64(descriptor->kernarg_bytes, preload_end) + 4, 64);
  packet_t *packet = aligned_alloc(64, bytes);
  if (!packet) return NULL;
  memset(packet, 0, bytes);
  packet->dimensions = 3;
  for (int axis = 0; axis < 3; ++axis) {
    packet->block[axis] = (uint16_t)dispatch->block[axis];
    packet->threads[axis] = dispatch->block[axis] * dispatch->grid[axis];
  }
  packet->scratch_bytes = descriptor->scratch_bytes;
  packet->lds_bytes = descriptor->lds_bytes + dispatch->dynamic_lds_bytes;
  packet->arguments_address = (uintptr_t)packet->arguments;
  memcpy(packet->arguments, dispatch->arguments, dispatch->argument_bytes);
  fill_hidden_arguments(dispatch, packet->arguments);
  return packet;
}

void startup_fill_unset(void *memory, size_t bytes, int world) {
  uint32_t *words = memory;
  for (size_t i = 0; i < (bytes + 3) / 4; ++i) words[i] = unset_pattern(world);
}

static void unset_registers(wave_t *wave, const decoder_t *decoder) {
  for (int world = 0; world < WORLDS; ++world) {
    registers_t *registers = &wave->registers[world];
    size_t row = sizeof registers->vector[0];
    startup_fill_unset(registers->scalar, sizeof registers->scalar, world);
    startup_fill_unset(registers->vector[0], decoder->vgpr_count * row, world);
    startup_fill_unset(registers->vector[REG_AGPR - REG_VGPR], decoder->agpr_count * row, world);
    registers->scalar[REG_SCC] = world == REAL;
    registers->saturates = false;
  }
  memset(&wave->unset, 0xff, sizeof wave->unset);
}

// Returns the register after the last one set.
static int set_scalars(wave_t *wave, int first, const void *values, int count) {
  memcpy(&wave->registers[REAL].scalar[first], values, count * sizeof(uint32_t));
  for (int reg = first; reg < first + count; ++reg) regset_remove(&wave->unset, reg);
  return first + count;
}

static void set_scalar_registers(wave_t *wave, const kernel_descriptor_t *descriptor,
                                 const packet_t *packet, const uint32_t workgroup[3]) {
  const uint64_t packet_address = (uintptr_t)packet;
  const uint64_t none = 0;
  int next = 0;
  if (descriptor->properties & WANTS_PACKET) next = set_scalars(wave, next, &packet_address, 2);
  if (descriptor->properties & WANTS_QUEUE) next = set_scalars(wave, next, &none, 2);
  if (descriptor->properties & WANTS_ARGUMENTS)
    next = set_scalars(wave, next, &packet->arguments_address, 2);
  if (descriptor->properties & WANTS_DISPATCH_ID) next = set_scalars(wave, next, &none, 2);
  set_scalars(wave, next, packet->arguments + ((size_t)4 * (descriptor->preload >> 7)),
              (int)preload_count(descriptor));
  next = (int)(descriptor->resources2 >> 1 & 31);
  for (int axis = 0; axis < 3; ++axis)
    if (descriptor->resources2 & WANTS_WORKGROUP_X << axis)
      next = set_scalars(wave, next, &workgroup[axis], 1);
}

// v0 holds the thread's x, y and z in ten bits each.
static void set_threads(wave_t *wave, const uint32_t block[3]) {
  uint32_t first = (uint32_t)wave->index * LANES;
  for (uint32_t thread = first; thread < first + LANES; ++thread) {
    uint32_t row = thread / block[0];
    wave->registers[REAL].vector[0][thread - first] =
        thread % block[0] | row % block[1] << 10 | row / block[1] << 20;
  }
  regset_remove(&wave->unset, REG_VGPR);
  uint64_t exec = low_bits(~0ULL, (int)((block[0] * block[1] * block[2]) - first));
  set_scalars(wave, REG_EXEC, &exec, 2);
}

void startup_wave(wave_t *wave, const dispatch_t *dispatch, const packet_t *packet,
                  const uint32_t workgroup[3]) {
  const kernel_t *kernel = dispatch->kernel;
  unset_registers(wave, &kernel->decoder);
  set_scalar_registers(wave, &kernel->descriptor, packet, workgroup);
  set_threads(wave, dispatch->block);
  for (int world = 0; world < WORLDS; ++world)
    startup_fill_unset(wave->scratch[world], (size_t)LANES * kernel->descriptor.scratch_bytes,
                       world);
  waits_reset(&wave->waits);
  wave->pc = kernel->entry + (preload_count(&kernel->descriptor) ? PRELOAD_PROLOGUE_BYTES : 0);
  wave->state = WAVE_RUNNING;
}
