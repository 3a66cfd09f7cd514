// Takes debug information and symbols out of an ELF file, as pieces over the untouched source.
#pragma once

#include <optional>

#include "formats/debug_file.h"
#include "formats/write_settings.h"

namespace rockpack {

struct Stripped {
  Content content;  // The file itself, if it has nothing to lose.
  std::optional<DebugFile> debug;
};

// For a program or a library. One with no build id gets one, by which debuggers find its debug file.
Stripped strip_host_file(const Content& content, Stripping stripping, const std::string& file);

// Takes only the .debug_* sections out of a code object, since the runtime reads its symbols, and throws
// unless all else is as it was. One with no build id gets a .gnu_debuglink section that names its debug file.
std::optional<CodeRewrite> code_stripper(Stripping stripping);

}  // namespace rockpack
