// Converts between the core's types and the C structs of the plugin boundary. The structs point into the
// values that they were made from and into an arena, so both must outlive them.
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

// Copies a plugin's struct into one of the size that this rockpack knows. Fields that the plugin's older
// header lacks are zero.
template <class Struct>
Struct widened(const Struct* given) {
  Struct known{};
  if (given) std::memcpy(&known, given, std::min<size_t>(given->size, sizeof(Struct)));
  return known;
}

// The payload gets the options that the config sets for `format`. Without `with_files`, it has no entries or
// origins.
rockpack_payload to_c(const Variant& variant, PackageId package, const std::string& format, Arena& arena,
                      bool with_files = true);
rockpack_plan to_c(const Plan& plan, Arena& arena);
// Returns a plan that has no files yet.
Plan package_from(const rockpack_package& package);
// Leaves out the fields that come from the payload's entry, which `add_file` fills in.
PackageFile file_from(const rockpack_file& file);

}  // namespace rockpack::boundary
