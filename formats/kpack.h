// TheRock's kpack: a library keeps only a reference, and its device code lies in one archive for each target.
// The functions throw an Error that begins with `where` if their input is truncated or inconsistent.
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

// An archive has the code of a library's wrapper under the key NAME#INDEX. Early ones have NAME alone.
std::string kpack_key(const std::string& kernel_name, uint64_t index);
std::string kernel_name_of(const std::string& key);

bool is_kpack_archive(const Content& content);

// By key and target: the archive's bytes, shared out by the unpacked size of each code object.
using KpackShares = std::map<std::string, std::map<std::string, uint64_t>>;
KpackShares read_kpack_shares(const Content& archive, const std::string& where);

using KpackFilter = std::function<bool(const std::string& key, const std::string& target)>;
// The code objects, unpacked.
std::vector<Content> unpack_kpack(const Content& archive, const KpackFilter& wanted,
                                  const std::string& where);
// An archive of the same kind that has only these. Nothing is copied or compressed again.
Content cut_kpack(const Content& archive, const KpackFilter& wanted, const std::string& where);

class Spool;
// The same with all of its code objects, as `change` makes them. It is `archive` itself if none has changed.
Content rewrite_kpack(const Content& archive, const std::function<Content(const Content& code)>& change,
                      Spool& spool, const std::string& where);

}  // namespace rockpack
