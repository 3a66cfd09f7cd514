// Once a format has placed the files, this pass makes them find each other. Each program and library gets an
// RPATH relative to $ORIGIN that reaches what it needs, also in other packages, so nobody has to set
// LD_LIBRARY_PATH. Its NEEDED entries follow the names that the format gave. GPU code objects are never
// edited.
#pragma once

#include <functional>

#include "core/model/plan.h"

namespace rockpack {

using ElfEditor = std::function<Content(const Content&, const ElfEdits&, const std::string& file)>;

// Replaces the `content` and `elf` of each program and library in `plan`.
void relocate(Plan& plan, const std::vector<const Plan*>& siblings, const ElfEditor& edit);

}  // namespace rockpack
