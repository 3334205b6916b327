#include "dialect/ops.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  const char *name;
  op_t op;
  int traits;
} row_t;

static const row_t ROWS[OP_COUNT] = {
    {"", OP_NONE, 0},
#define OP(id, name, traits, ...) {name, OP_##id, traits},
#include "dialect/ops.def"
#undef OP
};

static row_t rows_by_name[OP_COUNT];

static int compare_names(const void *left, const void *right) {
  return strcmp(((const row_t *)left)->name, ((const row_t *)right)->name);
}

static void sort_rows(void) {
  memcpy(rows_by_name, ROWS, sizeof ROWS);
  qsort(rows_by_name, OP_COUNT, sizeof(row_t), compare_names);
}

op_t op_named(const char *name) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, sort_rows);
  const row_t *row = bsearch(&(row_t){name}, rows_by_name, OP_COUNT, sizeof(row_t), compare_names);
  return row ? row->op : OP_NONE;
}

const char *op_name(op_t op) { return ROWS[op].name; }

int op_traits(op_t op) { return ROWS[op].traits; }
