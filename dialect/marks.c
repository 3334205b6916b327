#include <mlir-c/Diagnostics.h>
#include <stdio.h>
#include <string.h>

#include "dialect/ir.h"

typedef enum { ANY, FLAG, BOOL, INT, POSITIVE, TEXT, INTS, LIST } value_t;
enum { ON_PARAMETER = OP_ANY + 1 };

static bool is_positive(MlirAttribute attr) {
  MlirType type = mlirAttributeIsAInteger(attr) ? mlirAttributeGetType(attr) : IR_NO_TYPE;
  return ir_is_int(type) && mlirIntegerTypeIsSignless(type) && ir_bits(type) <= 64 &&
         mlirIntegerAttrGetValueInt(attr) >= 1;
}

int32_t mark_divisibility(MlirAttribute promise) {
  int64_t multiple = mlirIntegerAttrGetValueInt(promise);
  return (int32_t)(multiple <= INT32_MAX ? multiple
                                         : min64(largest_power_of_two_in(multiple), 1 << 30));
}

static const struct {
  bool (*matches)(MlirAttribute attr);
  const char *description;
} VALUES[] = {
    [ANY] = {NULL},
    [FLAG] = {mlirAttributeIsAUnit, "without a value"},
    [BOOL] = {mlirAttributeIsABool, "true or false"},
    [INT] = {mlirAttributeIsAInteger, "an integer"},
    [POSITIVE] = {is_positive, "a positive integer"},
    [TEXT] = {mlirAttributeIsAString, "a string"},
    [INTS] = {ir_is_array, "an array of i32 or i64"},
    [LIST] = {mlirAttributeIsAArray, "a list"},
};

typedef struct {
  const char *name;
  value_t value;
  enum { PASS, USER } setter;
  int carriers[4];
} row_t;

static const row_t ROWS[] = {
#define MARK(constant, name, value, setter, ...) {constant, value, setter, {__VA_ARGS__}},
#include "dialect/marks.def"
#undef MARK
};

static const row_t *find_row(MlirOperation op, int parameter, const char *name) {
  for (const row_t *row = ROWS; row < ROWS + COUNT_OF(ROWS); ++row) {
    if (strcmp(row->name, name) != 0) continue;
    int carrier = parameter < 0 ? (int)ir_kind(op) : ON_PARAMETER;
    for (int i = 0; i < COUNT_OF(row->carriers) && row->carriers[i]; ++i)
      if (row->carriers[i] == carrier || (row->carriers[i] == OP_ANY && parameter < 0)) return row;
  }
  return NULL;
}

// Whether the names agree up to and including the first dot of `other`.
static bool has_prefix_of(const char *name, const char *other) {
  return strncmp(name, other, strcspn(other, ".") + 1) == 0;
}

static bool has_our_prefix(const char *name) {
  for (int i = 0; i < COUNT_OF(ROWS); ++i)
    if (has_prefix_of(name, ROWS[i].name)) return true;
  return false;
}

static bool verify(MlirOperation op, int parameter, MlirNamedAttribute attr) {
  const char *name = mlirIdentifierStr(attr.name).data;
  const row_t *row = find_row(op, parameter, name);
  if (row ? row->value == ANY || VALUES[row->value].matches(attr.attribute) : !has_our_prefix(name))
    return true;
  char place[32] = "", message[256];
  if (parameter >= 0) (void)snprintf(place, sizeof place, " of argument %d", parameter);
  (void)snprintf(message, sizeof message, "%s%s %s %s", name, place,
                 row ? "must be" : "is not declared in marks.def for",
                 row ? VALUES[row->value].description : ir_name(op));
  mlirEmitError(mlirOperationGetLocation(op), message);
  return false;
}

bool mark_verify_if_public(MlirOperation op, int parameter, MlirNamedAttribute attr) {
  const row_t *row = find_row(op, parameter, mlirIdentifierStr(attr.name).data);
  return !row || row->setter != USER || verify(op, parameter, attr);
}

// Passes also read attributes without a prefix, and MLIR hands those of llvm on to LLVM as facts.
static bool may_be_input(MlirOperation op, int parameter, MlirNamedAttribute attr) {
  const char *name = mlirIdentifierStr(attr.name).data;
  const row_t *row = find_row(op, parameter, name);
  if (row) return row->setter == USER;
  return strchr(name, '.') && !has_our_prefix(name) && !has_prefix_of(name, "tt.") &&
         !has_prefix_of(name, "llvm.");
}

typedef bool (*keep_t)(MlirOperation op, int parameter, MlirNamedAttribute attr);

static bool filter_parameters(arena_t *arena, MlirOperation function, keep_t keep) {
  MlirAttribute all = ir_attr(function, "arg_attrs");
  intptr_t count = IR_EXISTS(all) ? mlirArrayAttrGetNumElements(all) : 0;
  MlirAttribute *filtered = ARENA_NEW(arena, MlirAttribute, count);
  MlirContext context = mlirOperationGetContext(function);
  bool is_same = true;
  for (int i = 0; i < count; ++i) {
    MlirAttribute attrs = mlirArrayAttrGetElement(all, i);
    VEC(MlirNamedAttribute) kept = {0};
    for (intptr_t j = 0; j < mlirDictionaryAttrGetNumElements(attrs); ++j) {
      MlirNamedAttribute attr = mlirDictionaryAttrGetElement(attrs, j);
      if (keep(function, i, attr)) VEC_PUSH(arena, &kept, attr);
    }
    filtered[i] = mlirDictionaryAttrGet(context, kept.count, kept.at);
    is_same &= IR_SAME(filtered[i], attrs);
  }
  if (!is_same) ir_set_attr(function, "arg_attrs", mlirArrayAttrGet(context, count, filtered));
  return is_same;
}

// Removes the attributes that `keep` rejects, and returns whether there were none.
static bool filter(arena_t *arena, MlirOperation module, keep_t keep) {
  ir_ops_t ops = ir_collect(arena, module, OP_ANY);
  VEC_PUSH(arena, &ops, module);
  bool is_same = true;
  VEC_FOR_EACH(op, ops) {
    if (ir_is(op, OP_FUNC_FUNC)) is_same &= filter_parameters(arena, op, keep);
    for (intptr_t j = mlirOperationGetNumDiscardableAttributes(op); j-- > 0;) {
      MlirNamedAttribute attr = mlirOperationGetDiscardableAttribute(op, j);
      if (keep(op, -1, attr)) continue;
      mlirOperationRemoveDiscardableAttributeByName(op, mlirIdentifierStr(attr.name));
      is_same = false;
    }
  }
  return is_same;
}

void marks_strip(arena_t *arena, MlirOperation module) { filter(arena, module, may_be_input); }

bool marks_verify(arena_t *arena, MlirOperation module) { return filter(arena, module, verify); }
