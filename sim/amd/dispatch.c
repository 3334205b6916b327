#include "sim/amd/dispatch.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "sim/amd/startup.h"

enum { MAX_THREADS = MAX_WAVES * LANES, REGISTERS_PER_SIMD = 512 };

static int wave_count(const dispatch_t *dispatch) {
  return (int)ceil_div((int64_t)dispatch->block[0] * dispatch->block[1] * dispatch->block[2],
                       LANES);
}

bool dispatch_check(const dispatch_t *dispatch, finding_t *finding) {
  const kernel_t *kernel = dispatch->kernel;
  uint64_t threads = 1;
  for (int axis = 0; axis < 3; ++axis) {
    uint64_t extent = (uint64_t)dispatch->grid[axis] * dispatch->block[axis];
    if (extent == 0 || extent > UINT32_MAX || dispatch->block[axis] > MAX_THREADS)
      return finding_report(finding, "axis %d has %" PRIu64 " threads", axis, extent);
    threads *= dispatch->block[axis];
  }
  uint64_t limit = metadata_number(metadata_field(kernel->metadata, ".max_flat_workgroup_size"));
  if (threads > limit || threads > MAX_THREADS)
    return finding_report(finding, "%s takes at most %" PRIu64 " threads a workgroup, not %" PRIu64,
                          kernel->name, limit, threads);
  uint64_t lds_bytes = (uint64_t)kernel->descriptor.lds_bytes + dispatch->dynamic_lds_bytes;
  if (lds_bytes > LDS_BYTES)
    return finding_report(finding, "%" PRIu64 " bytes of LDS exceed %d", lds_bytes, LDS_BYTES);
  int registers = kernel->decoder.vgpr_count + kernel->decoder.agpr_count;
  if (registers * ceil_div(wave_count(dispatch), SIMDS) > REGISTERS_PER_SIMD)
    return finding_report(finding, "%d waves of %d registers do not fit a compute unit",
                          wave_count(dispatch), registers);
  return startup_check(dispatch, finding);
}

int dispatch_occupancy(const dispatch_t *dispatch) {
  enum { WAVES_PER_SIMD = 8, SCALARS_PER_SIMD = 800, SCALAR_GRAIN = 16 };
  const kernel_t *kernel = dispatch->kernel;
  int64_t vectors = kernel->decoder.vgpr_count + kernel->decoder.agpr_count;
  int64_t scalars = (int64_t)metadata_number(metadata_field(kernel->metadata, ".sgpr_count"));
  int64_t waves = min64(WAVES_PER_SIMD, REGISTERS_PER_SIMD / max64(1, vectors));
  waves = min64(waves, SCALARS_PER_SIMD / round_up(max64(1, scalars), SCALAR_GRAIN));
  int64_t lds_bytes = (int64_t)kernel->descriptor.lds_bytes + dispatch->dynamic_lds_bytes;
  return (int)min64(waves * SIMDS / wave_count(dispatch), LDS_BYTES / max64(1, lds_bytes));
}

// A workgroup on the chip. It is large, but the pages that its kernel does not use stay untouched.
typedef struct resident {
  struct resident *next;
  uint32_t id[3];
  workgroup_t group;
  wave_t waves[];  // Then each world's LDS, and each wave's scratch.
} resident_t;

typedef struct {
  const dispatch_t *dispatch;
  const packet_t *packet;
  address_space_t *memory;
  finding_t *finding;
  int wave_count;
  finding_t cause;  // A wave's finding, before its place is added.
  resident_t *unfinished, *spare;
} run_t;

static resident_t *allocate_resident(run_t *run) {
  size_t scratch_bytes = (size_t)run->packet->scratch_bytes * LANES;
  resident_t *resident = calloc(1, sizeof *resident + (run->wave_count * sizeof(wave_t)) +
                                       (WORLDS * (LDS_BYTES + (run->wave_count * scratch_bytes))));
  if (!resident) return NULL;
  workgroup_t *group = &resident->group;
  group->kernel = run->dispatch->kernel;
  group->memory = run->memory;
  group->finding = &run->cause;
  group->lds_bytes = run->packet->lds_bytes;
  uint8_t *next = (uint8_t *)&resident->waves[run->wave_count];
  for (int world = 0; world < WORLDS; ++world, next += LDS_BYTES) group->lds[world] = next;
  for (int i = 0; i < run->wave_count; ++i) {
    resident->waves[i].group = group;
    resident->waves[i].index = i;
    for (int world = 0; world < WORLDS; ++world, next += scratch_bytes)
      resident->waves[i].scratch[world] = next;
  }
  return resident;
}

