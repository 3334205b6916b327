// Which tiles a variant gets: those that td-tune stored, or else its target's defaults.
#ifndef TDKIT_TD_KERNELS_HOST_TILES_H
#define TDKIT_TD_KERNELS_HOST_TILES_H

#include "base/text.h"
#include "td_kernels/variant.h"

// Fails only if the stored tiles are of a newer format. Damaged ones cost speed, not a result.
td_status_t tiles_choose(const profile_t *profile, const variant_t *variant, tiles_t *out_tiles,
                         td_error_t *error);
bool tiles_equal(const tiles_t *a, const tiles_t *b);

// Variants that differ only in layouts and minor options share their tuned tiles. Reading fails as
// files_read does.
td_status_t tiles_read_tuned(const profile_t *profile, const variant_t *variant, tiles_t *out_tiles,
                             td_error_t *error);
td_status_t tiles_write_tuned(const profile_t *profile, const variant_t *variant,
                              const tiles_t *tiles, td_error_t *error);
void tiles_tuned_path(const profile_t *profile, const variant_t *variant, text_t *path);

// Cuts tiles down to what the variant can fill: its group of heads, its page.
tiles_t tiles_fit(const profile_t *profile, const variant_t *variant, tiles_t tiles);

// Halves the longest side, for a target that has no room. Returns false if all are at the minimum.
bool tiles_shrink(tiles_t *tiles);

// As one line: "128 64 0 key=value\n". Parsing moves `*line` past it.
void tiles_append(text_t *text, const tiles_t *tiles);
bool tiles_parse(const char **line, tiles_t *out_tiles);

#endif  // TDKIT_TD_KERNELS_HOST_TILES_H
