// Paths inside files: a placeholder goes in when a package is made, and a prefix when it is installed.
#pragma once

#include <functional>

#include "base/content.h"
#include "plugins/conda/info.h"

namespace rockpack::conda {

// Conda's traditional one. In text its length does not matter.
inline const std::string text_placeholder = "/opt/anaconda1anaconda2anaconda3";

// Replaces each path that starts with one of `build_prefixes`. The host has files under /usr/local too, so
// there `is_packaged` decides, from the rest of the path.
std::string with_placeholder(std::string text, Strings build_prefixes,
                             const std::function<bool(const std::string&)>& is_packaged);

// Rewrites a file as conda does, in bounded memory. Throws if it is binary and `prefix` does not fit.
void replace_placeholder(const fs::path& file, const Placeholder& placeholder, const std::string& prefix);

}  // namespace rockpack::conda
