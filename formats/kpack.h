// kpack, the format in which TheRock (AMD's build system for ROCm) splits device code from libraries. A
// library keeps only a reference, and its code lies in one archive for each GPU target. One archive serves
// many libraries. These functions throw an Error that begins with `where` if their input is truncated or
// inconsistent.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/content.h"

namespace rockpack {

// A `.rocm_kpack_ref` section.
struct KpackReference {
  std::string kernel_name;
  std::vector<std::string> search_paths;  // Relative to the library's folder. They may hold @GFXARCH@.
};

KpackReference read_kpack_reference(const Content& section, const std::string& where);

// The key under which an archive holds the code for one of a library's HIP wrappers: NAME#INDEX, where NAME
// is the reference's kernel name. Early archives use NAME alone.
std::string kpack_key(const std::string& kernel_name, uint64_t index);
std::string kernel_name_of(const std::string& key);

bool is_kpack_archive(const Content& content);

// How many of the archive's bytes each code object accounts for, by key and then by target. It is an estimate
// that divides the archive's size in proportion to the unpacked sizes.
using KpackShares = std::map<std::string, std::map<std::string, uint64_t>>;
KpackShares read_kpack_shares(const Content& archive, const std::string& where);

using KpackFilter = std::function<bool(const std::string& key, const std::string& target)>;
// The wanted code objects, decompressed.
std::vector<Content> unpack_kpack(const Content& archive, const KpackFilter& wanted,
                                  const std::string& where);
// The archive with only the wanted code objects. Their bytes are neither copied nor compressed again.
Content cut_kpack(const Content& archive, const KpackFilter& wanted, const std::string& where);

class Spool;
// The archive with `change` applied to each code object. Returns `archive` itself if nothing has changed.
Content rewrite_kpack(const Content& archive, const std::function<Content(const Content& code)>& change,
                      Spool& spool, const std::string& where);

}  // namespace rockpack
