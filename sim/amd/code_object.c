#include "sim/amd/code_object.h"

#include <elf.h>
#include <stdlib.h>
#include <string.h>

enum { MACHINE_MASK = 0xff, MACHINE_GFX942 = 0x4c, OSABI_HSA = 64, METADATA_NOTE = 32 };
enum { PAGE = 4096, MAX_IMAGE = 1 << 30 };

static bool check_header(const Elf64_Ehdr *header, finding_t *finding) {
  if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_machine != EM_AMDGPU ||
      header->e_ident[EI_OSABI] != OSABI_HSA || header->e_type != ET_DYN)
    return finding_report(finding, "not a linked AMD HSA code object");
  return (header->e_flags & MACHINE_MASK) == MACHINE_GFX942 ||
         finding_report(finding, "the code object is not for gfx942");
}

static Elf64_Phdr segment_at(const uint8_t *file, const Elf64_Ehdr *header, size_t index) {
  Elf64_Phdr segment;
  memcpy(&segment, file + header->e_phoff + (index * sizeof segment), sizeof segment);
  return segment;
}

static Elf64_Shdr section_at(const uint8_t *file, const Elf64_Ehdr *header, size_t index) {
  Elf64_Shdr section;
  memcpy(&section, file + header->e_shoff + (index * sizeof section), sizeof section);
  return section;
}

static bool holds(const code_object_t *object, uint64_t address, uint64_t bytes) {
  return address <= object->image_bytes && bytes <= object->image_bytes - address;
}

static bool load_segments(code_object_t *object, const uint8_t *file, const Elf64_Ehdr *header,
                          finding_t *finding) {
  for (size_t i = 0; i < header->e_phnum; ++i) {
    Elf64_Phdr segment = segment_at(file, header, i);
    if (segment.p_type != PT_LOAD) continue;
    if ((segment.p_vaddr | segment.p_memsz) >= MAX_IMAGE || segment.p_filesz > segment.p_memsz)
      return finding_report(finding, "a segment of the code object is malformed");
    object->image_bytes =
        max64((int64_t)object->image_bytes, (int64_t)(segment.p_vaddr + segment.p_memsz));
  }
  // A zero past the end closes any string.
  size_t bytes = round_up((int64_t)object->image_bytes + 1, PAGE);
  object->image = aligned_alloc(PAGE, bytes);
  if (!object->image) return finding_report(finding, "out of memory");
  memset(object->image, 0, bytes);
  for (size_t i = 0; i < header->e_phnum; ++i) {
    Elf64_Phdr segment = segment_at(file, header, i);
    if (segment.p_type != PT_LOAD) continue;
    memcpy(object->image + segment.p_vaddr, file + segment.p_offset, segment.p_filesz);
    if (!(segment.p_flags & PF_X)) continue;
    object->code_begin = segment.p_vaddr;
    object->code_end = segment.p_vaddr + segment.p_filesz;
  }
  return true;
}

static void find_metadata(code_object_t *object, uint64_t at, uint64_t end) {
  for (Elf64_Nhdr note; at + sizeof note <= end; at += round_up(note.n_descsz, 4)) {
    memcpy(&note, object->image + at, sizeof note);
    at += sizeof note + round_up(note.n_namesz, 4);
    if (note.n_type == METADATA_NOTE && at + note.n_descsz <= end)
      object->metadata = (metadata_t){object->image + at, object->image + at + note.n_descsz};
  }
}

static bool read_sections(code_object_t *object, const uint8_t *file, const Elf64_Ehdr *header,
                          finding_t *finding) {
  for (size_t i = 0; i < header->e_shnum; ++i) {
    Elf64_Shdr section = section_at(file, header, i);
    if (!(section.sh_flags & SHF_ALLOC) || !holds(object, section.sh_addr, section.sh_size))
      continue;
    if (section.sh_type == SHT_RELA && section.sh_size > 0)
      return finding_report(finding, "the code object needs relocation, which is not simulated");
    if (section.sh_type == SHT_NOTE)
      find_metadata(object, section.sh_addr, section.sh_addr + section.sh_size);
    if (section.sh_type == SHT_STRTAB) object->names = section.sh_addr;
    if (section.sh_type != SHT_DYNSYM) continue;
    object->symbols = section.sh_addr;
    object->symbol_count = section.sh_size / sizeof(Elf64_Sym);
  }
  return object->metadata.at || finding_report(finding, "the code object has no metadata note");
}

