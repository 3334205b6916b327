// The stored form of an artifact. Numbers are little-endian.
//
//   "tdkitart"   artifact version (u32)   ABI version (u32)   XXH64 of all that follows (u64)
//   the fields, in the order of transfer_artifact
//
// A number takes 8 bytes. A string or the code is its length, its bytes, and at least one NUL; a
// list is its length and its items. One function both reads and writes the fields, so the two
// directions cannot drift apart.
//
// Version 2 added the accesses, the terms and the limits.
#include "base/artifact.h"

#include <stdlib.h>
#include <string.h>

#include "base/dtype.h"
#include "base/error.h"
#include "base/hash.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "artifacts and slots are little-endian");

typedef struct header_t {
  char magic[8];
  uint32_t version, abi_version;
  uint64_t checksum;
} header_t;

#define MAGIC "tdkitart"
enum { CODE_ALIGNMENT = 16 };

typedef struct cursor_t {
  enum { MEASURE, WRITE, READ } mode;
  char *bytes;
  size_t size, offset;
  uint32_t version;
  bool failed;  // Reading ran out of bytes or memory. Later reads do nothing.
} cursor_t;

typedef struct parsed_t {
  artifact_t artifact;
  _Atomic size_t other_owners;
  _Alignas(CODE_ALIGNMENT) char bytes[];  // Strings and code point into this copy.
} parsed_t;

// Steps over `size` bytes and returns them, or NULL if there is nothing to read or write there.
static char *advance(cursor_t *cursor, size_t size) {
  if (cursor->mode == READ && size > cursor->size - cursor->offset) cursor->failed = true;
  if (cursor->failed) return NULL;
  cursor->offset += size;
  return cursor->mode == MEASURE ? NULL : cursor->bytes + cursor->offset - size;
}

// A transfer_* function measures, writes or reads one field. It takes the field's value and returns
// the new one, which differs only when reading.
static uint64_t transfer_number(cursor_t *cursor, uint64_t value) {
  char *stored = advance(cursor, sizeof value);
  if (stored && cursor->mode == WRITE) memcpy(stored, &value, sizeof value);
  if (stored && cursor->mode == READ) memcpy(&value, stored, sizeof value);
  return value;
}

static const void *transfer_bytes(cursor_t *cursor, const void *data, size_t *size,
                                  size_t alignment) {
  *size = transfer_number(cursor, *size);
  advance(cursor, -cursor->offset % alignment);
  char *stored = advance(cursor, *size);
  const char *terminator = advance(cursor, 1);
  if (cursor->mode != READ) {
    if (stored && data) memcpy(stored, data, *size);
    return data;
  }
  if (!terminator || *terminator) cursor->failed = true;
  return cursor->failed ? "" : stored;
}

static const char *transfer_string(cursor_t *cursor, const char *string) {
  size_t length = string ? strlen(string) : 0;
  return transfer_bytes(cursor, string, &length, 1);
}

#define NUMBER(field) (field) = (__typeof__(field))transfer_number(cursor, (uint64_t)(field))
#define STRING(field) (field) = transfer_string(cursor, field)

static void transfer_param(cursor_t *cursor, void *item) {
  td_param_t *param = item;
  STRING(param->name);
  NUMBER(param->kind);
  NUMBER(param->dtype);
  NUMBER(param->divisibility);
  NUMBER(param->rank);
  for (int axis = 0; axis < param->rank && axis < TD_MAX_RANK; ++axis) NUMBER(param->block[axis]);
  if (cursor->version >= 2)
    NUMBER(param->access);
  else if (param->kind != TD_KIND_SCALAR)
    param->access = TD_ACCESS_READ_WRITE;
}

static void transfer_precondition(cursor_t *cursor, void *item) {
  artifact_precondition_t *precondition = item;
  NUMBER(precondition->slot);
  NUMBER(precondition->min);
  NUMBER(precondition->max);
  NUMBER(precondition->multiple_of);
  STRING(precondition->reason);
}

static void transfer_check(cursor_t *cursor, void *item) {
  artifact_check_t *check = item;
  STRING(check->file);
  NUMBER(check->line);
  STRING(check->message);
}

static void transfer_term(cursor_t *cursor, void *item) {
  term_t *term = item;
  NUMBER(term->op);
  NUMBER(term->bits);
  for (int i = 0; i < TERM_OPERANDS; ++i) NUMBER(term->operands[i]);
}

static void transfer_limit(cursor_t *cursor, void *item) {
  artifact_limit_t *limit = item;
  NUMBER(limit->term);
  transfer_check(cursor, &limit->check);
}

static void transfer_setting(cursor_t *cursor, void *item) {
  artifact_setting_t *setting = item;
  STRING(setting->name);
  NUMBER(setting->value);
}

typedef void (*transfer_t)(cursor_t *cursor, void *item);

