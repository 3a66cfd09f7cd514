// Facts about this machine, and about rockpack's own installation on it.
#pragma once

#include <memory>

#include "formats/platform.h"
#include "rpath/elf_info.h"

namespace rockpack {

// Its architecture and its glibc.
const Platform& this_platform();

// The ELF facts of rockpack itself.
std::shared_ptr<const ElfInfo> own_elf();

// Where the loader finds a library for a program with no RPATH, with these folders as LD_LIBRARY_PATH. Empty
// if it finds none.
fs::path find_system_library(const std::string& name, const std::vector<fs::path>& library_path = {});

// Where the pieces of runtime/ are installed.
fs::path own_libexec();
// Returns a library from that folder, to be put into a package. If it is missing, the error names the
// `feature` that needs it.
Content own_library(const std::string& name, const std::string& feature);

}  // namespace rockpack
