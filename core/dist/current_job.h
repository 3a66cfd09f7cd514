#pragma once

#include "core/model/record.h"

namespace rockpack {

// From the variables of GitHub Actions.
BuildJob current_job();

}  // namespace rockpack
