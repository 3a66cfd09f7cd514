#pragma once

#include <string_view>

namespace rockpack {

// Whether PyPI would take it as a License-Expression: "MIT", "(Apache-2.0 WITH LLVM-exception) OR
// LicenseRef-x".
bool is_spdx_expression(std::string_view text);

}  // namespace rockpack
