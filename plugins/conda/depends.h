// What a package needs at run time, in conda's names and spelling.
#pragma once

#include <rockpack/host.hpp>

#include "formats/core_metadata.h"
#include "plugins/conda/python_target.h"

namespace rockpack::conda {

// `python` and `metadata` are those of a wheel; a prefix package has none and an empty one.
Strings depends_of(const sdk::Host& host, const sdk::PlanRequest& request,
                   const std::optional<PythonTarget>& python, const MailHeaders& metadata);
Strings run_exports_of(const sdk::PlanRequest& request, const Identity& identity);

}  // namespace rockpack::conda
