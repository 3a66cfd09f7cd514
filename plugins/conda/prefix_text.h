// Paths inside files: a placeholder goes in when a package is made, and a prefix when it is installed.
#pragma once

#include <functional>
#include <rockpack/host.hpp>

#include "base/content.h"
#include "plugins/conda/info.h"

namespace rockpack::conda {

// Conda's traditional one. In text its length does not matter.
inline const std::string text_placeholder = "/opt/anaconda1anaconda2anaconda3";

// Text of any size, with the placeholder wherever replace_prefixes finds a prefix. Null if it then has none,
// or is no text.
sdk::Content with_placeholder(const sdk::Host& host, sdk::Content content, const Strings& build_prefixes,
                              const std::function<bool(const std::string&)>& is_packaged);

// Rewrites a file as conda does, in bounded memory. Throws if it is binary and `prefix` does not fit.
void replace_placeholder(const fs::path& file, const Placeholder& placeholder, const std::string& prefix);

}  // namespace rockpack::conda
