// Finds the offload bundles that a HIP compiler builds into a library or a program. Each translation unit has
// a wrapper, a small record that points to its bundle and that is registered with HIP when the file is
// loaded.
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
  // For the wrappers that kpack has rewritten, the index of each one's code in the kpack archives.
  std::set<uint64_t> kpack_indexes;
};

// Finds the bundles by following the wrappers' pointers, as HIP does. It reads none of the bundles.
FatBinary find_fat_binary(const Content& content, const ElfInfo& elf, const std::string& path);

// Why the bundles cannot be repacked within their section, or "" if they can. `sizes` has each one's size.
std::string why_bundles_cannot_move(const FatBinary& fat, const std::vector<uint64_t>& sizes);

}  // namespace rockpack
