#include "lowering/driver/source.h"

#include <string.h>

// The C API's parser takes no file name, and puts this one in locations.
static const char placeholder_name[] = "-";

ir_source_t source_place(const source_t *source, MlirLocation location) {
  ir_source_t place = ir_source(location);
  if (!place.file[0] || strcmp(place.file, placeholder_name) == 0) place.file = source->name;
  return place;
}

static void name_location(MlirOperation op, const char *name) {
  ir_source_t place = ir_source(mlirOperationGetLocation(op));
  if (strcmp(place.file, placeholder_name) != 0) return;
  mlirOperationSetLocation(op, mlirLocationFileLineColGet(mlirOperationGetContext(op), ir_ref(name),
                                                          place.line, place.column));
}

MlirModule source_parse(arena_t *arena, MlirContext context, source_t source) {
  // The lexer reads up to a NUL.
  char *text = ARENA_NEW(arena, char, source.size + 1);
  memcpy(text, source.bytes, source.size);
  MlirModule module = mlirModuleCreateParse(context, mlirStringRefCreate(text, source.size));
  if (!IR_EXISTS(module)) return module;
  VEC_FOR_EACH(op, ir_collect(arena, mlirModuleGetOperation(module), OP_ANY))
    name_location(op, source.name);
  return module;
}
