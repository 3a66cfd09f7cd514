#pragma once

#include "core/model/evidence.h"

namespace rockpack {

// A suite for each run and a case for each check.
std::string to_junit(const std::vector<Evidence>& runs);

}  // namespace rockpack