code_object_t *code_object_load(const void *file, finding_t *finding) {
  if (strncmp(file, ELFMAG, SELFMAG) != 0) {
    finding_report(finding, "not an ELF file");
    return NULL;
  }
  Elf64_Ehdr header;
  memcpy(&header, file, sizeof header);
  code_object_t *object = calloc(1, sizeof *object);
  if (!object) finding_report(finding, "out of memory");
  if (object && check_header(&header, finding) && load_segments(object, file, &header, finding) &&
      read_sections(object, file, &header, finding))
    return object;
  code_object_destroy(object);
  return NULL;
}

static void destroy_kernel(kernel_t *kernel) {
  decoder_close(&kernel->decoder);
  free(kernel->name);
  free(kernel);
}

void code_object_destroy(code_object_t *object) {
  if (!object) return;
  for (kernel_t *kernel = object->kernels, *next = NULL; kernel; kernel = next) {
    next = kernel->next;
    destroy_kernel(kernel);
  }
  free(object->image);
  free(object);
}

static metadata_t find_entry(const code_object_t *object, const char *name) {
  metadata_t kernels = metadata_field(object->metadata, "amdhsa.kernels");
  for (size_t i = 0;; ++i) {
    metadata_t entry = metadata_element(kernels, i);
    if (!entry.at || metadata_is(metadata_field(entry, ".name"), name)) return entry;
  }
}

static bool find_descriptor(const code_object_t *object, kernel_t *kernel) {
  metadata_t wanted = metadata_field(kernel->metadata, ".symbol");
  for (size_t i = 0; i < object->symbol_count; ++i) {
    Elf64_Sym symbol;
    memcpy(&symbol, object->image + object->symbols + (i * sizeof symbol), sizeof symbol);
    uint64_t name = object->names + symbol.st_name;
    if (!holds(object, name, 1) || !metadata_is(wanted, (const char *)object->image + name) ||
        !holds(object, symbol.st_value, sizeof kernel->descriptor))
      continue;
    memcpy(&kernel->descriptor, object->image + symbol.st_value, sizeof kernel->descriptor);
    kernel->entry = symbol.st_value + kernel->descriptor.entry_offset;
    return true;
  }
  return false;
}

static bool open_kernel(const code_object_t *object, kernel_t *kernel, finding_t *finding) {
  kernel->metadata = find_entry(object, kernel->name);
  if (!find_descriptor(object, kernel))
    return finding_report(finding, "the code object has no kernel called %s", kernel->name);
  // VGPRs and AGPRs are one allocation, and the descriptor says where the AGPRs begin.
  int total = 8 * (int)((kernel->descriptor.resources1 & 63) + 1);
  int vgprs = (int)min64(total, 4 * (int64_t)((kernel->descriptor.resources3 & 63) + 1));
  kernel->decoder = (decoder_t){object->image, object->code_begin, object->code_end, vgprs,
                                (int)min64(total - vgprs, REG_COUNT - REG_AGPR)};
  return decoder_open(&kernel->decoder, finding);
}

kernel_t *code_object_kernel(code_object_t *object, const char *name, finding_t *finding) {
  kernel_t *kernel = calloc(1, sizeof *kernel);
  if (kernel) kernel->name = strdup(name);
  if (!kernel || !kernel->name) {
    finding_report(finding, "out of memory");
  } else if (open_kernel(object, kernel, finding)) {
    kernel->next = object->kernels;
    object->kernels = kernel;
    return kernel;
  }
  if (kernel) destroy_kernel(kernel);
  return NULL;
}
