// The pages of a conda channel's index that are compressed with zstd.
#pragma once

#include <rockpack/host.hpp>
#include <string>

#include "base/error.h"

namespace rockpack::conda {

std::string pack_page(const std::string& text);
std::string unpack_page(const std::string& packed, const std::string& key);
Error corrupt_page(const std::string& key, std::string_view cause);

// Rewrites the subdir's sharded repodata (CEP 16) to match its repodata.json.zst. The shards are needed
// because pixi asks for them first, and gives up on the 403 with which a public bucket answers for a key that
// it lacks.
void update_shards(const sdk::Host& host, const std::string& subdir);

}  // namespace rockpack::conda
