// What `repair` and `show` both take from auditwheel's command line and environment.
#pragma once

#include "core/cli/command.h"
#include "rpath/resolver.h"

namespace rockpack {

std::vector<Flag> auditwheel_flags();
LoaderSettings auditwheel_search_path(const Arguments& arguments);

}  // namespace rockpack
