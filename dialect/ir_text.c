#include <string.h>

#include "dialect/ir.h"

void ir_append_to_text(MlirStringRef piece, void *text) {
  text_append(text, piece.data, piece.length);
}

void ir_print(MlirOperation op, bool with_locations, text_t *text) {
  MlirOpPrintingFlags flags = mlirOpPrintingFlagsCreate();
  mlirOpPrintingFlagsEnableDebugInfo(flags, with_locations, false);
  mlirOperationPrintWithFlags(op, flags, ir_append_to_text, text);
  mlirOpPrintingFlagsDestroy(flags);
}

const char *ir_type_text(arena_t *arena, MlirType type) {
  text_t text = {0};
  mlirTypePrint(type, ir_append_to_text, &text);
  const char *copy = arena_format(arena, "%s", text_string(&text));
  text_free(&text);
  return copy;
}

static bool is_users_code(ir_source_t source) {
  return source.file[0] && !strstr(source.file, "triton/language/");
}

// A line of the user's kernel says more than one inside a function of Triton's library.
static ir_source_t better_source(ir_source_t first, ir_source_t second) {
  return is_users_code(first) || !second.file[0] ? first : second;
}

ir_source_t ir_source(MlirLocation location) {
  if (mlirLocationIsAFileLineColRange(location)) {
    MlirStringRef file = mlirIdentifierStr(mlirLocationFileLineColRangeGetFilename(location));
    return (ir_source_t){file.length ? file.data : "",
                         mlirLocationFileLineColRangeGetStartLine(location),
                         mlirLocationFileLineColRangeGetStartColumn(location)};
  }
  if (mlirLocationIsAName(location)) return ir_source(mlirLocationNameGetChildLoc(location));
  if (mlirLocationIsACallSite(location))
    return better_source(ir_source(mlirLocationCallSiteGetCallee(location)),
                         ir_source(mlirLocationCallSiteGetCaller(location)));

  ir_source_t source = {.file = ""};
  MlirLocation parts[16];
  unsigned count = mlirLocationIsAFused(location) ? mlirLocationFusedGetNumLocations(location) : 0;
  if (count == 0 || count > COUNT_OF(parts)) return source;
  mlirLocationFusedGetLocations(location, parts);
  for (unsigned i = 0; i < count; ++i) source = better_source(source, ir_source(parts[i]));
  return source;
}
