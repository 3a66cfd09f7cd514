#pragma once

#include <string_view>

namespace rockpack {

std::string_view rockpack_version();

}  // namespace rockpack
