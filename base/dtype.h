// Single values of any element type, as the low bits of a 64-bit word.
#ifndef TDKIT_BASE_DTYPE_H
#define TDKIT_BASE_DTYPE_H

#include <tdkit/runtime.h>

#define DTYPE_LAST TD_DTYPE_F8E5M2FNUZ

// As td_dtype_name and td_dtype_size.
const char *dtype_name(td_dtype_t dtype);
size_t dtype_size(td_dtype_t dtype);

// The width of a value: 1 for i1. An unknown type has 0.
int dtype_bits(td_dtype_t dtype);

bool dtype_is_float(td_dtype_t dtype);

// Whether the integer type holds `value`, as signed or as unsigned.
bool dtype_holds_int(td_dtype_t dtype, int64_t value);

// The integer that `bits` holds, read as signed. An i1 is 0 or 1.
int64_t dtype_decode_int(td_dtype_t dtype, uint64_t bits);

double dtype_decode_float(td_dtype_t dtype, uint64_t bits);

// Rounds to the nearest, ties to even. Overflow gives infinity, or NaN in a type that has none.
uint64_t dtype_encode_float(td_dtype_t dtype, double value);

#endif  // TDKIT_BASE_DTYPE_H
