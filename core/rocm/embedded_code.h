// Bundles and code objects that a library or a program holds as byte arrays, to hand them to
// hipModuleLoadData. Only its own code knows where they are, so they are found by searching and never edited.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/model/package.h"
#include "core/model/rules.h"

namespace rockpack {

// Whether the file is worth searching. The answer depends only on facts that are the same in a plan and in
// the archive made from it, so that both are judged alike.
bool may_embed_code(const PackageFile& file, const Rules& rules);

// Describes the file's byte arrays, or returns null if it has none. An array with code for several GPUs
// counts as a bundle, and so has to cover every GPU by itself. The arrays that are for one GPU each count
// together as one more bundle. Bytes that only look like device code are skipped, and so is code that is
// still to be linked. An array that the program first has to unpack in its own way is not found.
std::shared_ptr<const DeviceCode> read_embedded_code(const PackageFile& file, const Rules& rules);

// The part of code_objects_for that is about byte arrays.
std::vector<Content> embedded_code_objects_for(const PackageFile& file, const std::string& gpu_target,
                                               const Rules& rules);

}  // namespace rockpack
