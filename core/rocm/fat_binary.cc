// `.hipFatBinSegment` holds a wrapper for each translation unit: a u32 magic, a u32 version, a pointer and
// 8 spare bytes. The pointer leads to a bundle in `.hip_fatbin` or, after a kpack split, to the reference;
// the spare bytes then hold the index of its code in the archives.
#include "core/rocm/fat_binary.h"

#include <elf.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstddef>

#include "base/error.h"
#include "base/little_endian.h"
#include "base/padding.h"
#include "core/rocm/libraries.h"

namespace rockpack {
namespace {

constexpr uint64_t wrapper_size = 24;
constexpr uint64_t pointer_offset = 8;
constexpr uint64_t index_offset = 16;

std::optional<Section> section_named(const std::vector<Section>& sections, const std::string& name,
                                     uint64_t file_size, const std::string& path) {
  const auto found = std::ranges::find(sections, name, &Section::name);
  if (found == sections.end() || !found->has_file_bytes) return std::nullopt;
  if (found->offset > file_size || found->size > file_size - found->offset)
    throw Error(fmt::format("{} is truncated: its section {} reaches past its end", path, name));
  return *found;
}

// Returns the address of the pointer in each wrapper that leads to a bundle. The index in each kpack wrapper
// is added to `fat`.
std::vector<uint64_t> read_wrappers(const Content& content, const Section& wrappers, const std::string& path,
                                    FatBinary& fat) {
  if (wrappers.size / wrapper_size > most_bundles_in_a_file)
    throw Error(fmt::format("{} has too many bundles; the limit is {}", path, most_bundles_in_a_file));
  const std::string bytes = content.read(wrappers.offset, wrappers.size);
  std::vector<uint64_t> slots;
  for (uint64_t at = 0; at < bytes.size();) {
    const std::string_view rest = std::string_view(bytes).substr(at);
    if (rest.front() == '\0') {  // Sanitizers and linkers pad between wrappers.
      ++at;
      continue;
    }
    const bool is_bundle = rest.starts_with("FPIH");
    if (rest.size() < wrapper_size || !(is_bundle || rest.starts_with("HIPK")) ||
        little_endian_at(rest, 4, 4) != 1) {
      throw Error(
          fmt::format("{} is inconsistent: .hipFatBinSegment has no HIP wrapper at offset {}", path, at));
    }
    if (is_bundle) {
      slots.push_back(wrappers.address + at + pointer_offset);
    } else {
      fat.kpack_indexes.insert(little_endian_at(rest, index_offset, 8));
    }
    at += wrapper_size;
  }
  return slots;
}

// Without section headers, the wrappers are found by their magic number in the writable data.
std::vector<uint64_t> search_for_slots(const Content& content, const std::string& path) {
  constexpr std::string_view start("FPIH\1\0\0\0", 8);
  const auto number = [&](uint64_t offset, size_t width) {
    return little_endian_at(content.read(offset, width), 0, width);
  };
  const uint64_t table = number(offsetof(Elf64_Ehdr, e_phoff), 8);
  std::vector<uint64_t> slots;
  for (uint64_t i = 0, count = number(offsetof(Elf64_Ehdr, e_phnum), 2); i < count; ++i) {
    const uint64_t header = table + i * sizeof(Elf64_Phdr);
    if (number(header, 4) != PT_LOAD || (number(header + offsetof(Elf64_Phdr, p_flags), 4) & PF_W) == 0)
      continue;
    uint64_t address = number(header + offsetof(Elf64_Phdr, p_vaddr), 8) & ~uint64_t{7};
    mapped_from(content, address, path).value_or(Content()).for_each_block([&](std::string_view block) {
      for (size_t at = block.find(start); at != std::string::npos; at = block.find(start, at + 1))
        if (at % 8 == 0) slots.push_back(address + at + pointer_offset);
      address += block.size();
    });
  }
  return slots;
}

Content bytes_from(uint64_t address, const Content& content, const std::optional<Section>& section,
                   const std::string& path) {
  if (section && address >= section->address && address - section->address < section->size) {
    const uint64_t skipped = address - section->address;
    return content.slice(section->offset + skipped, section->size - skipped);
  }
  if (std::optional<Content> mapped = mapped_from(content, address, path)) return *mapped;
  throw Error(fmt::format("{} is inconsistent: a HIP wrapper points to {:#x}, where the file has no bytes",
                          path, address));
}

}  // namespace

FatBinary find_fat_binary(const Content& content, const ElfInfo& elf, const std::string& path) {
  FatBinary fat;
  if (!elf.is_linked() || !elf.is_64bit || !elf.little_endian) return fat;

  const std::vector<Section> sections = read_sections(content, path);
  if (const auto reference = section_named(sections, ".rocm_kpack_ref", content.size(), path))
    fat.kpack_reference = content.slice(reference->offset, reference->size);
  const auto wrappers = section_named(sections, ".hipFatBinSegment", content.size(), path);
  if (!wrappers && !(sections.empty() && std::ranges::any_of(elf.needed, is_hip_runtime))) return fat;
  fat.section = section_named(sections, ".hip_fatbin", content.size(), path);

  const std::vector<uint64_t> slots =
      wrappers ? read_wrappers(content, *wrappers, path, fat) : search_for_slots(content, path);
  const std::vector<std::optional<uint64_t>> pointers = read_pointers(content, slots, path);
  // With -fgpu-rdc, many wrappers share one bundle. One that points into another file is that file's.
  std::map<uint64_t, std::vector<uint64_t>> slots_by_address;
  for (size_t i = 0; i < slots.size(); ++i)
    if (pointers[i]) slots_by_address[*pointers[i]].push_back(slots[i]);

  for (const auto& [address, its_slots] : slots_by_address) {
    if (!fat.bundles.empty()) {
      FatBinary::Place& last = fat.bundles.back();
      last.bytes = last.bytes.slice(0, std::min(last.bytes.size(), address - last.address));
    }
    fat.bundles.push_back({address, bytes_from(address, content, fat.section, path), its_slots,
                           fmt::format("device code bundle {} of {}", fat.bundles.size() + 1, path)});
  }
  return fat;
}

std::string why_bundles_cannot_move(const FatBinary& fat, const std::vector<uint64_t>& sizes) {
  if (!fat.section || fat.bundles.empty()) return "it has no section .hip_fatbin";
  for (size_t i = 0; i < sizes.size(); ++i) {
    const FatBinary::Place& place = fat.bundles[i];
    if (place.address - fat.section->address >= fat.section->size)
      return "it has a bundle outside the section .hip_fatbin";
    if (skip_padding(place.bytes, sizes[i]) < place.bytes.size())
      return "its section .hip_fatbin holds data that no HIP wrapper points to";
  }
  return "";
}

}  // namespace rockpack
