// A growing run of text or bytes on the heap.
#ifndef TDKIT_BASE_TEXT_H
#define TDKIT_BASE_TEXT_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

// All zeros is empty. If memory runs out, `failed` is set and later appends do nothing, so one
// check at the end is enough.
typedef struct {
  char *data;  // NUL-terminated; NULL until the first append.
  size_t size, capacity;
  bool failed;
} text_t;

void text_append(text_t *text, const void *bytes, size_t size);
void text_printf(text_t *text, const char *format, ...) __attribute__((format(printf, 2, 3)));
void text_vprintf(text_t *text, const char *format, va_list args)
    __attribute__((format(printf, 2, 0)));
void text_free(text_t *text);

// Appends to the string in the char array `array`, cutting off what does not fit.
#define STRING_APPEND(array, ...) string_append(array, sizeof(array), __VA_ARGS__)
void string_append(char *string, size_t capacity, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

static inline const char *text_string(const text_t *text) { return text->data ? text->data : ""; }

// The length of the UTF-8 byte-order mark that `bytes` start with, or 0. Some editors write one, so
// every reader of a text file skips it.
size_t text_byte_order_mark(const char *bytes, size_t size);

#endif
