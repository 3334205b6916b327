#include "runtime/cpu/print.h"

#include <inttypes.h>

#include "base/dtype.h"
#include "base/text.h"

static void append_tuple(print_line_t *line, const char *name, const int32_t *values, int count) {
  for (int i = 0; i < count; ++i) STRING_APPEND(line->text, "%s%d", i ? ", " : name, values[i]);
  if (count) STRING_APPEND(line->text, ")");
}

static void append_value(print_line_t *line, int32_t format, uint64_t bits) {
  td_dtype_t dtype = (td_dtype_t)(format & TD_ABI_PRINT_DTYPE);
  int width = dtype_bits(dtype);
  if (!width) return;
  bits &= UINT64_MAX >> (64 - width);
  if (format & TD_ABI_PRINT_HEX) {
    STRING_APPEND(line->text, "0x%0*" PRIx64, (width + 3) / 4, bits);
  } else if (dtype_is_float(dtype)) {
    STRING_APPEND(line->text, "%f", dtype_decode_float(dtype, bits));
  } else if (format & TD_ABI_PRINT_SIGNED) {
    STRING_APPEND(line->text, "%" PRId64, dtype_decode_int(dtype, bits));
  } else {
    STRING_APPEND(line->text, "%" PRIu64, bits);
  }
}

print_line_t print_format(const int32_t program[3], const char *prefix, const int32_t *indices,
                          int32_t rank, int32_t format, uint64_t bits) {
  print_line_t line = {""};
  append_tuple(&line, "pid (", program, 3);
  append_tuple(&line, " idx (", indices, rank);
  STRING_APPEND(line.text, "%s%.512s", *prefix == ' ' ? "" : " ", prefix);
  append_value(&line, format, bits);
  return line;
}
