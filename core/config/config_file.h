// A config is read in two steps: first its list of plugins, then the rest. The plugins have to be loaded in
// between, because they decide which formats and options the rest may name.
#pragma once

#include <string>

#include "base/content.h"
#include "base/error.h"
#include "core/config/config.h"
#include "core/model/format_info.h"
#include "formats/yaml/document.h"
#include "formats/yaml/shape.h"

namespace rockpack {

// An unset ${VAR} is an error only in the keys that the command uses, because the jobs of a release share one
// config but run on different machines.
enum class ConfigUse {
  building,
  verifying,  // Variables that only a build needs may be unset.
  releasing,  // Variables that only a build or the tests need may be unset.
};

// Each member throws one usage error that lists all the mistakes that it found.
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

// Makes the checks that `rockpack check` adds to reading a config: that its inputs exist on this machine, and
// that its keys agree with each other.
void review_config(const Config& config, Diagnostics& diagnostics);

struct StarterConfig {
  std::string text;
  bool found_inputs = false;  // If false, the paths in the text are guesses.
};

// A first config for the wheels or the install prefix in `folder`.
StarterConfig starter_config(const fs::path& folder, const std::vector<std::string>& formats);

}  // namespace rockpack
