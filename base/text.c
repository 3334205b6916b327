#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Lengthens `text` by `size` bytes and returns where they start, or NULL.
static char *extend(text_t *text, size_t size) {
  if (text->failed) return NULL;
  if (text->capacity - text->size <= size) {
    size_t capacity = 2 * (text->size + size) + 64;
    char *data = realloc(text->data, capacity);
    text->failed = !data;
    if (!data) return NULL;
    text->data = data;
    text->capacity = capacity;
  }
  text->size += size;
  text->data[text->size] = '\0';
  return text->data + text->size - size;
}

void text_append(text_t *text, const void *bytes, size_t size) {
  char *end = extend(text, size);
  if (end && size) memcpy(end, bytes, size);
}

void text_vprintf(text_t *text, const char *format, va_list args) {
  va_list measured;
  va_copy(measured, args);
  int size = vsnprintf(NULL, 0, format, measured);
  va_end(measured);
  char *end = size < 0 ? NULL : extend(text, (size_t)size);
  if (end) (void)vsnprintf(end, (size_t)size + 1, format, args);
}

void text_printf(text_t *text, const char *format, ...) {
  va_list args;
  va_start(args, format);
  text_vprintf(text, format, args);
  va_end(args);
}

void string_append(char *string, size_t capacity, const char *format, ...) {
  size_t used = strlen(string);
  va_list args;
  va_start(args, format);
  (void)vsnprintf(string + used, capacity - used, format, args);
  va_end(args);
}

void text_free(text_t *text) {
  free(text->data);
  *text = (text_t){0};
}

size_t text_byte_order_mark(const char *bytes, size_t size) {
  return size >= 3 && memcmp(bytes, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
}
