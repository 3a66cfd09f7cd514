// Undoes --split-gpus for one library, so that another package can take it along.
#pragma once

#include <string>

#include "base/file.h"
#include "rpath/elf_info.h"

namespace rockpack {

// Whether a NEEDED entry names a host's loader.
bool is_loader_name(const std::string& name);

// The library with the code of each device package that is installed, and no need of `loader`, which is the
// path of the one that it has. Throws if it has bundles and none is installed.
Content rejoin_library(const std::string& path, const Content& content, const ElfInfo& elf,
                       const fs::path& loader);

}  // namespace rockpack
