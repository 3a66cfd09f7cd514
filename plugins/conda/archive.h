// The container (CEP 35): a stored zip of metadata.json, a tar of the files and a tar of info/.
#pragma once

#include <rockpack/host.hpp>

#include "plugins/conda/info.h"

namespace rockpack::conda {

using Members = std::map<std::string, sdk::Member>;  // By path.

struct Contents {
  Identity identity;
  Members files;
  Members info;  // Their paths start with info/.
  // What paths.json says. For packing, only placeholders, no_link and empty folders need be there.
  std::map<std::string, ListedPath> listed;
};

// Brings index.json, paths.json and files up to date, and writes the RECORD of `dist_info` unless that is
// empty.
sdk::Artifact pack(const sdk::Host& host, Contents contents, const std::string& dist_info, int64_t timestamp);

// Unpacks a .conda or a .tar.bz2 under `folder`, or under a temporary one if that is empty.
Contents unpack(const sdk::Host& host, const std::string& archive, sdk::Content content,
                const std::string& folder);
// What is wrong with a .conda as a zip, for some installer.
Strings installer_faults(const sdk::Host& host, const std::string& archive, sdk::Content content);
// Where the files and the package's own list of them disagree.
Strings problems_of(const sdk::Host& host, const Contents& contents);

}  // namespace rockpack::conda
