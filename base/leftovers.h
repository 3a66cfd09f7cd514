// Names temporary files and folders so that a later run can remove those that a killed one left. Their maker
// holds a lock on each, which the kernel drops when it dies.
#pragma once

#include "base/file.h"

namespace rockpack {

// Both are new, and locked for as long as they are open.
File make_temporary_file(const fs::path& folder, mode_t mode);
File make_temporary_folder(const fs::path& folder);

bool has_temporary_name(const std::string& name);

// Only the first call for a folder looks at it. It never fails.
void remove_leftovers(const fs::path& folder);

}  // namespace rockpack
