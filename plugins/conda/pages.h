// Index pages in zstd.
#pragma once

#include <rockpack/host.hpp>
#include <string>

#include "base/error.h"

namespace rockpack::conda {

std::string pack_page(const std::string& text);
std::string unpack_page(const std::string& packed, const std::string& key);
Error corrupt_page(const std::string& key, std::string_view cause);

// Sharded repodata (CEP 16). pixi asks for it first, and gives up on the 403 that a public bucket answers for
// a key that it lacks.
// Makes the shards say what the subdir's repodata.json.zst does.
void update_shards(const sdk::Host& host, const std::string& subdir);

}  // namespace rockpack::conda
