// What a package needs at run time, in conda's names and spelling.
#pragma once

#include <rockpack/host.hpp>

#include "formats/core_metadata.h"
#include "plugins/conda/python_target.h"

namespace rockpack::conda {

// A prefix package has empty `metadata`, and a `python` only if it has modules.
Strings depends_of(const sdk::Host& host, const sdk::PlanRequest& request,
                   const std::optional<PythonTarget>& python, const MailHeaders& metadata);
Strings run_exports_of(const sdk::PlanRequest& request, const Identity& identity);

}  // namespace rockpack::conda
