// The probe stands in front of libc's functions that open files or ask about them.
#pragma once

#include <set>

#include "runtime/probe/reach.h"

namespace rockpack::probe {

// Landlock refuses to open a hidden file, but still shows that it is there, and a library that looks first
// would choose it over the package's. From now on such a file does not exist, as on a user's machine.
void pretend_hidden_files_are_absent(Reach reach);

// The real paths of the files that were opened, other than by the loader.
std::set<std::string> opened_files();

}  // namespace rockpack::probe
