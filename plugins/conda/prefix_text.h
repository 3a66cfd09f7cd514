// Conda's prefix replacement. When a package is made, a placeholder takes the place of the build's prefix in
// its files. When it is installed, the real prefix takes the place of the placeholder.
#pragma once

#include <functional>
#include <rockpack/host.hpp>

#include "base/content.h"
#include "plugins/conda/info.h"

namespace rockpack::conda {

// Conda's traditional placeholder. Only a binary file needs one that is longer than the prefix, and rockpack
// puts it into text alone.
inline const std::string text_placeholder = "/opt/anaconda1anaconda2anaconda3";

// Returns the content with the placeholder wherever replace_prefixes finds a build prefix. Returns null if
// the result has no placeholder, or if the file is not text. Text is any file without a NUL byte, whatever
// its size or encoding.
sdk::Content with_placeholder(const sdk::Host& host, sdk::Content content, const Strings& build_prefixes,
                              const std::function<bool(const std::string&)>& is_packaged);

// Rewrites a file as conda does, in bounded memory. Throws if it is binary and `prefix` does not fit.
void replace_placeholder(const fs::path& file, const Placeholder& placeholder, const std::string& prefix);

}  // namespace rockpack::conda
