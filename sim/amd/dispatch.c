#include "sim/amd/dispatch.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/arena.h"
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

typedef struct {
  const dispatch_t *dispatch;
  const packet_t *packet;
  address_space_t *memory;
  finding_t *finding;
  workgroup_t *group;
  wave_t *waves;
  int wave_count;
} run_t;

static bool report_place(const run_t *run, const instruction_t *instruction, int wave,
                         const uint32_t id[3]) {
  return finding_report(run->finding, "%s; in `%s` at 0x%x of %s, workgroup (%u, %u, %u), wave %d",
                        run->group->finding->message, instruction ? instruction->text : "",
                        instruction ? instruction->address : 0, run->dispatch->kernel->name, id[0],
                        id[1], id[2], wave);
}

static bool run_workgroup(const run_t *run, const uint32_t id[3]) {
  workgroup_t *group = run->group;
  for (int world = 0; world < WORLDS; ++world)
    startup_fill_unset(group->lds[world], group->lds_bytes, world);
  for (int i = 0; i < run->wave_count; ++i)
    startup_wave(&run->waves[i], run->dispatch, run->packet, id);
  for (bool at_barrier = true; at_barrier;) {
    at_barrier = false;
    races_clear(&group->races);
    for (int i = 0; i < run->wave_count; ++i)
      waits_mark_unfinished(&run->waves[i].waits, &group->races);
    for (int i = 0; i < run->wave_count; ++i) {
      wave_t *wave = &run->waves[i];
      const instruction_t *culprit = wave_run(wave);
      if (finding_exists(group->finding)) return report_place(run, culprit, i, id);
      if (wave->state != WAVE_AT_BARRIER) continue;
      wave->state = WAVE_RUNNING;
      at_barrier = true;
    }
  }
  return true;
}

static void allocate_workgroup(arena_t *arena, run_t *run) {
  workgroup_t *group = run->group = ARENA_NEW(arena, workgroup_t, 1);
  group->kernel = run->dispatch->kernel;
  group->memory = run->memory;
  group->finding = ARENA_NEW(arena, finding_t, 1);
  group->lds_bytes = run->packet->lds_bytes;
  for (int world = 0; world < WORLDS; ++world) group->lds[world] = arena_alloc(arena, LDS_BYTES, 1);
  run->waves = ARENA_NEW(arena, wave_t, run->wave_count);
  for (int i = 0; i < run->wave_count; ++i) {
    run->waves[i].group = group;
    run->waves[i].index = i;
    for (int world = 0; world < WORLDS; ++world)
      run->waves[i].scratch[world] = arena_alloc(arena, run->packet->scratch_bytes, LANES);
  }
}

static void run_grid(arena_t *arena, void *data) {
  run_t *run = data;
  allocate_workgroup(arena, run);
  const uint32_t *grid = run->dispatch->grid;
  for (uint32_t z = 0; z < grid[2]; ++z)
    for (uint32_t y = 0; y < grid[1]; ++y)
      for (uint32_t x = 0; x < grid[0]; ++x)
        if (!run_workgroup(run, (uint32_t[]){x, y, z})) return;
}

bool dispatch_run(const dispatch_t *dispatch, address_space_t *memory, finding_t *finding) {
  packet_t *packet = startup_make_packet(dispatch);
  run_t run = {dispatch, packet, memory, finding, .wave_count = wave_count(dispatch)};
  size_t bytes = sizeof *packet + dispatch->kernel->descriptor.kernarg_bytes;
  if (!packet ||
      !address_space_add(memory, (region_t){(uint8_t *)packet, bytes, REGION_READ_ONLY}) ||
      !arena_run(run_grid, &run))
    finding_report(finding, "out of memory");
  address_space_remove(memory, packet, REGION_READ_ONLY);
  free(packet);
  return !finding_exists(finding);
}
