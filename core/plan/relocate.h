// Once a format has placed the files, this makes them find each other: RPATHs relative to $ORIGIN, and the
// names that the format gave.
#pragma once

#include <functional>

#include "core/model/plan.h"

namespace rockpack {

using ElfEditor = std::function<Content(const Content&, const ElfEdits&, const std::string& file)>;

// Replaces the `content` and `elf` of each program and library in `plan`.
void relocate(Plan& plan, const std::vector<const Plan*>& siblings, const ElfEditor& edit);

}  // namespace rockpack
