// The builder: writes a td kernel from C, as text for td_compile(). docs/builder.md has examples.
//
// - An operand is a td_value_t or a C number, which takes the type of the value beside it.
// - Shapes broadcast as in NumPy. Mixed types widen as in C; integers are signed.
// - Errors are sticky: after the first, every call does nothing, and td_builder_finish() reports
//   it with its C file and line. Those also become the locations in the kernel.
//
// A builder and its values belong to one thread at a time. This header is for C only.
#ifndef TDKIT_BUILDER_H
#define TDKIT_BUILDER_H

#ifdef __cplusplus
#error "tdkit/builder.h rests on C's _Generic: build the kernel in a C file"
#endif

#include <tdkit/runtime.h>

typedef struct td_builder_t td_builder_t;

// A scalar, tensor, pointer or descriptor of the kernel, valid as long as its builder. All zeros is
// "no value". The fields are private.
typedef struct td_value_t {
  enum { TD_VALUE_NONE, TD_VALUE_BUILT, TD_VALUE_INTEGER, TD_VALUE_REAL, TD_VALUE_TEXT } kind;
  td_builder_t *builder;
  union {
    const void *built;
    int64_t integer;
    double real;
    const char *text;
  } as;
} td_value_t;

// Starts a kernel called `name`.
TD_API td_status_t td_builder_create(const char *name, td_builder_t **out_builder,
                                     td_error_t *error);

// Ends the kernel and gives its NUL-terminated IR, which lives as long as `builder`.
TD_API td_status_t td_builder_finish(td_builder_t *builder, const char **out_text,
                                     td_error_t *error);

// Accepts NULL.
TD_API void td_builder_destroy(td_builder_t *builder);

static inline bool td_exists(td_value_t x) { return x.kind != TD_VALUE_NONE; }

// ---- Parameters, in the order of the calls. `multiple` promises divisibility; 1 for none. ----

#define td_scalar_param(b, name, dtype, multiple) TD_OP_IN(b, "scalar_param", name, dtype, multiple)
#define td_pointer_param(b, name, dtype, multiple) \
  TD_OP_IN(b, "pointer_param", name, dtype, multiple)
#define td_descriptor_param(b, name, dtype, /*block*/...) \
  TD_OP_IN(b, "descriptor_param", name, dtype, __VA_ARGS__)

// ---- Sources of values ----

#define td_program_id(b, axis) TD_OP_IN(b, "program_id", axis)
#define td_num_programs(b, axis) TD_OP_IN(b, "num_programs", axis)
#define td_range(b, count) TD_OP_IN(b, "range", count)  // 0, 1, ..., count - 1 in i32.
// td_full(b, dtype, value, sizes...): without sizes, a scalar.
#define td_full(b, dtype, ...) TD_OP_IN(b, "full", dtype, __VA_ARGS__)

// ---- Elementwise ----

#define td_add(x, y) TD_OP("add", x, y)  // Also advances a pointer `x` by `y` elements.
#define td_sub(x, y) TD_OP("sub", x, y)
#define td_mul(x, y) TD_OP("mul", x, y)
#define td_div(x, y) TD_OP("div", x, y)  // Integers round toward zero.
#define td_rem(x, y) TD_OP("rem", x, y)
#define td_min(x, y) TD_OP("min", x, y)  // As fmin and fmax, these two ignore a NaN.
#define td_max(x, y) TD_OP("max", x, y)
#define td_and(x, y) TD_OP("and", x, y)
#define td_or(x, y) TD_OP("or", x, y)
#define td_xor(x, y) TD_OP("xor", x, y)
#define td_shift_left(x, y) TD_OP("shift_left", x, y)
#define td_shift_right(x, y) TD_OP("shift_right", x, y)  // Shifts zeros in.

#define td_eq(x, y) TD_OP("eq", x, y)
#define td_ne(x, y) TD_OP("ne", x, y)
#define td_lt(x, y) TD_OP("lt", x, y)
#define td_le(x, y) TD_OP("le", x, y)
#define td_gt(x, y) TD_OP("gt", x, y)
#define td_ge(x, y) TD_OP("ge", x, y)
#define td_select(condition, then, otherwise) TD_OP("select", condition, then, otherwise)

#define td_abs(x) TD_OP("abs", x)
#define td_exp(x) TD_OP("exp", x)
#define td_exp2(x) TD_OP("exp2", x)
#define td_log(x) TD_OP("log", x)
#define td_log2(x) TD_OP("log2", x)
#define td_sqrt(x) TD_OP("sqrt", x)
#define td_tanh(x) TD_OP("tanh", x)
#define td_cast(x, dtype) TD_OP("cast", x, dtype)

// ---- Shapes, reductions and products ----

#define td_reshape(x, /*sizes*/...) TD_OP("reshape", x, __VA_ARGS__)
// A vector as an Nx1 or a 1xN matrix. These three leave a scalar as it is.
#define td_column(x) TD_OP("column", x)
#define td_row(x) TD_OP("row", x)
#define td_transpose(x) TD_OP("transpose", x)  // Swaps the last two axes.

#define td_sum_along(x, axis) TD_OP("sum_along", x, axis)
#define td_min_along(x, axis) TD_OP("min_along", x, axis)
#define td_max_along(x, axis) TD_OP("max_along", x, axis)

#define td_dot(a, b) TD_OP("dot", a, b)  // Accumulated in at least 32 bits.
#define td_dot_add(a, b, acc) TD_OP("dot_add", a, b, acc)

// ---- Memory ----

