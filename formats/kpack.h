// TheRock's kpack: a library keeps only a reference, and its device code lies in one archive for each target.
// Both functions throw an Error that begins with `where` if their input is truncated or inconsistent.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/content.h"

namespace rockpack {

constexpr uint64_t most_kpack_table_bytes = uint64_t{64} << 20;

// From a `.rocm_kpack_ref` section: paths relative to the library's folder, which may hold @GFXARCH@.
std::vector<std::string> read_kpack_search_paths(const Content& section, const std::string& where);

bool is_kpack_archive(const Content& content);

// The archive's bytes, shared out among its targets by the unpacked size of their code.
std::map<std::string, uint64_t> read_kpack_targets(const Content& archive, const std::string& where);

}  // namespace rockpack
