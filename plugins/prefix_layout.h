// The layout of the formats that have the shape of an install prefix and keep symlinks.
#pragma once

#include <functional>
#include <rockpack/host.hpp>
#include <set>

namespace rockpack {

struct PrefixLayout {
  // One for each entry, in their order, and then a symlink for each old name that has to stay.
  std::vector<sdk::File> files;
  // The install paths of the entries and of the siblings' files, and their folders.
  std::set<std::string> packaged;
};

// The folder of the bundled files, with its final slash. There they replace no other package's.
std::string bundled_folder(const sdk::Payload& payload);

// Bundled libraries get their unique names, and symlinks follow what has moved.
PrefixLayout lay_out_prefix(const sdk::PlanRequest& request,
                            const std::function<std::string(const sdk::Entry&)>& archive_path_of,
                            const std::function<std::string(const std::string&)>& install_path_of);

}  // namespace rockpack
