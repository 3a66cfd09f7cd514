// Makes temporary files and folders in such a way that a later run can remove those that a killed run left
// behind. The process that makes one holds a lock on it, which the kernel drops when that process dies. The
// name includes a hash of this machine's name. An unlocked leftover is removed at once if it was made on this
// machine, and otherwise after a day.
#pragma once

#include "base/file.h"

namespace rockpack {

// Each makes a new file or folder inside `folder`, which stays locked for as long as the File is open.
File make_temporary_file(const fs::path& folder, mode_t mode);
File make_temporary_folder(const fs::path& folder);

bool has_temporary_name(const std::string& name);

// Removes the abandoned temporary files and folders in `folder`, and ignores any failure. A process searches
// each folder only once.
void remove_leftovers(const fs::path& folder);

}  // namespace rockpack
