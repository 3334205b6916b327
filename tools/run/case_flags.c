// A case stated on the command line. The kernel's signature supplies kinds and types, and the
// result goes through the same reader as a case file.
#include <string.h>

#include "base/artifact.h"
#include "tools/run/case.h"
#include "tools/run/npy.h"

// Reads "4,8" or "4x8" as a JSON list, or gives NULL.
static json_t *parse_list(arena_t *arena, const char *text) {
  char *list = arena_format(arena, "[%s]", text);
  for (char *cross = strchr(list, 'x'); cross; cross = strchr(cross, 'x')) *cross = ',';
  return json_loads(list, 0, NULL);
}

static const char *after(const char *text, const char *prefix) {
  return strncmp(text, prefix, strlen(prefix)) != 0 ? NULL : text + strlen(prefix);
}

static td_status_t describe_tensor(arena_t *arena, const td_param_t *param, const char *value,
                                   json_t **out_json, td_error_t *error) {
  const char *shape = after(value, "random:"), *values = after(value, "values:");
  const char *suffix = strrchr(value, '.');
  json_t *json = NULL;
  if (shape) {
    json = json_pack("{s:o, s:b}", "shape", parse_list(arena, shape), "random", true);
  } else if (values) {
    json_t *list = parse_list(arena, values);
    json = json_pack("{s:[i], s:o}", "shape", (int)json_array_size(list), "values", list);
  } else if (suffix && !strcmp(suffix, ".npy")) {
    array_t array;
    RETURN_IF_ERROR(npy_read(arena, value, param->dtype, &array, error));
    json_t *list = parse_list(arena, array_shape_text(arena, &array));
    json = json_pack("{s:o, s:o}", "shape", list, "file", json_string_nocheck(value));
  }
  if (!json) return REJECT("expected random:4x8, values:1,2,3 or a .npy file, got '%s'", value);
  json_object_set_new(json, "dtype", json_string(dtype_name(param->dtype)));
  json_object_set_new(json, "output", json_true());
  *out_json = json;
  return TD_OK;
}

static td_status_t add_arg(arena_t *arena, json_t *root, const td_param_t *param, const char *value,
                           td_error_t *error) {
  json_t *args = json_object_get(root, "args"), *tensors = json_object_get(root, "tensors");
  if (param->kind == TD_KIND_SCALAR) {
    json_t *number = json_loads(value, JSON_DECODE_ANY, NULL);
    json_array_append_new(
        args, json_pack("{s:s, s:s, s:o*}", "kind", "scalar", "type", dtype_name(param->dtype),
                        "value", number ? number : json_string(value)));
    return TD_OK;
  }
  const char *name = param->name;
  if (!*name || json_object_get(tensors, name)) {
    name = arena_format(arena, "arg%zu", json_array_size(args));
  }
  json_t *tensor = NULL;
  RETURN_IF_ERROR(describe_tensor(arena, param, value, &tensor, error));
  json_object_set_new_nocheck(tensors, name, tensor);  // Names need not be UTF-8.
  const char *kind = param->kind == TD_KIND_POINTER ? "pointer" : "descriptor";
  json_array_append_new(args,
                        json_pack("{s:s, s:o}", "kind", kind, "tensor", json_string_nocheck(name)));
  return TD_OK;
}

static const char *signature_text(arena_t *arena, const td_kernel_t *kernel) {
  static const char *const marks[] = {
      [TD_KIND_SCALAR] = "", [TD_KIND_POINTER] = " pointer", [TD_KIND_DESCRIPTOR] = " descriptor"};
  const char *text = "";
  for (size_t i = 0; i < td_kernel_param_count(kernel); ++i) {
    const td_param_t *param = td_kernel_param(kernel, i);
    text = arena_format(arena, "%s%s%s: %s%s", text, i ? ", " : "", param->name,
                        dtype_name(param->dtype), marks[param->kind]);
    if (param->kind != TD_KIND_SCALAR)
      text = arena_format(arena, "%s (%s)", text, artifact_access_text(param->access));
  }
  return text;
}

td_status_t case_from_flags(arena_t *arena, const td_kernel_t *kernel, const char *grid,
                            const cli_list_t *values, case_t *out_case, td_error_t *error) {
  if ((size_t)values->count != td_kernel_param_count(kernel)) {
    return REJECT("got %d --arg flags for the %zu parameters of %s(%s)", values->count,
                  td_kernel_param_count(kernel), td_kernel_name(kernel),
                  signature_text(arena, kernel));
  }
  json_t *root = json_pack("{s:o, s:[], s:{}}", "grid", parse_list(arena, grid), "args", "tensors");
  if (!root) return REJECT("expected a grid such as 4,32,1, got '%s'", grid);
  td_status_t status = TD_OK;
  for (int i = 0; status == TD_OK && i < values->count; ++i) {
    const td_param_t *param = td_kernel_param(kernel, (size_t)i);
    status = add_arg(arena, root, param, values->at[i], error);
    if (status != TD_OK) error_format(error, "--arg for '%s': %s", param->name, error->message);
  }
  if (status == TD_OK) status = case_from_json(arena, "", root, out_case, error);
  json_decref(root);
  return status;
}
