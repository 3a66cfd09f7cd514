// Index pages in zstd.
#pragma once

#include <string>

#include "base/error.h"

namespace rockpack::conda {

std::string pack_page(const std::string& text);
std::string unpack_page(const std::string& packed, const std::string& key);
Error corrupt_page(const std::string& key, std::string_view cause);

}  // namespace rockpack::conda
