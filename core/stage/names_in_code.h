// The libraries that a file's own code may open at run time, as far as its text shows.
#pragma once

#include <set>

#include "core/model/graph.h"

namespace rockpack {

struct NamesInCode {
  // Whole strings of native code, which the loader would look for along the file's RPATH.
  std::set<std::string> bare;
  std::set<std::string> other;  // Names in a script, or at the end of a path in native code.
};

// Returns the file names such as libfoo.so.1 among a file's strings. There are none unless the file can open
// libraries, because it imports dlopen or is a script that mentions ctypes' functions or the like.
NamesInCode library_names_in(const std::string& path, const Content& content, const ElfInfo* elf,
                             bool is_executable);

}  // namespace rockpack
