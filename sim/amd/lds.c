// LDS loads, stores and atomics.
#include <stdio.h>
#include <string.h>

#include "sim/amd/banks.h"
#include "sim/amd/wave.h"

typedef struct {
  transfer_t transfer;
  int part_count;
  uint32_t offsets[2];
  const operand_t *result, *address, *data;  // `data` is followed by the second part's.
} lds_form_t;

INSTRUCTION_FORM(lds_form_t)

static bool locate(const lds_form_t *form, wave_t *wave, lds_access_t *access) {
  FOR_EACH_LANE(lane, access->lanes) {
    uint32_t base = (uint32_t)operand_value(form->address, &wave->registers[REAL], lane);
    if (base != operand_value(form->address, &wave->registers[TWIN], lane))
      return wave_report(wave, "unset data: it decides the address in lane %d", lane);
    for (int part = 0; part < form->part_count; ++part) {
      uint32_t address = base + form->offsets[part];
      access->addresses[part][lane] = address;
      if ((uint64_t)address + access->bytes > wave->group->lds_bytes) {
        return wave_report(wave, "stray address: lane %d touches %d bytes at %u of %u in LDS", lane,
                           access->bytes, address, wave->group->lds_bytes);
      }
    }
  }
  return true;
}

// Returns whether a store changed the memory.
static bool move(const lds_form_t *form, registers_t *registers, uint8_t *memory, int part,
                 int lane) {
  const transfer_t *transfer = &form->transfer;
  if (transfer->direction == LOAD) {
    int reg = form->result->reg + (part * transfer->bytes / 4);
    transfer_to_registers(transfer, memory, registers, reg, lane);
    return false;
  }
  uint8_t data[MAX_LANE_BYTES];
  bool compares = transfer_compares(transfer);
  transfer_from_registers(transfer, registers, form->data[compares ? 1 : part].reg, lane, data);
  if (transfer->direction == STORE) {
    bool changes = memcmp(memory, data, transfer->bytes) != 0;
    memcpy(memory, data, transfer->bytes);
    return changes;
  }
  uint8_t expected[MAX_LANE_BYTES];
  transfer_from_registers(transfer, registers, form->data->reg, lane, expected);
  transfer_update(transfer, memory, data, expected);
  if (form->result) transfer_to_registers(transfer, data, registers, form->result->reg, lane);
  return false;
}

static void perform(instruction_t *instruction, wave_t *wave) {
  const lds_form_t *form = form_of(instruction);
  workgroup_t *group = wave->group;
  lds_access_t *access = waits_newest_lds_access(&wave->waits);
  *access = (lds_access_t){instruction,      form->transfer.direction,
                           wave->index,      form->transfer.bytes,
                           form->part_count, registers_exec(&wave->registers[REAL])};
  if (!locate(form, wave, access)) return;
  for (int part = 0; part < form->part_count; ++part) {
    FOR_EACH_LANE(lane, access->lanes) {
      uint32_t address = access->addresses[part][lane];
      bool changes = move(form, &wave->registers[REAL], group->lds[REAL] + address, part, lane);
      move(form, &wave->registers[TWIN], group->lds[TWIN] + address, part, lane);
      if (!races_check(&group->races, access, address, changes, group->finding)) return;
    }
  }
  races_mark(&group->races, access);
  bank_cost_t cost = banks_cost(access);
  instruction->counted.lds_cycles += cost.cycles;
  instruction->counted.conflict_cycles += cost.conflict_cycles;
}

// `name` is what follows "ds_read" or "ds_write".
static bool bind_transfer(instruction_t *instruction, direction_t direction, const char *name,
                          lds_form_t *form) {
  form->part_count = skip_prefix(&name, "2") ? 2 : 1;
  int stride = skip_prefix(&name, "st64") ? 64 : 1;
  if (!skip_prefix(&name, "_") || !transfer_parse(&form->transfer, direction, name)) return false;
  if (form->part_count == 1) return true;
  stride *= form->transfer.bytes;
  form->offsets[0] = stride * instruction_take_value(instruction, "offset0", 0);
  form->offsets[1] = stride * instruction_take_value(instruction, "offset1", 0);
  return true;
}

static bool bind_atomic(const char *name, lds_form_t *form) {
  const char *returns = strstr(name, "_rtn");
  char operation[MAX_NAME];
  int length = returns ? (int)(returns - name) : MAX_NAME;
  (void)snprintf(operation, sizeof operation, "%.*s%s", length, name, returns ? returns + 4 : "");
  form->part_count = 1;
  return transfer_parse_atomic(&form->transfer, operation);
}

bool lds_bind(instruction_t *instruction) {
  lds_form_t form = {0};
  const char *name = instruction->mnemonic;
  if (!skip_prefix(&name, "ds_")) return false;
  bool is_known = skip_prefix(&name, "read")    ? bind_transfer(instruction, LOAD, name, &form)
                  : skip_prefix(&name, "write") ? bind_transfer(instruction, STORE, name, &form)
                                                : bind_atomic(name, &form);
  if (!is_known) return false;
  if (form.part_count == 1) form.offsets[0] = instruction_take_value(instruction, "offset", 0);
  int next = 0;
  if (form.transfer.direction == LOAD || strstr(name, "_rtn")) {
    form.result = &instruction->operands[next++];
    instruction_writes(instruction, form.result);
  }
  form.address = &instruction->operands[next];
  form.data = form.address + 1;
  for (; next < instruction->operand_count; ++next)
    instruction_reads(instruction, &instruction->operands[next]);
  *form_of(instruction) = form;
  instruction->perform = perform;
  instruction->unit = UNIT_LDS;
  instruction->queue = QUEUE_LDS;
  return true;
}
