// What this machine can run.
#pragma once

#include <memory>

#include "formats/platform.h"
#include "rpath/elf_info.h"

namespace rockpack {

// Its architecture and its glibc.
const Platform& this_platform();

// The ELF facts of rockpack itself.
std::shared_ptr<const ElfInfo> own_elf();

// Where the pieces of runtime/ are installed.
fs::path own_libexec();

}  // namespace rockpack
