#include "core/rocm/rejoining.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/lists.h"
#include "base/parallel.h"
#include "base/text.h"
#include "core/rocm/fat_binary.h"
#include "core/rocm/splitting.h"
#include "formats/spool.h"
#include "rpath/move_section.h"
#include "rpath/symbols.h"

namespace rockpack {
namespace {

constexpr uint64_t page_size = 4096;

// The installed code files of this build. Their paths are picked out of the device list by their suffix,
// which works for every version of the list's format.
std::vector<CodeFile> installed_code(const fs::path& loader, const std::string& build) {
  std::vector<fs::path> paths;
  const std::string list = read_file(loader.parent_path() / device_list_name(build));
  for (const std::string& text : split(list, std::string(1, '\0')))
    if (text.ends_with(code_file_suffix)) add_once(paths, loader.parent_path() / text);
  std::vector<CodeFile> files;
  for (const fs::path& path : paths)
    if (fs::exists(path)) files.push_back(read_code_file(Content::of_file(path), path));
  std::erase_if(files, [&](const CodeFile& file) { return file.build != build; });
  return files;
}

// Merges the parts that the code files have of one bundle.
Content whole_bundle(uint64_t number, const std::vector<CodeFile>& files, Spool& spool) {
  std::vector<const Bundle*> parts;
  for (const CodeFile& file : files)
    if (file.bundles.contains(number)) parts.push_back(&file.bundles.at(number));
  // No device package has code for this bundle. It becomes an empty one, which the coverage check reports.
  if (parts.empty()) return make_bundle({{.id = "host-x86_64-unknown-linux"}}, 1);
  if (parts.size() == 1) return parts.front()->stored;

  std::vector<BundleEntry> entries;
  uint64_t largest = 0;
  for (const Bundle* part : parts) {
    for (const BundleEntry& entry : part->entries) {
      if (std::ranges::count(entries, entry.id, &BundleEntry::id) == 0) entries.push_back(entry);
      largest = std::max(largest, entry.payload.size());
    }
  }
  const Bundle& first = *parts.front();
  const Content plain = make_bundle(entries, first.alignment);
  return first.compression ? compress_bundle(plain, *first.compression, largest, spool) : plain;
}

}  // namespace

bool is_loader_name(const std::string& name) { return matches_glob(loader_name("*"), name); }

Content rejoin_library(const std::string& path, const Content& content, const ElfInfo& elf,
                       const fs::path& loader) {
  ElfEdits edits{.remove_needed = {loader.filename()}};
  for (const DynamicSymbol& symbol : read_imports(content, path))
    if (const auto name = hip_function_behind(symbol.name)) edits.rename_imports[symbol.name] = *name;

  const FatBinary fat = find_fat_binary(content, elf, path);
  std::vector<BundleReference> references;
  for (const FatBinary::Place& place : fat.bundles)
    if (const auto reference = read_bundle_reference(place.bytes)) references.push_back(*reference);
  if (references.empty()) return edit_elf(content, edits, path);

  if (!fat.section) throw Error(path + " cannot get its device code back: it has no section .hip_fatbin");
  const std::vector<CodeFile> files = installed_code(loader, references.front().build);
  if (files.empty()) {
    throw Error(Diagnostic{
        .message = fmt::format("{} cannot be bundled without its device code", path),
        .notes = {"--split-gpus moved that into device packages, and none of its build is installed beside " +
                  loader.string()},
        .help =
            "install those of the GPUs that you build for, or depend on its package with --runtime depend"});
  }
  Spool spool;
  std::vector<Content> bundles(references.size());
  parallel_for(bundles.size(),
               [&](size_t i) { bundles[i] = whole_bundle(references[i].number, files, spool); });
  Content packed;
  for (size_t i = 0; i < bundles.size(); ++i) {
    packed.append(Content::of_zeros(-packed.size() % page_size));
    for (const uint64_t slot : fat.bundles[i].slots) edits.pointers.push_back({slot, packed.size()});
    packed.append(bundles[i]);
    packed.append(Content::of_zeros(1));
  }
  // HIP reads a page from a bundle's start, however short the bundle is.
  packed.append(Content::of_zeros(page_size));

  // The section moves to a new segment, because code that was compressed separately for each GPU may no
  // longer fit where it was.
  const Content grown = move_section(content, *fat.section, packed, path);
  const std::vector<Section> sections = read_sections(grown, path);
  const uint64_t start = std::ranges::find(sections, fat.section->name, &Section::name)->address;
  for (PointerEdit& pointer : edits.pointers) pointer.target += start;
  return edit_elf(grown, edits, path);
}

}  // namespace rockpack
