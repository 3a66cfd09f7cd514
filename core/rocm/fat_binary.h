// The bundles that a HIP compiler builds into a library or a program.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "formats/offload_bundle.h"
#include "rpath/elf_info.h"
#include "rpath/sections.h"

namespace rockpack {

struct FatBinary {
  struct Place {
    uint64_t address = 0;
    Content bytes;                // From the bundle's start to the next bundle, or as far as it may reach.
    std::vector<uint64_t> slots;  // The addresses of the wrappers' pointers to it.
    std::string where;            // For messages: "bundle 3 of libfoo.so".
  };

  std::vector<Place> bundles;      // By address.
  std::optional<Section> section;  // .hip_fatbin
  std::optional<Content> kpack_reference;
  std::set<uint64_t> kpack_indexes;
};

// Follows the wrappers, as HIP does. Reads no bundle.
FatBinary find_fat_binary(const Content& content, const ElfInfo& elf, const std::string& path);

// Why its bundles, which have these sizes, cannot be laid out anew; or "".
std::string why_bundles_cannot_move(const FatBinary& fat, const std::vector<uint64_t>& sizes);

}  // namespace rockpack
