// The layout that conda packages and the `archive` format share. Both have the shape of an install prefix,
// and both can hold symlinks.
#pragma once

#include <functional>
#include <rockpack/host.hpp>
#include <set>

namespace rockpack {

struct PrefixLayout {
  // One file for each entry, in the entries' order. After those comes a symlink for each renamed library that
  // must stay reachable under its old name.
  std::vector<sdk::File> files;
  // The install paths of the entries and of the siblings' files, and their folders.
  std::set<std::string> packaged;
};

// Returns lib/NAME.libs/. Bundled files get a folder of their own, so that they overwrite no other package's.
std::string bundled_folder(const sdk::Payload& payload);

// Places each entry at the path that `archive_path_of` gives, and `install_path_of` turns that into its
// install path. Bundled libraries get their unique names, and a symlink whose target has moved is pointed at
// the new place.
PrefixLayout lay_out_prefix(const sdk::PlanRequest& request,
                            const std::function<std::string(const sdk::Entry&)>& archive_path_of,
                            const std::function<std::string(const std::string&)>& install_path_of);

}  // namespace rockpack
