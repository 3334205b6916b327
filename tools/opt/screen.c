#include "tools/opt/screen.h"

#include "base/error.h"
#include "lowering/driver/source.h"

typedef struct {
  source_t source;
  td_error_t *error;
  td_status_t status;
} screening_t;

static void screen_in_arena(arena_t *arena, void *data) {
  screening_t *screening = data;
  screening->status = source_screen(arena, &screening->source, screening->error);
}

const char *screen_file(const char *name, MlirStringRef contents, td_error_t *error) {
  screening_t screening = {{name, contents.data, contents.length}, error};
  if (!arena_run(screen_in_arena, &screening)) screening.status = error_out_of_memory(error);
  return screening.status == TD_OK ? screening.source.bytes : NULL;
}
