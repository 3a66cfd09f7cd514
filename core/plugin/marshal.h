// The core's types as the structs of the plugin boundary. The structs refer to the values that they were
// made from, and to an arena.
#pragma once

#include <algorithm>
#include <cstring>
#include <rockpack/convert.hpp>

#include "core/model/plan.h"

namespace rockpack::boundary {

using sdk::detail::Arena;
using sdk::detail::from;
using sdk::detail::view;

inline const rockpack_content* handle_of(const Content& content) {
  return reinterpret_cast<const rockpack_content*>(&content);
}

inline const Content& content_of(const rockpack_content* handle) {
  static const Content empty;
  return handle ? *reinterpret_cast<const Content*>(handle) : empty;
}

// A plugin's struct at the size that this host knows. What an older header lacks reads as zero.
template <class Struct>
Struct widened(const Struct* given) {
  Struct known{};
  if (given) std::memcpy(&known, given, std::min<size_t>(given->size, sizeof(Struct)));
  return known;
}

// With the options of that format.
rockpack_payload to_c(const Variant& variant, PackageId package, const std::string& format, Arena& arena,
                      bool with_files = true);
rockpack_plan to_c(const Plan& plan, Arena& arena);
// All but the files.
Plan package_from(const rockpack_package& package);
// All but what it takes from a staged file.
PackageFile file_from(const rockpack_file& file);

}  // namespace rockpack::boundary
