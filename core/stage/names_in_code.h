// The libraries that a file's own code may open at run time, as far as its text shows.
#pragma once

#include <set>

#include "core/model/graph.h"

namespace rockpack {

struct NamesInCode {
  std::set<std::string> bare;   // In native code, where the loader would seek them along its RPATH.
  std::set<std::string> other;  // In a script, or at the end of a path.
};

// File names such as libfoo.so.1. None for a file that opens no libraries.
NamesInCode library_names_in(const std::string& path, const Content& content, const ElfInfo* elf,
                             bool is_executable);

}  // namespace rockpack