// Adds a workgroup to the unfinished ones.
static bool start_workgroup(run_t *run, const uint32_t id[3]) {
  resident_t *resident = run->spare ? run->spare : allocate_resident(run);
  if (!resident) return finding_report(run->finding, "out of memory");
  run->spare = resident->next;
  resident->next = run->unfinished;
  run->unfinished = resident;
  memcpy(resident->id, id, sizeof resident->id);
  for (int world = 0; world < WORLDS; ++world)
    startup_fill_unset(resident->group.lds[world], resident->group.lds_bytes, world);
  for (int i = 0; i < run->wave_count; ++i)
    startup_wave(&resident->waves[i], run->dispatch, run->packet, id);
  races_clear(&resident->group.races);
  return true;
}

static void report_place(const run_t *run, const instruction_t *instruction, int wave,
                         const uint32_t id[3]) {
  finding_report(run->finding, "%s; in `%s` at 0x%x of %s, workgroup (%u, %u, %u), wave %d",
                 run->cause.message, instruction ? instruction->text : "",
                 instruction ? instruction->address : 0, run->dispatch->kernel->name, id[0], id[1],
                 id[2], wave);
}

static void pass_barrier(const run_t *run, resident_t *resident) {
  races_clear(&resident->group.races);
  for (int i = 0; i < run->wave_count; ++i) {
    wave_t *wave = &resident->waves[i];
    waits_mark_unfinished(&wave->waits, &resident->group.races);
    if (wave->state == WAVE_AT_BARRIER) wave->state = WAVE_RUNNING;
  }
}

// Runs each wave up to its next barrier, or for at most `limit` instructions. Returns whether the
// workgroup has ended.
static bool take_turn(const run_t *run, resident_t *resident, int64_t limit) {
  int in_state[WAVE_ENDED + 1] = {0};
  for (int i = 0; i < run->wave_count; ++i) {
    const instruction_t *culprit = wave_run(&resident->waves[i], limit);
    if (finding_exists(&run->cause)) {
      report_place(run, culprit, i, resident->id);
      return false;
    }
    ++in_state[resident->waves[i].state];
  }
  if (!in_state[WAVE_RUNNING] && in_state[WAVE_AT_BARRIER]) pass_barrier(run, resident);
  return in_state[WAVE_ENDED] == run->wave_count;
}

static bool finish_workgroups(run_t *run, int64_t limit) {
  for (resident_t **link = &run->unfinished; run->unfinished && !finding_exists(run->finding);) {
    if (!*link) link = &run->unfinished;
    resident_t *resident = *link;
    if (take_turn(run, resident, limit)) {
      *link = resident->next;
      resident->next = run->spare;
      run->spare = resident;
    } else {
      link = &resident->next;
    }
  }
  return !finding_exists(run->finding);
}

static void run_grid(run_t *run) {
  // A wave that spins must give way, but short turns are slow in the host's caches.
  enum { COOPERATIVE_TURN = 256 };
  const uint32_t *grid = run->dispatch->grid;
  for (uint32_t z = 0; z < grid[2]; ++z) {
    for (uint32_t y = 0; y < grid[1]; ++y) {
      for (uint32_t x = 0; x < grid[0]; ++x) {
        if (!start_workgroup(run, (uint32_t[]){x, y, z})) return;
        if (!run->dispatch->is_cooperative && !finish_workgroups(run, INT64_MAX)) return;
      }
    }
  }
  finish_workgroups(run, COOPERATIVE_TURN);
}

static void free_residents(resident_t *resident) {
  for (resident_t *next; resident; resident = next) {
    next = resident->next;
    free(resident);
  }
}

bool dispatch_run(const dispatch_t *dispatch, address_space_t *memory, finding_t *finding) {
  packet_t *packet = startup_make_packet(dispatch);
  run_t run = {dispatch, packet, memory, finding, wave_count(dispatch)};
  size_t bytes = sizeof *packet + dispatch->kernel->descriptor.kernarg_bytes;
  if (packet && address_space_add(memory, (region_t){(uint8_t *)packet, bytes, REGION_READ_ONLY}))
    run_grid(&run);
  else
    finding_report(finding, "out of memory");
  free_residents(run.unfinished);
  free_residents(run.spare);
  address_space_remove(memory, packet, REGION_READ_ONLY);
  free(packet);
  return !finding_exists(finding);
}
