#pragma once

#include "core/model/record.h"

namespace rockpack {

// The CI job that this process runs in, read from the variables of GitHub Actions. Empty anywhere else.
BuildJob current_job();

}  // namespace rockpack
