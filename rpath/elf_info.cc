#include "rpath/elf_info.h"

#include "base/error.h"
#include "base/lists.h"
#include "base/text.h"
#include "rpath/dynamic_tables.h"
#include "rpath/section_removal.h"

namespace rockpack {
namespace elf {
namespace {

struct Architecture {
  const char* name;
  uint16_t machine;
  bool is_64bit;
  bool little_endian = true;
  uint32_t flags = 0;
};

constexpr Architecture architectures[] = {
    {"x86_64", EM_X86_64, true},         {"i686", EM_386, false},
    {"aarch64", EM_AARCH64, true},       {"armv7l", EM_ARM, false, true, EF_ARM_ABI_FLOAT_HARD},
    {"ppc64le", EM_PPC64, true},         {"ppc64", EM_PPC64, true, false},
    {"s390x", EM_S390, true, false},     {"riscv64", EM_RISCV, true},
    {"loongarch64", EM_LOONGARCH, true},
};

const Architecture* find_architecture(const ElfInfo& elf) {
  for (const Architecture& each : architectures) {
    if (each.machine == elf.machine && each.is_64bit == elf.is_64bit &&
        each.little_endian == elf.little_endian && (elf.flags & each.flags) == each.flags)
      return &each;
  }
  return nullptr;
}

// A note is three 32-bit words (name size, body size, type), the name and the body. The body of a GNU
// property note is a list of (type, size, value).
uint32_t x86_isa_needed(const ElfFile& file, const Segment& notes) {
  const uint64_t word = file.encoding.word_size();
  for (uint64_t at = 0; at + 16 <= notes.file_size;) {
    const uint64_t note = notes.offset + at;
    const Range body{align_up(12 + file.number(note, 4), word), file.number(note + 4, 4)};
    if (!Range{0, notes.file_size - at}.holds(body)) break;
    if (file.number(note + 8, 4) == NT_GNU_PROPERTY_TYPE_0 && file.read({note + 12, 3}) == ELF_NOTE_GNU) {
      for (uint64_t item = body.start; item + 12 <= body.end();
           item += 8 + align_up(file.number(note + item + 4, 4), word))
        if (file.number(note + item, 4) == GNU_PROPERTY_X86_ISA_1_NEEDED)
          return file.number(note + item + 8, 4);
    }
    at += align_up(body.end(), word);
  }
  return 0;
}

void describe_segments(const ElfFile& file, ElfInfo& info) {
  const bool is_x86 = info.machine == EM_X86_64 || info.machine == EM_386;
  // A file with no PT_GNU_STACK gets an executable stack on the architectures where that is the old default.
  const Segment* stack = find_segment(file, PT_GNU_STACK);
  info.executable_stack = stack != nullptr ? (stack->flags & PF_X) != 0
                                           : is_x86 || info.machine == EM_ARM || info.machine == EM_S390;
  for (const Segment& segment : file.segments) {
    if (segment.type == PT_LOAD && (segment.flags & PF_X) != 0) info.has_code = true;
    if (segment.type == PT_INTERP) info.interpreter = file.text(file_range(segment), 0);
    if (segment.type == PT_NOTE && is_x86 && segment.alignment == file.encoding.word_size())
      info.x86_isa_needed |= x86_isa_needed(file, segment);
  }
}

void describe_dynamic_entries(const ElfFile& file, ElfInfo& info) {
  for (const auto& [tag, value] : file.dynamic) {
    if (tag == DT_NEEDED) info.needed.push_back(file.dynamic_text(value));
    if (tag == DT_FILTER) info.filtees.push_back(file.dynamic_text(value));
    if (tag == DT_AUXILIARY) info.auxiliaries.push_back(file.dynamic_text(value));
    if (tag == DT_AUDIT || tag == DT_DEPAUDIT) append(info.auditors, split(file.dynamic_text(value), ":"));
    if (tag == DT_SONAME) info.soname = file.dynamic_text(value);
    if (tag == DT_RPATH) info.rpath = file.dynamic_text(value);
    if (tag == DT_RUNPATH) info.runpath = file.dynamic_text(value);
    if (tag == DT_FLAGS_1) info.skips_default_folders = (value & DF_1_NODEFLIB) != 0;
  }
  for (const DefinedVersion& version : defined_versions(file))
    if (!version.names_the_file) info.version_definitions.push_back(file.dynamic_text(version.name));
  for (const NeededVersions& need : needed_versions(file)) {
    info.version_needs.push_back({file.dynamic_text(need.library)});
    for (const Version& version : need.versions)
      info.version_needs.back().versions.push_back(file.dynamic_text(version.name));
  }
}

}  // namespace

ElfInfo describe(const ElfFile& file) {
  ElfInfo info{.kind = file.kind,
               .is_64bit = file.encoding.is_64bit,
               .little_endian = file.encoding.little_endian,
               .os_abi = static_cast<uint8_t>(file.number(EI_OSABI, 1)),
               .machine = static_cast<uint16_t>(file.header.machine),
               .flags = static_cast<uint32_t>(file.header.flags)};
  if (file.kind == ElfKind::device_code || file.kind == ElfKind::other) return info;
  describe_segments(file, info);
  describe_dynamic_entries(file, info);
  return info;
}

}  // namespace elf

bool is_elf(const Content& content) { return content.starts_with(ELFMAG); }

ElfInfo read_elf(const Content& content, const std::string& file) {
  const elf::ElfFile source(content, file);
  ElfInfo info = elf::describe(source);
  // No loader reads the sections, so a file with damaged ones is still described.
  succeeds([&] {
    const std::vector<bool> found = elf::debug_sections(source, elf::section_names(source));
    for (size_t i = 0; i < found.size(); ++i)
      info.debug_size += found[i] ? elf::file_range(source.sections[i]).size : 0;
  });
  return info;
}

bool same_architecture(const ElfInfo& one, const ElfInfo& other) {
  return one.machine == other.machine && one.is_64bit == other.is_64bit &&
         one.little_endian == other.little_endian;
}

bool has_known_architecture(const ElfInfo& elf) { return elf::find_architecture(elf) != nullptr; }

std::string architecture_name(const ElfInfo& elf) {
  if (const auto* known = elf::find_architecture(elf)) return known->name;
  return elf.machine == EM_X86_64 ? "x32" : "machine " + std::to_string(elf.machine);
}

bool is_32bit_form_of(const ElfInfo& elf, const std::string& architecture) {
  return (elf.machine == EM_386 && architecture == "x86_64") ||
         (elf.machine == EM_ARM && architecture == "aarch64");
}

}  // namespace rockpack
