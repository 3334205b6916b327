// Does for a host compiler what the device compiler's driver does: it has the kernel's text
// compiled once for each kind of core, and gives meaning to `kernel<<<...>>>`.
//
// The result is one self-contained file: the header, then the text in two namespaces, with its
// line numbers kept.
#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "sim/ascend/exports.h"

// The header is part of the library, so that the two cannot get out of step or apart.
#define EMBED(file) ".incbin \"" SOURCE_FOLDER "/" file "\"\n"
// clang-format off
__asm__(".pushsection .rodata\n"
        "npu_header_text:\n"
        EMBED("instruction.h") EMBED("pto_types.hpp") EMBED("pto_instructions.hpp")
        ".byte 0\n"
        ".popsection");
// clang-format on
__attribute__((visibility("hidden"))) extern const char npu_header_text[];

static bool starts_with(const char *text, const char *prefix) {
  return strncmp(text, prefix, strlen(prefix)) == 0;
}

static const char *end_of_line(const char *line) { return line + strcspn(line, "\n"); }
static const char *next_line(const char *line) {
  return end_of_line(line) + (*end_of_line(line) == '\n');
}

static bool is_name_part(char c) { return isalnum((unsigned char)c) || c == '_'; }

// Standard headers cannot be first seen inside a namespace, so they go ahead of the text.
static void append_standard_includes(text_t *out, const char *source) {
  for (const char *line = source; *line; line = next_line(line)) {
    if (starts_with(line, "#include <") && !starts_with(line, "#include <pto/")) {
      text_printf(out, "%.*s\n", (int)(end_of_line(line) - line), line);
    }
  }
}

// A token is a name, a string literal, or else one character.
static int token_length(const char *at) {
  int length = 1;
  while (is_name_part(*at) && is_name_part(at[length])) ++length;
  if (*at != '"') return length;
  while (at[length] && at[length] != '"') length += at[length] == '\\' && at[length + 1] ? 2 : 1;
  return length + (at[length] == '"');
}

// Appends the translation of what starts at `at`, and returns where that ends.
static const char *translate_token(text_t *out, const char *at, bool *in_launch) {
  if (starts_with(at, "#include <pto/") || starts_with(at, "#include \"sim/ascend/") ||
      starts_with(at, "//")) {
    return end_of_line(at);
  }
  if (starts_with(at, "extern \"C\" __global__")) {  // Each core's copy needs a name of its own.
    return at + strlen("extern \"C\"");
  }
  if (*in_launch && starts_with(at, ">>>")) {
    *in_launch = false;
    text_printf(out, ")");
    return at + 3;
  }
  int length = token_length(at);
  if (is_name_part(*at) && starts_with(at + length, "<<<")) {
    *in_launch = true;
    text_printf(out, "::npu::launch(::on_cube::%.*s, %.*s, ", length, at, length, at);
    return at + length + 3;
  }
  text_append(out, at, length);
  return at + length;
}

static void append_translated(text_t *out, const char *source) {
  bool in_launch = false;
  while (*source) source = translate_token(out, source, &in_launch);
}

static void append_name(text_t *out, const char *entry) {
  for (; *entry; ++entry) text_append(out, is_name_part(*entry) ? entry : "_", 1);
}

static void append_copy(text_t *out, const char *source, const char *entry, const char *core,
                        const char *macro) {
  text_printf(out, "#define %s 1\nnamespace on_%s {\n#line 1 \"", macro, core);
  append_name(out, entry);
  text_printf(out, ".cpp\"\n");
  append_translated(out, source);
  text_printf(out, "\n}\n#undef %s\n", macro);
}

// Later revisions of tdkit's output give their number in the first line.
static bool is_first_revision(const char *source) {
  const char *signature = strstr(source, "in PTO-ISA, written by tdkit.\n");
  return signature && signature < end_of_line(source);
}

char *ascend_sim_host_source(const char *source, const char *entry) {
  text_t out = {0};
  if (is_first_revision(source)) text_printf(&out, "#define NPU_FIRST_REVISION true\n");
  text_printf(&out, "#define NPU_KERNEL_NAME \"");
  append_name(&out, entry);
  text_printf(&out, "\"\n");
  append_translated(&out, npu_header_text);
  append_standard_includes(&out, source);
  text_printf(&out, "#define " ACL_LAUNCH_SYMBOL " unused_launch\n");
  append_copy(&out, source, entry, "cube", "__DAV_CUBE__");
  text_printf(&out, "#undef " ACL_LAUNCH_SYMBOL "\n");
  append_copy(&out, source, entry, "vector", "__DAV_VEC__");
  if (!out.failed) return out.data;
  text_free(&out);
  return NULL;
}
