// Where each entry of a payload goes. The host then works out every RPATH from the install paths.
#pragma once

#include <rockpack/host.hpp>

#include "formats/core_metadata.h"
#include "plugins/conda/python_target.h"

namespace rockpack::conda {

struct Layout {
  std::vector<sdk::File> files;
  std::vector<ListedPath> placeholders;
  Strings entry_points;  // The commands that are left for the installer to make.
};

Layout lay_out(const sdk::Host& host, const sdk::PlanRequest& request,
               const std::optional<PythonTarget>& python);

// A native file whose RPATH would have to spell out the Python version, or null: one outside site-packages
// that needs a library inside.
const sdk::Entry* reaches_into_site_packages(const sdk::Payload& payload);

// What a package needs at run time, in conda's names and spelling.
// A prefix package has empty `metadata`, and a `python` only if it has modules.
Strings depends_of(const sdk::Host& host, const sdk::PlanRequest& request,
                   const std::optional<PythonTarget>& python, const MailHeaders& metadata);
Strings run_exports_of(const sdk::PlanRequest& request, const Identity& identity);

}  // namespace rockpack::conda
