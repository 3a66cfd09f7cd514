// A config is read in two steps, because its plugins decide which formats and options it may name.
#pragma once

#include "core/config/config.h"
#include "core/model/format_info.h"
#include "formats/yaml/document.h"
#include "formats/yaml/shape.h"

namespace rockpack {

enum class ConfigUse {
  building,
  // Verifying and publishing, often on another machine: variables that only a build needs may be unset.
  after_building,
};

// Everything here throws a usage error with all the mistakes that it finds.
class ConfigFile {
 public:
  explicit ConfigFile(const fs::path& path);

  std::vector<fs::path> plugins() const;
  Config read(const std::vector<FormatInfo>& formats, ConfigUse use) const;

 private:
  YamlFile yaml_;
  fs::path path_;
};

Shape config_shape(const std::vector<FormatInfo>& formats);

}  // namespace rockpack
