// Undoes --split-gpus for one installed library, so that another package can bundle it.
#pragma once

#include <string>

#include "base/file.h"
#include "rpath/elf_info.h"

namespace rockpack {

// Whether a NEEDED entry names the device code loader of a host package, the package without device code.
bool is_loader_name(const std::string& name);

// Returns the library with the code of every installed device package put back, and with its calls going to
// HIP again instead of to the loader. `loader` is the path of the loader that it needs now. Throws if the
// library has bundles and no device package is installed.
Content rejoin_library(const std::string& path, const Content& content, const ElfInfo& elf,
                       const fs::path& loader);

}  // namespace rockpack
