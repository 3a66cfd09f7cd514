// The parts of planning a conda package: where each entry of the payload goes, and what the package depends
// on. rockpack then works out every RPATH from the install paths, so no binary is rewritten at install.
#pragma once

#include <rockpack/host.hpp>

#include "formats/core_metadata.h"
#include "plugins/conda/python_target.h"

namespace rockpack::conda {

struct Layout {
  std::vector<sdk::File> files;
  std::vector<ListedPath> placeholders;  // The text files in which the installer fills in its prefix.
  Strings entry_points;                  // The commands that are left for the installer to make.
};

Layout lay_out(const sdk::Host& host, const sdk::PlanRequest& request,
               const std::optional<PythonTarget>& python);

// Returns a file that lies outside site-packages and needs a library inside it, or null if there is none.
// Such a file's RPATH has to spell out the Python version, so the package cannot be for many Pythons.
const sdk::Entry* reaches_into_site_packages(const sdk::Payload& payload);

// What a package needs at run time, in conda's names and spelling. Where two sources name one package, the
// later one wins: Requires-Dist, then the libraries that it links to, then Python and glibc, then the option
// `depends`. A package that is made from a prefix has a `python` only if it has modules, and `metadata` only
// if it has a .dist-info of its own.
Strings depends_of(const sdk::Host& host, const sdk::PlanRequest& request,
                   const std::optional<PythonTarget>& python, const MailHeaders& metadata);
Strings run_exports_of(const sdk::PlanRequest& request, const Identity& identity);

}  // namespace rockpack::conda
