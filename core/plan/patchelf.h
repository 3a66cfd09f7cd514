// With `elf_editor: patchelf` in the config, the patchelf program makes the ELF edits in place of rockpack's
// own editor.
#pragma once

#include <string>

#include "base/reporter.h"
#include "rpath/edit.h"

namespace rockpack {

// patchelf cannot make the edits that thinning and splitting need, so edit_elf makes those first. Returns
// `content` itself if the edits change nothing. Throws if PATH has no patchelf 0.19 or later. It can be
// called from any thread.
Content edit_with_patchelf(const Content& content, const ElfEdits& edits, const std::string& file,
                           Reporter& reporter);

}  // namespace rockpack
