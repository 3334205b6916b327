// Vector memory instructions: global, flat, buffer and scratch loads, stores and atomics.
#include <inttypes.h>
#include <string.h>

#include "sim/amd/bits.h"
#include "sim/amd/wave.h"

typedef enum { SPACE_GLOBAL, SPACE_BUFFER, SPACE_SCRATCH } space_t;

typedef struct {
  transfer_t transfer;
  space_t space;
  int offset;
  const operand_t *result, *data, *address;
  const operand_t *base;  // A scalar base, or a buffer resource followed by its scalar offset.
} global_form_t;

INSTRUCTION_FORM(global_form_t)

// What one lane touches: `bytes` is less than the access where a buffer's range cuts it short.
typedef struct {
  uint64_t address;
  int bytes;
  const char *doubt;  // Why the hardware's behaviour is not known, or NULL.
} place_t;

// Each dword is checked alone against the resource's size.
static int bytes_in_range(uint64_t offset, int bytes, uint64_t size) {
  int unit = bytes < 4 ? bytes : 4;
  return offset >= size ? 0 : (int)min64(bytes, (int64_t)(size - offset) / unit * unit);
}

static place_t locate_in_buffer(const global_form_t *form, const registers_t *registers, int lane) {
  enum { SWIZZLED = 1U << 31, DATA_FORMAT = 0xf << 15, ADDS_LANE = 1 << 23 };
  const uint32_t *resource = &registers->scalar[form->base->reg];
  int wanted = form->transfer.bytes;
  uint64_t offset = (uint32_t)(operand_value(form->address, registers, lane) + form->offset);
  uint64_t scalar_offset = (uint32_t)operand_value(form->base + 1, registers, 0);
  place_t place = {.bytes = bytes_in_range(offset, wanted, resource[2])};
  if (place.bytes > 0)
    place.address =
        low_bits(registers_pair(registers, form->base->reg), 48) + scalar_offset + offset;
  if (resource[1] & SWIZZLED || resource[3] & ADDS_LANE || !(resource[3] & DATA_FORMAT))
    place.doubt = "the resource is not that of a plain buffer";
  else if (place.bytes != bytes_in_range(offset + scalar_offset, wanted, resource[2]))
    place.doubt = "the range check depends on whether the scalar offset counts";
  else if (resource[2] > 0 && offset + wanted > 1ULL << 32)
    place.doubt = "the access wraps around offset 0";
  return place;
}

static place_t locate(const global_form_t *form, const registers_t *registers, int lane) {
  if (form->space == SPACE_BUFFER) return locate_in_buffer(form, registers, lane);
  uint64_t address = operand_value(form->address, registers, lane) +
                     operand_value(form->base, registers, 0) + form->offset;
  return (place_t){form->space == SPACE_SCRATCH ? (uint32_t)address : address,
                   form->transfer.bytes};
}

static void access_scratch(const global_form_t *form, wave_t *wave, int lane, place_t place) {
  uint32_t size = wave->group->kernel->descriptor.scratch_bytes;
  if (place.address + place.bytes > size) {
    wave_report(wave, "stray address: lane %d touches %d bytes at %" PRIu64 " of %u in scratch",
                lane, place.bytes, place.address, size);
    return;
  }
  for (int world = 0; world < WORLDS; ++world) {
    uint8_t *memory = wave->scratch[world] + ((size_t)lane * size) + place.address;
    registers_t *registers = &wave->registers[world];
    if (form->result)
      transfer_to_registers(&form->transfer, memory, registers, form->result->reg, lane);
    else
      transfer_from_registers(&form->transfer, registers, form->data->reg, lane, memory);
  }
}

// A compare-and-swap's data is the new value and then the expected one.
static bool read_data(const global_form_t *form, wave_t *wave, int lane, place_t place,
                      uint8_t data[MAX_LANE_BYTES]) {
  transfer_t whole = form->transfer;
  int copies = transfer_compares(&whole) ? 2 : 1;
  whole.bytes *= copies;
  uint8_t twin[MAX_LANE_BYTES];
  transfer_from_registers(&whole, &wave->registers[REAL], form->data->reg, lane, data);
  transfer_from_registers(&whole, &wave->registers[TWIN], form->data->reg, lane, twin);
  return memcmp(data, twin, (size_t)place.bytes * copies) == 0 ||
         wave_report(wave, "unset data: lane %d stores it", lane);
}

