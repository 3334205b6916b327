// The passes of the CPU target, in the order in which they run.
#ifndef TDKIT_LOWERING_CPU_PASSES_H
#define TDKIT_LOWERING_CPU_PASSES_H

#include "lowering/target.h"

extern const pass_info_t pass_cpu_trim_tiles;
extern const pass_info_t pass_cpu_widen_floats;
extern const pass_info_t pass_cpu_skip_roundings;
extern const pass_info_t pass_cpu_bound_stores;
extern const pass_info_t pass_cpu_stream_dots;
extern const pass_info_t pass_cpu_widen_factors;
extern const pass_info_t pass_cpu_mask_dots;
extern const pass_info_t pass_cpu_fuse_elementwise;
extern const pass_info_t pass_cpu_assign_lanes;
extern const pass_info_t pass_cpu_pack_factors;
extern const pass_info_t pass_cpu_insert_transposes;
extern const pass_info_t pass_cpu_fuse_panels;
extern const pass_info_t pass_cpu_bufferize;
extern const pass_info_t pass_cpu_plan_dots;
extern const pass_info_t pass_cpu_skip_padding;
extern const pass_info_t pass_cpu_limit_buffers;
extern const pass_info_t pass_cpu_read_in_place;
extern const pass_info_t pass_cpu_cut_chunks;
extern const pass_info_t pass_cpu_prefetch;
extern const pass_info_t pass_cpu_prefetch_along;
extern const pass_info_t pass_cpu_place_scratch;
extern const pass_info_t pass_cpu_vectorize;
extern const pass_info_t pass_cpu_outline;
extern const pass_info_t pass_cpu_return_on_failure;

#endif
