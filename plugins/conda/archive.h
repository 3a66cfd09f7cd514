// Packs and unpacks a conda package. A .conda (CEP 35) is a stored zip that holds metadata.json, a tar of the
// files and a tar of info/. The older .tar.bz2 is one tar of both, and is only read.
#pragma once

#include <rockpack/host.hpp>

#include "plugins/conda/info.h"

namespace rockpack::conda {

using Members = std::map<std::string, sdk::Member>;  // By path.

struct Contents {
  Identity identity;
  Members files;
  Members info;  // Their paths start with info/.
  // What paths.json says. For packing, only the placeholders need be there.
  std::map<std::string, ListedPath> listed;
};

// Fills in `identity` and `listed` from `info`.
void read_info(const sdk::Host& host, Contents& contents);
// The path of the package's own .dist-info folder, or "" if it has none.
std::string own_dist_info(const Contents& contents);

// Packs a .conda. On the way it rewrites info/index.json, info/paths.json, info/files and the RECORD of the
// package's own .dist-info, so that they match the files.
sdk::Artifact pack(const sdk::Host& host, Contents contents, int64_t timestamp);

// Unpacks a .conda or a .tar.bz2 under `folder`, or under a temporary one if that is empty.
Contents unpack(const sdk::Host& host, const std::string& archive, sdk::Content content,
                const std::string& folder);
// Where the files and the package's own list of them disagree.
Strings problems_of(const sdk::Host& host, const Contents& contents);

}  // namespace rockpack::conda
