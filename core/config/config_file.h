// A config is read in two steps, because its plugins decide which formats and options it may name.
#pragma once

#include <string>

#include "base/content.h"
#include "base/error.h"
#include "core/config/config.h"
#include "core/model/format_info.h"
#include "formats/yaml/document.h"
#include "formats/yaml/shape.h"

namespace rockpack {

enum class ConfigUse {
  building,
  verifying,  // Often on another machine, so variables that only a build needs may be unset.
  releasing,  // So may those that only the tests need.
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

// What reading a config leaves open: whether its inputs exist on this machine, and its parts fit together.
void review_config(const Config& config, Diagnostics& diagnostics);

struct StarterConfig {
  std::string text;
  bool found_inputs = false;  // Otherwise its paths are guesses.
};

// A first config for the wheels or the install prefix in `folder`.
StarterConfig starter_config(const fs::path& folder, const std::vector<std::string>& formats);

}  // namespace rockpack