static void move(const global_form_t *form, wave_t *wave, int lane, place_t place,
                 uint8_t data[MAX_LANE_BYTES]) {
  const transfer_t *transfer = &form->transfer;
  uint8_t *memory = address_space_find(wave->group->memory, place.address, place.bytes,
                                       transfer->direction != LOAD);
  if (!memory) {
    address_space_report(wave->group->memory, place.address, place.bytes, wave->group->finding);
  } else if (transfer->direction == LOAD) {
    memcpy(data, memory, place.bytes);
  } else if (!read_data(form, wave, lane, place, data)) {
    return;
  } else if (transfer->direction == STORE) {
    memcpy(memory, data, place.bytes);
  } else if (place.address % transfer->bytes != 0 || place.bytes != transfer->bytes) {
    wave_report(wave, "stray address: the atomic of lane %d is not aligned", lane);
  } else {
    transfer_update(transfer, memory, data, data + transfer->bytes);
  }
}

static void access_global(const global_form_t *form, wave_t *wave, int lane, place_t place) {
  uint8_t data[MAX_LANE_BYTES] = {0};
  if (place.bytes > 0) move(form, wave, lane, place, data);
  for (int world = 0; form->result && world < WORLDS; ++world)
    transfer_to_registers(&form->transfer, data, &wave->registers[world], form->result->reg, lane);
}

static void perform(instruction_t *instruction, wave_t *wave) {
  const global_form_t *form = form_of(instruction);
  FOR_EACH_LANE(lane, registers_exec(&wave->registers[REAL])) {
    place_t place = locate(form, &wave->registers[REAL], lane);
    place_t twin = locate(form, &wave->registers[TWIN], lane);
    if (place.address != twin.address || place.bytes != twin.bytes)
      wave_report(wave, "unset data: it decides the address in lane %d", lane);
    else if (place.doubt)
      wave_report(wave, "doubtful buffer access: in lane %d, %s", lane, place.doubt);
    else if (form->space == SPACE_SCRATCH)
      access_scratch(form, wave, lane, place);
    else
      access_global(form, wave, lane, place);
    if (finding_exists(wave->group->finding)) return;
  }
}

// Flat addresses are global ones here: the LDS and scratch apertures are unknown operands.
static bool parse_name(const char *name, global_form_t *form) {
  if (skip_prefix(&name, "buffer_"))
    form->space = SPACE_BUFFER;
  else if (skip_prefix(&name, "scratch_"))
    form->space = SPACE_SCRATCH;
  else if (!skip_prefix(&name, "global_") && !skip_prefix(&name, "flat_"))
    return false;
  if (skip_prefix(&name, "load_")) return transfer_parse(&form->transfer, LOAD, name);
  if (skip_prefix(&name, "store_")) return transfer_parse(&form->transfer, STORE, name);
  return skip_prefix(&name, "atomic_") && transfer_parse_atomic(&form->transfer, name);
}

static void assign_roles(instruction_t *instruction, global_form_t *form, bool returns) {
  const operand_t *next = instruction->operands;
  bool has_data = form->transfer.direction != LOAD;
  if (returns) form->result = next;
  if (form->space == SPACE_BUFFER) {
    if (has_data) form->data = next;
    form->address = ++next;
    instruction_take(instruction, "offen");
  } else {
    form->address = next += returns;
    if (has_data) form->data = ++next;
  }
  form->base = next + 1;
  instruction_reads(instruction, form->address);
  instruction_reads(instruction, form->base);
  instruction_reads(instruction, form->base + 1);
  if (has_data) instruction_reads(instruction, form->data);
  if (returns) instruction_writes(instruction, form->result);
}

bool global_bind(instruction_t *instruction) {
  global_form_t form = {0};
  if (!parse_name(instruction->mnemonic, &form)) return false;
  // These bits steer caches, which are not modelled; but on an atomic sc0 asks for the old value.
  bool sc0 = instruction_take(instruction, "sc0") != NULL;
  instruction_take(instruction, "sc1");
  instruction_take(instruction, "nt");
  direction_t direction = form.transfer.direction;
  assign_roles(instruction, &form, direction == LOAD || (direction == ATOMIC && sc0));
  form.offset = instruction_take_value(instruction, "offset", 0);
  *form_of(instruction) = form;
  instruction->perform = perform;
  instruction->unit = UNIT_MEMORY;
  instruction->queue = QUEUE_VECTOR;
  return true;
}
