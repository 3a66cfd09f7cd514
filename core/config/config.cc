#include "core/config/config.h"

#include "base/values.h"
#include "core/config/tables.h"
#include "core/config/test_packages.h"
#include "core/rocm/gpus.h"
#include "core/rocm/rules.h"

namespace rockpack {

// These are in the order of the Compression enum.
const Texts compression_names = {"fast", "default", "best"};

Compression parse_compression(const std::string& text) {
  return static_cast<Compression>(parse_choice(text, compression_names));
}

Type<std::optional<uint64_t>> size_type() {
  return scalar<std::optional<uint64_t>>(parse_size, {.title = "size"});
}

Config::Config() { rules = builtin_rules(); }

std::vector<GpuSpec> Config::gpus_of(const PackageConfig& package) const {
  return parse_gpu_specs(package.gpus.value_or(gpus), rules);
}

const PackageConfig& Config::package_for(const std::string& archive) const {
  for (const PackageConfig& package : packages)
    for (const std::string& name : names_of(package))
      if (is_archive_of(archive, name)) return package;
  return defaults;
}

Terms Config::terms_for(const PackageConfig& package) const {
  Terms terms = static_cast<const Terms&>(*this);
  for (const auto& [format, options] : package.options) {
    if (const auto option = options.find("check_isa");
        option != options.end() && option->second == Texts{"false"})
      terms.waivers.push_back({.subject = "*", .check = x86_level_waiver, .reason = "`check_isa` is false"});
  }
  return terms;
}

}  // namespace rockpack
