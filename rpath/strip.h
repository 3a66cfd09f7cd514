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

// Strips a program or a library of host code. If a debug file is kept and the file has no build id, it is
// given one, since debuggers find the debug file by it.
Stripped strip_host_file(const Content& content, Stripping stripping, const std::string& file);

// The rewrite that strips GPU code objects, or none if no stripping was asked for. It removes only the
// .debug_* sections, since the runtime reads the symbols, and throws if anything else would change. Most code
// objects have no build id. One without it gets a .gnu_debuglink section that holds the id of its debug file.
std::optional<CodeRewrite> code_stripper(Stripping stripping);

}  // namespace rockpack
