#include "rpath/strip.h"

#include <algorithm>

#include "base/digest.h"
#include "base/error.h"
#include "base/little_endian.h"
#include "formats/code_object.h"
#include "formats/spool.h"
#include "formats/zip/deflate.h"
#include "formats/zstd_stream.h"
#include "rpath/section_removal.h"

namespace rockpack {
namespace {

using namespace elf;

constexpr size_t made_id_size = 20;
constexpr uint64_t zstd_section_type = 2;  // ELFCOMPRESS_ZSTD

// Marks the symbol table for removal, with its string table and the sections that refer to it.
void add_symbol_sections(const ElfFile& file, const std::vector<std::string>& names,
                         std::vector<bool>& goes) {
  for (size_t i = 0; i < names.size(); ++i) {
    const SectionHeader& section = file.sections[i];
    const bool uses_symbols = section.link < names.size() && file.sections[section.link].type == SHT_SYMTAB;
    const bool is_their_names = names[i] == ".strtab" && i != file.header.section_names;
    if (!(section.flags & SHF_ALLOC) && (section.type == SHT_SYMTAB || uses_symbols || is_their_names))
      goes[i] = true;
  }
}

// Hex, or "" if it has none.
std::string build_id_of(const ElfFile& file) {
  constexpr uint64_t longest_id = 64;
  for (const SectionHeader& section : file.sections) {
    if (section.type != SHT_NOTE) continue;
    const Range notes = file_range(section);
    const uint64_t alignment = section.alignment == 8 ? 8 : 4;
    for (uint64_t at = notes.start; notes.holds({at, 12});) {
      const Range name{at + 12, file.number(at, 4)};
      const Range value{notes.start + align_up(name.end() - notes.start, alignment), file.number(at + 4, 4)};
      if (file.number(at + 8, 4) == NT_GNU_BUILD_ID && notes.holds(value) && value.size <= longest_id &&
          name.size == 4 && file.read(name) == std::string_view("GNU\0", 4))
        return to_hex(file.read(value));
      at = notes.start + align_up(value.end() - notes.start, alignment);
    }
  }
  return "";
}

NewSection build_id_note(const Encoding& encoding, const std::string& id) {
  return {".note.gnu.build-id", SHT_NOTE,
          encoding.bytes(4, 4) + encoding.bytes(id.size(), 4) + encoding.bytes(NT_GNU_BUILD_ID, 4) + "GNU" +
              '\0' + id};
}

// The DWARF of device code is ten times the size of the code, so its sections are compressed with zstd, which
// LLVM 16 and later can read. Every section is copied to the spool, so the result does not keep the code
// object in memory.
Content compressed_debug_file(const ElfFile& file, Spool& spool) {
  return unmapped_sections(
      file, std::nullopt, [&](const std::string& name, SectionHeader& section, Content& bytes) {
        if (!name.starts_with(".debug_") || bytes.size() == 0 || (section.flags & SHF_COMPRESSED)) {
          bytes = spooled(bytes, spool);
          return;
        }
        // An Elf64_Chdr: the method, the uncompressed size and the alignment.
        Content packed =
            Content::of_bytes(little_endian(zstd_section_type, 8) + little_endian(bytes.size(), 8) +
                              little_endian(section.alignment, 8));
        packed.append(zstd_frame_of(bytes, Compression::fast, spool));
        bytes = packed;
        section.flags |= SHF_COMPRESSED;
        section.size = bytes.size();
        section.alignment = 8;
      });
}

// A safety check: throws unless every segment, and every section that was not removed, is as it was. The ELF
// header is left out of the comparison. It lies in the first segment, but says where the section headers are,
// and those have moved.
void require_same_code(const ElfFile& before, const std::vector<bool>& gone, const Content& stripped) {
  const ElfFile after(stripped, before.name);
  const uint64_t header_end = Codec<Header>::size(before.encoding);
  const auto part = [&](const ElfFile& file, Range offsets) {
    const uint64_t start = std::max(offsets.start, header_end);
    return start >= offsets.end() ? Content() : file.content.slice(start, offsets.end() - start);
  };
  bool is_same = after.segments == before.segments && after.header.flags == before.header.flags;
  for (const Segment& segment : before.segments)
    is_same = is_same && same_bytes(part(before, file_range(segment)), part(after, file_range(segment)));
  // Sections keep their order, so one pass pairs them.
  const std::vector<std::string> old_names = section_names(before);
  const std::vector<std::string> new_names = section_names(after);
  for (size_t old = 1, now = 1; is_same && old < old_names.size(); ++old) {
    if (gone[old] || old == before.header.section_names) continue;
    while (now < new_names.size() && new_names[now] != old_names[old]) ++now;
    if (now == new_names.size()) {
      is_same = false;
      break;
    }
    const SectionHeader& was = before.sections[old];
    const SectionHeader& is = after.sections[now++];
    is_same =
        is.type == was.type && is.address == was.address && is.size == was.size &&
        ((was.flags & SHF_ALLOC) ? is.offset == was.offset
                                 : same_bytes(part(before, file_range(was)), part(after, file_range(is))));
  }
  if (!is_same)
    throw Error(
        Diagnostic{.message = before.name + " cannot lose its debug information without a change to its code",
                   .help = "build without --strip and --split-debug"});
}

Content strip_code_object(const Content& code, bool keeps_debug, const std::string& where, Spool& spool,
                          std::vector<DebugFile>& debug_files) {
  if (!read_code_object_header(code, where) || is_unlinked(code)) return code;
  const ElfFile file(code, where);
  const std::vector<bool> goes = debug_sections(file, section_names(file));
  if (std::ranges::count(goes, true) == 0 || has_appended_data(file)) return code;

  std::optional<NewSection> link;
  if (keeps_debug) {
    DebugFile debug{build_id_of(file), compressed_debug_file(file, spool)};
    Hasher hasher;
    uint32_t crc = 0;
    debug.content.for_each_block([&](std::string_view block) {
      hasher.update(block);
      crc = crc32_of(block, crc);
    });
    debug.sha256 = to_hex(hasher.finish());
    if (debug.id.empty()) {
      debug.id = debug.sha256.substr(0, 2 * made_id_size);
      link = {".gnu_debuglink", SHT_PROGBITS, debug.id + std::string(4, '\0') + little_endian(crc, 4)};
    }
    debug_files.push_back(std::move(debug));
  }
  Content stripped = without_sections(file, goes, link);
  require_same_code(file, goes, stripped);
  return stripped;
}

}  // namespace

Stripped strip_host_file(const Content& content, Stripping stripping, const std::string& file) {
  const ElfFile elf(content, file);
  const std::vector<std::string> names = section_names(elf);
  std::vector<bool> goes = debug_sections(elf, names);
  if (stripping.drops_symbols) add_symbol_sections(elf, names, goes);
  // A program finds its appended data by a fixed offset or by the end of its sections. Stripping would break
  // one or the other, so such a file is left alone.
  if (std::ranges::count(goes, true) == 0 || has_appended_data(elf)) return {content};
  if (!stripping.keeps_debug_files) return {without_sections(elf, goes, std::nullopt)};

  std::string id = build_id_of(elf);
  std::optional<NewSection> note;
  if (id.empty()) {
    const std::string made = sha256(content).substr(0, made_id_size);
    note = build_id_note(elf.encoding, made);
    id = to_hex(made);
  }
  return {without_sections(elf, goes, note), DebugFile{id, unmapped_sections(elf, note, {})}};
}

std::optional<CodeRewrite> code_stripper(Stripping stripping) {
  if (!stripping.takes_debug_out()) return std::nullopt;
  const bool keeps = stripping.keeps_debug_files;
  return CodeRewrite{
      keeps ? "split debug 1" : "strip 1",
      [keeps](const Content& code, const std::string& where, Spool& spool, std::vector<DebugFile>& files) {
        return strip_code_object(code, keeps, where, spool, files);
      }};
}

}  // namespace rockpack