// td_describe(base, TD_AXIS(...), ...) makes a descriptor. Strides count elements.
#define td_describe(base, ...) TD_BUILD(NULL, "describe", TD_VALUE(base), __VA_ARGS__)
#define TD_AXIS(size, stride, block) TD_VALUE(size), TD_VALUE(stride), TD_VALUE(block)

// Load or store the block at `offsets`. Outside the tensor a load gives zeros and a store does
// nothing. Values to be written are converted to the type in memory, here and below.
#define td_load(descriptor, /*offsets*/...) TD_OP("load", descriptor, __VA_ARGS__)
#define td_store(descriptor, value, /*offsets*/...) TD_OP("store", descriptor, value, __VA_ARGS__)

// td_gather(pointers[, mask[, otherwise]]), td_scatter(pointers, values[, mask]), and likewise
// td_atomic_add, which is relaxed and gives the old contents.
#define td_gather(...) TD_OP("gather", __VA_ARGS__)
#define td_scatter(...) TD_OP("scatter", __VA_ARGS__)
#define td_atomic_add(...) TD_OP("atomic_add", __VA_ARGS__)

#define td_assert(condition, message) TD_OP("assert", condition, message)

// ---- Control flow ----
// The C body runs once, to build the kernel's; do not jump out of it. List the address of each
// outer td_value_t variable that the body assigns:
//
//   TD_FOR(b, i, 0, count, 1, &sum) { sum = td_add(sum, i); }
//   TD_IF(td_lt(sum, 0), &sum) { sum = td_mul(sum, sum); }

// NOLINTBEGIN(bugprone-macro-parentheses): `index` is a name being declared
#define TD_FOR(b, index, begin, end, /*step, variables*/...) \
  TD_SCOPE(index, TD_OP_IN(b, "for", begin, end, TD_FIRST(__VA_ARGS__, )), TD_REST(__VA_ARGS__, ))
#define TD_IF(/*condition, variables*/...)                                      \
  TD_SCOPE(TD_JOIN(td_branch_, __LINE__), TD_OP("if", TD_FIRST(__VA_ARGS__, )), \
           TD_REST(__VA_ARGS__, ))

// ---- What the macros are made of. Do not use it directly. ----

TD_API td_value_t td_build(td_builder_t *builder, const char *file, int line, const char *name,
                           const td_value_t *operands, size_t count);
// Enter the scope that td_build() has prepared, and leave it. `carried` starts with a NULL.
TD_API td_value_t td_build_enter(td_value_t scope, td_value_t *const *carried, size_t count);
TD_API td_value_t td_build_leave(td_value_t scope);

static inline td_value_t td_from_value(td_value_t x) { return x; }
static inline td_value_t td_from_integer(int64_t x) {
  return (td_value_t){TD_VALUE_INTEGER, NULL, {.integer = x}};
}
static inline td_value_t td_from_real(double x) {
  return (td_value_t){TD_VALUE_REAL, NULL, {.real = x}};
}
static inline td_value_t td_from_text(const char *x) {
  return (td_value_t){TD_VALUE_TEXT, NULL, {.text = x}};
}

// clang-format off
#define TD_VALUE(x) _Generic((x), td_value_t: td_from_value, float: td_from_real,     \
    double: td_from_real, char *: td_from_text, const char *: td_from_text,           \
    default: td_from_integer)(x)
#define TD_VALUES_1(x) TD_VALUE(x)
#define TD_VALUES_2(x, ...) TD_VALUE(x), TD_VALUES_1(__VA_ARGS__)
#define TD_VALUES_3(x, ...) TD_VALUE(x), TD_VALUES_2(__VA_ARGS__)
#define TD_VALUES_4(x, ...) TD_VALUE(x), TD_VALUES_3(__VA_ARGS__)
#define TD_VALUES_5(x, ...) TD_VALUE(x), TD_VALUES_4(__VA_ARGS__)
#define TD_VALUES_6(x, ...) TD_VALUE(x), TD_VALUES_5(__VA_ARGS__)
#define TD_VALUES_7(x, ...) TD_VALUE(x), TD_VALUES_6(__VA_ARGS__)
#define TD_FIRST(x, ...) x
#define TD_REST(x, ...) __VA_ARGS__
#define TD_EIGHTH(a, b, c, d, e, f, g, h, ...) h
#define TD_PASTE(a, b) a##b
#define TD_JOIN(a, b) TD_PASTE(a, b)
#define TD_COUNT(...) TD_EIGHTH(__VA_ARGS__, 7, 6, 5, 4, 3, 2, 1, 0)
#define TD_OP(name, ...) TD_OP_IN(NULL, name, __VA_ARGS__)
#define TD_OP_IN(b, name, ...)                                                        \
  td_build(b, __FILE__, __LINE__, name,                                               \
           (const td_value_t[]){TD_JOIN(TD_VALUES_, TD_COUNT(__VA_ARGS__))(__VA_ARGS__)}, \
           TD_COUNT(__VA_ARGS__))
#define TD_BUILD(b, name, ...)                                                        \
  td_build(b, __FILE__, __LINE__, name, (const td_value_t[]){__VA_ARGS__},            \
           sizeof((const td_value_t[]){__VA_ARGS__}) / sizeof(td_value_t))
#define TD_SCOPE(name, scope, ...)                                                    \
  for (td_value_t name = td_build_enter(scope, (td_value_t *const[]){NULL, __VA_ARGS__}, \
           sizeof((td_value_t *const[]){NULL, __VA_ARGS__}) / sizeof(td_value_t *));  \
       td_exists(name); name = td_build_leave(name))
// clang-format on
// NOLINTEND(bugprone-macro-parentheses)

#endif  // TDKIT_BUILDER_H
