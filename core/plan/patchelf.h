// `elf_editor: patchelf`: the same edits, made by the real program.
#pragma once

#include <string>

#include "base/reporter.h"
#include "rpath/edit.h"

namespace rockpack {

// Patchelf knows nothing of range and pointer edits, so edit_elf makes those first. Returns `content` itself
// if the edits change nothing. Throws if PATH has no patchelf 0.19 or later. It works from any thread.
Content edit_with_patchelf(const Content& content, const ElfEdits& edits, const std::string& file,
                           Reporter& reporter);

}  // namespace rockpack