static void *read_list(cursor_t *cursor, size_t *count, size_t item_size, transfer_t transfer) {
  bool plausible = !cursor->failed && *count <= (cursor->size - cursor->offset) / sizeof(uint64_t);
  char *items = plausible ? calloc(*count + 1, item_size) : NULL;
  if (!items) {
    cursor->failed = true;
    *count = 0;
  }
  for (size_t i = 0; i < *count; ++i) transfer(cursor, items + (i * item_size));
  return items;
}

static const void *transfer_list(cursor_t *cursor, const void *items, size_t *count,
                                 size_t item_size, transfer_t transfer) {
  *count = transfer_number(cursor, *count);
  if (cursor->mode == READ) return read_list(cursor, count, item_size, transfer);
  for (size_t i = 0; i < *count; ++i) {
    union {  // A transfer assigns to its item, and the caller's items are const.
      td_param_t param;
      artifact_precondition_t precondition;
      artifact_check_t check;
      term_t term;
      artifact_limit_t limit;
      artifact_setting_t setting;
    } copy;
    memcpy(&copy, (const char *)items + (i * item_size), item_size);
    transfer(cursor, &copy);
  }
  return items;
}

#define LIST(items, count, transfer) \
  (items) = transfer_list(cursor, items, &(count), sizeof *(items), transfer)

static void transfer_artifact(cursor_t *cursor, artifact_t *artifact) {
  advance(cursor, sizeof(header_t));
  STRING(artifact->target);
  STRING(artifact->entry);
  NUMBER(artifact->cpu_features);
  NUMBER(artifact->may_spin);
  NUMBER(artifact->scratch_bytes);
  NUMBER(artifact->workspace_bytes);
  LIST(artifact->params, artifact->param_count, transfer_param);
  LIST(artifact->preconditions, artifact->precondition_count, transfer_precondition);
  LIST(artifact->checks, artifact->check_count, transfer_check);
  LIST(artifact->settings, artifact->setting_count, transfer_setting);
  if (cursor->version >= 2) {
    NUMBER(artifact->stray_access);
    NUMBER(artifact->checks_only_limits);
    LIST(artifact->terms, artifact->term_count, transfer_term);
    LIST(artifact->limits, artifact->limit_count, transfer_limit);
  }
  artifact->code = transfer_bytes(cursor, artifact->code, &artifact->code_bytes, CODE_ALIGNMENT);
}

static uint64_t checksum_of(const char *bytes, size_t size) {
  return hash_bytes(bytes + sizeof(header_t), size - sizeof(header_t));
}

static bool param_is_valid(const td_param_t *param) {
  bool has_rank = param->rank >= 1 && param->rank <= TD_MAX_RANK;
  return (unsigned)param->kind <= TD_KIND_DESCRIPTOR && param->dtype != TD_DTYPE_ANY &&
         (unsigned)param->dtype <= DTYPE_LAST && param->divisibility >= 0 &&
         (unsigned)param->access <= TD_ACCESS_READ_WRITE &&
         (param->kind != TD_KIND_DESCRIPTOR || has_rank);
}

static bool term_is_valid(const term_t *term, size_t position, size_t slots) {
  if ((unsigned)term->op >= TERM_OP_COUNT || term->bits < 1 || term->bits > 64) return false;
  uint64_t end = position;
  if (term->op == TERM_SLOT) end = slots;
  if (term->op == TERM_GRID) end = 3;
  for (int i = 0; i < TERM_OPERANDS && term->op != TERM_CONSTANT; ++i)
    if ((uint64_t)term->operands[i] >= end) return false;
  return true;
}

static bool limits_are_valid(const artifact_t *artifact, size_t slots) {
  for (size_t i = 0; i < artifact->term_count; ++i)
    if (!term_is_valid(&artifact->terms[i], i, slots)) return false;
  for (size_t i = 0; i < artifact->limit_count; ++i)
    if (artifact->limits[i].term >= artifact->term_count) return false;
  return true;
}

// Launches index their slots without further checks, so a signature that passes must be safe.
static td_status_t check_signature(const artifact_t *artifact, td_status_t fault,
                                   td_error_t *error) {
  size_t slots = 0, buffer_slots = 0;
  for (size_t i = 0; i < artifact->param_count; ++i) {
    if (!param_is_valid(&artifact->params[i])) {
      return error_set(error, fault, "parameter %zu of the kernel has no valid type", i);
    }
    slots += artifact_param_slots(&artifact->params[i]);
    if (artifact->params[i].kind != TD_KIND_SCALAR) buffer_slots += 2;
  }
  if (!artifact_is_checked(artifact)) buffer_slots = 0;
  if (slots + buffer_slots > TD_ABI_MAX_SLOTS) {
    return error_set(error, fault, "the kernel's parameters take %zu slots; the limit is %d",
                     slots + buffer_slots, TD_ABI_MAX_SLOTS);
  }
  for (size_t i = 0; i < artifact->precondition_count; ++i) {
    if (artifact->preconditions[i].slot >= slots || artifact->preconditions[i].multiple_of < 0) {
      return error_set(error, fault, "precondition %zu of the kernel is malformed", i);
    }
  }
  if ((unsigned)artifact->stray_access > TD_ACCESS_READ_WRITE || !limits_are_valid(artifact, slots))
    return error_set(error, fault, "the kernel's accesses or limits are malformed");
  return TD_OK;
}

