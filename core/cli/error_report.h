#pragma once

#include "base/error.h"

namespace rockpack {

// Prints the error on stderr and, with `as_json`, also on stdout unless a document is already there.
void report_error(const Error& error, bool as_json);

}  // namespace rockpack
