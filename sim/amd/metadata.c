#include "sim/amd/metadata.h"

#include <string.h>

typedef enum { INVALID, NUMBER, STRING, ARRAY, MAP } kind_t;

// What a value's first bytes say. `number` is its value, length or element count.
typedef struct {
  kind_t kind;
  uint64_t number;
  metadata_t rest;
} head_t;

static head_t read_sized(kind_t kind, metadata_t rest, int bytes) {
  if (rest.end - rest.at < bytes) return (head_t){INVALID};
  uint64_t number = 0;
  for (int i = 0; i < bytes; ++i) number = number << 8 | *rest.at++;
  return (head_t){kind, number, rest};
}

// The types that AMD's metadata uses.
static head_t read_head(metadata_t value) {
  if (!value.at || value.at >= value.end) return (head_t){INVALID};
  unsigned tag = *value.at++;
  if (tag < 0x80) return (head_t){NUMBER, tag, value};
  if (tag < 0x90) return (head_t){MAP, tag & 15, value};
  if (tag < 0xa0) return (head_t){ARRAY, tag & 15, value};
  if (tag < 0xc0) return (head_t){STRING, tag & 31, value};
  if (tag == 0xc2 || tag == 0xc3) return (head_t){NUMBER, tag & 1, value};
  if (tag >= 0xcc && tag <= 0xcf) return read_sized(NUMBER, value, 1 << (tag - 0xcc));
  if (tag >= 0xd9 && tag <= 0xdb) return read_sized(STRING, value, 1 << (tag - 0xd9));
  if (tag == 0xdc || tag == 0xdd) return read_sized(ARRAY, value, 2 << (tag - 0xdc));
  if (tag == 0xde || tag == 0xdf) return read_sized(MAP, value, 2 << (tag - 0xde));
  return (head_t){INVALID};
}

static bool is_whole_string(head_t head) {
  return head.kind == STRING && head.number <= (uint64_t)(head.rest.end - head.rest.at);
}

static metadata_t skip(metadata_t value, uint64_t count) {
  for (; count > 0 && value.at; --count) {
    head_t head = read_head(value);
    value = head.rest;
    if (head.kind == STRING) value.at = is_whole_string(head) ? value.at + head.number : NULL;
    if (head.kind == ARRAY) count += head.number;
    if (head.kind == MAP) count += 2 * head.number;
  }
  return value;
}

metadata_t metadata_field(metadata_t map, const char *key) {
  head_t head = read_head(map);
  metadata_t entry = head.rest;
  for (uint64_t i = 0; head.kind == MAP && i < head.number && entry.at; ++i, entry = skip(entry, 2))
    if (metadata_is(entry, key)) return skip(entry, 1);
  return (metadata_t){0};
}

metadata_t metadata_element(metadata_t array, size_t index) {
  head_t head = read_head(array);
  return head.kind == ARRAY && index < head.number ? skip(head.rest, index) : (metadata_t){0};
}

uint64_t metadata_number(metadata_t value) {
  head_t head = read_head(value);
  return head.kind == NUMBER ? head.number : 0;
}

bool metadata_begins(metadata_t value, const char *prefix) {
  head_t head = read_head(value);
  size_t length = strlen(prefix);
  return is_whole_string(head) && head.number >= length &&
         memcmp(head.rest.at, prefix, length) == 0;
}

bool metadata_is(metadata_t value, const char *string) {
  return metadata_begins(value, string) && read_head(value).number == strlen(string);
}