td_status_t artifact_serialize(const artifact_t *artifact, void **out_bytes, size_t *out_size,
                               td_error_t *error) {
  RETURN_IF_ERROR(check_signature(artifact, TD_UNSUPPORTED, error));
  artifact_t fields = *artifact;
  cursor_t measure = {.mode = MEASURE, .version = ARTIFACT_VERSION};
  transfer_artifact(&measure, &fields);
  char *bytes = calloc(measure.offset, 1);
  if (!bytes) return error_out_of_memory(error);
  transfer_artifact(&(cursor_t){WRITE, bytes, measure.offset, .version = ARTIFACT_VERSION},
                    &fields);

  header_t header = {.version = ARTIFACT_VERSION,
                     .abi_version = TD_ABI_VERSION,
                     .checksum = checksum_of(bytes, measure.offset)};
  memcpy(header.magic, MAGIC, sizeof header.magic);
  memcpy(bytes, &header, sizeof header);
  *out_bytes = bytes;
  *out_size = measure.offset;
  return TD_OK;
}

bool artifact_has_magic(const void *bytes, size_t size) {
  return size >= strlen(MAGIC) && !memcmp(bytes, MAGIC, strlen(MAGIC));
}

static td_status_t check_header(const char *bytes, size_t size, uint32_t *out_version,
                                td_error_t *error) {
  header_t header;
  if (!artifact_has_magic(bytes, size)) {
    return error_set(error, TD_BAD_ARTIFACT, "not a tdkit artifact");
  }
  if (size < sizeof header) return error_set(error, TD_BAD_ARTIFACT, "the artifact is cut short");
  memcpy(&header, bytes, sizeof header);
  if (header.version > ARTIFACT_VERSION || header.abi_version > TD_ABI_VERSION) {
    return error_set(error, TD_BAD_ARTIFACT,
                     "the artifact has format %u and kernel ABI %u, but this runtime reads format "
                     "%d and ABI %d: it needs a newer tdkit",
                     header.version, header.abi_version, ARTIFACT_VERSION, TD_ABI_VERSION);
  }
  if (!header.version || !header.abi_version || header.checksum != checksum_of(bytes, size)) {
    return error_set(error, TD_BAD_ARTIFACT, "the artifact is damaged: its header does not match");
  }
  *out_version = header.version;
  return TD_OK;
}

td_status_t artifact_parse(const void *bytes, size_t size, artifact_t **out_artifact,
                           td_error_t *error) {
  uint32_t version = 0;
  RETURN_IF_ERROR(check_header(bytes, size, &version, error));
  parsed_t *parsed = calloc(sizeof *parsed + size, 1);
  if (!parsed) return error_out_of_memory(error);
  memcpy(parsed->bytes, bytes, size);
  cursor_t cursor = {.mode = READ, .bytes = parsed->bytes, .size = size, .version = version};
  transfer_artifact(&cursor, &parsed->artifact);
  td_status_t status = cursor.failed || cursor.offset != size
                           ? error_set(error, TD_BAD_ARTIFACT, "the artifact is malformed")
                           : check_signature(&parsed->artifact, TD_BAD_ARTIFACT, error);
  if (status != TD_OK) {
    artifact_destroy(&parsed->artifact);
    return status;
  }
  *out_artifact = &parsed->artifact;
  return TD_OK;
}

artifact_t *artifact_retain(const artifact_t *artifact) {
  parsed_t *parsed = (parsed_t *)artifact;
  ++parsed->other_owners;
  return &parsed->artifact;
}

void artifact_destroy(artifact_t *artifact) {
  if (!artifact || ((parsed_t *)artifact)->other_owners-- > 0) return;
  free((void *)artifact->params);
  free((void *)artifact->preconditions);
  free((void *)artifact->checks);
  free((void *)artifact->terms);
  free((void *)artifact->limits);
  free((void *)artifact->settings);
  free(artifact);
}

int64_t artifact_setting(const artifact_t *artifact, const char *name, int64_t absent) {
  for (size_t i = 0; i < artifact->setting_count; ++i) {
    if (!strcmp(artifact->settings[i].name, name)) return artifact->settings[i].value;
  }
  return absent;
}
