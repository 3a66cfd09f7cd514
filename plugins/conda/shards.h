// Sharded repodata (CEP 16). pixi asks for it first, and gives up on the 403 that a public bucket answers for
// a key that it lacks.
#pragma once

#include <rockpack/host.hpp>

namespace rockpack::conda {

// Makes the shards say what the subdir's repodata.json.zst does.
void update_shards(const sdk::Host& host, const std::string& subdir);

}  // namespace rockpack::conda
