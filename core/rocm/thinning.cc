// HIP reaches a bundle only through its wrapper, so bundles can move. They are packed at the start of
// `.hip_fatbin`, and the rest of the section keeps its addresses but loses its file bytes. Ids, order and
// alignment stay, as does the host entry and every wrapper: runtimes count on each of these.
#include "core/rocm/thinning.h"

#include <algorithm>

#include "core/rocm/fat_binary.h"
#include "core/rocm/gpus.h"

namespace rockpack {
namespace {

// Counts what is kept into `code`.
Content thin_bundle(Bundle bundle, DeviceCode& code, const std::string& where,
                    const std::vector<std::string>& gpu_targets, const Rules& rules) {
  const auto is_unwanted = [&](const BundleEntry& entry) {
    return !entry.target.empty() && !is_wanted(entry.target, gpu_targets, rules);
  };
  if (std::erase_if(bundle.entries, is_unwanted) > 0) {
    if (bundle.entries.empty()) bundle.entries.push_back({"host-x86_64-unknown-linux", "", {}});
    bundle.stored = make_bundle(bundle.entries, bundle.alignment);
    if (bundle.compression) bundle.stored = compress_bundle(bundle.stored, *bundle.compression);
  }
  count_bundle(code, bundle, where, rules);
  return bundle.stored;
}

Thinned kept_whole(std::string why) {
  Thinned thinned;
  thinned.why_whole = std::move(why);
  return thinned;
}

}  // namespace

bool is_wanted(const std::string& code_target, const std::vector<std::string>& gpu_targets,
               const Rules& rules) {
  // Code for a GPU that the rules do not know may well be for one of these.
  return code_target.starts_with("unknown-") || std::ranges::any_of(gpu_targets, [&](const auto& gpu) {
           return code_runs_on(code_target, gpu, rules);
         });
}

Thinned thin_embedded_bundles(const std::string& path, const Content& content, const ElfInfo& elf,
                              const std::vector<std::string>& gpu_targets, const Rules& rules) {
  const FatBinary fat = find_fat_binary(content, elf, path);
  if (!fat.section || fat.bundles.empty()) return kept_whole("it has no section .hip_fatbin");
  uint64_t addresses = 0;
  for (const FatBinary::Place& place : fat.bundles) {
    if (place.address - fat.section->address >= fat.section->size)
      return kept_whole("it has a bundle outside the section .hip_fatbin");
    addresses |= place.address;
  }

  const uint64_t start = fat.bundles.front().address;
  const uint64_t room = fat.section->address + fat.section->size - start;
  Thinned thinned;
  Content packed;
  for (const FatBinary::Place& place : fat.bundles) {
    Bundle bundle = read_bundle(place.bytes, place.where);
    if (skip_padding(place.bytes, bundle.stored.size()) < place.bytes.size())
      return kept_whole("its section .hip_fatbin holds data that no HIP wrapper points to");
    packed.append(Content::of_zeros(-packed.size() % alignment_of(addresses)));
    for (const uint64_t slot : place.slots) thinned.edits.pointers.push_back({slot, start + packed.size()});
    packed.append(thin_bundle(std::move(bundle), thinned.code, place.where, gpu_targets, rules));
    packed.append(Content::of_zeros(1));  // Compilers end each bundle so.
  }
  if (packed.size() > room) return kept_whole("its bundles, compressed again, do not fit where they were");
  // HIP hands comgr a page from each bundle's start, however short the bundle is.
  const uint64_t readable = std::min(room, thinned.edits.pointers.back().target - start + 4096);
  if (packed.size() < readable) packed.append(Content::of_zeros(readable - packed.size()));

  thinned.edits.ranges.push_back({start, room, std::move(packed)});
  thinned.why_whole = why_unsafe(content, thinned.edits, path).value_or("");
  return thinned;
}

Thinned thin_bundle_file(const std::string& path, const Content& content,
                         const std::vector<std::string>& gpu_targets, const Rules& rules) {
  Thinned thinned;
  thinned.code.kind = DeviceCode::Kind::bundle_file;
  for_each_bundle(content, path, [&](Bundle bundle) {
    thinned.content.append(Content::of_zeros(-thinned.content.size() % bundle.alignment));
    thinned.content.append(thin_bundle(std::move(bundle), thinned.code, path, gpu_targets, rules));
  });
  return thinned;
}

}  // namespace rockpack
